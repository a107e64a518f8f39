package input

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
)

func TestChunksHaveTheirTurnInOrderUpToTheFirstError(t *testing.T) {
	const chunks = 200
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		goroutines, firstBad, delays := 1+r.IntN(5), int64(r.IntN(2*chunks)), r.Perm(chunks)
		var read, delivered int64
		workers, slowReads, failsAtRead := 0, r.IntN(2), r.IntN(2) == 0
		next := func(c *Chunk) error {
			c.First, c.Last = read, read == chunks-1
			read++
			for range slowReads * delays[chunks-read] % 16 {
				runtime.Gosched()
			}
			if failsAtRead && c.First == firstBad {
				return fmt.Errorf("chunk %d", c.First)
			}
			return nil
		}
		work := func(c *Chunk) error {
			for range delays[c.First] % 8 {
				runtime.Gosched()
			}
			if c.First >= firstBad {
				return fmt.Errorf("chunk %d", c.First)
			}
			return nil
		}
		inOrder := func(c *Chunk) error {
			if c.First != delivered {
				return errors.New("out of turn")
			}
			delivered++
			return nil
		}
		err := Each(t.Context(), goroutines, next, func() (Worker, error) {
			workers++
			return Worker{Work: work, InOrder: inOrder}, nil
		})
		if firstBad < chunks && fmt.Sprint(err) != fmt.Sprint("chunk ", firstBad) || firstBad >= chunks && err != nil || delivered != min(firstBad, chunks) {
			t.Fatalf("with chunk %d bad, %d were delivered: %v", firstBad, delivered, err)
		}
		if workers > Slots(goroutines) {
			t.Fatalf("%d goroutines made %d workers", goroutines, workers)
		}
	}
}

func TestLargeChunksGrowTheBuffersOfTwoWorkersAtMost(t *testing.T) {
	const chunks = 100
	r, large := rand.New(rand.NewPCG(3, 4)), make([]byte, largeChunk+1)
	for range 200 {
		grown, read, delivered := map[*Chunk]bool{}, 0, 0
		next := func(c *Chunk) error {
			if c.Data = nil; r.IntN(10) == 0 {
				c.Data, grown[c] = large, true
			}
			read++
			c.Last = read == chunks
			return nil
		}
		err := Each(t.Context(), 4, next, func() (Worker, error) {
			return Worker{Work: func(*Chunk) error { runtime.Gosched(); return nil }, InOrder: func(*Chunk) error { delivered++; return nil }}, nil
		})
		if err != nil || delivered != chunks || len(grown) > 2 {
			t.Fatalf("%d chunks were delivered, and %d workers had large ones: %v", delivered, len(grown), err)
		}
	}
}
