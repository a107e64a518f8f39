package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/store"
)

// mostDeliveries is how often a queue offers an event before it gives up.
const mostDeliveries = 3

// process is a function instance. It keeps the settings that it started with, and its warm flow.Set.
type process struct {
	set      *flow.Set
	settings settings
	ctx      context.Context
	stop     context.CancelFunc
	dead     atomic.Bool
}

// invocation is one call of a handler, or one command of an operator.
type invocation struct {
	id      int
	process *process
	began   int
	// cause is delivered again if the invocation fails.
	cause *delivery
	err   error
	// stalledUntil is the step before which the scheduler prefers others.
	stalledUntil int
	// reading is the arrival whose bytes it read, or whose record it wrote, last, and lookedAt the data files that it has found in place.
	reading  *arrival
	lookedAt []string
}

type invocationKey struct{}

// delivery is an event on its way to a function.
type delivery struct {
	to    dispatch.Function
	event event.Event
	tries int
}

var timerEvent = delivery{to: dispatch.List, event: event.Event{Kind: event.Timer}, tries: mostDeliveries}

// subscriptions are the event filters of a deployment.
var subscriptions = []struct {
	prefix string
	to     dispatch.Function
}{
	{sourceDir, dispatch.Upload},
	{sideDir + "in/", dispatch.Upload},
	{workDir + "v1/listed/", dispatch.Upload},
	{workDir + "v1/staged/", dispatch.Deltalog},
	{workDir + "v1/settled/", dispatch.Archive},
}

// raise queues the event of a new object, or of a directory that was renamed into place.
func (w *world) raise(kind event.Kind, key string) {
	d := delivery{event: event.Event{Kind: kind, At: w.settings.location(key)}}
	for _, s := range subscriptions {
		if strings.HasPrefix(key, s.prefix) {
			d.to = s.to
		}
	}
	if w.settings.kind == registerFlow && strings.HasPrefix(key, tableDir) && strings.HasSuffix(key, ".parquet") {
		d.to = dispatch.Upload
	}
	switch {
	case d.to == "":
	case w.chance(w.weather.dropEvent):
		w.seen["event dropped"]++
	case w.chance(w.weather.doubleEvent):
		w.seen["event doubled"]++
		w.queue = append(w.queue, d, d)
	default:
		w.queue = append(w.queue, d)
	}
}

func (w *world) handle(d delivery) {
	d.tries++
	in := w.start(string(d.to), d.event.At.Key, func(ctx context.Context, set *flow.Set) (err error) {
		dispatch.Batch(ctx, d.to, func(ctx context.Context) { err = dispatch.Handle(ctx, set, d.to, d.event) })
		return err
	})
	in.cause = &d
}

func (w *world) replay(a *arrival) {
	w.seen["replay"]++
	w.start("replay", string(a.id), func(ctx context.Context, set *flow.Set) error {
		_, err := upload.Ask(ctx, set.Flow(w.settings.flowOf(a.name)), a.id, upload.Request{})
		return err
	})
}

func (w *world) start(what, key string, run func(context.Context, *flow.Set) error) *invocation {
	w.invocations++
	in := &invocation{id: w.invocations, process: w.someProcess(), began: w.step}
	w.running = append(w.running, in)
	w.trace = append(w.trace, traceLine{step: w.step, actor: in.id, what: "START " + what, key: key, result: in.process.settings.label()})
	ctx, cancel := context.WithTimeout(context.WithValue(in.process.ctx, invocationKey{}, in), w.weather.timeLimit)
	go func() {
		defer cancel()
		in.err = run(ctx, in.process.set)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.returned = append(w.returned, in)
	}()
	return in
}

// someProcess may give one that is busy, and while faults last one with earlier settings.
func (w *world) someProcess() *process {
	if len(w.processes) > 0 && !w.chance(w.weather.coldStart) {
		p := w.processes[len(w.processes)-1-w.rng.IntN(min(len(w.processes), 3))]
		if p.settings == w.settings || w.weather.dropEvent < 1 && w.chance(w.weather.oldSettings) {
			w.seen["warm start"]++
			return p
		}
	}
	w.seen["cold start"]++
	p := &process{settings: w.settings}
	p.ctx, p.stop = context.WithCancel(context.Background())
	peeks := w.seen["cold start"]%3 != 0
	open := func(context.Context, store.Location, store.Settings) (store.Backend, error) {
		if peeks {
			return peekingClient{&client{w}}, nil
		}
		return &client{w}, nil
	}
	p.set = must(flow.Open(p.ctx, w.settings.config(), flow.Options{
		Openers: store.Openers{store.S3: open}, Notifier: receiver{w}, Workers: 1, Requests: 1,
		// A few read the parts of a delivery themselves, as a local run does.
		Spreads: w.seen["cold start"]%6 != 0,
	}))
	// Half of the processes remember what they write and list, as a local run does, and the others keep a deployed function's hints.
	for _, f := range p.set.Flows {
		if w.seen["cold start"]%2 == 0 {
			f.Ledger.Cache().Enable(1)
		} else {
			f.Ledger.Cache().EnableHints()
		}
	}
	w.processes = append(w.processes, p)
	return p
}

// kill ends a process. Its goroutines run on to their ends, but no call of theirs has any effect.
func (w *world) kill(p *process) {
	p.dead.Store(true)
	p.stop()
	w.processes = slices.DeleteFunc(w.processes, func(other *process) bool { return other == p })
	w.pending = slices.DeleteFunc(w.pending, func(c *call) bool {
		if c.by.process == p {
			c.answer <- errKilled
		}
		return c.by.process == p
	})
}

func (w *world) ended(in *invocation) {
	w.running = slices.DeleteFunc(w.running, func(other *invocation) bool { return other == in })
	result := "ok"
	switch {
	case in.process.dead.Load():
		result = "killed"
	case in.err != nil:
		result = "failed"
		w.lastError = in.err
		if errors.Is(in.err, flow.ErrPanic) {
			w.violate("a handler panicked: %v", in.err)
		}
		if errors.Is(in.err, context.DeadlineExceeded) {
			w.seen["time limit"]++
		}
	}
	w.trace = append(w.trace, traceLine{step: w.step, actor: in.id, what: "END", result: result})
	if result != "ok" && in.cause != nil && in.cause.tries < mostDeliveries && !w.chance(w.weather.dropEvent) {
		w.queue = append(w.queue, *in.cause)
	}
}

// receiver takes notifications, and fails as a store does.
type receiver struct{ *world }

func (r receiver) Notify(ctx context.Context, event flow.Event) error {
	e := event.Ended
	if e == nil {
		return nil
	}
	return r.ask(ctx, &call{op: "notify", key: string(e.ID), run: func() error {
		r.notified[notification{e.Key(), e.Outcome}] = true
		return nil
	}})
}

// weather is how badly a run's surroundings behave. The odds are for each call or event.
type weather struct {
	faults                 map[fault]float64
	dropEvent, doubleEvent float64
	coldStart, oldSettings float64
	// stall holds an invocation back while others go on, and keepOn serves the same one again.
	stall, keepOn float64
	timeLimit     time.Duration
	pageSize      int
	// names is how many names the sender uses, and flawed the odds that a file has doubtful rows.
	flawed float64
	names  int
}

var calm = weather{timeLimit: 15 * time.Minute, pageSize: 1000}
