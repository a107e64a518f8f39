package simulation

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/store"
)

// fault is what goes wrong with one call.
type fault string

const (
	none        fault = ""
	crashBefore fault = "crash before a call"
	crashAfter  fault = "crash after a call"
	// lostAnswer lands and reports a failure. ownObject lands, and its retry is refused by what it wrote.
	lostAnswer fault = "lost answer"
	ownObject  fault = "412 from its own write"
	// lateWrite reports a failure, and lands some time after that.
	lateWrite  fault = "late write"
	conflict   fault = "409"
	throttled  fault = "throttled"
	denied     fault = "403"
	cutBody    fault = "body cut short"
	shortReads fault = "short reads"
)

var allFaults = []fault{crashBefore, crashAfter, lostAnswer, ownObject, lateWrite, conflict, throttled, denied, cutBody, shortReads}

var (
	errKilled   = errors.New("the process is dead")
	errNoAnswer = errors.New("connection reset")
	refusals    = map[fault]error{
		conflict: errors.New("409 ConditionalRequestConflict"), throttled: errors.New("503 SlowDown"), denied: store.ErrDenied,
	}
)

// call is a request that waits for the scheduler.
type call struct {
	op, key string
	writes  bool
	when    store.Condition
	data    []byte
	run     func() error

	ctx    context.Context
	by     *invocation
	fault  fault
	answer chan error
}

func (f fault) appliesTo(c *call) bool {
	switch f {
	case lostAnswer:
		return c.writes || c.op == "notify"
	case ownObject, conflict:
		return c.when != store.Condition{}
	case lateWrite:
		return c.op == "put" || c.op == "copy" || c.op == "delete"
	case cutBody, shortReads:
		return c.op == "read"
	default:
		return true
	}
}

// ask is the only part of the world that runs on a handler's goroutine.
func (w *world) ask(ctx context.Context, c *call) error {
	c.ctx, c.by, c.answer = ctx, ctx.Value(invocationKey{}).(*invocation), make(chan error, 1)
	w.ids.worksFor(c.by)
	if c.by.process.dead.Load() {
		return errKilled
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w.mu.Lock()
	if path.Base(c.key) == checksNote {
		// It only says when a check is due, and so takes no step of the story.
		defer w.mu.Unlock()
		return w.carryOut(c)
	}
	w.pending = append(w.pending, c)
	w.mu.Unlock()
	return <-c.answer
}

// serve carries out a waiting call, or fails it.
func (w *world) serve(c *call) {
	w.pending = slices.DeleteFunc(w.pending, func(other *call) bool { return other == c })
	w.lastServed = c.by
	err := c.ctx.Err()
	if err == nil {
		c.fault = w.faultFor(c)
		err = w.outcomeOf(c)
	}
	result := string(c.fault)
	if c.fault != none {
		w.seen[result]++
	} else if err != nil {
		result = err.Error()
	}
	w.trace = append(w.trace, traceLine{step: w.step, actor: c.by.id, what: c.op, key: c.key, result: result})
	if c.fault == crashBefore || c.fault == crashAfter {
		w.kill(c.by.process)
		err = errKilled
	}
	c.answer <- err
}

func (w *world) outcomeOf(c *call) error {
	switch c.fault {
	case crashBefore, conflict, throttled, denied:
		return refusals[c.fault]
	case lateWrite:
		w.late = append(w.late, c)
		return errNoAnswer
	case lostAnswer:
		_ = w.carryOut(c)
		return errNoAnswer
	case ownObject:
		if err := w.carryOut(c); err != nil {
			return err
		}
		if c.when.Absent {
			return store.ErrExists
		}
		return store.ErrChanged
	default:
		return w.carryOut(c)
	}
}

func (w *world) landLateWrite() {
	c := pick(w, w.late...)
	w.late = slices.DeleteFunc(w.late, func(other *call) bool { return other == c })
	w.trace = append(w.trace, traceLine{step: w.step, actor: c.by.id, what: "late " + c.op, key: c.key})
	_ = w.carryOut(c) // Nobody waits for the answer any more.
}

// carryOut shows the checker what a call did to its key, whatever the caller is told.
func (w *world) carryOut(c *call) error {
	if !c.writes {
		return c.run()
	}
	before := w.version(c.key)
	err := c.run()
	switch w.version(c.key) {
	case before:
		if errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrChanged) {
			w.seen["lost race in "+areaOf(c.key)]++
		}
	case "":
		w.sawDelete(c.key, before)
	default:
		w.sawWrite(c.by, c.key, before != "")
		w.raise(event.Created, c.key)
		w.onWrite(c.key)
		w.sawCheck(c.key)
	}
	return err
}

// areaOf names the kind of place that a key is in.
func areaOf(key string) string {
	if strings.Contains(key, "/"+store.TempDir+"/") {
		return "drafts"
	}
	if strings.HasPrefix(key, logDir) {
		return "log"
	}
	area, _, _ := strings.Cut(strings.TrimPrefix(key, workDir+"v1/"), "/")
	return area
}
