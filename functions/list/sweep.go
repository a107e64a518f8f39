package list

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// auditPeriod is how often the timer compares all records with history.
const auditPeriod = time.Hour

// sweep finds the work that events should have finished.
type sweep struct {
	flow *flow.Flow
	// all takes every marker for due, and idle none.
	all, idle bool
	stop      func() bool
	// underWay holds the arrivals that have a marker.
	underWay map[ledger.ID]bool
	again    []retry
	problems []error
}

type retry struct {
	ref   ledger.Ref
	tries int
}

// markers puts old markers again. It fails only if they cannot be listed.
func (s *sweep) markers(ctx context.Context) error {
	all, err := s.flow.Ledger.AllMarkers(ctx)
	if err != nil {
		return err
	}
	if s.underWay, err = inbox.UnderWay(ctx, s.flow, all); err != nil {
		return err
	}
	old := slices.DeleteFunc(all, func(waiting ledger.Waiting) bool { return !s.due(waiting, 0) })
	s.again = make([]retry, len(old))
	held := s.held(ctx, old)
	s.problems = append(s.problems, s.flow.Each(len(old), func(i int) error {
		if s.stop() {
			return nil
		}
		marker, err := s.flow.Ledger.Marker(ctx, old[i].Ref)
		_, waits := held[old[i].ID]
		switch waits = waits && old[i].Stage == ledger.Staged; {
		case marker == nil:
			return err
		case waits && (marker.Tries > 0 || s.all):
			marker.Tries = 0
			return s.flow.Ledger.PutMarker(ctx, old[i].Ref, *marker)
		case waits || !s.due(old[i], marker.Tries):
			return nil
		}
		// Counted here, not by the handler, which may be killed before it can count.
		marker.Tries++
		s.again[i] = retry{ref: old[i].Ref, tries: marker.Tries}
		return s.flow.Ledger.PutMarker(ctx, old[i].Ref, *marker)
	}))
	return nil
}

// held finds the files that only wait their turn. That is no try, and must not put off their first.
func (s *sweep) held(ctx context.Context, old []ledger.Waiting) map[ledger.ID]target.Wait {
	sequencer, orders := kinds.Of(s.flow).(target.Sequencer)
	if !orders || !slices.ContainsFunc(old, func(w ledger.Waiting) bool { return w.Stage == ledger.Staged }) {
		return nil
	}
	held, _ := sequencer.Held(ctx) // Their own calls meet the same failure, and report it.
	return held
}

func (s *sweep) due(waiting ledger.Waiting, tries int) bool {
	wait := s.flow.Backoff(tries)
	return !s.idle && (s.all || wait == 0 || time.Since(waiting.Put) >= wait)
}

func (s *sweep) overdue() []ledger.Ref {
	slices.SortStableFunc(s.again, func(a, b retry) int { return cmp.Compare(a.tries, b.tries) })
	var refs []ledger.Ref
	for _, r := range s.again {
		if r.tries > 1 {
			refs = append(refs, r.ref)
		}
	}
	return refs
}

// leftovers takes up records without history, removes temporary files, and sends what is postponed.
func (s *sweep) leftovers(ctx context.Context) error {
	period := auditPeriod
	if s.all {
		period = 0
	}
	audited, err := s.flow.Ledger.Audit(ctx, period, s.stop, func(key ledger.Key) error { return s.takeUp(ctx, key) })
	if audited {
		s.flow.Warn(ctx, "copies of closed rejects remain", s.dropReplaced(ctx))
	}
	s.problems = append(s.problems, s.takeUpPlans(ctx))
	s.flow.Warn(ctx, "temporary files remain", s.removeDrafts(ctx))
	s.flow.Warn(ctx, "notifications stay postponed", s.notify(ctx))
	return errors.Join(append(s.problems, err)...)
}

func (s *sweep) takeUp(ctx context.Context, key ledger.Key) error {
	if s.underWay[key.ID] {
		return nil
	}
	record, err := s.flow.Ledger.Record(ctx, key)
	if record == nil {
		return err
	}
	s.underWay[key.ID] = true
	return s.flow.Ledger.Mark(ctx, ledger.Ref{Stage: kinds.For(s.flow, record).Stage(), Key: key}, record.Source)
}

// takeUpPlans wakes the deliveries that have begun to claim their parts and have no marker. Their manifests may be gone.
func (s *sweep) takeUpPlans(ctx context.Context) error {
	if !s.flow.HasManifests() {
		return nil
	}
	ids, err := s.flow.Ledger.Plans(ctx)
	ids = slices.DeleteFunc(ids, func(id ledger.ID) bool { return s.underWay[id] })
	for _, id := range ids {
		plan, problem := s.flow.Ledger.Plan(ctx, id)
		if plan != nil {
			s.underWay[id], problem = true, s.flow.Ledger.Mark(ctx, ledger.Ref{Stage: ledger.Listed, Key: plan.Key}, plan.Source)
		}
		err = errors.Join(err, problem)
	}
	return err
}

func (s *sweep) removeDrafts(ctx context.Context) error {
	f := s.flow
	problems := []error{f.Set.Work().RemoveAbandonedDrafts(ctx, store.TempDir)}
	clean := func(url, tempDir string) {
		folder, err := f.Set.Folder(ctx, url)
		if err == nil {
			err = folder.RemoveAbandonedDrafts(ctx, tempDir)
		}
		problems = append(problems, err)
	}
	for _, folder := range kinds.Of(f).Describe().Folders {
		clean(folder.URL, folder.TempDir)
	}
	if tidier, tidies := kinds.Of(f).(target.Tidier); tidies {
		problems = append(problems, tidier.Tidy(ctx))
	}
	if f.Archive != nil {
		clean(f.Archive.URL, store.TempDir)
	}
	if f.Source != nil && f.Source.Listing != nil {
		clean(f.Source.Listing.URL, store.TempDir)
	}
	return errors.Join(problems...)
}

// forgetFailures drops the notes of files that have gone on, and the flow's own if this pass went well.
func (s *sweep) forgetFailures(ctx context.Context, wentWell bool) error {
	ids, err := s.flow.Ledger.Failed(ctx)
	if err != nil || !wentWell {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id ledger.ID) bool { return s.underWay[id] })
	return s.flow.Each(len(ids), func(i int) error { return s.flow.Ledger.ClearFailure(ctx, ids[i]) })
}
