package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// patience is the Lambda emulator's time limit: a file that takes longer is stuck.
const patience = 5 * time.Minute

func (s *stack) drop(ctx context.Context, key string, data []byte) error {
	return s.bucket.Put(ctx, key, data, store.Condition{})
}

// history returns what became of a flow's files so far, by source.
func (s *stack) history(ctx context.Context, flow string) ([]ledger.Entry, error) {
	var entries []ledger.Entry
	for entry, err := range ledger.Entries(ctx, []*ledger.Ledger{ledger.New(s.bucket.Sub("work"), flow)}, ledger.Query{}) {
		if err != nil {
			return nil, err
		}
		if entry.Outcome != ledger.Superseded { // Another attempt follows.
			entries = append(entries, entry)
		}
	}
	slices.SortFunc(entries, func(a, b ledger.Entry) int { return strings.Compare(a.Source, b.Source) })
	return entries, nil
}

// await returns a flow's history once it has that many files, and no event is under way.
func (s *stack) await(ctx context.Context, flow string, files int) ([]ledger.Entry, error) {
	for began := time.Now(); time.Since(began) < patience; {
		if !s.pause(pollEvery) {
			return nil, s.ctx.Err()
		}
		if s.events.pending.Load() > 0 {
			continue
		}
		if entries, err := s.history(ctx, flow); err != nil || len(entries) >= files {
			return entries, err
		}
	}
	return nil, fmt.Errorf("the files of flow %s did not get through in %v: the log has the cause", flow, patience)
}
