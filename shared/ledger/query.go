package ledger

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/store"
)

// readers is how many blobs a query reads at once.
const readers = 16

// Query picks lines of history. The zero value picks all, oldest first.
type Query struct {
	// Since is the first Entry.Time wanted, and Before the first that is not. Zero leaves that end open.
	Since, Before time.Time
	// ID narrows the query to one arrival.
	ID ID
	// Keep, if set, says whether an entry is wanted. It is called from several goroutines.
	Keep        func(Entry) bool
	NewestFirst bool
	// SkipDamaged passes over an entry that cannot be decoded, which otherwise ends the query.
	SkipDamaged bool
}

// Entries yields the lines of the ledgers that a query picks, in the order of their times. It reads
// only the days of the period, and holds one of them at a time. An error ends it.
func Entries(ctx context.Context, ledgers []*Ledger, q Query) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for batch, err := range q.batches(ctx, ledgers) {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			slices.SortFunc(batch, byTime)
			if q.NewestFirst {
				slices.Reverse(batch)
			}
			for _, e := range batch {
				if !yield(*e, nil) {
					return
				}
			}
		}
	}
}

func byTime(a, b *Entry) int {
	if order := a.Time.Compare(b.Time); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Flow, b.Flow), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Attempt, b.Attempt))
}

// batches yields the wanted entries of each day in turn, or all those of the query's arrival at once.
func (q Query) batches(ctx context.Context, ledgers []*Ledger) iter.Seq2[[]*Entry, error] {
	return func(yield func([]*Entry, error) bool) {
		if q.ID != "" {
			yield(q.ofArrival(ctx, ledgers))
			return
		}
		var days []string
		active := map[string][]*Ledger{}
		for _, l := range ledgers {
			own, err := l.days(ctx, q.Since, q.Before)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, day := range own {
				if active[day] = append(active[day], l); len(active[day]) == 1 {
					days = append(days, day)
				}
			}
		}
		slices.Sort(days)
		if q.NewestFirst {
			slices.Reverse(days)
		}
		for _, day := range days {
			if !yield(q.ofDay(ctx, active[day], day)) {
				return
			}
		}
	}
}

func (q Query) ofArrival(ctx context.Context, ledgers []*Ledger) ([]*Entry, error) {
	if !q.ID.Valid() {
		return nil, nil
	}
	var batch []*Entry
	for _, l := range ledgers {
		// An attempt begins only when the one before it has ended, so there are no gaps.
		for key := (Key{ID: q.ID, Attempt: 1}); ; key = key.Next() {
			e, err := l.History(ctx, key)
			if err != nil {
				return nil, err
			}
			if e == nil {
				break
			}
			if q.Wants(e) {
				batch = append(batch, e)
			}
		}
	}
	return batch, nil
}

func (q Query) ofDay(ctx context.Context, ledgers []*Ledger, day string) ([]*Entry, error) {
	var mu sync.Mutex
	var batch []*Entry
	for _, l := range ledgers {
		found, err := l.candidates(ctx, day, history, late)
		if err != nil {
			return nil, err
		}
		err = inParallel(ctx, readers, len(found), func(ctx context.Context, i int) error {
			e, err := l.History(ctx, found[i].key)
			if q.SkipDamaged && errors.Is(err, errDamaged) {
				return nil
			}
			if e == nil || dayOf(e.Time) != day {
				return err
			}
			if q.Wants(e) {
				mu.Lock()
				defer mu.Unlock()
				batch = append(batch, e)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return batch, nil
}

// Wants reports whether a line is in the period, and is kept.
func (q Query) Wants(e *Entry) bool {
	return !e.Time.Before(q.Since) && (q.Before.IsZero() || e.Time.Before(q.Before)) && (q.Keep == nil || q.Keep(*e))
}

func dayOf(t time.Time) string { return t.UTC().Format(dayLayout) }

// days returns, in order, the days of a period on which attempts may have been made.
func (l *Ledger) days(ctx context.Context, since, before time.Time) ([]string, error) {
	var options store.ListOptions
	if !since.IsZero() {
		options.After = dayOf(since)
	}
	var days []string
	for _, kind := range []string{history, late} {
		for object, err := range l.folder(kind).List(ctx, options) {
			if err != nil {
				return nil, err
			}
			day, isFolder := strings.CutSuffix(object.Key, "/")
			start, notDay := time.Parse(dayLayout, day)
			if !isFolder || notDay != nil {
				continue
			}
			if !before.IsZero() && !start.Before(before) {
				break
			}
			days = append(days, day)
		}
	}
	slices.Sort(days)
	return slices.Compact(days), nil
}

// candidate is an attempt that may have been made on a given day. Only its entry tells: it may be
// a later attempt at a file of that day, or have a pointer in late and no history yet.
type candidate struct {
	key Key
	// stamp is a hash of the name and version of the blob that was listed.
	stamp uint64
}

func (l *Ledger) candidates(ctx context.Context, day string, kinds ...string) ([]candidate, error) {
	var found []candidate
	for _, kind := range kinds {
		for listed, err := range keys(ctx, l.folder(kind).Sub(day), "", nil) {
			if err != nil {
				return nil, err
			}
			found = append(found, candidate{key: listed.key, stamp: stampOf(listed.object)})
		}
	}
	return found, nil
}

// inParallel calls do for 0 to n-1, and stops at the first failure.
func inParallel(ctx context.Context, atOnce, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for range min(n, atOnce) {
		group.Go(func() error {
			for i := int(taken.Add(1)); i <= n; i = int(taken.Add(1)) {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := do(ctx, i-1); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
