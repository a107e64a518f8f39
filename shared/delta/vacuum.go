package delta

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	fileRetentionProperty = "delta.deletedFileRetentionDuration"
	// vacuumBatch is how many entries are read, or files deleted, between two looks at the time.
	vacuumBatch = 64
)

// ErrShortRetention means that a vacuum would delete files that were removed less than a week ago.
var ErrShortRetention = errors.New("is under 7 days, so a running query or an undo may still need what would be deleted")

// VacuumOptions says how far a vacuum may go.
type VacuumOptions struct {
	// Force accepts a retention of under a week.
	Force  bool
	DryRun bool
	// Waiting returns the keys of the data files that wait for their commit. If it is nil, no orphan is deleted.
	Waiting func(context.Context) ([]string, error)
	// Registers says that a flow registers files in the table.
	Registers bool
	// From is where an earlier call has stopped. Stop, if set, is asked between steps.
	From VacuumProgress
	Stop func() bool
	// Before, if set, is given each snapshot by which files are judged, before any of them is deleted.
	Before func(context.Context, *Snapshot) error
	// Deleted, if set, is told of each file, one at a time. Its key is below the table's folder.
	Deleted func(store.Object)
}

// VacuumProgress is how far vacuums have come.
type VacuumProgress struct {
	// Table is the table's id.
	Table string `json:"table,omitempty"`
	// Next is the first version whose removed files have not been dealt with.
	Next int64 `json:"next,omitempty"`
	// After is the key up to which an unfinished vacuum has looked for orphans.
	After string `json:"after,omitempty"`
}

// Vacuumed is what a vacuum deleted.
type Vacuumed struct {
	// Files counts data files, deletion vectors and change files, LogFiles those of the log, and Bytes both.
	Files, LogFiles int
	Bytes           int64
	// Done is false if it was stopped.
	Done     bool
	Progress VacuumProgress
}

// vacuum is one call of Vacuum.
type vacuum struct {
	VacuumOptions
	Vacuumed
	table *Table
	on    *Snapshot
	now   time.Time
	// cutoff is the time before which a removed file is past the retention.
	cutoff time.Time
	needed needed
	// seen has the keys that have been judged, and ours tells of a folder whether it belongs to no other table.
	seen, ours map[string]bool
}

// Vacuum deletes the files that the log has removed, orphans that have lakedrop's own names, and then
// old entries of the log, each once it is past the table's retention. It commits nothing.
func (t *Table) Vacuum(ctx context.Context, o VacuumOptions) (Vacuumed, error) {
	v := &vacuum{VacuumOptions: o, table: t, now: time.Now(), seen: map[string]bool{}, ours: map[string]bool{}}
	expired, err := v.look(ctx)
	if err != nil {
		return Vacuumed{}, err
	}
	v.Progress = o.From
	if o.From.Table != v.on.metadata.ID {
		v.Progress = VacuumProgress{Table: v.on.metadata.ID}
	}
	old, err := v.oldLog(ctx)
	if err == nil {
		err = v.deleteRemoved(ctx, old, expired)
	}
	if err == nil {
		err = v.deleteOrphans(ctx)
	}
	if err == nil {
		err = v.cleanLog(ctx, old)
	}
	if v.Done = err == nil; v.Done {
		v.Progress.After = ""
	}
	if errors.Is(err, errStopped) {
		err = nil
	}
	return v.Vacuumed, err
}

// look finds what the newest snapshot needs, and returns the keys that its expired tombstones name.
func (v *vacuum) look(ctx context.Context) (expired []string, err error) {
	if v.on, err = v.table.Snapshot(ctx); err != nil {
		return nil, err
	}
	if err := v.on.allowsUpkeep("VACUUM", KeepLog); err != nil {
		return nil, err
	}
	millis, setting := v.on.tombstoneCutoff(v.now), fmt.Sprintf("%s of %s, %q,", fileRetentionProperty, v.on.log.table.URL(""), v.on.property(fileRetentionProperty))
	retention := v.now.Sub(time.UnixMilli(max(millis, 0)))
	switch {
	case millis == math.MinInt64:
		return nil, fmt.Errorf("%s cannot be read: give it as in \"interval 7 days\"", setting)
	case retention < week && !v.Force:
		return nil, fmt.Errorf("%s %w", setting, ErrShortRetention)
	}
	if v.Before != nil && !v.DryRun {
		if err := v.Before(ctx, v.on); err != nil {
			return nil, err
		}
	}
	// The margin is for an undo that has just found its files within the retention.
	v.cutoff, v.needed = v.now.Add(-retention-retention/100), needed{}
	for f, err := range v.on.Files(ctx) {
		if err != nil {
			return nil, err
		}
		keys, err := v.on.log.keysOf(f.action)
		switch {
		case err != nil:
			return nil, v.on.log.refusal(err)
		case f.Removed && f.RemovedAt.UnixMilli() > 0 && f.RemovedAt.Before(v.cutoff):
			expired = append(expired, keys...)
		default:
			v.needed.add(f, keys)
		}
	}
	marks, err := v.on.markFiles()
	for _, f := range marks {
		v.needed.add(File{}, []string{f.Key})
	}
	return expired, err
}

// keysOf lists what an action names below the table's folder: its file, and its deletion vector.
func (l log) keysOf(f *dataFile) (keys []string, err error) {
	if key, inside := l.decodePath(f.Path); inside {
		keys = append(keys, key)
	}
	vector, err := l.vector(f.DeletionVector)
	if vector != nil && vector.Key != "" {
		keys = append(keys, vector.Key)
	}
	return keys, err
}

func (v *vacuum) stopped() error {
	if v.Stop != nil && v.Stop() {
		return errStopped
	}
	return nil
}

// deleteRemoved reads the old entries too, since checkpoints drop a tombstone as soon as it expires.
func (v *vacuum) deleteRemoved(ctx context.Context, old []logFile, expired []string) error {
	entries := slices.DeleteFunc(slices.Clone(old), func(f logFile) bool { return f.Key != entryName(f.version) || f.version < v.Progress.Next })
	for batch := range slices.Chunk(entries, vacuumBatch) {
		keys := make([][]string, len(batch))
		err := inParallel(len(batch), func(i int) (err error) {
			keys[i], err = v.removedBy(ctx, batch[i].version)
			return err
		})
		if err == nil {
			err = v.deleteAll(ctx, slices.Concat(keys...))
		}
		if err != nil {
			return err
		}
		v.Progress.Next = batch[len(batch)-1].version + 1
		if err := v.stopped(); err != nil {
			return err
		}
	}
	return v.deleteAll(ctx, expired)
}

// removedBy lists the files that a commit removed, and its change files.
func (v *vacuum) removedBy(ctx context.Context, version int64) (keys []string, err error) {
	type line struct {
		Remove *dataFile `json:"remove"`
		Change *dataFile `json:"cdc"`
	}
	_, err = readLines(ctx, v.on.log.dir, entryName(version), func(l line) error {
		for _, f := range []*dataFile{l.Remove, l.Change} {
			if f != nil && valueOf(f.DeletionTimestamp) < v.cutoff.UnixMilli() {
				named, _ := v.on.log.keysOf(f) // A vector that is not ours to find is not ours to delete.
				keys = append(keys, named...)
			}
		}
		return nil
	})
	if err == nil || errors.Is(err, store.ErrNotFound) {
		return keys, nil
	}
	return nil, v.on.log.fault(version, entryName(version), err)
}

// deleteAll deletes those of the files that nothing needs. It stops only after it has deleted some,
// so that every call gets further.
func (v *vacuum) deleteAll(ctx context.Context, keys []string) error {
	for batch := range slices.Chunk(keys, vacuumBatch) {
		var doomed []string
		for _, key := range batch {
			if v.seen[key] || v.needed.has(key) {
				continue
			}
			ours, err := v.inOwnFolder(ctx, key)
			if err != nil {
				return err
			}
			v.seen[key] = true
			if ours {
				doomed = append(doomed, key)
			}
		}
		deleted, before := make([]*store.Object, len(doomed)), v.Files
		err := inParallel(len(doomed), func(i int) (err error) {
			deleted[i], err = v.delete(ctx, doomed[i])
			return err
		})
		for _, object := range deleted {
			if object != nil {
				v.count(&v.Files, *object)
			}
		}
		if err == nil && v.Files > before && len(batch) == vacuumBatch {
			err = v.stopped()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// delete returns nil for a file that is gone already, or lies behind a link.
func (v *vacuum) delete(ctx context.Context, key string) (*store.Object, error) {
	folder := v.on.log.table
	object, err := folder.Stat(ctx, key)
	var linked bool
	if err == nil {
		linked, err = behindLink(ctx, folder, key)
	}
	if linked || errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err == nil && !v.DryRun {
		err = folder.Delete(ctx, key, "")
	}
	if err != nil {
		return nil, err
	}
	object.Key = key
	return &object, nil
}

func (v *vacuum) count(files *int, object store.Object) {
	*files, v.Bytes = *files+1, v.Bytes+object.Size
	if v.Deleted != nil {
		v.Deleted(object)
	}
}

func inParallel(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
