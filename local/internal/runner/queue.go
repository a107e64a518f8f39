package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	// Small files spend their time waiting for the store, so more run than there are cores.
	maxUploads  = 12
	maxArchives = 12

	// While uploads are still going on, staged files wait for company, so that many share a commit.
	commitCount = 200
	commitWait  = 2 * time.Second
)

// job is a task, or with run set an upload that no event asked for.
type job struct {
	dispatch.Task
	run func(context.Context) error
	// given is the file that run reads, if it was named by hand.
	given ledger.ID
}

// lane is one flow's waiting and running work.
type lane struct {
	waiting map[dispatch.Function][]job
	running map[dispatch.Function]int
	// firstStaged is when the oldest waiting commit was queued.
	firstStaged time.Time
	// single holds uploads to one at a time, until the first has given the table its columns.
	single bool
	// listing holds all jobs back until a run has listed the flow.
	listing bool
	// collects says that one job takes in all new files, so that a second would only race it.
	collects bool
	// behind gives the file that one has to be read after, and reading counts the running uploads of each.
	behind  map[ledger.ID]ledger.ID
	reading map[ledger.ID]int
}

func (l *lane) end(j job) {
	l.running[j.Function()]--
	if j.Function() != dispatch.Upload {
		return
	}
	if l.reading[j.arrival()]--; l.reading[j.arrival()] == 0 {
		delete(l.reading, j.arrival())
		delete(l.behind, j.arrival())
	}
}

func (l *lane) busy(fn dispatch.Function) bool { return len(l.waiting[fn])+l.running[fn] > 0 }

// queue holds the work that events have asked for, and decides what runs next.
type queue struct {
	flows []*flow.Flow
	// changed wakes whoever drains the queue.
	changed chan struct{}

	mu     sync.Mutex
	lanes  map[*flow.Flow]*lane
	queued map[dispatch.Task]bool
}

func newQueue(flows []*flow.Flow) *queue {
	q := &queue{flows: flows, changed: make(chan struct{}, 1), lanes: map[*flow.Flow]*lane{}, queued: map[dispatch.Task]bool{}}
	for _, f := range flows {
		if f.Whole != nil {
			// It follows its flow, and commits when that has read what waits.
			q.lanes[f] = q.lanes[f.Whole]
			continue
		}
		q.lanes[f] = &lane{
			waiting: map[dispatch.Function][]job{}, running: map[dispatch.Function]int{}, collects: kinds.Describe(f.Flow).InPlace,
			behind: map[ledger.ID]ledger.ID{}, reading: map[ledger.ID]int{},
		}
	}
	return q
}

// edit changes a flow's lane.
func (q *queue) edit(f *flow.Flow, change func(*lane)) {
	q.mu.Lock()
	change(q.lanes[f])
	q.mu.Unlock()
	select {
	case q.changed <- struct{}{}:
	default:
	}
}

func (q *queue) add(j job) {
	q.edit(j.Flow, func(l *lane) {
		fn := j.Function()
		if j.run == nil && q.queued[j.Task] {
			return
		}
		if fn == dispatch.Deltalog && len(l.waiting[fn]) == 0 {
			l.firstStaged = time.Now()
		}
		if fn == dispatch.Archive && l.running[dispatch.Deltalog] > 0 {
			// The commit that is running has taken this file along.
			q.remove(l, dispatch.Task{Flow: j.Flow, Marker: ledger.Ref{Stage: ledger.Staged, Key: j.Marker.Key}})
		}
		l.waiting[fn], q.queued[j.Task] = append(l.waiting[fn], j), j.run == nil
	})
}

// withdraw takes a task out of the queue.
func (q *queue) withdraw(task dispatch.Task) {
	q.edit(task.Flow, func(l *lane) { q.remove(l, task) })
}

func (q *queue) remove(l *lane, task dispatch.Task) {
	if fn := task.Function(); q.queued[task] {
		l.waiting[fn] = slices.DeleteFunc(l.waiting[fn], func(j job) bool { return j.run == nil && j.Task == task })
		delete(q.queued, task)
	}
}

// take returns the jobs that may start now, and whether nothing at all waits or runs.
func (q *queue) take() (jobs []job, idle bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	idle = true
	for _, f := range q.flows {
		l := q.lanes[f]
		if l.listing {
			idle = false
			continue
		}
		for _, fn := range []dispatch.Function{dispatch.Archive, dispatch.Deltalog, dispatch.Upload} {
			for len(l.waiting[fn]) > 0 && l.mayStart(fn) {
				next := l.next(fn)
				if next < 0 {
					break
				}
				j := l.waiting[fn][next]
				copy(l.waiting[fn][1:], l.waiting[fn][:next])
				jobs, l.waiting[fn] = append(jobs, j), l.waiting[fn][1:]
				l.running[fn]++
				if fn == dispatch.Upload {
					l.reading[j.arrival()]++
				}
				delete(q.queued, j.Task)
				if fn == dispatch.Deltalog {
					l.firstStaged = time.Now()
				}
			}
			idle = idle && !l.busy(fn)
		}
	}
	return jobs, idle
}

func (l *lane) mayStart(fn dispatch.Function) bool {
	switch {
	case fn == dispatch.Archive:
		return l.running[fn] < maxArchives
	case fn == dispatch.Deltalog:
		due := l.single || !l.busy(dispatch.Upload) || len(l.waiting[fn]) >= commitCount || time.Since(l.firstStaged) >= commitWait
		return due && l.running[fn] == 0
	case l.single || l.collects:
		return l.running[fn] == 0 && !l.busy(dispatch.Deltalog)
	default:
		return l.running[fn] < maxUploads
	}
}
