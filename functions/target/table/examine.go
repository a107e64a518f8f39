package table

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// examine is doctor's check of the table.
func (t *Target) examine(ctx context.Context, on target.Trial) (string, error) {
	snapshot, err := delta.Open(on.Folder).Snapshot(ctx)
	if err == nil && snapshot.CheckRoute() != nil {
		return "", target.Fixable(snapshot.CheckRoute(), "do as the message says")
	}
	access, exists, unwritable := on.Write(ctx, store.TempDir)
	if unwritable != nil {
		return "", unwritable
	}
	var to convert.Output
	state := ""
	switch {
	case errors.Is(err, delta.ErrNoTable):
		if exists {
			state = "no table yet; "
		}
	case errors.Is(err, store.ErrDenied) || ctx.Err() != nil:
		return "", err
	case err != nil:
		return "", target.Fixable(err, "restore the table's log, or point table.url at another folder")
	default:
		layout, err := snapshot.Layout()
		if err != nil {
			return "", target.Fixable(err, "drop that feature with the engine that added it, or load into another table")
		}
		to.Layout, to.Extend, to.TableName = &layout, snapshot.Extend, t.TableName()
		state = summary(snapshot.Version(), layout, t.Table.Fields) + "; "
		if err := snapshot.Allows(delta.RemoveRows); err != nil && t.Table.Ordered() {
			return "", target.Fixable(err, "lift that with the engine that set it, or let the flow only add rows")
		}
		if t.Table.Mode == config.ReplacePartitions && len(layout.PartitionBy) == 0 {
			return "", target.Fixable(errors.New("mode is replace_partitions, but the table has no partitions"), "use mode: replace, or a new table with partition_by")
		}
		if err := t.examineUpkeep(snapshot); err != nil {
			return "", err
		}
		if t.Table.Register && len(layout.Checks) > 0 {
			return "", target.Fixable(errors.New("the table has constraints, which a file's footer cannot prove"), "load the files with a flow that has a source, and so reads their rows")
		}
	}
	if err := convert.Check(t.Table.Loading, to); err != nil {
		return "", target.Fixable(err, "make the flow's table settings agree with the table, or load into another")
	}
	return state + access, nil
}

func summary(version int64, layout schema.Layout, declared []schema.Field) string {
	parts := []string{fmt.Sprintf("version %d", version), target.Count(len(layout.Fields), "column")}
	if len(layout.Checks) > 0 {
		parts = append(parts, target.Count(len(layout.Checks), "constraint"))
	}
	for _, field := range declared {
		if schema.Find(layout.Fields, field.Name) < 0 {
			parts = append(parts, "column "+field.Name+" will be added")
		}
	}
	return strings.Join(parts, ", ")
}

// examineUpkeep is doctor's check of compact and vacuum.
func (t *Target) examineUpkeep(s *delta.Snapshot) error {
	const retention = "delta.deletedFileRetentionDuration"
	if err := s.Allows(delta.Rearrange); err != nil && t.Table.Compact {
		return target.Fixable(err, "lift that with the engine that set it, or remove compact: true")
	}
	// A retention that the flow sets itself has been checked with the configuration.
	if now := time.Now(); t.Table.Vacuum && t.Table.Properties[retention] == "" && s.RetainedSince(now).After(now.Add(-7*24*time.Hour)) {
		return target.Fixable(fmt.Errorf("the table's %s %w", retention, delta.ErrShortRetention), "raise it under table.properties, or remove vacuum: true")
	}
	return nil
}
