package flow

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// clockSkew is how far ahead a modification time may lie, where the newer file wins.
	clockSkew = 5 * time.Minute
	// openFileGrace is how long an empty file that may still be open is left alone, before its writer is taken to be gone.
	openFileGrace = 24 * time.Hour
	// closingTime is how soon after its last write a file is usually closed.
	closingTime = time.Second
	// mostSightings bounds the memory for files that are dated in the future.
	mostSightings = 100_000
)

// Eligible reports whether a source file is one to load, now or once it has aged, as far as a listing can tell.
func (f *Flow) Eligible(object store.Object) bool {
	age, oldest := time.Since(object.Modified), time.Duration(f.Source.MaxAge)
	finished := !object.MaybeOpen || object.Size == 0 && age > openFileGrace
	if f.HasManifests() && f.Source.Manifest.Files == "" && f.Matcher.IsManifest(object.Key) {
		finished = true // It is meant to be empty.
	}
	if age < -clockSkew && slices.ContainsFunc(f.Targets(), (*config.Flow).Ordered) {
		return false // It would stand against every file until then.
	}
	return finished && (oldest == 0 || age <= oldest) && !f.BeforeStart(object)
}

// BeforeStart reports whether start_after leaves a file out.
func (f *Flow) BeforeStart(object store.Object) bool {
	return !f.Source.Start.IsZero() && !object.Modified.After(f.Source.Start)
}

// Aged holds a file against a min_age that is written out.
func (f *Flow) Aged(object store.Object) bool {
	return f.Source.MinAge == 0 || time.Since(object.Modified) >= time.Duration(f.Source.MinAge)
}

// Ripe reports whether a source file is eligible and has aged. It may still be [Flow.Unfinished].
func (f *Flow) Ripe(object store.Object) bool { return f.Eligible(object) && f.Aged(object) }

// Wait is why a file in the source is not taken yet. The zero value is no wait.
type Wait struct {
	Reason string
	// Until is when another look is worth its while. It is zero if only the sender can end the wait.
	Until time.Time
	// Untold says that the wait is an unset min_age, which ends at Until.
	Untold bool
}

// Unfinished says why a file's sender may not be done with it.
func (f *Flow) Unfinished(ctx context.Context, source store.Folder, object store.Object) (Wait, error) {
	writing, err := source.Writing(ctx, object)
	if err != nil || writing == store.Closed || writing == store.Untold && f.Source.UntoldAge == 0 {
		return Wait{}, err
	}
	changed, now := f.sightings.changed(source, object), time.Now()
	if writing == store.Open {
		wait := Wait{Reason: "a process still has it open for writing, and it waits until that has closed it"}
		if until := changed.Add(closingTime); until.After(now) {
			wait.Until = until
		}
		return wait, nil
	}
	until := changed.Add(f.Source.UntoldAge)
	if !until.After(now) {
		return Wait{}, nil
	}
	reason := fmt.Sprintf("its store cannot tell whether it is still being written, so it waits until it has not changed for %.0f seconds (source.min_age)",
		f.Source.UntoldAge.Seconds())
	if object.Modified.After(now) {
		reason += "; it is dated in the future, so check the server's clock"
	}
	return Wait{Reason: reason, Until: until, Untold: true}, nil
}

// Changed is a file's modification time, or when this process first saw that version, if that was earlier.
func (f *Flow) Changed(source store.Folder, object store.Object) time.Time {
	return f.sightings.changed(source, object)
}

// sightings keeps a server whose clock is hours ahead from making each file wait that long.
type sightings struct {
	mu    sync.Mutex
	first map[ledger.ID]time.Time
}

func (s *sightings) changed(source store.Folder, object store.Object) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if len(s.first) == 0 && !object.Modified.After(now) {
		return object.Modified
	}
	id := ledger.File{Folder: source.URL(""), Object: object}.ID()
	if first, seen := s.first[id]; seen {
		return first
	}
	if !object.Modified.After(now) {
		return object.Modified
	}
	if s.first == nil || len(s.first) == mostSightings {
		s.first = map[ledger.ID]time.Time{}
	}
	s.first[id] = now
	return now
}
