package delta

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Lineage tells which commits another engine's RESTORE has taken back. Their txn actions stay, so only the entries show it.
type Lineage struct{ gaps []gap }

// gap is the versions between the one that was restored and the RESTORE.
type gap struct{ restored, by int64 }

// stretch is some versions among which there is no RESTORE.
type stretch struct{ after, upTo int64 }

// Straight reports whether no commit has been taken back.
func (l Lineage) Straight() bool { return len(l.gaps) == 0 }

// TakenBack reports whether the table has been returned to a state that a commit had no part in.
func (l Lineage) TakenBack(version int64) bool {
	return slices.ContainsFunc(l.gaps, func(g gap) bool { return g.restored < version && version < g.by })
}

// Lineage knows of each RESTORE after a version, as far as the log goes back. A warm table reads each entry once.
func (s *Snapshot) Lineage(ctx context.Context, since int64) (l Lineage, _ error) {
	known := valueOf(s.derived.straight.Load())
	for version := s.version; version > max(since, 0); version-- {
		if known.after < version && version <= known.upTo {
			version = known.after + 1
			continue
		}
		step, err := s.step(ctx, version, since+1)
		if errors.Is(err, ErrCleanedUp) {
			break
		} else if err != nil {
			return l, err
		}
		if !step.restores || step.files == 0 {
			continue
		}
		restored, err := s.restoredBy(ctx, version, step.files)
		if err != nil {
			return l, err
		}
		l.gaps, version = append(l.gaps, gap{restored, version}), restored+1
	}
	if since <= known.upTo && s.version >= known.after {
		since = min(since, known.after)
	}
	if l.Straight() && since < s.version && s.version-since >= known.upTo-known.after {
		s.derived.straight.Store(&stretch{since, s.version})
	}
	return l, nil
}

// restoredBy finds the last version that had the files which a RESTORE left. Its parameters may give only a time.
func (s *Snapshot) restoredBy(ctx context.Context, restore int64, files uint64) (int64, error) {
	for version := restore - 1; version >= 0; version-- {
		step, err := s.step(ctx, version, 0)
		if errors.Is(err, ErrCleanedUp) {
			return version, nil
		} else if err != nil {
			return 0, err
		}
		if files += step.files; files == 0 {
			return version - 1, nil
		}
	}
	return restore - 1, nil
}

// step is what a Lineage needs of a commit.
type step struct {
	restores bool
	// files is the hashes of its adds less those of its removes, so commits that cancel out sum to zero.
	files uint64
}

// steps is those that a table has read.
type steps struct{ known sync.Map }

// stepKey has the table's id, since another table may take its folder.
type stepKey struct {
	table   string
	version int64
}

var stepSeed = maphash.MakeSeed()

// step reads ahead, towards the floor.
func (s *Snapshot) step(ctx context.Context, version, floor int64) (step, error) {
	known := &s.log.steps.known
	found, _ := known.Load(stepKey{s.metadata.ID, version})
	if read, is := found.(step); is {
		return read, nil
	}
	var ahead errgroup.Group
	defer ahead.Wait() //nolint:errcheck // A failure is met again if that entry is needed.
	for v := version - 1; v > version-4*parallelRequests && v >= floor; v-- {
		if _, read := known.Load(stepKey{s.metadata.ID, v}); !read {
			ahead.Go(func() error { _, err := s.readStep(ctx, v); return err })
		}
	}
	return s.readStep(ctx, version)
}

func (s *Snapshot) readStep(ctx context.Context, version int64) (step, error) {
	e, err := s.Entry(ctx, version)
	if err != nil {
		return step{}, err
	}
	read := step{restores: e.Operation == "RESTORE" && !e.Ours}
	if !e.DataChange && len(e.Removes) == 0 {
		e.Adds = nil // They are live already, and get new statistics.
	}
	for _, f := range e.Adds {
		read.files += maphash.Comparable(stepSeed, s.log.identify(f.action))
	}
	for _, f := range e.Removes {
		read.files -= maphash.Comparable(stepSeed, s.log.identify(f.action))
	}
	s.log.steps.known.Store(stepKey{s.metadata.ID, version}, read)
	return read, nil
}
