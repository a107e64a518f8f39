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
		workers := 0
		next := func(c *Chunk) error {
			c.First, c.Last = read, read == chunks-1
			read++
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
