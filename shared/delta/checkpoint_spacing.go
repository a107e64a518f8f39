package delta

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	intervalProperty = "delta.checkpointInterval"

	// Unless the table sets an interval, it is a share of the versions so far, within these bounds.
	// The checkpoints then add up to a few times the last, and not to the square of the files.
	leastInterval, mostInterval, intervalShare = 100, 1000, 4
)

// checkpointInterval is the number of commits from the checkpoint of a version to the next.
func (d definition) checkpointInterval(last int64) int64 {
	if n, err := strconv.ParseInt(d.property(intervalProperty), 10, 64); err == nil && n > 0 {
		return n
	}
	return min(max(last/intervalShare, leastInterval), mostInterval)
}

// spacesCheckpoints reports whether the table leaves it to us which checkpoints it has.
func (d definition) spacesCheckpoints() bool {
	return d.property(intervalProperty) == "" && !d.keepsWholeLog()
}

// days follows the days, in UTC, on which the log was written. Spark's clean-up deletes every file of
// the log up to a midnight, whether or not a checkpoint follows. So each day starts with one.
type days struct {
	// first is the version that began the latest day, or 0. eve is when the day before it ended.
	first       int64
	eve, latest time.Time
}

func dayOf(t time.Time) int64 { return t.Unix() / (24 * 60 * 60) }

func (d days) with(e *entry) days {
	written := time.UnixMilli(e.written)
	if e.written <= 0 || !written.After(d.latest) {
		return d
	}
	if !d.latest.IsZero() && dayOf(written) > dayOf(d.latest) {
		d.first, d.eve = e.version, d.latest
	}
	d.latest = written
	return d
}

// beganDay reports whether a day has begun since the checkpoint of a version.
func (s *Snapshot) beganDay(last int64) bool {
	return s.days.first > max(last, 0) && s.spacesCheckpoints()
}

// thinCheckpoints follows a new checkpoint, whose predecessor is last. It deletes those of ours that no
// clean-up can need as the log's start. Their entries stay, so every version can still be read.
func (s *Snapshot) thinCheckpoints(ctx context.Context, last int64) error {
	if !s.spacesCheckpoints() || s.throughCatalog {
		return nil
	}
	if err := s.thinWithinDays(ctx); err != nil || !s.beganDay(last) {
		return err
	}
	return s.thinExpiredDays(ctx)
}

// thinWithinDays deletes, once the interval has stopped growing, those that three newer ones have
// replaced, but for the first of a day and one at each doubling of the version.
func (s *Snapshot) thinWithinDays(ctx context.Context) error {
	first, end := max(s.version-6*mostInterval, mostInterval*intervalShare), s.version-5*mostInterval/2
	if first >= end {
		return nil
	}
	files, err := s.log.filesFrom(ctx, first-mostInterval, func(f logFile) bool { return f.version >= end })
	if err != nil {
		return err
	}
	return s.deleteCheckpoints(ctx, files, func(f logFile) bool {
		i := slices.IndexFunc(files, func(earlier logFile) bool { return earlier.Key == entryName(f.version-mostInterval) })
		return i < 0 || dayOf(files[i].Modified) != dayOf(f.Modified) || doubles(f.version-mostInterval, f.version)
	})
}

func doubles(from, to int64) bool { return bits.Len64(uint64(to)) > bits.Len64(uint64(from)) }

// thinExpiredDays deletes those that have passed both retentions since the day before, but for one at
// each doubling of the version. It waits a week more, in which a vacuum can start the log at them.
func (s *Snapshot) thinExpiredDays(ctx context.Context) error {
	expiredAt := func(now time.Time) time.Time {
		return slices.MinFunc([]time.Time{s.logCutoff(now), s.RetainedSince(now)}, time.Time.Compare).Add(-week)
	}
	end, err := s.firstWrittenSince(ctx, expiredAt(s.days.latest), s.version)
	if err != nil || end == 0 {
		return err
	}
	first, err := s.firstWrittenSince(ctx, expiredAt(s.days.eve), end)
	if err != nil || first == end {
		return err
	}
	files, err := s.log.filesFrom(ctx, first-1, func(f logFile) bool { return f.version >= end })
	if err != nil {
		return err
	}
	spareOne := doubles(first, end)
	return s.deleteCheckpoints(ctx, files, func(logFile) (spare bool) {
		spare, spareOne = spareOne, false
		return spare
	})
}

// firstWrittenSince finds the first entry that is no older than a time, or returns limit.
func (s *Snapshot) firstWrittenSince(ctx context.Context, since time.Time, limit int64) (_ int64, failed error) {
	young := func(version int) bool {
		if failed != nil {
			return true
		}
		object, err := s.log.dir.Stat(ctx, entryName(int64(version)))
		if !errors.Is(err, store.ErrNotFound) {
			failed = err
		}
		return err == nil && !object.Modified.Before(since)
	}
	if young(0) {
		return 0, failed
	}
	found := sort.Search(int(limit), young)
	return int64(found), failed
}

// deleteCheckpoints deletes those of ours among files that are not to be spared.
func (s *Snapshot) deleteCheckpoints(ctx context.Context, files []logFile, spare func(logFile) bool) error {
	for i, f := range files {
		// Without the entry before it, it is where the log begins.
		follows := i > 0 && files[i-1].version == f.version-1
		if !follows || f.version <= s.protectedBefore() || f.Key != fmt.Sprintf("%020d.checkpoint.parquet", f.version) || spare(f) {
			continue
		}
		e, err := s.Entry(ctx, f.version)
		if err == nil && e.Ours {
			err = s.log.dir.Delete(ctx, f.Key, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
