// Package dispatch gives an event to the handler and the flow that it is for. The Lambda binary,
// the Azure binary and the local runner all come through here.
package dispatch

import (
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/functions/archive"
	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/internal/control"
	"github.com/lakedrop/lakedrop/functions/list"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Function is the name of one of the four functions.
type Function string

// The four functions.
const (
	Upload   Function = "upload"
	Deltalog Function = "deltalog"
	Archive  Function = "archive"
	List     Function = "list"
)

var woken = map[ledger.Stage]Function{ledger.Listed: Upload, ledger.Staged: Deltalog, ledger.Settled: Archive}

// Task is the work that an event asks of one flow. Equal tasks do the same work.
type Task struct {
	Flow *flow.Flow
	// Marker is what woke the task, unless that was a file or a directory in the flow's inbox.
	Marker ledger.Ref

	kind   event.Kind
	key    string
	closed event.Closed
}

// Function says whose task it is.
func (t Task) Function() Function {
	if t.Marker.Stage == "" {
		return Upload
	}
	return woken[t.Marker.Stage]
}

// Route returns the tasks for a file's or a directory's event: none, or one for each flow that wants it.
func Route(set *flow.Set, ev event.Event) []Task {
	if key, inWork := set.Work().Location().Rel(ev.At); inWork {
		if name, ref, isMarker := ledger.Locate(key); isMarker && set.Flow(name) != nil {
			return []Task{{Flow: set.Flow(name), Marker: ref}}
		}
	}
	var tasks []Task
	for _, f := range set.Flows {
		key, inside := f.Inbox.Rel(ev.At)
		isDirectory := ev.Kind == event.DirectoryCreated
		if _, above := ev.At.Rel(f.Inbox); above && isDirectory {
			key, inside = "", true
		}
		if !inside {
			continue
		}
		switch collector, collects := kinds.Of(f).(target.Collector); {
		case collects:
			// One pass takes all new files, so every event asks for the same.
			if isDirectory || collector.Wants(key) {
				tasks = append(tasks, Task{Flow: f})
			}
		case isDirectory && (key == "" || !f.Matcher.Skips(key+"/")), !isDirectory && (f.Matcher.Matches(key) || f.Matcher.IsControl(key) || f.Matcher.IsManifest(key)):
			tasks = append(tasks, Task{Flow: f, kind: ev.Kind, key: key, closed: ev.Closed})
		}
	}
	return tasks
}

// Early reports whether the task's file is too young, or may still be written, so that the task would leave it alone.
func (t Task) Early(ctx context.Context) bool {
	f := t.Flow
	if t.kind != event.Created {
		return false
	}
	// Whatever fails here is for the task to meet and report.
	source, err := f.Set.Folder(ctx, f.Source.URL)
	if err != nil {
		return false
	}
	object, err := source.Stat(ctx, t.key)
	if err != nil {
		return false
	}
	wait, _ := control.Unfinished(ctx, f, source, object)
	if wait.Untold && f.Matcher.IsControl(t.key) {
		return false
	}
	return !f.Aged(object) || wait.Reason != ""
}

// Run does the task. A panic fails this task only.
func (t Task) Run(ctx context.Context) (err error) {
	// A handler notes its own errors, so only a panic is left for the guard.
	if fault := t.Flow.Guard(ctx, string(t.Function()), t.Marker.ID, t.key, func() error { err = t.run(ctx); return nil }); fault != nil {
		return fault
	}
	return err
}

func (t Task) run(ctx context.Context) error {
	f := t.Flow
	switch collector, collects := kinds.Of(f).(target.Collector); {
	case t.Marker.Part != "":
		return upload.Part(ctx, f, t.Marker)
	case t.Marker.Stage == ledger.Listed:
		_, err := upload.Listed(ctx, f, t.Marker.Key)
		return err
	case t.Marker.Stage == ledger.Staged:
		return deltalog.Staged(ctx, f, t.Marker.Key)
	case t.Marker.Stage == ledger.Settled:
		return archive.Settled(ctx, f, t.Marker.Key)
	case collects:
		return deltalog.Register(ctx, f, collector)
	case t.kind == event.DirectoryCreated:
		return list.Directory(ctx, f, t.key)
	default:
		return upload.Created(ctx, f, t.key, t.closed)
	}
}

// Batch calls handle, which gives Handle the events of one call of a function, one after the other. They may then share requests.
func Batch(ctx context.Context, fn Function, handle func(context.Context)) {
	if fn == Archive {
		archive.Together(ctx, handle)
	} else {
		handle(ctx)
	}
}

// Handle does what an event asks of a function. An error means that the event should come again.
// One that belongs to no flow, or to another function, is logged and dropped.
func Handle(ctx context.Context, set *flow.Set, fn Function, ev event.Event) error {
	if ping, is := ledger.PingAt(ev.At.Key); is {
		return answer(ctx, set, fn, ping)
	}
	tasks := slices.DeleteFunc(Route(set, ev), func(t Task) bool { return t.Function() != fn })
	ticked := ev.Kind == event.Timer && fn == List
	// The probe of the store comes after this, since it writes, and so raises events that belong to no flow.
	if len(tasks) == 0 && !ticked {
		set.Log.InfoContext(ctx, "ignored an event that belongs to no flow of this function", "function", fn, "kind", ev.Kind, "at", ev.At.String())
		return nil
	}
	if err := set.Ready(ctx); err != nil {
		return err
	}
	if ticked {
		return timer(ctx, set)
	}
	var problems []error
	for _, task := range tasks {
		problems = append(problems, task.Run(ctx))
	}
	return errors.Join(problems...)
}
