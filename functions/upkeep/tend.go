package upkeep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/functions/publish"
	"github.com/lakedrop/lakedrop/functions/retention"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	day = 24 * time.Hour
	// restFactor keeps the looks for small files, which read the whole list of files, to a small share of the time.
	restFactor = 50
	// quickLook is a look that needs no rest.
	quickLook = time.Second
)

// Wanted reports whether the timer has anything to do for a flow besides its files.
func Wanted(f *flow.Flow) bool { return f.Table != nil || f.Archive != nil && f.Archive.Retention > 0 }

// Tend does what is due of the upkeep that a flow asks for, in its archive and its table. Under a deadline it begins no step in
// the second half of the time, and the next call goes on from there.
func Tend(ctx context.Context, f *flow.Flow) error {
	deadline, limited := ctx.Deadline()
	half := time.Now().Add(time.Until(deadline) / 2)
	stop := func() bool { return limited && time.Now().After(half) }
	return errors.Join(tendTable(ctx, f, stop), retention.Expire(ctx, f, time.Now(), stop))
}

func tendTable(ctx context.Context, f *flow.Flow, stop func() bool) error {
	if !f.WantsUpkeep() {
		return nil
	}
	defer publish.Refresh(ctx, f.Set, f.Table.URL)
	return f.Guard(ctx, "upkeep", "", "", func() error {
		t, err := Open(ctx, f.Set, f.Table.URL)
		if err != nil {
			return err
		}
		s, err := t.delta.Ensure(ctx, f.Table.Properties)
		if s == nil || !f.Table.Compact && !f.Table.Vacuum {
			return err
		}
		note, err := f.Ledger.Upkeep(ctx, f.Table.URL)
		if err != nil {
			return err
		}
		w := &tending{Table: t, flow: f, note: note, stop: stop}
		// Each takes one step at least, so that neither starves the other.
		return errors.Join(w.vacuumIfDue(ctx), w.compactIfDue(ctx, s.Version()))
	})
}

type tending struct {
	*Table
	flow *flow.Flow
	note ledger.Upkeep
	stop func() bool
}

// within reports whether a time lies less than a period back. One in the future does not.
func within(period time.Duration, at time.Time) bool {
	return time.Since(at) >= 0 && time.Since(at) < period
}

func (w *tending) compactIfDue(ctx context.Context, version int64) error {
	rest := day
	if version != w.note.Compacted {
		rest = min(restFactor*(w.note.Took-quickLook), day)
	}
	if !w.flow.Table.Compact || within(rest, w.note.CompactedAt) {
		return nil
	}
	start := time.Now()
	done, finished, err := w.compact(ctx, true, w.flow.Limits, w.stop)
	if done.Commits > 0 {
		w.set.Log.InfoContext(ctx, "compact", "flow", w.flow.Name, "files_removed", done.Removed, "files_added", done.Added, "table_version", done.Version)
	} else {
		w.note.Took = time.Since(start)
	}
	if !finished {
		return err
	}
	w.note.Compacted, w.note.CompactedAt = done.Version, time.Now().UTC()
	return w.flow.Ledger.SaveUpkeep(ctx, w.note)
}

func (w *tending) vacuumIfDue(ctx context.Context) error {
	if !w.flow.Table.Vacuum || within(day, w.note.VacuumedAt) {
		return nil
	}
	o := delta.VacuumOptions{Stop: w.stop}
	if json.Unmarshal(w.note.Vacuum, &o.From) != nil {
		o.From = delta.VacuumProgress{}
	}
	done, _, err := w.Vacuum(ctx, o)
	if errors.Is(err, publish.ErrBehind) {
		w.flow.Warn(ctx, "the vacuum is left for later", err)
		return nil
	}
	if errors.Is(err, delta.ErrShortRetention) {
		return fmt.Errorf("%w: raise it, or remove vacuum: true and run lakedrop vacuum --force yourself", err)
	}
	if err != nil {
		return err
	}
	if done.Files+done.LogFiles > 0 {
		w.set.Log.InfoContext(ctx, "vacuum", "flow", w.flow.Name, "files_deleted", done.Files, "log_files_deleted", done.LogFiles, "bytes", done.Bytes)
	}
	if done.Done {
		w.note.VacuumedAt = time.Now().UTC()
	}
	if w.note.Vacuum, err = json.Marshal(done.Progress); err != nil {
		return err
	}
	return w.flow.Ledger.SaveUpkeep(ctx, w.note)
}
