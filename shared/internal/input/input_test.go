package input

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestNamesPreferTheClosestSpelling(t *testing.T) {
	names := NewNames([]string{"a_b", "ab", "größe", "signed_up"})
	for name, want := range map[string]int{
		"a_b": 0, "A B": 0, "AB": 1, "GRO\u0308\u1e9eE": 2, " Signed-Up ": 3, "signed": -1, "": -1, "#": -1,
	} {
		if got := names.Find(name); got != want {
			t.Errorf("%q is column %d, want %d", name, got, want)
		}
	}
}

func TestEachKeepsOrderAndGivesTheFirstError(t *testing.T) {
	large := make([]byte, largeChunk+1)
	for _, data := range [][]byte{nil, large} {
		var read int64
		var done []int64
		next := func(c *Chunk) error {
			read++
			c.First, c.Data = read, data
			return nil
		}
		work := func(c *Chunk) error {
			if c.First%3 == 0 {
				runtime.Gosched()
			}
			if c.First > 100 {
				return fmt.Errorf("chunk %d", c.First)
			}
			return nil
		}
		inOrder := func(c *Chunk) error {
			done = append(done, c.First)
			return nil
		}
		err := Each(t.Context(), 4, next, func() (Worker, error) { return Worker{Work: work, InOrder: inOrder}, nil })
		if err == nil || err.Error() != "chunk 101" || len(done) != 100 || !slices.IsSorted(done) {
			t.Errorf("got %v after %v", err, done)
		}
	}
}

func TestOneChunkNeedsOneWorker(t *testing.T) {
	workers := 0
	err := Each(t.Context(), 8, func(c *Chunk) error { c.Last = true; return nil }, func() (Worker, error) {
		workers++
		return Worker{Work: func(*Chunk) error { return io.ErrClosedPipe }}, nil
	})
	if workers != 1 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("%d workers, and %v", workers, err)
	}
}

func TestAPanicInAnyCallFailsOnlyThePass(t *testing.T) {
	for _, where := range []string{"newWorker", "next", "Work", "InOrder"} {
		var workers, read int64
		fail := func(here string, now bool) error {
			if here == where && now {
				panic("broken " + here)
			}
			return nil
		}
		next := func(c *Chunk) error {
			read++
			c.First = read
			runtime.Gosched()
			return fail("next", read > 20)
		}
		err := Each(t.Context(), 4, next, func() (Worker, error) {
			workers++
			return Worker{
				Work:    func(c *Chunk) error { return fail("Work", c.First > 20) },
				InOrder: func(c *Chunk) error { return fail("InOrder", c.First > 20) },
			}, fail("newWorker", workers > 1)
		})
		if err == nil || !strings.Contains(err.Error(), "broken "+where+" (in ") || !strings.Contains(err.Error(), t.Name()) || Reason(err) != "" {
			t.Errorf("a panic in %s gave %v", where, err)
		}
	}
}
