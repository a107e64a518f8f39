package upkeep

import (
	"context"

	"github.com/lakedrop/lakedrop/functions/publish"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/store"
)

// vacuumWithIceberg first expires the snapshots whose files may go, and last deletes old metadata, which counts as the log's.
func (t *Table) vacuumWithIceberg(ctx context.Context, o delta.VacuumOptions) (delta.Vacuumed, error) {
	o.Before = func(ctx context.Context, s *delta.Snapshot) error {
		return publish.BeforeVacuum(ctx, t.set, t.folder, s)
	}
	done, err := t.delta.Vacuum(ctx, o)
	if err != nil || !done.Done || iceberg.Linked() == nil {
		return done, err
	}
	tell := o.Deleted
	o.Deleted = func(object store.Object) {
		done.LogFiles, done.Bytes = done.LogFiles+1, done.Bytes+object.Size
		if tell != nil {
			tell(object)
		}
	}
	finished, err := iceberg.Linked().Clean(ctx, t.folder, o)
	done.Done = finished
	return done, err
}
