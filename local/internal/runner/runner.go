// Package runner is the whole pipeline in one process. It raises the events that a cloud's store
// would, and runs the same handlers on a bounded number of workers.
package runner

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/functions/list"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/functions/upkeep"
	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// surveyBatch is the number of new files from which three listings cost less than three reads for each.
const surveyBatch = 16

// Runner runs the flows of one configuration. Its methods are called one at a time.
type Runner struct {
	// Set holds the flows, on stores that raise the runner's events.
	Set *flow.Set
	// Pausing, if set, is told when Run begins to wait for files whose store cannot tell that they are finished.
	Pausing func(length time.Duration, files int)
	// Watching, if set, is told when Watch has opened the work area.
	Watching func()
	queue    *queue

	mu sync.Mutex
	// unfinished has the files that each flow's last listing left for their senders.
	unfinished map[*flow.Flow][]inbox.Waiting
}

// New opens the flows, and starts nothing.
func New(ctx context.Context, cfg *config.Config, o flow.Options) (*Runner, error) {
	r := &Runner{unfinished: map[*flow.Flow][]inbox.Waiting{}}
	o.Openers = raising(keeping(o.Openers), r.raise)
	set, err := flow.Open(ctx, cfg, o)
	if err != nil {
		return nil, err
	}
	r.Set, r.queue = set, newQueue(set.Flows)
	for _, f := range set.Flows {
		switch set.Work().Location().Scheme {
		case store.S3, store.Blob, store.GCS:
			f.Ledger.Cache().Enable(surveyBatch)
		case store.ADLS: // Its listings cannot stop after a page.
			f.Ledger.Cache().Enable(math.MaxInt)
		}
	}
	return r, nil
}

func (r *Runner) raise(ev event.Event) {
	for _, task := range dispatch.Route(r.Set, ev) {
		r.queue.add(job{Task: task})
	}
}

// Run lists every flow once, takes up all unfinished work, and returns when nothing is left that
// can be done. Its error joins the failures, each of which has been logged; one stops no other file.
func (r *Runner) Run(ctx context.Context) error {
	if err := r.check(ctx); err != nil {
		return err
	}
	listed := r.listAll(ctx)
	drainErr := r.drain(ctx)
	last, listErr := listed()
	problems := []error{listErr, drainErr}
	for _, task := range last {
		if ctx.Err() == nil {
			r.queue.add(job{Task: task})
			problems = append(problems, r.drain(ctx))
		}
	}
	problems = append(problems, r.lookAgain(ctx))
	for _, f := range r.Set.Flows {
		verify.Recent(ctx, f)
	}
	if ctx.Err() == nil {
		problems = append(problems, r.drain(ctx)) // A check may have begun a reload.
	}
	for _, f := range r.Set.Flows {
		dispatch.Alert(ctx, f)
	}
	for _, f := range r.Set.Blocked {
		problems = append(problems, dispatch.Block(ctx, f))
	}
	for _, f := range r.Set.Flows {
		if ctx.Err() == nil {
			problems = append(problems, upkeep.Tend(ctx, f))
		}
	}
	return errors.Join(problems...)
}

// check is what must hold before any file is touched. A missing command is a *config.Error.
func (r *Runner) check(ctx context.Context) error {
	for _, f := range r.Set.Flows {
		if _, err := f.Command(); err != nil {
			return &config.Error{Message: err.Error()}
		}
	}
	return r.Set.Ready(ctx)
}

func (r *Runner) start(ctx context.Context) error {
	if err := r.check(ctx); err != nil {
		return err
	}
	for _, f := range r.Set.Flows {
		r.noteTable(ctx, f)
	}
	return nil
}

func (r *Runner) list(ctx context.Context, f *flow.Flow, o list.Options) ([]ledger.Ref, error) {
	o.Unfinished = func(files []inbox.Waiting) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unfinished[f] = files
	}
	o.Announcing = func(files []ledger.File) { r.queue.lineUp(f, files) }
	overdue, err := list.Run(ctx, f, o)
	if kinds.Describe(f.Flow).InPlace {
		r.queue.add(job{Task: dispatch.Task{Flow: f}})
	}
	r.oldestFirst(ctx, f)
	return overdue, err
}

// noteTable makes a flow's files go one by one for as long as the next would decide the table's columns.
func (r *Runner) noteTable(ctx context.Context, f *flow.Flow) {
	single := slices.ContainsFunc(cmp.Or(f.Whole, f).WithOutputs(), func(own *flow.Flow) bool { return r.infersNext(ctx, own) })
	r.queue.edit(f, func(l *lane) { l.single = single })
}

func (r *Runner) infersNext(ctx context.Context, f *flow.Flow) bool {
	switch target := kinds.Describe(f.Flow); {
	case !target.InfersColumns:
		return false
	case target.Missing != nil:
		return target.Missing(ctx, r.Set.Settings())
	case target.Delta == "":
		return false
	default:
		table, _, err := r.Set.Delta(ctx, target.Delta)
		if err == nil {
			_, err = table.Snapshot(ctx)
		}
		// Any other error is for the upload to meet and report.
		return errors.Is(err, delta.ErrNoTable)
	}
}

// oldestFirst makes it the oldest waiting file, not a chance one, that a new table is inferred from.
func (r *Runner) oldestFirst(ctx context.Context, f *flow.Flow) {
	var refs []ledger.Ref
	r.queue.edit(f, func(l *lane) {
		for _, j := range l.waiting[dispatch.Upload] {
			if l.single && j.Marker.Stage == ledger.Listed {
				refs = append(refs, j.Marker)
			}
		}
	})
	if len(refs) < 2 {
		return
	}
	sources := map[ledger.Ref]ledger.File{}
	for _, ref := range refs {
		if marker, _ := f.Ledger.Marker(ctx, ref); marker != nil {
			sources[ref] = marker.Source
		}
	}
	r.queue.edit(f, func(l *lane) {
		slices.SortStableFunc(l.waiting[dispatch.Upload], func(x, y job) int {
			return ledger.OlderFirst(sources[x.Marker], sources[y.Marker])
		})
	})
}

// drain works until the queue is empty.
func (r *Runner) drain(ctx context.Context) error {
	var mu sync.Mutex
	var problems []error
	r.serve(ctx, true, func(err error) {
		mu.Lock()
		defer mu.Unlock()
		problems = append(problems, err)
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(problems...)
}

// serve starts jobs until ctx ends or, if untilIdle, until there are none. It waits for those it started.
func (r *Runner) serve(ctx context.Context, untilIdle bool, failed func(error)) {
	var workers sync.WaitGroup
	defer workers.Wait()
	// A worker stays for the next job, since a new one would have to grow its stack again.
	toIdle := make(chan job)
	defer close(toIdle)
	keepWorking := func(j job) {
		for more := true; more; j, more = <-toIdle {
			if err := r.work(ctx, j); err != nil {
				failed(err)
			}
		}
	}
	// A waiting commit falls due by time alone.
	tick := time.NewTicker(commitWait / 4)
	defer tick.Stop()
	for ctx.Err() == nil {
		jobs, idle := r.queue.take()
		if idle && untilIdle {
			return
		}
		for _, j := range jobs {
			select {
			case toIdle <- j:
			default:
				workers.Go(func() { keepWorking(j) })
			}
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		case <-r.queue.changed:
		}
	}
}

func (r *Runner) work(ctx context.Context, j job) error {
	defer r.queue.edit(j.Flow, func(l *lane) { l.end(j) })
	if j.run != nil {
		return j.run(ctx)
	}
	err := j.Run(ctx)
	var single bool
	r.queue.edit(j.Flow, func(l *lane) { single = l.single })
	if single && j.Function() == dispatch.Deltalog {
		r.noteTable(ctx, j.Flow)
	}
	return err
}
