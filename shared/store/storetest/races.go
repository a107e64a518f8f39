package storetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lakedrop/lakedrop/shared/store"
)

const racers = 32

func together(steps ...func() error) []error {
	errs, start := make([]error, len(steps)), make(chan struct{})
	var running sync.WaitGroup
	for i, step := range steps {
		running.Go(func() {
			<-start
			errs[i] = step()
		})
	}
	close(start)
	running.Wait()
	return errs
}

// race has every racer write bytes of its own, and asks that the key holds those of the one winner.
func (s suite) race(w writer, key string, when store.Condition, lost error, racy bool) {
	s.Helper()
	var texts, winners []string
	var steps []func() error
	for i := range racers {
		texts = append(texts, fmt.Sprint("racer ", i, strings.Repeat(".", i)))
		write := w.prepare(key, texts[i])
		steps = append(steps, func() error { return write(when) })
	}
	for i, err := range together(steps...) {
		if err == nil {
			winners = append(winners, texts[i])
		} else {
			s.is("a loser of "+key, err, lost)
		}
	}
	got, err := s.f.Get(s.Context(), key)
	if err != nil || !slices.Contains(winners, string(got)) || len(winners) > 1 && !racy {
		s.Fatalf("%s holds %q (error %v), and the winners are %q", key, got, err, winners)
	}
	s.is("Delete", s.f.Delete(s.Context(), key, ""), nil)
}

func (s suite) raceForAKey() {
	for _, w := range s.writers() {
		for round := range 2 {
			key := fmt.Sprintf("%s/%d/key", w.name, round)
			s.race(w, key, store.IfAbsent(), store.ErrExists, s.RacyUpload && w.name == "named")
		}
	}
	s.only()

	copier := writer{"copy", func(key, text string) func(store.Condition) error {
		version := s.put("from/"+text+"x", text).Version
		return func(store.Condition) error { return s.f.Copy(s.Context(), s.f, "from/"+text+"x", version, key) }
	}}
	s.race(copier, "to/key", store.IfAbsent(), store.ErrExists, s.RacyUpload)
	s.lists(s.f.Sub("to"), store.ListOptions{Recursive: true})
}

func (s suite) raceToReplace() {
	for _, w := range s.writers() {
		when := store.IfVersion(s.put(w.name, "old").Version)
		s.race(w, w.name, when, store.ErrChanged, s.RacyReplace || s.RacyUpload && w.name == "named")
	}
	s.only()
}

// raceDeleteAndWrite is a sender who uploads again just as the first upload is being archived.
func (s suite) raceDeleteAndWrite() {
	ctx := s.Context()
	for range 20 {
		version := s.put("file", "old").Version
		remove := func() error {
			if err := s.f.Delete(ctx, "file", version); !errors.Is(err, store.ErrChanged) {
				return err
			}
			return nil
		}
		write := func() error { return s.f.Put(ctx, "file", []byte("newer"), store.Condition{}) }
		sweep := func() error { return s.f.Recover(ctx) }
		s.is("racing calls", errors.Join(together(write, remove, remove, sweep)...), nil)
		if _, err := s.f.Stat(ctx, "file"); s.RacyDelete && errors.Is(err, store.ErrNotFound) {
			s.only()
			continue
		}
		s.holds("file", "newer")
		s.only("file")
	}
}
