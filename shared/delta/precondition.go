package delta

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// maxEntriesToCheck is how far a plan may lag before the list of files is the cheaper check.
const maxEntriesToCheck = 100

// ErrGone means that a removed file cannot come back.
var ErrGone = errors.New("the old data cannot be restored")

var errVacuumed = fmt.Errorf("%w: one of its files has been vacuumed", ErrGone)

// check holds a planned change against the table's gates and its own preconditions.
func (c *Change) check(ctx context.Context) error {
	if slices.ContainsFunc(slices.Concat(c.removes, c.restores), func(f File) bool { return f.action == nil }) {
		return errors.New("a file to remove or restore does not come from the table's log")
	}
	c.removes, c.restores = c.on.log.distinct(c.removes), c.on.log.distinct(c.restores)
	if err := c.checkGates(); err != nil {
		return err
	}
	if err := c.checkLive(ctx); err != nil {
		return err
	}
	if err := c.checkRestorable(ctx); err != nil {
		return err
	}
	return c.refit(ctx)
}

func (l log) distinct(files []File) []File {
	seen := make(map[fileID]bool, len(files))
	return slices.DeleteFunc(files, func(f File) bool {
		id := l.identify(f.action)
		again := seen[id]
		seen[id] = true
		return again
	})
}

// checkLive makes sure that each file to be removed is live, with the same deletion vector.
func (c *Change) checkLive(ctx context.Context) error {
	doubtful := map[*Snapshot]map[fileID]bool{}
	for _, f := range c.removes {
		if f.listedBy != c.on {
			doubtful[f.listedBy] = orEmpty(doubtful[f.listedBy])
			doubtful[f.listedBy][c.on.log.identify(f.action)] = true
		}
	}
	unproven := map[fileID]bool{}
	for since, ids := range doubtful {
		if !c.on.sparedSince(ctx, since, ids) {
			maps.Copy(unproven, ids)
		}
	}
	if len(unproven) == 0 {
		return nil
	}
	for f, err := range c.on.Files(ctx) {
		if err != nil {
			return err
		}
		if !f.Removed {
			delete(unproven, c.on.log.identify(f.action))
		}
	}
	for id := range unproven {
		return fmt.Errorf("%w: %s is no longer in the table as it was", ErrConflict, c.on.log.table.URL(id.key))
	}
	return nil
}

// sparedSince reports whether the commits after an earlier snapshot certainly removed none of the files.
func (s *Snapshot) sparedSince(ctx context.Context, earlier *Snapshot, ids map[fileID]bool) bool {
	if earlier == nil || earlier.version > s.version || s.version-earlier.version > maxEntriesToCheck {
		return false
	}
	for version := earlier.version + 1; version <= s.version; version++ {
		err := s.log.entryFiles(ctx, version, func(a fileAction) error {
			if a.Remove != nil && ids[s.log.identify(a.Remove)] {
				return ErrConflict
			}
			return nil
		})
		if err != nil {
			return false
		}
	}
	return earlier.stands(ctx)
}

// checkRestorable makes sure that each file to be restored is there, fits the table and is not live.
func (c *Change) checkRestorable(ctx context.Context) error {
	if len(c.restores) == 0 {
		return nil
	}
	keys := map[string]bool{}
	var needed []schema.DataFile
	for _, f := range c.restores {
		if f.Outside || f.action.Size == nil || !c.partitionedLike(f.DataFile) {
			return fmt.Errorf("%w: %s lies outside the table's folder, or was written for other partitions", ErrGone, f.Key)
		}
		if err := c.checkVector(ctx, f); err != nil {
			return err
		}
		keys[f.Key], needed = true, append(needed, f.DataFile)
	}
	reason, err := c.Gone(ctx, needed)
	if err != nil {
		return err
	}
	if reason != "" {
		return errVacuumed
	}
	leaving := map[fileID]bool{}
	for _, f := range c.removes {
		leaving[c.on.log.identify(f.action)] = true
	}
	live, err := c.on.Labelled(ctx, ByKey(), slices.Collect(maps.Keys(keys))...)
	for _, f := range live {
		if !leaving[c.on.log.identify(f.action)] {
			return fmt.Errorf("%w: %s is in the table already", ErrConflict, c.on.log.table.URL(f.Key))
		}
	}
	return err
}

func (c *Change) checkVector(ctx context.Context, f File) error {
	vector, err := c.on.log.vector(f.action.DeletionVector)
	if err != nil || vector == nil || vector.Key == "" {
		return c.on.log.refusal(err)
	}
	if _, err = c.on.log.table.Stat(ctx, vector.Key); errors.Is(err, store.ErrNotFound) {
		return errVacuumed
	}
	return err
}

func (d definition) partitionedLike(f schema.DataFile) bool {
	fields := d.fields()
	return len(d.metadata.PartitionBy) == len(f.Partition) && !slices.ContainsFunc(d.metadata.PartitionBy, func(by string) bool {
		_, found := f.PartitionValue(fields[schema.Index(fields, by)])
		return !found
	})
}
