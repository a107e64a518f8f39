package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/list"
	"github.com/lakedrop/lakedrop/functions/upkeep"
	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// quietTime is how long a file must stay as it is before it counts as finished.
const quietTime = time.Second

// alertEvery is the longest time between two looks at whether a flow is late or blocked.
const alertEvery = time.Minute

// Watch runs the flows until ctx ends, on the disk's file events and on a timer. Failures are
// logged and tried again. What is under way at the end is dropped, and taken up by the next run.
func (r *Runner) Watch(ctx context.Context, interval time.Duration) error {
	if err := r.startPatiently(ctx, interval); err != nil {
		return err
	}
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer events.Close()
	w := &watcher{runner: r, events: events, watched: map[string]bool{}, growing: map[string]sighting{}}
	w.watchInboxes(ctx)

	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { r.serve(ctx, false, func(error) {}) })
	// Each flow has its own timer, so that a server that hangs keeps no other flow waiting.
	for _, f := range r.Set.Flows {
		background.Go(func() { r.listEvery(ctx, f, interval) })
		background.Go(func() { tendEvery(ctx, f, interval) })
	}
	for _, f := range r.Set.Blocked {
		background.Go(func() { blockEvery(ctx, f, max(interval, alertEvery)) })
	}
	if r.Watching != nil {
		r.Watching()
	}
	w.run(ctx, interval)
	return nil
}

// startPatiently waits for a work area that does not answer, as after a restart of the machine. A fault that needs a person ends it.
func (r *Runner) startPatiently(ctx context.Context, interval time.Duration) error {
	for pause := min(quietTime, interval); ; pause = min(2*pause, interval, alertEvery) {
		err := r.start(ctx)
		_, misconfigured := errors.AsType[*config.Error](err)
		if err == nil || ctx.Err() != nil || misconfigured || errors.Is(err, store.ErrDenied) || errors.Is(err, ledger.ErrNewerFormat) || errors.Is(err, flow.ErrUnconditional) {
			return err
		}
		r.Set.Log.ErrorContext(ctx, "opening the work area", "error", err.Error())
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (r *Runner) listEvery(ctx context.Context, f *flow.Flow, interval time.Duration) {
	for first := true; ; first = false {
		// The failure has been logged and noted, and the next listing tries again.
		_, _ = r.list(ctx, f, list.Options{All: first, AwaitGrowth: true})
		// Alerts wait for what the listing has begun, but not for a long interval.
		for left := interval; left > 0; left -= alertEvery {
			if sleep(ctx, min(left, alertEvery)) != nil {
				return
			}
			dispatch.Alert(ctx, f)
		}
	}
}

// tendEvery runs beside the listings, which a long compaction must not hold up.
func tendEvery(ctx context.Context, f *flow.Flow, interval time.Duration) {
	for upkeep.Wanted(f) && sleep(ctx, interval) == nil {
		verify.Recent(ctx, f)
		_ = upkeep.Tend(ctx, f) // The failure has been logged and noted.
	}
}

func blockEvery(ctx context.Context, f *flow.Flow, interval time.Duration) {
	for ended := ctx.Err(); ended == nil; ended = sleep(ctx, interval) {
		_ = dispatch.Block(ctx, f) // It has been logged and noted.
	}
}

// watcher turns the disk's notifications into events for files that have stopped growing.
type watcher struct {
	runner  *Runner
	events  *fsnotify.Watcher
	watched map[string]bool
	growing map[string]sighting
}

type sighting struct {
	size     int64
	modified time.Time
	since    time.Time
}

func (w *watcher) run(ctx context.Context, interval time.Duration) {
	look, rewatch := time.NewTicker(quietTime/4), time.NewTicker(interval)
	defer look.Stop()
	defer rewatch.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-look.C:
			w.raiseQuiet(ctx)
		case <-rewatch.C:
			// A source may not have existed at the start.
			w.watchInboxes(ctx)
		case err := <-w.events.Errors:
			w.runner.Set.Log.WarnContext(ctx, "file events were lost; the timer makes up for them", "error", err.Error())
		case ev := <-w.events.Events:
			if ev.Has(fsnotify.Rename) || ev.Has(fsnotify.Remove) {
				w.unwatchTree(ev.Name)
			}
			if ev.Has(fsnotify.Create) || ev.Has(fsnotify.Write) {
				w.watchTree(ctx, ev.Name, true)
			}
		}
	}
}

func (w *watcher) watchInboxes(ctx context.Context) {
	for _, f := range w.runner.Set.Flows {
		if f.Inbox.Scheme == store.Disk {
			// With the separator, a source that is a link to a folder is followed.
			w.watchTree(ctx, f.Inbox.String()+string(filepath.Separator), false)
		}
	}
}

// watchTree watches the folders from root down that some flow wants. If root is new, so are its files.
func (w *watcher) watchTree(ctx context.Context, root string, isNew bool) {
	// What cannot be read here is reported by the listing.
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case !entry.IsDir() && isNew && len(w.route(event.Created, name)) > 0:
			w.growing[name] = sighting{}
		case !entry.IsDir():
		case len(w.route(event.DirectoryCreated, name)) == 0:
			return filepath.SkipDir
		default:
			w.watched[filepath.Clean(name)] = true
			if err := w.events.Add(name); err != nil {
				w.runner.Set.Log.WarnContext(ctx, "a folder is left to the timer", "folder", name, "error", err.Error())
			}
		}
		return nil
	})
}

// unwatchTree is for a folder that has gone from its name. The watches below it would go on
// reporting under the old one.
func (w *watcher) unwatchTree(root string) {
	if !w.watched[root] {
		return
	}
	for name := range w.watched {
		if name == root || strings.HasPrefix(name, root+string(filepath.Separator)) {
			_ = w.events.Remove(name) // It may have ended by itself.
			delete(w.watched, name)
		}
	}
}

func (w *watcher) route(kind event.Kind, name string) []dispatch.Task {
	at, err := store.Parse(name)
	if err != nil {
		return nil
	}
	return dispatch.Route(w.runner.Set, event.Event{Kind: kind, At: at})
}

func (w *watcher) raiseQuiet(ctx context.Context) {
	for name, seen := range w.growing {
		info, err := os.Stat(name)
		switch {
		case err != nil:
			delete(w.growing, name)
		case info.Size() != seen.size || !info.ModTime().Equal(seen.modified):
			w.growing[name] = sighting{size: info.Size(), modified: info.ModTime(), since: time.Now()}
		case time.Since(seen.since) >= quietTime && w.raise(ctx, name):
			delete(w.growing, name)
		}
	}
}

// raise queues a quiet file, unless some flow still waits for it. No event will tell when that wait ends.
func (w *watcher) raise(ctx context.Context, name string) bool {
	tasks := w.route(event.Created, name)
	if slices.ContainsFunc(tasks, func(task dispatch.Task) bool { return task.Early(ctx) }) {
		return false
	}
	for _, task := range tasks {
		w.runner.queue.add(job{Task: task})
	}
	return true
}
