package dispatch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// alertTime bounds one flow's alerts, which are wanted most when its listing has used up its time.
	alertTime = 15 * time.Second
	// lease is how long other timers leave unsent alerts to the one that took them on.
	lease      = time.Minute
	mostUnsent = 10
)

// Alert tells a flow's receiver that the flow has become late, blocked or damaged, or is so no longer, and gives the
// metrics its health. Any number of timers may call it at once. It makes no request if nobody asks for any of that.
func Alert(ctx context.Context, f *flow.Flow) {
	if f.Expect == nil && !f.Alerts(config.OnBlocked) && !f.Alerts(config.OnDamaged) && !f.Measured() || errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), alertTime)
	defer cancel()
	f.Warn(ctx, "alerts are postponed", alert(ctx, f))
}

func alert(ctx context.Context, f *flow.Flow) error {
	// The watch is read before the flow is looked at, so no step rests on an older sight than the one before it.
	w, err := f.Ledger.Watch(ctx)
	now := time.Now().UTC()
	if err != nil || now.Before(w.Lease) {
		return err
	}
	before := w
	late, err := lateness(ctx, f, &w, now)
	if err != nil {
		return err
	}
	blocked, err := blockage(ctx, f, now)
	if err != nil {
		return err
	}
	damaged, err := damage(ctx, f)
	if err != nil {
		return err
	}
	f.Warn(ctx, "the flow's metrics are not brought up to date", measure(ctx, f, flow.Health{Late: late != nil, Blocked: blocked != nil, Damaged: damaged != nil}))
	note(f, &w, config.OnDamaged, damaged, now)
	note(f, &w, config.OnLate, late, now)
	note(f, &w, config.OnBlocked, blocked, now)
	if len(w.Unsent) > 0 {
		w.Unsent, w.Lease = w.Unsent[max(len(w.Unsent)-mostUnsent, 0):], now.Add(lease)
	} else if w.FirstRun.Equal(before.FirstRun) && w.LastLoaded.Equal(before.LastLoaded) {
		return nil
	}
	if won, err := f.Ledger.AdvanceWatch(ctx, &w); !won || len(w.Unsent) == 0 {
		return err
	}
	sendErr := sendAlerts(ctx, f, &w)
	w.Lease = time.Time{}
	_, err = f.Ledger.AdvanceWatch(ctx, &w)
	return errors.Join(sendErr, err)
}

// note queues an alert if a kind of trouble has begun or ended. found is nil if there is none.
func note(f *flow.Flow, w *ledger.Watch, kind string, found *ledger.Alert, now time.Time) {
	raised, wasRaised := w.Raised[kind]
	switch {
	case !f.Alerts(kind):
	case found != nil && !wasRaised:
		found.Flow, found.Kind, found.Time = f.Name, kind, now
		if w.Raised == nil {
			w.Raised = map[string]ledger.Alert{}
		}
		w.Raised[kind], w.Unsent = *found, append(w.Unsent, *found)
	case found == nil && wasRaised:
		allClear := ledger.Alert{Flow: f.Name, Kind: kind, Since: raised.Since, Time: now, Ended: true}
		if kind == config.OnLate {
			allClear.LastLoaded = w.LastLoaded
		}
		delete(w.Raised, kind)
		w.Unsent = append(w.Unsent, allClear)
	}
}

// sendAlerts keeps what fails, unless a later alert of its kind gets through and so outdates it.
func sendAlerts(ctx context.Context, f *flow.Flow, w *ledger.Watch) (first error) {
	var kept []ledger.Alert
	for _, a := range w.Unsent {
		event := flow.Event{Step: "alert", Alert: &a}
		if err := f.Send(ctx, event); err != nil {
			first, kept = cmp.Or(first, err), append(kept, a)
		} else {
			f.Report(ctx, event)
			kept = slices.DeleteFunc(kept, func(older ledger.Alert) bool { return older.Kind == a.Kind })
		}
	}
	w.Unsent = kept
	return first
}

// lateness looks at history only once the last load that the watch knows of is too old.
func lateness(ctx context.Context, f *flow.Flow, w *ledger.Watch, now time.Time) (*ledger.Alert, error) {
	if f.Expect == nil {
		return nil, nil
	}
	if w.FirstRun.IsZero() {
		w.FirstRun = now
	} else if now.Before(f.Expect.Due(w.LastLoaded, w.FirstRun)) {
		return nil, nil
	}
	var err error
	if w.LastLoaded, err = f.Ledger.LastLoadedAfter(ctx, w.LastLoaded); err != nil {
		return nil, err
	}
	if due := f.Expect.Due(w.LastLoaded, w.FirstRun); !now.Before(due) {
		return &ledger.Alert{Since: due, LastLoaded: w.LastLoaded}, nil
	}
	return nil, nil
}

// blockage finds failures, a missing source, or else the files of a merge that wait for one that needs somebody's help.
func blockage(ctx context.Context, f *flow.Flow, now time.Time) (*ledger.Alert, error) {
	if !f.Alerts(config.OnBlocked) && !f.Measured() {
		return nil, nil
	}
	for _, own := range f.WithOutputs() {
		if found, err := failing(ctx, own); found != nil || err != nil {
			return found, err
		}
	}
	if found, err := missingSource(ctx, f, now); found != nil || err != nil {
		return found, err
	}
	held, err := deltalog.Held(ctx, f)
	maps.DeleteFunc(held, func(_ ledger.ID, wait target.Wait) bool { return wait.Remedy == "" })
	if len(held) == 0 {
		return nil, err
	}
	first := held[slices.Min(slices.Collect(maps.Keys(held)))]
	return &ledger.Alert{Since: now, Files: len(held), Reason: first.Reason}, err
}

// missingSource notices a share that is not mounted, or a folder that was renamed. A listing only warns of that.
func missingSource(ctx context.Context, f *flow.Flow, now time.Time) (*ledger.Alert, error) {
	if f.Source == nil {
		return nil, nil
	}
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err == nil {
		_, err = source.Stat(ctx, "")
	}
	if errors.Is(err, store.ErrNotFound) {
		return &ledger.Alert{Since: now, Reason: "the source " + source.URL("") + " does not exist"}, nil
	}
	return nil, err
}

// failing finds the failures that still hold: the flow's own, and those of the step that a file waits for.
func failing(ctx context.Context, f *flow.Flow) (*ledger.Alert, error) {
	ids, err := f.Ledger.Failed(ctx)
	if len(ids) == 0 {
		return nil, err
	}
	markers, err := f.Ledger.AllMarkers(ctx)
	if err != nil {
		return nil, err
	}
	waitsFor := map[ledger.ID]string{}
	for _, waiting := range markers {
		waitsFor[waiting.ID] = string(woken[waiting.Stage])
	}
	failures := make([]*ledger.Failure, len(ids))
	err = f.Each(len(ids), func(i int) (err error) {
		failures[i], err = f.Ledger.Failure(ctx, ids[i])
		return err
	})
	var found *ledger.Alert
	for _, failure := range failures {
		if failure == nil || failure.ID != "" && failure.Step != waitsFor[failure.ID] {
			continue
		}
		if found == nil {
			found = &ledger.Alert{Since: failure.Time, Source: failure.Source, Reason: failure.Error}
		}
		if failure.ID != "" {
			found.Files++
		}
	}
	return found, err
}
