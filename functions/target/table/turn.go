package table

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

var _ target.Sequencer = (*Target)(nil)

// inTurn reports whether the flow's files wait for older ones.
func (t *Target) inTurn() bool { return t.Table != nil && t.Table.InTurn() }

// Place implements target.Sequencer.
func (t *Target) Place(file ledger.File) (ledger.Order, bool) {
	if !t.inTurn() {
		return ledger.Order{}, false
	}
	now := time.Now().UTC()
	r := &ledger.Record{Time: now, Move: ledger.Move{Source: file}, Load: &ledger.Load{Write: &ledger.Write{}}}
	r.Load.Write.Order = ledger.Order{Modified: file.Modified.UTC(), Seen: now}
	t.placeByPath(r)
	return r.Load.Write.Order, true
}

// placeByPath completes the order of a file that has not been read. One whose path gives no value goes by its time.
func (t *Target) placeByPath(r *ledger.Record) {
	if pattern, err := t.Source.PathPattern(); err == nil && t.Table.OrderBy != "" {
		values, refusal, err := convert.PathValues(r.Source.Key, pattern, t.Format, t.Table.Columns)
		if refusal == "" && err == nil {
			t.place(r, values)
			return
		}
	}
	r.Load.Write.Order.Path = strings.ToValidUTF8(t.nameOf(r), "\uFFFD")
}

// takesPlace reports whether a file was sent in place of a rejected one.
func takesPlace(r *ledger.Record, rejected ledger.Hold) bool {
	order := r.Load.Write.Order
	return rejected.ID != r.ID && rejected.Order.Path == order.Path && rejected.Order.Seen.Before(order.Seen) &&
		(r.Closes == nil || slices.Contains(r.Closes, rejected.ID))
}

// takePlaceOfRejected gives a resent file the place of the rejected one of its name, ahead of those that wait for that.
func (t *Target) takePlaceOfRejected(ctx context.Context, r *ledger.Record) error {
	if !t.inTurn() || r.Attempt > 1 {
		return nil
	}
	holds, _, err := t.rejected(ctx)
	order := &r.Load.Write.Order
	for _, h := range holds {
		if takesPlace(r, h) && h.Order.Modified.Before(order.Modified) {
			order.Modified = h.Order.Modified
		}
	}
	return err
}

// noteOutcome comes before an outcome is stored, so that no later file can slip past a rejected one.
func (t *Target) noteOutcome(ctx context.Context, r *ledger.Record, outcome ledger.Outcome) error {
	if !t.inTurn() || r.Action != "" || outcome == ledger.Superseded || r.Load.Only != "" {
		return nil
	}
	order := r.Load.Write.Order
	if outcome == ledger.Reject {
		if err := t.Ledger.PutHold(ctx, ledger.Hold{ID: r.ID, Source: r.Source.URL(), Order: order}); err != nil {
			return err
		}
	}
	holds, err := t.Ledger.Holds(ctx)
	for _, h := range holds {
		if takesPlace(r, h) || h.ID == r.ID && outcome != ledger.Reject {
			err = errors.Join(err, t.Ledger.Release(ctx, h.ID))
		}
	}
	return err
}

// rejected returns the notes of the rejected files that still hold others up, and of those that no longer do.
func (t *Target) rejected(ctx context.Context) (holding, over []ledger.Hold, err error) {
	holds, err := t.Ledger.Holds(ctx)
	if err != nil || len(holds) == 0 {
		return nil, nil, err
	}
	passed, err := t.passed(ctx)
	for _, h := range holds {
		h.Order = t.valued(h.Order)
		records, readErr := t.Ledger.Records(ctx, h.ID)
		dismissed := slices.ContainsFunc(records, func(r *ledger.Record) bool { return r.Action == ledger.Dismiss })
		if err = errors.Join(err, readErr); len(records) == 0 || dismissed || passed(h.Order) {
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
func (t *Target) passed(ctx context.Context) (func(ledger.Order) bool, error) {
	s, err := t.snapshot(ctx, &ledger.Record{Load: &ledger.Load{Table: t.Table.URL}})
	newest, mark, markErr := t.newestMerge(standingMerges(s, t.ofFlow(mergePrefix)))
	return func(o ledger.Order) bool { return newest.appID != "" && o.Compare(mark) <= 0 }, errors.Join(err, markErr)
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

// holds reports whether a staged file has to wait for o.
func (o older) holds(r *ledger.Record) bool {
	return o.ID != r.ID && (!o.rejected || !takesPlace(r, o.Hold)) && o.Order.Compare(r.Load.Write.Order) < 0
}

// line is the files of a flow that have not been applied.
type line struct {
	// staged are those that are ready, oldest first, and others those that are not.
	staged []*ledger.Record
	others []older
	// rebuild is nil unless one is unfinished.
	rebuild *ledger.Rebuild
}

func (l *line) waitsForRebuild(r *ledger.Record) bool {
	return l.rebuild != nil && r.Action != ledger.Reload
}

// queues reports whether an attempt takes its turn. One that can change no row need not.
func (t *Target) queues(r *ledger.Record) bool {
	return t.inTurn() && commits(r) && (!r.Load.Withheld || t.mayReturn(r)) && r.Load.Write.Setting == t.setting()
}

func (l *line) heldBy(r *ledger.Record) (first older, held bool) {
	for _, o := range l.others {
		if o.holds(r) && (!held || o.Order.Compare(first.Order) < 0) {
			first, held = o, true
		}
	}
	return first, held
}

func (l *line) addRejected(holds []ledger.Hold) {
	for _, h := range holds {
		l.others = append(l.others, older{Hold: h, rejected: true})
	}
}

// readLine looks in the order in which a file moves on, so that it misses none that does so meanwhile.
func (t *Target) readLine(ctx context.Context, source target.Inbox) (l line, err error) {
	if l.rebuild, err = t.Ledger.Rebuild(ctx, t.Table.URL); err != nil {
		return l, err
	}
	unread, err := source.Unread(ctx)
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
		for waiting, err := range t.Ledger.Markers(ctx, stage) {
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
	staged, others := make([]*ledger.Record, len(ids)), make([]*older, len(ids))
	err = t.Each(len(ids), func(i int) (err error) {
		staged[i], others[i], err = t.whereIs(ctx, ids[i], files[ids[i]], refs[ids[i]])
		return err
	})
	if err != nil {
		return l, err
	}
	passed, err := t.passed(ctx)
	orders := map[*ledger.Record]ledger.Order{}
	for i := range ids {
		if staged[i] != nil {
			l.staged, orders[staged[i]] = append(l.staged, staged[i]), t.valued(orderOf(staged[i]))
		} else if others[i] != nil && !passed(others[i].Order) {
			l.others = append(l.others, *others[i])
		}
	}
	slices.SortFunc(l.staged, func(a, b *ledger.Record) int { return orders[a].Compare(orders[b]) })
	holds, _, holdsErr := t.rejected(ctx)
	l.addRejected(holds)
	return l, errors.Join(err, holdsErr)
}

// whereIs finds a file ready for its merge, or not yet so, or finished. file is known if it was seen in the source.
func (t *Target) whereIs(ctx context.Context, id ledger.ID, file ledger.File, ref ledger.Ref) (*ledger.Record, *older, error) {
	records, err := t.Ledger.Records(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	if len(records) == 0 {
		if file.Key == "" {
			marker, err := t.Ledger.Marker(ctx, ref)
			if marker == nil {
				return t.whereIsNow(ctx, id, err)
			}
			file = marker.Source
		}
		order, _ := t.Place(file)
		return nil, &older{Hold: ledger.Hold{ID: id, Source: file.URL(), Order: order}}, nil
	}
	last := records[len(records)-1]
	ended, err := t.outcomeOf(ctx, last.Key)
	switch {
	case err != nil, ended != nil && ended.Outcome != ledger.Superseded, last.Load == nil:
		return nil, nil, err
	case ended == nil && merges(last):
		return last, nil, nil
	case merges(last):
		return nil, &older{Hold: ledger.Hold{ID: id, Source: last.Source.URL(), Order: t.valued(last.Load.Write.Order)}}, nil
	}
	order, _ := t.Place(last.Source)
	return nil, &older{Hold: ledger.Hold{ID: id, Source: last.Source.URL(), Order: order}}, nil
}

// whereIsNow is for a file whose marker has gone: it has a record by now, or has left the source.
func (t *Target) whereIsNow(ctx context.Context, id ledger.ID, err error) (*ledger.Record, *older, error) {
	if err != nil {
		return nil, nil, err
	}
	first, err := t.Ledger.Record(ctx, ledger.Key{ID: id, Attempt: 1})
	if first == nil {
		return nil, nil, err
	}
	return t.whereIs(ctx, id, first.Source, ledger.Ref{})
}

// outcomeOf is nil for an attempt that has not been settled.
func (t *Target) outcomeOf(ctx context.Context, key ledger.Key) (*ledger.Entry, error) {
	marker, err := t.Ledger.Marker(ctx, ledger.Ref{Stage: ledger.Settled, Key: key})
	if err != nil {
		return nil, err
	}
	if marker != nil && marker.Settlement != nil {
		return &marker.Settlement.Entry, nil
	}
	return t.Ledger.History(ctx, key)
}

// Held implements target.Sequencer.
func (t *Target) Held(ctx context.Context, source target.Inbox) (map[ledger.ID]target.Wait, error) {
	if !t.inTurn() {
		return nil, nil
	}
	l, err := t.readLine(ctx, source)
	held := map[ledger.ID]target.Wait{}
	var head *ledger.Record
	for _, r := range l.staged {
		switch first, waits := l.heldBy(r); {
		case !t.queues(r):
		case l.waitsForRebuild(r):
			held[r.ID] = target.Wait{
				Reason: "it waits for the rebuild of the table, which has not finished",
				Remedy: "Unless that is still running, finish it: lakedrop " + strings.Join(l.rebuild.Args(t.Name), " ") + ".",
			}
		case waits:
			held[r.ID] = first.wait()
		case head != nil:
			held[r.ID] = older{Hold: ledger.Hold{ID: head.ID, Order: orderOf(head)}}.wait()
		default:
			head = r
		}
	}
	return held, err
}
