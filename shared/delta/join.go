package delta

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
)

// Compacted is what a compaction did.
type Compacted struct {
	// Version is that of its commit.
	Version int64
	// Removed and Added count data files.
	Removed, Added int
}

// Compact joins each group of a snapshot's files, which must share a partition, and commits that as
// one OPTIMIZE. Rows keep their order and their Origins. Other commits go on meanwhile: if one takes a
// file of the groups, Compact changes nothing and fails with ErrConflict.
func (t *Table) Compact(ctx context.Context, s *Snapshot, groups [][]File, b Budget) (Compacted, error) {
	data, err := s.dataFiles(t.log, Rearrange, b)
	if err != nil {
		return Compacted{}, err
	}
	jobs, err := t.log.joins(groups)
	if err != nil || len(jobs) == 0 {
		return Compacted{Version: s.version}, err
	}
	work := &scratch{}
	defer work.cleanUp(ctx, t.log)
	written, err := work.copy(ctx, data, jobs)
	if err != nil {
		return Compacted{}, err
	}
	outputs, sources := slices.Concat(written...), slices.Concat(groups...)
	done := Compacted{Removed: len(sources), Added: len(outputs)}
	done.Version, err = t.commitWith(ctx, work, func(c *Change) error {
		now, err := c.data(Rearrange)
		if err != nil {
			return err
		}
		// The rows are the table's own, so a new constraint has been tested on them.
		now.Layout.Checks = nil
		if _, reason := c.misfit(now.Layout, data.Layout, false); reason != "" {
			return fmt.Errorf("%w: %s", ErrConflict, reason)
		}
		c.rearranges, c.removes = true, slices.Clone(sources)
		for _, output := range outputs {
			c.adds = append(c.adds, carried(output))
		}
		return nil
	})
	return done, err
}

func (l log) joins(groups [][]File) (jobs []rewrite.Job, err error) {
	seen := map[string]bool{}
	for _, group := range groups {
		var job rewrite.Job
		for _, f := range group {
			samePartition := maps.EqualFunc(f.Partition, group[0].Partition, func(a, b *string) bool { return valueOf(a) == valueOf(b) })
			if seen[f.Key] || !samePartition {
				return nil, errors.New("files to be joined must be distinct, and of one partition")
			}
			seen[f.Key] = true
			source, err := l.source(f)
			if err != nil {
				return nil, err
			}
			job.Picks = append(job.Picks, rewrite.Pick{Source: source})
		}
		if len(group) > 0 {
			jobs = append(jobs, job)
		}
	}
	return jobs, nil
}
