package upkeep

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/publish"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// AlterOptions say how an alteration is made.
type AlterOptions struct {
	DryRun bool
	// Force goes on although later values may be spelled in another way than earlier ones.
	Force bool
}

// Altered is what an alteration did.
type Altered struct {
	delta.Altered
	// Outdated has a sentence for each thing that a flow has to change before it loads again.
	Outdated []string
}

// Alter changes the table's columns in one commit. It refuses what would make one of the table's flows load wrongly.
func (t *Table) Alter(ctx context.Context, a delta.Alteration, o AlterOptions) (Altered, error) {
	s, err := t.delta.Snapshot(ctx)
	if err != nil {
		return Altered{}, err
	}
	if t.registers() || s.Registered() && !t.loadedByConfiguredFlow() {
		return Altered{}, unalterable("its files were registered where they lie, and the next one would not fit: change its flow from register to a source first")
	}
	fields, partitionBy := s.Schema()
	fields, err = t.renamed(fields, a)
	if err != nil {
		return Altered{}, err
	}
	broken, err := t.checkTypes(fields, partitionBy, a, o.Force)
	if err != nil {
		return Altered{}, err
	}
	if len(t.flows) == 0 && !o.Force {
		if err := checkWithoutFlow(s, fields, a); err != nil {
			return Altered{}, err
		}
	}
	if !o.DryRun {
		if err := t.set.Probe(ctx, t.folder); err != nil {
			return Altered{}, err
		}
	}
	done, err := t.delta.Alter(ctx, a, delta.Budget{}, o.DryRun)
	if err == nil && !o.DryRun {
		defer publish.Refresh(ctx, t.set, t.folder.URL(""))
		if err := t.delta.Checkpoint(ctx); err != nil {
			t.set.Log.WarnContext(ctx, "the checkpoint is left for a later commit", "error", err.Error())
		}
	}
	return Altered{done, append(t.outdated(done.Types), broken...)}, err
}

func unalterable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", delta.ErrUnalterable, fmt.Sprintf(format, args...))
}

// renamed gives the columns their new names.
func (t *Table) renamed(fields []schema.Field, a delta.Alteration) ([]schema.Field, error) {
	fields = schema.Clone(fields)
	for _, rename := range a.Renames {
		if convert.IsLineage(rename.Path) || convert.IsLineage(rename.To) {
			return nil, unalterable("lakedrop fills %s and its other own columns by their names", config.FileIDColumn)
		}
		if isValidity(fields, rename.Path) {
			return nil, unalterable("lakedrop fills %s and the other columns of a history by their names", schema.ValidFrom)
		}
		if slices.ContainsFunc(t.flows, func(f *flow.Flow) bool { return schema.Index(new(f.Loading()).AddedFields(), rename.Path) >= 0 }) {
			return nil, unalterable("lakedrop fills column %s by its name", rename.Path)
		}
		if i := schema.Find(fields, rename.Path); i >= 0 {
			fields[i] = fields[i].Renamed(rename.To)
		}
	}
	return fields, nil
}

// checkTypes also gives a sentence for each flow whose expressions would have to change.
func (t *Table) checkTypes(fields []schema.Field, partitionBy []string, a delta.Alteration, force bool) (broken []string, _ error) {
	var changes []schema.Retype
	for _, change := range a.Types {
		place, found := schema.Locate(fields, change.Path)
		switch {
		case !found || place.Type.String() == change.To.String():
			continue
		case convert.IsLineage(place.Column.Name), isValidity(fields, place.Column.Name):
			return nil, unalterable("lakedrop fills column %s, with the type that it has", place.Column.Name)
		case place.Column.Metadata[config.HashKeyMetadata] != nil:
			return nil, unalterable("column %s holds hashes, which lakedrop writes as strings", place.Column.Name)
		}
		for _, f := range t.flows {
			if err := checkForFlow(f.Flow, place, change.To); err != nil {
				return nil, err
			}
		}
		changes = append(changes, schema.Differences(change.Path, *place.Type, change.To)...)
	}
	for _, f := range t.flows {
		upset := convert.Foresee(f.Loading(), fields, changes, schema.PresentNames(fields, partitionBy))
		if err := checkSpelling(f.Flow, fields, upset); err != nil && !force {
			return nil, err
		}
		if upset.Broken != nil {
			broken = append(broken, fmt.Sprintf("Flow %s loads nothing until an expression suits the new type: %v.", f.Name, upset.Broken))
		}
	}
	return broken, nil
}

// isValidity reports whether a column is one that mode: history has given the table.
func isValidity(fields []schema.Field, name string) bool {
	return schema.HistoryColumns.Has(name) && schema.IsHistory(fields)
}

// checkSpelling refuses a change after which a file's value would no longer equal the same one of an earlier file.
func checkSpelling(f *config.Flow, fields []schema.Field, upset convert.Upset) error {
	if upset.Respelled != "" {
		return unalterable("in flow %s, %s makes text of a value that the new type spells in another way, as 5.00 for 5, so later rows would differ from earlier ones: "+
			"make the column a string, or cast it to its old type there; --force goes on all the same", f.Name, upset.Respelled)
	}
	for _, change := range upset.Matched {
		place, _ := schema.Locate(fields, change.Path)
		if change.To.Kind == schema.String && !spelledOneWay(f.Loading(), place) {
			return unalterable("flow %s finds earlier rows by column %s. As a string it would have %s, and a file that spells them in another way would double those rows: "+
				"if the files spell them just so, add --force; otherwise load into a new table", f.Name, change.Path, spellingOf(change.From))
		}
	}
	return nil
}

// checkWithoutFlow is checkSpelling where no configuration says by which columns a load finds earlier rows.
func checkWithoutFlow(s *delta.Snapshot, fields []schema.Field, a delta.Alteration) error {
	_, partitionBy := s.Schema()
	merged := false
	for range s.Txns(txn.MergePrefix) {
		merged = true
		break
	}
	for _, change := range a.Types {
		place, found := schema.Locate(fields, change.Path)
		if !found || change.To.Kind != schema.String || place.Type.Kind == schema.String || place.Type.Nested() || spelledOneWay(config.Loading{}, place) {
			continue
		}
		if merged || slices.Contains(schema.PresentNames(fields, partitionBy), place.Column.Name) {
			return unalterable("a load may find earlier rows by column %s. As a string it would have %s, and a file that spells them in another way would double those rows: "+
				"if it is no key or replaced partition, or the files spell them just so, add --force; otherwise load into a new table", change.Path, spellingOf(*place.Type))
		}
	}
	return nil
}

// spelledOneWay reports whether a column's values are known to have the text that they were sent with. An
// inferred integer rejects 007, where a declared one takes it.
func spelledOneWay(settings config.Loading, place schema.Place) bool {
	marks, guessed := place.Column.Marks(), place.Column.Marks().Inferred
	for _, c := range settings.Columns {
		if schema.Find([]schema.Field{*place.Column}, c.Name) >= 0 {
			guessed = c.Inferred && c.Format+c.Unit+c.Currency == ""
		}
	}
	return guessed && marks.Currency+marks.Unit == "" && place.Type.WholeDigits() > 0 && place.Type.Scale == 0
}

func spellingOf(t schema.Type) string {
	switch {
	case t.Kind == schema.Date:
		return "dates such as 2026-04-03"
	case t.Temporal():
		return "times in ISO 8601, with a T"
	case t.Scale > 0:
		return "numbers such as 7." + strings.Repeat("0", t.Scale)
	case t.Numeric():
		return "numbers such as 7, never 007"
	}
	return "its values as lakedrop show prints them"
}

func checkForFlow(f *config.Flow, place schema.Place, to schema.Type) error {
	from, sequence := *place.Type, new(f.Loading()).Sequence()
	zoned := (from.Kind == schema.Timestamp) != (to.Kind == schema.Timestamp) && to.Temporal()
	switch {
	case zoned && f.Format.Timezone != "" && f.Format.Timezone != "UTC":
		return unalterable("flow %s reads times in %s, and alter would take those of column %s to be in UTC", f.Name, f.Format.Timezone, place.Column.Name)
	case f.Loading().Mode == config.History && (sequence[:1].Has(place.Column.Name) || place.Column.WasNamed(sequence[0])):
		return unalterable("flow %s dates the versions of its history by column %s, whose type %s and %s have too: load a new table with that type", f.Name, place.Column.Name, schema.ValidFrom, schema.ValidTo)
	case to.Nested() && schema.Names(schema.PresentNames([]schema.Field{*place.Column}, slices.Concat(f.Loading().Keys, sequence))).Has(place.Column.Name):
		return unalterable("flow %s merges by column %s, and rows cannot be merged by an array", f.Name, place.Column.Name)
	case to.Kind == schema.String && (sequence.Has(place.Column.Name) || slices.ContainsFunc(sequence, place.Column.WasNamed)):
		return unalterable("flow %s orders changes by column %s, and as a string 9 would sort above 10", f.Name, place.Column.Name)
	}
	return nil
}

// outdated lists the declared types that the flows have to change before they load again.
func (t *Table) outdated(changes []schema.Retype) (advice []string) {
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
