package disk

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
)

func TestWritersShareOnlyASyncThatBeginsAfterThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		results, full := map[string]chan error{"a/": make(chan error), "b/": make(chan error)}, errors.New("the disk is full")
		r := rounds{sync: func(dir string) error { return <-results[dir] }, latest: map[string]*round{}}
		var writers sync.WaitGroup
		write := func(dir string, want error) {
			writers.Go(func() {
				if err := r.await(dir); !errors.Is(err, want) {
					t.Errorf("%s: got %v, want %v", dir, err, want)
				}
			})
			synctest.Wait()
		}
		write("a/", nil)
		for range 3 {
			write("a/", full)
		}
		write("b/", nil)
		results["b/"] <- nil
		results["a/"] <- nil
		synctest.Wait()
		write("a/", nil)
		// The three that came during the first sync have one between them, or they would wait for ever.
		results["a/"] <- full
		results["a/"] <- nil
		if writers.Wait(); len(r.latest) != 0 {
			t.Errorf("%d folders are remembered", len(r.latest))
		}
	})
}
