package keyed

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// InTurn implements target.Sequencer.
func (f Flow) InTurn(files []ledger.File) []ledger.File {
	if !f.Write.InTurn() {
		return nil
	}
	places := map[ledger.ID]ledger.Order{}
	for _, file := range files {
		places[file.ID()] = f.placeOf(file)
	}
	return slices.SortedFunc(slices.Values(files), func(a, b ledger.File) int { return places[a.ID()].Compare(places[b.ID()]) })
}

// placeOf is the order of a file that has not been read.
func (f Flow) placeOf(file ledger.File) ledger.Order {
	return f.Valued(ledger.Order{Modified: file.Modified.UTC(), Seen: time.Now().UTC(), Path: f.PathOf(file)})
}

// takesPlace reports whether a file was sent in place of a rejected one.
func takesPlace(r *ledger.Record, rejected ledger.Hold) bool {
	order := r.Load.Write.Order
	return rejected.ID != r.ID && rejected.Order.Path == order.Path && rejected.Order.Seen.Before(order.Seen) &&
		(r.Closes == nil || slices.Contains(r.Closes, rejected.ID))
}

// takePlaceOfRejected gives a resent file the place of the rejected one of its name, ahead of those that wait for that.
func (f Flow) takePlaceOfRejected(ctx context.Context, r *ledger.Record) error {
	if !f.Write.InTurn() || r.Attempt > 1 {
		return nil
	}
	holds, _, err := f.rejected(ctx)
	order := &r.Load.Write.Order
	for _, h := range holds {
		if takesPlace(r, h) && h.Order.Modified.Before(order.Modified) {
			order.Modified = h.Order.Modified
		}
	}
	return err
}

// NoteOutcome comes before an outcome is stored, so that no later file can slip past a rejected one.
func (f Flow) NoteOutcome(ctx context.Context, r *ledger.Record, outcome ledger.Outcome) error {
	if !f.Write.InTurn() || r.Action != "" || outcome == ledger.Superseded || r.Load.Only != "" {
		return nil
	}
	order := r.Load.Write.Order
	if outcome == ledger.Reject {
		if err := f.Ledger.PutHold(ctx, ledger.Hold{ID: r.ID, Source: r.Source.URL(), Order: order}); err != nil {
			return err
		}
	}
	holds, err := f.Ledger.Holds(ctx)
	for _, h := range holds {
		if takesPlace(r, h) || h.ID == r.ID && outcome != ledger.Reject {
			err = errors.Join(err, f.Ledger.Release(ctx, h.ID))
		}
	}
	return err
}

// rejected returns the notes of the rejected files that still hold others up, and of those that no longer do.
func (f Flow) rejected(ctx context.Context) (holding, over []ledger.Hold, err error) {
	holds, err := f.Ledger.Holds(ctx)
	if err != nil || len(holds) == 0 {
		return nil, nil, err
	}
	passed, err := f.passed(ctx)
	for _, h := range holds {
		h.Order = f.Valued(h.Order)
		records, readErr := f.Ledger.Records(ctx, h.ID)
		dismissed := slices.ContainsFunc(records, func(r *ledger.Record) bool { return r.Action == ledger.Dismiss })
		err = errors.Join(err, readErr)
		if len(records) == 0 || dismissed || passed(h.Order) {
			over = append(over, h)
		} else {
			holding = append(holding, h)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	return holding, over, nil
}

// passed returns a test of whether a newer file has been applied, so that none need wait for a file.
func (f Flow) passed(ctx context.Context) (func(ledger.Order) bool, error) {
	newest, err := f.Newest(ctx)
	return func(o ledger.Order) bool { return newest.ID != "" && o.Compare(newest.Order) <= 0 }, err
}

// older is a file that others may have to wait for.
type older struct {
	ledger.Hold
	rejected bool
}

func (o older) wait() target.Wait {
	if !o.rejected {
		return target.Wait{Reason: fmt.Sprintf("it waits for the older file %s (%s), which has not finished", o.Order.Path, o.ID)}
	}
	return target.Wait{
		Reason:   fmt.Sprintf("it waits for the older file %s (%s), which was rejected", o.Order.Path, o.ID),
		Remedy:   fmt.Sprintf("Deal with that file as lakedrop rejects %s says, or go on without it: lakedrop dismiss %s.", o.ID, o.ID),
		Rejected: o.ID,
	}
}

// line is the files of a flow that have not been applied.
type line struct {
	// staged are those that are ready, and others those that are not, both oldest first.
	staged           []*ledger.Record
	others, rejected []ledger.Hold
	// abroad are those of the other flows that write the table.
	abroad []older
	// rebuild is nil unless one is unfinished.
	rebuild *ledger.Rebuild
	// scrambled has the questions that staged files get for their place.
	scrambled map[ledger.Key]*question.Question
}

func (l *line) waitsForRebuild(r *ledger.Record) bool {
	return l.rebuild != nil && r.Action != ledger.Reload
}

// queues reports whether an attempt takes its turn. One that can change no row need not.
func (f Flow) queues(r *ledger.Record) bool {
	return f.Write.InTurn() && r.Given.Restart.By == "" && target.HasRows(r) && (!r.Load.Withheld || f.mayReturn(r)) && r.Load.Write.Setting == f.Setting
}

// heldBy returns the oldest of the files that are not ready, if a staged one has to wait for it.
func (l *line) heldBy(r *ledger.Record) (first older, held bool) {
	see := func(o older) {
		if o.ID != r.ID && o.Order.Compare(r.Load.Write.Order) < 0 && (!held || o.Order.Compare(first.Order) < 0) {
			first, held = o, true
		}
	}
	if len(l.others) > 0 {
		see(older{Hold: l.others[0]})
	}
	for _, o := range l.abroad {
		see(o)
	}
	for _, h := range l.rejected {
		if !takesPlace(r, h) {
			see(older{Hold: h, rejected: true})
		}
	}
	return first, held
}

func (f Flow) readLine(ctx context.Context) (l line, err error) {
	if l, err = f.readOwnLine(ctx); err == nil && len(l.staged) > 0 {
		l.abroad, err = f.readAbroad(ctx)
	}
	return l, err
}

// readOwnLine looks in the order in which a file moves on, so that it misses none that does so meanwhile. The rejected ones are read after it.
func (f Flow) readOwnLine(ctx context.Context) (l line, err error) {
	if l.rebuild, err = f.Ledger.Rebuild(ctx, f.Destination()); err != nil {
		return l, err
	}
	unread, err := f.Unread(ctx)
	if err != nil {
		return l, fmt.Errorf("look for older files: %w", err)
	}
	files := map[ledger.ID]ledger.File{}
	for _, file := range unread {
		files[file.ID()] = file
	}
	refs := map[ledger.ID]ledger.Ref{}
	// A superseded attempt starts over, hence the second round.
	for _, stage := range append(ledger.Stages(), ledger.Listed, ledger.Staged) {
		for waiting, err := range f.Ledger.Markers(ctx, stage) {
			if err != nil {
				return l, err
			}
			if _, listed := files[waiting.ID]; !listed {
				files[waiting.ID] = ledger.File{}
			}
			refs[waiting.ID] = waiting.Ref
		}
	}
	ids := slices.Sorted(maps.Keys(files))
	staged, others := make([]*ledger.Record, len(ids)), make([]*ledger.Hold, len(ids))
	err = f.Each(len(ids), func(i int) (err error) {
		staged[i], others[i], err = f.whereIs(ctx, ids[i], files[ids[i]], refs[ids[i]])
		return err
	})
	if err != nil {
		return l, err
	}
	passed, err := f.passed(ctx)
	orders := map[*ledger.Record]ledger.Order{}
	for i := range ids {
		if staged[i] != nil {
			l.staged, orders[staged[i]] = append(l.staged, staged[i]), f.Valued(target.OrderOf(staged[i]))
		} else if others[i] != nil && !passed(others[i].Order) {
			l.others = append(l.others, *others[i])
		}
	}
	slices.SortFunc(l.staged, func(a, b *ledger.Record) int { return orders[a].Compare(orders[b]) })
	slices.SortFunc(l.others, func(a, b ledger.Hold) int { return a.Order.Compare(b.Order) })
	return l, err
}

// whereIs finds a file ready for its merge, or not yet so, or finished. file is known if it was seen in the source.
func (f Flow) whereIs(ctx context.Context, id ledger.ID, file ledger.File, ref ledger.Ref) (*ledger.Record, *ledger.Hold, error) {
	records, err := f.Ledger.Records(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if len(records) == 0 && file.Key == "" {
		marker, err := f.Ledger.Marker(ctx, ref)
		if marker != nil {
			file = marker.Source
		} else if err == nil {
			// It has a record by now, or has left the source.
			records, err = f.Ledger.Records(ctx, id)
		}
		if err != nil || marker == nil && len(records) == 0 {
			return nil, nil, err
		}
	}
	if len(records) > 0 {
		last := records[len(records)-1]
		switch ended, err := f.outcomeOf(ctx, last.Key); {
		case err != nil, ended != nil && ended.Outcome != ledger.Superseded, last.Kind == ledger.NoEffect || last.Kind == ledger.KindCopy:
			return nil, nil, err
		case ended == nil && f.Merges(last):
			return last, nil, nil
		case f.Merges(last):
			return nil, &ledger.Hold{ID: id, Order: f.Valued(last.Load.Write.Order)}, nil
		}
		file = last.Source
	}
	return nil, &ledger.Hold{ID: id, Order: f.placeOf(file)}, nil
}

// outcomeOf is nil for an attempt that has not been settled.
func (f Flow) outcomeOf(ctx context.Context, key ledger.Key) (*ledger.Entry, error) {
	marker, err := f.Ledger.Marker(ctx, ledger.Ref{Stage: ledger.Settled, Key: key})
	if err != nil {
		return nil, err
	}
	if marker != nil && marker.Settlement != nil {
		return &marker.Settlement.Entry, nil
	}
	return f.Ledger.History(ctx, key)
}

// Held implements target.Sequencer.
func (f Flow) Held(ctx context.Context) (map[ledger.ID]target.Wait, error) {
	if !f.Write.InTurn() {
		return nil, nil
	}
	l, err := f.readLine(ctx)
	if err == nil {
		l.rejected, _, err = f.rejected(ctx)
	}
	held := map[ledger.ID]target.Wait{}
	var head *ledger.Record
	for _, r := range l.staged {
		switch first, waits := l.heldBy(r); {
		case !f.queues(r):
		case l.waitsForRebuild(r):
			held[r.ID] = target.Wait{
				Reason: "it waits for the rebuild of the table, which has not finished",
				Remedy: "Unless that is still running, finish it: lakedrop " + strings.Join(l.rebuild.Args(f.Name), " ") + ".",
			}
		case waits:
			held[r.ID] = first.wait()
		case head != nil:
			held[r.ID] = older{Hold: ledger.Hold{ID: head.ID, Order: target.OrderOf(head)}}.wait()
		default:
			head = r
		}
	}
	return held, err
}
