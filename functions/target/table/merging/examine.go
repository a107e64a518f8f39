package merging

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
)

// Examine is doctor's check of a flow that merges. A table that cannot be read is left to the table's own.
func (m Mode) Examine(ctx context.Context, on target.Trial) (string, error) {
	if snapshot, _ := delta.Open(on.Folder).Snapshot(ctx); snapshot != nil {
		if err := snapshot.Allows(delta.RewriteRows); err != nil {
			return "", target.Fixable(err, "turn that feature off with the engine that added it, or merge into another table")
		}
	}
	switch {
	case !m.inTurn():
		return "files may apply in any order, since " + m.Table.SequenceBy.String() + " says which row is newer", nil
	case m.Table.OrderBy != "":
		return "files apply in the order of " + m.Table.OrderBy, nil
	case len(m.Table.SequenceBy) > 0:
		return "files apply in the order of their modification times", nil
	}
	return "warning: only modification times say which change is newer, and parallel uploads scramble those; set order_by or sequence_by", nil
}
