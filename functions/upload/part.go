package upload

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Part handles the listed marker of one part of a delivery. The last part to end wakes the delivery, which sums them up.
// It also takes the marker by which an output that has ended wakes its file.
func Part(ctx context.Context, f *flow.Flow, ref ledger.Ref) error {
	marker, err := f.Ledger.Marker(ctx, ref)
	if marker == nil {
		return f.Fail(ctx, step, ref.ID, "", err)
	} else if marker.Part == nil {
		_, err := listed(ctx, f, ref)
		return err
	}
	return f.Guard(ctx, step, ref.ID, marker.Source.URL(), func() error {
		wake, err := readPart(ctx, f, ref.Key, *marker)
		if err == nil && wake {
			err = f.Ledger.Mark(ctx, ledger.Ref{Stage: ledger.Listed, Key: ref.Key}, marker.Source)
		}
		if err != nil {
			return unlessBusy(fmt.Errorf("part %s: %w", marker.Part.File.Key, err))
		}
		return f.Ledger.Unmark(ctx, ref)
	})
}

// readPart reports whether the delivery has something to do now.
func readPart(ctx context.Context, f *flow.Flow, key ledger.Key, marker ledger.Marker) (wake bool, _ error) {
	call, a := *marker.Part, newAttempt(f, marker.Source, nil)
	round, err := f.Ledger.Round(ctx, key, call.Round)
	if round == nil {
		return false, err
	}
	reader, reads := a.target.(target.PartReader)
	if !reads {
		return true, nil // The flow has another target by now.
	}
	standing, err := f.Ledger.PartRead(ctx, key, call.Round, call.Place)
	if standing == nil && err == nil {
		a.record.Key, a.record.Time, a.record.Parts = key, round.Time, []ledger.Move{{Source: call.File}}
		err = underLease(ctx, f, call.File, func() error {
			result, err := reader.ReadPart(ctx, a.record, convert.Round{Layout: round.Layout, Agreed: round.Agreed}, call.Number)
			if err != nil {
				return err
			}
			return a.storePart(ctx, call, result)
		})
	}
	if err != nil {
		return false, err
	}
	if all, err := f.Ledger.EndPart(ctx, key, call, round.Count); all || err != nil {
		return true, err
	}
	// A result that comes after the record has to be cleared away.
	record, err := f.Ledger.Record(ctx, key)
	return record != nil, err
}

// storePart removes the data files if a racing call's result stands.
func (a attempt) storePart(ctx context.Context, call ledger.PartCall, result convert.PartResult) (err error) {
	r := a.record
	read := &ledger.PartRead{Nonce: r.Nonce, Table: r.Load.Table}
	for _, file := range result.Files {
		read.Files = append(read.Files, file.Key)
	}
	if read.Result, err = json.Marshal(result); err != nil {
		return err
	}
	standing, err := a.flow.Ledger.CreatePartRead(ctx, r.Key, call, read)
	if err != nil || standing.Nonce == r.Nonce {
		return err
	}
	// This one may have landed all the same, and have been used and cleared away since.
	record, err := a.flow.Ledger.Record(ctx, r.Key)
	if err == nil {
		err = removeUnused(ctx, a.flow, read.Table, record.Unnamed()(read.Files))
	}
	a.flow.Warn(ctx, "unused files remain", err)
	return nil
}
