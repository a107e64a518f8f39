package main

import (
	"context"
	"encoding/json"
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
	folder := s.bucket.Sub("work/v1/history/" + flow)
	for object, err := range folder.List(ctx, store.ListOptions{Recursive: true}) {
		if err != nil {
			return nil, err
		}
		data, err := folder.Get(ctx, object.Key)
		if err != nil {
			return nil, err
		}
		var fact struct{ Data ledger.Entry }
		if err := json.Unmarshal(data, &fact); err != nil {
			return nil, fmt.Errorf("%s: %w", folder.URL(object.Key), err)
		}
		if fact.Data.Outcome != ledger.Superseded { // Another attempt follows.
			entries = append(entries, fact.Data)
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
