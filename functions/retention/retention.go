// Package retention deletes what a flow has kept of its files, once archive.retention has passed.
// It goes by history alone, and never by what a listing of the archive shows.
package retention

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	step = "retention"
	// A pass is due after a tenth of the retention, or a day.
	passesInRetention, longestRest = 10, 24 * time.Hour
	// overlap covers a file that was being read during the last pass, and so had neither history nor a marker.
	overlap = time.Hour
	batch   = 256
)

// Expire makes a pass if one is due at that time. When stop says so it breaks off, and the next call goes on.
func Expire(ctx context.Context, f *flow.Flow, now time.Time, stop func() bool) error {
	if f.Archive == nil || f.Archive.Retention == 0 {
		return nil
	}
	return f.Guard(ctx, step, "", "", func() error {
		retention := time.Duration(f.Archive.Retention)
		note, err := f.Ledger.Expiry(ctx)
		if rested := now.Sub(note.Finished); err != nil || rested >= 0 && rested < min(retention/passesInRetention, longestRest) {
			return err
		}
		if f.Table != nil {
			// A rebuild needs files that history calls loaded, however old.
			if rebuild, err := f.Ledger.Rebuild(ctx, f.Table.URL); rebuild != nil || err != nil {
				return err
			}
		}
		p := &pass{flow: f, now: now.UTC(), cutoff: now.Add(-retention).UTC(), underWay: map[ledger.ID]bool{}}
		return p.run(ctx, note, stop)
	})
}

type pass struct {
	flow        *flow.Flow
	now, cutoff time.Time
	underWay    map[ledger.ID]bool
	expired     atomic.Int64
}

func (p *pass) run(ctx context.Context, note ledger.Expiry, stop func() bool) error {
	f := p.flow
	markers, err := f.Ledger.AllMarkers(ctx)
	if err != nil {
		return err
	}
	survey, err := f.Survey(ctx, p.now)
	if err != nil {
		return err
	}
	if len(survey.Damaged) > 0 {
		return fmt.Errorf("nothing is deleted while it is not known which rejects are open: %w", survey.Damaged[0])
	}
	var left []ledger.ID
	for _, waiting := range markers {
		p.underWay[waiting.ID], left = true, append(left, waiting.ID)
	}
	// A survey trusts its summaries of old days, which lack a file that has been blocked for over a month.
	if slices.ContainsFunc(note.Left, func(id ledger.ID) bool { _, ended := survey.Of(id); return !ended && !p.underWay[id] }) {
		if survey, err = f.Survey(ctx, time.Time{}); err != nil {
			return err
		}
	}
	var files []ledger.Standing
	for _, id := range note.Left {
		if file, ended := survey.Of(id); ended && file.Time.Before(note.Through) {
			files = append(files, file)
		}
	}
	files = append(files, survey.Between(note.Through, p.cutoff)...)
	through, finished := p.cutoff.Add(-overlap), true
	var failure error
	for first := true; len(files) > 0; first = false {
		if !first && stop() {
			// Those from before the last pass's end come first, in no order.
			through, finished = note.Through, false
			for ; len(files) > 0 && files[0].Time.Before(note.Through); files = files[1:] {
				left = append(left, files[0].ID)
			}
			if len(files) > 0 {
				through = files[0].Time
			}
			break
		}
		some := files[:min(len(files), batch)]
		again, err := p.expireAll(ctx, some)
		files, left, failure = files[len(some):], append(left, again...), cmp.Or(failure, err)
	}
	if n := p.expired.Load(); n > 0 {
		f.Set.Log.InfoContext(ctx, step, "flow", f.Name, "files_expired", n)
	}
	note.Through, note.Left = through, slices.Compact(slices.Sorted(slices.Values(left)))
	if finished && failure == nil {
		note.Finished = p.now
	}
	return errors.Join(failure, f.Ledger.SaveExpiry(ctx, note))
}

// expireAll returns the files that need another turn.
func (p *pass) expireAll(ctx context.Context, files []ledger.Standing) (again []ledger.ID, _ error) {
	done := make([]bool, len(files))
	err := p.flow.Each(len(files), func(i int) (err error) {
		if !files[i].Open() && !p.underWay[files[i].ID] {
			done[i], err = p.expire(ctx, files[i].ID)
		}
		return err
	})
	for i, file := range files {
		if !done[i] {
			again = append(again, file.ID)
		}
	}
	return again, err
}

// expire reports whether nothing more is to be done for a file.
func (p *pass) expire(ctx context.Context, id ledger.ID) (done bool, _ error) {
	f := p.flow
	story, err := f.Ledger.Story(ctx, id)
	if err != nil || len(story) == 0 || !story[len(story)-1].Expired.IsZero() {
		return err == nil, err
	}
	last := story[len(story)-1]
	if ended, err := f.Ledger.EndedAt(ctx, last.Key()); err != nil || !ended.Before(p.cutoff) || !last.Time.Before(p.cutoff) {
		return false, err
	}
	// With fewer records it has been pruned by hand, and nothing tells its copies from other files.
	records, err := f.Ledger.Records(ctx, id)
	if err != nil || len(records) != len(story) {
		return err == nil && len(records) < len(story), err
	}
	for i, e := range story {
		if !e.Expired.IsZero() {
			continue
		}
		err := removeArchived(ctx, f, records[i], e)
		if errors.Is(err, errDoubt) {
			f.Warn(ctx, "a file stays in the archive", fmt.Errorf("%s: %w", id, err))
			return false, nil
		}
		if err == nil {
			err = p.forgetInOutputs(ctx, id)
		}
		if err == nil {
			e.Expired, e.ArchivedTo, e.RejectsAt = p.now, "", ""
			err = f.Ledger.Forget(ctx, records[i], *e)
		}
		if err != nil {
			return false, err
		}
	}
	p.expired.Add(1)
	return true, nil
}

// forgetInOutputs sees to what the flow's outputs have kept of a file, in attempts that need not match the flow's own.
func (p *pass) forgetInOutputs(ctx context.Context, id ledger.ID) error {
	for _, output := range p.flow.OutputFlows {
		story, err := output.Ledger.Story(ctx, id)
		for _, e := range story {
			if err != nil || !e.Expired.IsZero() {
				continue
			}
			var r *ledger.Record
			if r, err = output.Ledger.Record(ctx, e.Key()); r != nil {
				e.Expired, e.RejectsAt = p.now, ""
				err = output.Ledger.Forget(ctx, r, *e)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
