package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

const racingTimers = 4

// timers is several instances of the list function over one bucket, which raises no events.
type timers struct {
	store.Backend
	t    *testing.T
	sets []*flow.Set
	// refused makes writes to the table fail, and down the receiver. gone takes the source away.
	refused, down, gone atomic.Bool
	puts                atomic.Int64

	mu  sync.Mutex
	got []string
}

func newTimers(t *testing.T, settings string) *timers {
	cfg, err := config.Parse([]byte("work: s3://b/work\nretry_after: 0s\nflows:\n  orders:\n"+
		"    source: {url: s3://b/in}\n    table: {url: s3://b/lake}\n    archive: {url: s3://b/old}\n"+settings), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &timers{Backend: memory.New(), t: t}
	open := func(context.Context, store.Location, store.Settings) (store.Backend, error) { return w, nil }
	for range racingTimers {
		set, err := flow.Open(t.Context(), cfg, flow.Options{Openers: store.Openers{store.S3: open}, Notifier: w})
		if err != nil {
			t.Fatal(err)
		}
		w.sets = append(w.sets, set)
	}
	return w
}

// Put holds a step of the watch back until every timer has read the one before, and loses every third answer.
func (w *timers) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	if w.refused.Load() && strings.HasPrefix(key, "lake/") {
		return store.ErrDenied
	}
	if !strings.Contains(key, "/alerts/") {
		return w.Backend.Put(ctx, key, data, when)
	}
	time.Sleep(time.Second)
	if err := w.Backend.Put(ctx, key, data, when); err != nil || w.puts.Add(1)%3 != 0 {
		return err
	}
	return errors.New("the answer was lost")
}

func (w *timers) Stat(ctx context.Context, key string) (store.Object, error) {
	if w.gone.Load() && key == "in/" {
		return store.Object{}, store.ErrNotFound
	}
	return w.Backend.Stat(ctx, key)
}

func (w *timers) Notify(_ context.Context, e flow.Event) error {
	a := e.Alert
	if a == nil {
		return nil
	}
	if w.down.Load() {
		return errors.New("the receiver is down")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.got = append(w.got, fmt.Sprintf("%s ended=%v files=%d since %s", a.Kind, a.Ended, a.Files, a.Since.Format("Mon 15:04")))
	return nil
}

// until runs all timers at once every half hour, up to a time in UTC.
func (w *timers) until(moment string) {
	end, err := time.Parse("2006-01-02 15:04", moment)
	if err != nil {
		w.t.Fatal(err)
	}
	if time.Until(end) > 365*24*time.Hour {
		time.Sleep(time.Until(end))
	}
	for time.Now().Before(end) {
		var all sync.WaitGroup
		for _, set := range w.sets {
			all.Go(func() {
				if err := Handle(w.t.Context(), set, List, event.Event{Kind: event.Timer}); err != nil && !w.refused.Load() {
					w.t.Error(err)
				}
			})
		}
		all.Wait()
		time.Sleep(time.Until(time.Now().Truncate(30 * time.Minute).Add(30 * time.Minute)))
	}
}

func (w *timers) drop(name, content string) {
	if err := w.Put(w.t.Context(), "in/"+name, []byte(content), store.Condition{}); err != nil {
		w.t.Fatal(err)
	}
}

func (w *timers) want(alerts ...string) {
	w.t.Helper()
	if !slices.Equal(w.got, alerts) {
		w.t.Fatalf("by %s: got %q, want %q", time.Now().UTC(), w.got, alerts)
	}
	w.got = nil
}

// Berlin's clocks go forward on Sunday 29 March 2026, so 07:00 is 06:00 UTC on Friday and 05:00 UTC on Monday.
func TestALateFeedRaisesOneAlertAndOneAllClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newTimers(t, `    expect: {by: "07:00", timezone: Europe/Berlin, days: [mon, tue, wed, thu, fri]}
    notify: {webhook: "http://127.0.0.1"}`)
		w.until("2026-03-26 12:00")
		w.until("2026-03-27 03:00")
		w.drop("friday.csv", "id\n1\n")
		w.until("2026-03-30 05:00")
		w.want()
		w.until("2026-03-30 05:30")
		w.want("late ended=false files=0 since Mon 05:00")

		// Neither a reject nor a duplicate is the file that was expected.
		w.drop("monday.csv", "")
		w.drop("friday.csv", "id\n1\n")
		w.until("2026-03-31 09:00")
		w.want()
		w.drop("tuesday.csv", "id\n2\n")
		w.until("2026-04-01 05:00")
		w.want("late ended=true files=0 since Mon 05:00")
		w.until("2026-04-01 05:30")
		w.want("late ended=false files=0 since Wed 05:00")
	})
}

func TestAlertsWaitForAReceiverThatIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newTimers(t, "    expect: {every: 6h}\nnotify: {webhook: 'http://127.0.0.1'}")
		w.until("2026-03-26 00:00")
		w.down.Store(true)
		w.until("2026-03-26 09:00")
		w.drop("a.csv", "id\n1\n")
		w.until("2026-03-26 12:00")
		w.down.Store(false)
		w.until("2026-03-26 14:00")
		w.want("late ended=false files=0 since Thu 06:00", "late ended=true files=0 since Thu 06:00")
		steps := 0
		for range w.List(t.Context(), "work/v1/alerts/", store.ListOptions{Recursive: true}) {
			steps++
		}
		if steps > 6 {
			t.Errorf("%d steps are kept", steps)
		}
	})
}

func TestBlockedFilesRaiseOneAlertAndOneAllClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newTimers(t, "    notify: {webhook: 'http://127.0.0.1', on: [blocked]}")
		w.until("2026-03-26 00:00")
		w.refused.Store(true)
		for i := range 3 {
			w.drop(fmt.Sprint(i, ".csv"), fmt.Sprintf("id\n%d\n", i))
		}
		w.until("2026-03-26 08:00")
		if len(w.got) != 1 || !strings.HasPrefix(w.got[0], "blocked ended=false") {
			t.Fatalf("got %q", w.got)
		}
		_, since, _ := strings.Cut(w.got[0], " since ")
		w.got = nil
		w.refused.Store(false)
		w.until("2026-03-26 12:00")
		w.want("blocked ended=true files=0 since " + since)
	})
}

func TestAMissingSourceRaisesOneAlertAndOneAllClear(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newTimers(t, "    notify: {webhook: 'http://127.0.0.1', on: [blocked]}")
		w.until("2026-03-26 00:00")
		w.until("2026-03-26 02:00")
		w.want()
		w.gone.Store(true)
		w.until("2026-03-26 05:00")
		w.want("blocked ended=false files=0 since Thu 02:00")
		w.gone.Store(false)
		w.until("2026-03-26 08:00")
		w.want("blocked ended=true files=0 since Thu 02:00")
	})
}
