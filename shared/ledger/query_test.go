package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// watchedStore notes the keys that are read, listed and written.
type watchedStore struct {
	store.Backend
	readOnly bool

	mu    sync.Mutex
	calls []string
}

func watchedLedger() (*Ledger, *watchedStore) {
	w := &watchedStore{Backend: memory.New()}
	return New(store.NewFolder(w, store.Location{Scheme: store.S3, Bucket: "work"}), "f"), w
}

func (w *watchedStore) note(call string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, call)
}

func (w *watchedStore) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	w.note("read " + key)
	return w.Backend.Read(ctx, key, o)
}

func (w *watchedStore) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range w.Backend.List(ctx, dir, o) {
			if !strings.HasSuffix(object.Key, "/") {
				w.note("listed " + object.Key)
			}
			if !yield(object, err) {
				return
			}
		}
	}
}

func (w *watchedStore) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	if w.note("put " + key); w.readOnly {
		return store.ErrDenied
	}
	return w.Backend.Put(ctx, key, data, when)
}

// wantCalls checks how many calls start with each prefix, and starts the count afresh.
func (w *watchedStore) wantCalls(t *testing.T, want map[string]int) {
	t.Helper()
	for prefix, n := range want {
		got := slices.DeleteFunc(slices.Clone(w.calls), func(call string) bool { return !strings.HasPrefix(call, prefix) })
		if len(got) != n {
			t.Errorf("%d calls of %q, want %d", len(got), prefix, n)
		}
	}
	w.calls = nil
}

func january(day, hour int) time.Time { return time.Date(2026, 1, day, hour, 0, 0, 0, time.UTC) }

// ended writes the history of a file that was modified on one day of January and read at a time.
func ended(t *testing.T, l *Ledger, name string, modified, attempt int, at time.Time, outcome Outcome) Entry {
	t.Helper()
	file := File{Folder: "/in", Object: store.Object{Key: name, Modified: january(modified, 0)}}
	e := Entry{ID: file.ID(), Attempt: attempt, Flow: l.flow, Source: name, Time: at, Outcome: outcome, RowsLoaded: 10, RowsRejected: 1}
	_, _, err := l.CreateHistory(t.Context(), e)
	noError(t, err)
	return e
}

// fillMonth gives each day of January five files.
func fillMonth(t *testing.T, l *Ledger) {
	for day := 1; day <= 31; day++ {
		for hour := range 5 {
			ended(t, l, fmt.Sprint(day, "-", hour), day, 1, january(day, hour), Processed)
		}
	}
}

func wantEntries(t *testing.T, q Query, want string, ledgers ...*Ledger) {
	t.Helper()
	var got []string
	for e, err := range Entries(t.Context(), ledgers, q) {
		noError(t, err)
		got = append(got, fmt.Sprint(e.Source, ".", e.Attempt))
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEntriesGoByWhenAFileWasRead(t *testing.T) {
	l, _ := watchedLedger()
	other := New(l.work, "g")
	a := ended(t, l, "a", 5, 1, january(5, 9), Reject)
	ended(t, l, "a", 5, 2, january(7, 0), Processed)
	ended(t, l, "old", 1, 1, january(5, 12), Processed)
	ended(t, l, "future", 30, 1, january(5, 8), Processed)
	ended(t, other, "b", 5, 1, january(5, 10), Processed)
	// A crash has left a pointer with no history, and a lost race one to an entry of another day.
	noError(t, put(t.Context(), l.folder(late), "20260105/"+a.Key().Next().Next().fileName(), a.Key(), store.Condition{}))
	ended(t, l, "a", 5, 2, january(6, 23), Processed)

	wantEntries(t, Query{}, "future.1 a.1 b.1 old.1 a.2", l, other)
	wantEntries(t, Query{NewestFirst: true}, "a.2 old.1 b.1 a.1 future.1", l, other)
	wantEntries(t, Query{Since: january(5, 9), Before: january(5, 12)}, "a.1 b.1", l, other)
	wantEntries(t, Query{Since: january(6, 0)}, "a.2", l)
	wantEntries(t, Query{Before: january(5, 0)}, "", l)
	wantEntries(t, Query{ID: a.ID}, "a.1 a.2", l, other)
	wantEntries(t, Query{Keep: func(e Entry) bool { return e.Outcome == Reject }}, "a.1", l, other)
}

func TestADayReadsNoOtherDay(t *testing.T) {
	l, w := watchedLedger()
	fillMonth(t, l)
	ended(t, l, "old", 2, 1, january(20, 7), Processed)
	wantEntries(t, Query{Since: january(20, 0), Before: january(21, 0)}, "20-0.1 20-1.1 20-2.1 20-3.1 20-4.1 old.1", l)
	w.wantCalls(t, map[string]int{"read": 6, "listed": 6})

	for range Entries(t.Context(), []*Ledger{l}, Query{NewestFirst: true}) {
		break
	}
	w.wantCalls(t, map[string]int{"read": 5, "listed": 5})
}

func TestADamagedEntryIsNotPassedOver(t *testing.T) {
	l, _ := watchedLedger()
	e := ended(t, l, "a", 1, 1, january(1, 0), Processed)
	noError(t, l.folder(history).Put(t.Context(), e.Key().dated(), []byte("{"), store.Condition{}))
	var failure error
	for _, failure = range Entries(t.Context(), []*Ledger{l}, Query{}) {
	}
	survey, err := l.Survey(t.Context(), january(1, 0), false)
	noError(t, err)
	for _, err := range []error{failure, errors.Join(survey.Damaged...)} {
		if err == nil || !strings.Contains(err.Error(), string(e.ID)+".1.json is damaged") {
			t.Errorf("got %v", err)
		}
	}
}
