package ledger

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// totals holds a summary of each day. Any of them may be deleted at any time.
	totals = "totals"
	// daysAtOnce is how many days are summed at the same time.
	daysAtOnce = 4
	stampSize  = 8
)

// Totals counts attempts and their rows. Superseded attempts are left out.
type Totals struct {
	Processed    int64 `json:"processed"`
	Partial      int64 `json:"partial"`
	Reject       int64 `json:"reject"`
	Duplicate    int64 `json:"duplicate"`
	Skipped      int64 `json:"skipped"`
	RowsLoaded   int64 `json:"rows_loaded"`
	RowsRejected int64 `json:"rows_rejected"`
}

// Files is the number of attempts, whatever their outcome.
func (t Totals) Files() int64 { return t.Processed + t.Partial + t.Reject + t.Duplicate + t.Skipped }

// Plus returns the sum of both.
func (t Totals) Plus(u Totals) Totals {
	return Totals{
		Processed: t.Processed + u.Processed, Partial: t.Partial + u.Partial, Reject: t.Reject + u.Reject,
		Duplicate: t.Duplicate + u.Duplicate, Skipped: t.Skipped + u.Skipped,
		RowsLoaded: t.RowsLoaded + u.RowsLoaded, RowsRejected: t.RowsRejected + u.RowsRejected,
	}
}

// Day is the totals of one day in UTC.
type Day struct {
	// Date is spelt as 2026-01-31.
	Date string `json:"date"`
	Totals
}

// daySummary is what is known of a day, and of which blobs.
type daySummary struct {
	Totals Totals `json:"totals"`
	Last   *Entry `json:"last,omitempty"`
	// Stamps holds, one after the other, those of the candidates that have been read.
	Stamps []byte `json:"stamps"`
}

func stampOf(object store.Object) uint64 {
	return xxh3.HashStringSeed(object.Key, xxh3.HashString(object.Version))
}

func (s *daySummary) add(e *Entry) {
	switch e.Outcome {
	case Processed:
		s.Totals.Processed++
	case Partial:
		s.Totals.Partial++
	case Reject:
		s.Totals.Reject++
	case Duplicate:
		s.Totals.Duplicate++
	case Skipped:
		s.Totals.Skipped++
	default:
		return
	}
	s.Totals.RowsLoaded += e.RowsLoaded
	s.Totals.RowsRejected += e.RowsRejected
	if s.Last == nil || byTime(s.Last, e) < 0 {
		s.Last = e
	}
}

// Totals returns, in order, the days from that of since on which attempts were made, and the last
// attempt, even if it is older; that is nil if there has never been one. It lists those days, and
// reads only the entries that no earlier call has summed.
func (l *Ledger) Totals(ctx context.Context, since time.Time) ([]Day, *Entry, error) {
	all, err := l.days(ctx, time.Time{}, time.Time{})
	if err != nil {
		return nil, nil, err
	}
	first, _ := slices.BinarySearch(all, dayOf(since))
	summaries := make([]daySummary, len(all)-first)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(daysAtOnce)
	for i := range summaries {
		group.Go(func() (err error) {
			summaries[i], err = l.summarise(groupCtx, all[first+i])
			summaries[i].Stamps = nil
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	var days []Day
	var last *Entry
	for _, s := range summaries {
		if s.Last != nil {
			days, last = append(days, Day{Date: s.Last.Time.UTC().Format(time.DateOnly), Totals: s.Totals}), s.Last
		}
	}
	for i := first - 1; i >= 0 && last == nil; i-- {
		older, err := l.summarise(ctx, all[i])
		if err != nil {
			return nil, nil, err
		}
		last = older.Last
	}
	return days, last, nil
}

// summarise brings a day's stored summary up to date with a listing of that day.
func (l *Ledger) summarise(ctx context.Context, day string) (daySummary, error) {
	// The summary is read first, so that whatever it has counted is in the listing. One that
	// cannot be read is made again.
	stored, _ := get[daySummary](ctx, l.folder(totals), day+".json")
	found, err := l.candidates(ctx, day)
	if err != nil {
		return daySummary{}, err
	}
	s, unread := stored.against(found)

	var mu sync.Mutex
	known := len(s.Stamps)
	err = inParallel(ctx, len(unread), func(ctx context.Context, i int) error {
		e, err := l.History(ctx, unread[i].key)
		if e == nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if s.Stamps = binary.BigEndian.AppendUint64(s.Stamps, unread[i].stamp); dayOf(e.Time) == day {
			s.add(e)
		}
		return nil
	})
	if len(s.Stamps) > known {
		// Someone who may only read gets the same answer, more slowly.
		_ = put(ctx, l.folder(totals), day+".json", s, store.Condition{})
	}
	return s, err
}

// against returns the summary to go on from, and the candidates that it lacks. One that has counted
// a blob which is no longer there is worth nothing.
func (s *daySummary) against(found []candidate) (daySummary, []candidate) {
	if s == nil || len(s.Stamps)%stampSize != 0 {
		return daySummary{}, found
	}
	counted := make(map[uint64]bool, len(s.Stamps)/stampSize)
	for stamp := range slices.Chunk(s.Stamps, stampSize) {
		counted[binary.BigEndian.Uint64(stamp)] = true
	}
	var unread []candidate
	for _, c := range found {
		if !counted[c.stamp] {
			unread = append(unread, c)
		}
	}
	if len(found)-len(unread) != len(s.Stamps)/stampSize {
		return daySummary{}, found
	}
	return *s, unread
}

// Outbox counts the postponed notifications, and says when the oldest was put off.
func (l *Ledger) Outbox(ctx context.Context) (count int, oldest time.Time, err error) {
	for found, err := range keys(ctx, l.folder(outbox), "", nil) {
		if err != nil {
			return 0, time.Time{}, err
		}
		if count++; count == 1 || found.object.Modified.Before(oldest) {
			oldest = found.object.Modified.UTC()
		}
	}
	return count, oldest, nil
}
