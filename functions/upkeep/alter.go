package upkeep

import (
	"context"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Alter changes the table's columns in one commit. It refuses what would stop one of the table's flows.
func (t *Table) Alter(ctx context.Context, a delta.Alteration, dryRun bool) (delta.Altered, error) {
	s, err := t.delta.Snapshot(ctx)
	if err != nil {
		return delta.Altered{}, err
	}
	if t.registers() || s.Registered() && !t.loadedByConfiguredFlow() {
		return delta.Altered{}, unalterable("its files were registered where they lie, and the next one would not fit: change its flow from register to a source first")
	}
	fields, partitionBy := s.Schema()
	if err := t.checkAlteration(fields, partitionBy, a); err != nil {
		return delta.Altered{}, err
	}
	if !dryRun {
		if err := t.set.Probe(ctx, t.folder); err != nil {
			return delta.Altered{}, err
		}
	}
	done, err := t.delta.Alter(ctx, a, delta.Budget{}, dryRun)
	if err == nil && !dryRun {
		if err := t.delta.Checkpoint(ctx); err != nil {
			t.set.Log.WarnContext(ctx, "the checkpoint is left for a later commit", "error", err.Error())
		}
	}
	return done, err
}

func unalterable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", delta.ErrUnalterable, fmt.Sprintf(format, args...))
}

func (t *Table) checkAlteration(fields []schema.Field, partitionBy []string, a delta.Alteration) error {
	for _, rename := range a.Renames {
		if convert.IsLineage(rename.Path) || convert.IsLineage(rename.To) {
			return unalterable("lakedrop fills %s and its other own columns by their names", config.FileIDColumn)
		}
		if i := schema.Find(fields, rename.Path); i >= 0 {
			fields[i] = fields[i].Renamed(rename.To)
		}
	}
	for _, change := range a.Types {
		place, found := schema.Locate(fields, change.Path)
		if !found || place.Type.String() == change.To.String() {
			continue
		}
		if convert.IsLineage(place.Column.Name) {
			return unalterable("lakedrop fills column %s, with the type that it has", place.Column.Name)
		}
		for _, f := range t.flows {
			if err := checkForFlow(f.Flow, partitionBy, place, change.To); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkForFlow(f *config.Flow, partitionBy []string, place schema.Place, to schema.Type) error {
	from := *place.Type
	zoned := (from.Kind == schema.Timestamp) != (to.Kind == schema.Timestamp) && to.Temporal()
	named := func(name string) bool { return schema.Find([]schema.Field{*place.Column}, name) == 0 }
	matches := slices.ContainsFunc(f.Loading().Keys, named) || f.Loading().Mode == config.ReplacePartitions && slices.ContainsFunc(partitionBy, named)
	switch {
	case to.Kind == schema.String && matches && (from.WholeDigits() == 0 || from.Scale > 0):
		return unalterable("flow %s finds earlier rows by column %s, and as strings its %s values may not be spelled as the next file has them", f.Name, place.Column.Name, from)
	case zoned && f.Format.Timezone != "" && f.Format.Timezone != "UTC":
		return unalterable("flow %s reads times in %s, and alter would take those of column %s to be in UTC", f.Name, f.Format.Timezone, place.Column.Name)
	case to.Kind == schema.String && named(f.Loading().SequenceBy):
		return unalterable("flow %s orders changes by column %s, and as a string 9 would sort above 10", f.Name, place.Column.Name)
	}
	return nil
}

// Outdated lists the declared types that the flows have to change before they load again.
func (t *Table) Outdated(changes []schema.Retype) (advice []string) {
	for _, f := range t.flows {
		settings := f.Loading()
		for _, change := range changes {
			place, found := schema.Locate(settings.Fields, change.Path)
			if !found {
				continue
			}
			wider := settings.Types == config.WidenTypes || settings.Declared(place.Column.Name).Inferred
			if !schema.Accepts(change.To, *place.Type, wider) {
				advice = append(advice, fmt.Sprintf("Flow %s declares %s as %s, and loads nothing until it says %s.", f.Name, change.Path, *place.Type, change.To))
			}
		}
	}
	return advice
}
