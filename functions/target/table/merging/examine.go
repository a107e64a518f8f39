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
	return m.keyed().DescribeOrder(), nil
}
