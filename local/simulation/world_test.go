package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
)

// The folders of the one store. Buckets share it, so no two of them use the same folder.
const (
	sourceDir  = "in/"
	workDir    = "work/"
	tableDir   = "table/"
	logDir     = "table/_delta_log/"
	targetDir  = "out/"
	archiveDir = "archive/"
)

// world is one run. Handlers run on goroutines of their own, but stop at every store call until
// the scheduler serves it. All else happens on the scheduler's goroutine while they stand still.
type world struct {
	rng      *rand.Rand
	ids      *idSource
	store    *bucket
	settings settings
	weather  weather
	step     int

	// mu is the scheduler's, except while it lets time pass.
	mu       sync.Mutex
	pending  []*call
	returned []*invocation

	invocations int
	running     []*invocation
	processes   []*process
	queue       []delivery
	late        []*call
	lastServed  *invocation

	// faultFor decides what goes wrong with a call, and onWrite learns of each write by a handler.
	faultFor func(*call) fault
	onWrite  func(key string)

	truth
	report
}

// report is what a run leaves behind.
type report struct {
	trace      []traceLine
	violations []string
	// seen counts what was exercised.
	seen    map[string]int
	allowed allowances
}

type traceLine struct {
	step, actor       int
	what, key, result string
}

func (l traceLine) String() string {
	return fmt.Sprintf("%5d  #%-3d %-10s %s  %s", l.step, l.actor, l.what, l.key, l.result)
}

func (r report) String() string {
	var text strings.Builder
	for _, line := range r.trace {
		fmt.Fprintln(&text, line)
	}
	return text.String()
}

// simulate plays a story in a new world, lets the timer finish what is left, and checks the result.
func simulate(t *testing.T, seed uint64, story func(*world)) report {
	return inWorld(t, seed, func(w *world) {
		story(w)
		w.recoverByTimer()
		w.checkEnd()
	})
}

func inWorld(t *testing.T, seed uint64, play func(*world)) (result report) {
	synctest.Test(t, func(*testing.T) {
		w := &world{
			rng: rand.New(rand.NewPCG(seed, 0)), ids: newIDSource(seed), store: newBucket(),
			weather: calm, faultFor: func(*call) fault { return none }, onWrite: func(string) {},
			truth: newTruth(), report: report{seen: map[string]int{}, allowed: allowances{}},
		}
		uuid.SetRand(w.ids)
		defer uuid.SetRand(nil)
		w.mu.Lock()
		defer w.mu.Unlock()
		play(w)
		for len(w.processes) > 0 {
			w.kill(w.processes[0])
		}
		w.finishRunning()
		w.verify()
		result = w.report
	})
	return result
}

// idSource starts afresh at each step, so that what a dying process still draws changes nothing. Each
// invocation has a stream of its own, since a look at the log that several share wakes them in one step.
type idSource struct {
	mu         sync.Mutex
	seed, step uint64
	// owners has, by goroutine, the invocation for which it last called the store.
	owners  map[string]int
	streams map[int]*rand.PCG
}

func newIDSource(seed uint64) *idSource {
	return &idSource{seed: seed, owners: map[string]int{}, streams: map[int]*rand.PCG{}}
}

func goroutine() string {
	var start [32]byte
	name, _, _ := bytes.Cut(start[:runtime.Stack(start[:], false)], []byte(" ["))
	return string(name)
}

func (s *idSource) worksFor(in *invocation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.owners[goroutine()] = in.id
}

func (s *idSource) restart(step int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.step = uint64(step)
	clear(s.streams)
}

func (s *idSource) Read(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	owner := s.owners[goroutine()]
	if s.streams[owner] == nil {
		s.streams[owner] = rand.NewPCG(s.seed^uint64(owner)<<32, s.step*0x9e3779b97f4a7c15)
	}
	var word [8]byte
	for rest := p; len(rest) > 0; rest = rest[copy(rest, word[:]):] {
		binary.LittleEndian.PutUint64(word[:], s.streams[owner].Uint64())
	}
	return len(p), nil
}

// pass ends a step: once every handler stands still, it lets that much time go by.
func (w *world) pass(d time.Duration) {
	w.mu.Unlock()
	time.Sleep(d)
	synctest.Wait()
	w.mu.Lock()
	w.step++
	w.ids.restart(w.step)
	// Goroutines reach their calls in any order.
	slices.SortFunc(w.pending, func(a, b *call) int {
		return cmp.Or(cmp.Compare(a.by.id, b.by.id), cmp.Compare(a.key, b.key), cmp.Compare(a.op, b.op))
	})
	slices.SortFunc(w.returned, func(a, b *invocation) int { return cmp.Compare(a.id, b.id) })
	for _, in := range w.returned {
		w.ended(in)
	}
	w.returned = w.returned[:0]
}

func (w *world) tick() { w.pass(time.Millisecond) }

// finishRunning serves calls until no handler is at work.
func (w *world) finishRunning() {
	for w.tick(); len(w.running) > 0 || len(w.late) > 0; w.tick() {
		switch {
		case len(w.pending) > 0:
			w.serve(w.pending[0])
		case len(w.late) > 0:
			w.landLateWrite()
		default:
			w.pass(100 * time.Millisecond)
		}
	}
}

// followEvents delivers events in order, one at a time, until none is left.
func (w *world) followEvents() {
	for w.finishRunning(); len(w.queue) > 0; w.finishRunning() {
		next := w.queue[0]
		w.queue = w.queue[1:]
		w.handle(next)
	}
}

// followUntil is followEvents, but that it asks before each step whether to stop.
func (w *world) followUntil(stop func() bool) {
	for w.tick(); len(w.running)+len(w.queue) > 0 && !stop(); w.tick() {
		switch {
		case len(w.pending) > 0:
			w.serve(w.pending[0])
		case len(w.running) > 0:
			w.pass(100 * time.Millisecond)
		default:
			next := w.queue[0]
			w.queue = w.queue[1:]
			w.handle(next)
		}
	}
}

// holdUp lets the handlers that are at work go on only after what happens meanwhile, which needs processes of its own.
func (w *world) holdUp(meanwhile func()) {
	running, pending := w.running, w.pending
	w.running, w.pending = nil, nil
	meanwhile()
	w.running, w.pending = append(w.running, running...), append(w.pending, pending...)
	w.followEvents()
}

// recoverByTimer ends all faults and drops all events. The timer then runs until it finds nothing to do.
func (w *world) recoverByTimer() {
	const mostRounds = 30
	w.note("calm", "", "")
	w.faultFor, w.weather.dropEvent = func(*call) fault { return none }, 1
	w.finishRunning()
	for round, quiet := 0, 0; quiet < 2; round++ {
		if round == mostRounds {
			w.violate("the timer has not finished the work in %d rounds", round)
			return
		}
		w.queue = nil
		w.pass(25 * time.Hour)
		before := w.progress
		w.handle(timerEvent)
		w.finishRunning()
		if quiet++; w.progress != before {
			quiet = 0
		}
	}
}

func (w *world) chance(p float64) bool { return p > 0 && w.rng.Float64() < p }

func pick[T any](w *world, among ...T) T { return among[w.rng.IntN(len(among))] }

// note puts what somebody other than a handler did in the trace, and counts it.
func (w *world) note(what, key, detail string) {
	w.seen[what]++
	w.trace = append(w.trace, traceLine{step: w.step, what: what, key: key, result: detail})
}

func (w *world) violate(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	w.violations = append(w.violations, fmt.Sprintf("step %d: %s", w.step, text))
	w.trace = append(w.trace, traceLine{step: w.step, what: "VIOLATION", result: text})
}

// must is for the simulation's own calls, which nothing disturbs.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// version is empty if there is no such object.
func (w *world) version(key string) string {
	object, _ := w.store.Stat(context.Background(), key)
	return object.Version
}

// get returns nil if there is no such object.
func (w *world) get(key string) []byte {
	if w.version(key) == "" {
		return nil
	}
	var data bytes.Buffer
	must(io.Copy(&data, must(w.store.Read(context.Background(), key, store.ReadOptions{}))))
	return append([]byte{}, data.Bytes()...)
}

func (w *world) put(key string, data []byte) {
	check(w.store.Put(context.Background(), key, data, store.Condition{}))
}

func (w *world) remove(key string) { check(w.store.Delete(context.Background(), key, "")) }

func (w *world) keys(dir string) (keys []string) {
	for object, err := range w.store.List(context.Background(), dir, store.ListOptions{Recursive: true}) {
		keys = append(keys, must(object, err).Key)
	}
	return keys
}
