package target

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Write creates a record. It returns the one that stands, and whether that is this one.
func (e Env) Write(ctx context.Context, r *ledger.Record) (standing *ledger.Record, ours bool, err error) {
	if standing, err = e.Ledger.CreateRecord(ctx, r); err != nil || standing.Nonce != r.Nonce {
		return standing, false, err
	}
	e.Report(ctx, flow.Event{Step: "upload", Key: r.Key, Source: r.Source.URL(), Read: r})
	return standing, true, nil
}

// Store writes a record that has been prepared, and tells its target what has come of that.
func (e Env) Store(ctx context.Context, r *ledger.Record, prepared Prepared) (standing *ledger.Record, applied bool, err error) {
	standing, ours, err := e.Write(ctx, r)
	switch {
	case err != nil:
		err = errors.Join(err, prepared.Unknown(ctx))
	case ours:
		applied, err = prepared.Won(ctx)
	default:
		err = prepared.Lost(ctx)
	}
	return standing, applied, err
}

// Missed is the record of an output whose file has gone before it could read it.
func Missed(r *ledger.Record) *ledger.Record {
	return &ledger.Record{
		Key: r.Key, Nonce: r.Nonce, Time: r.Time, Move: ledger.Move{Source: r.Source}, Before: ledger.Before{FirstRead: r.FirstRead},
		Result: ledger.Result{Verdict: ledger.Reject, Reason: "the file was overwritten or removed before this output had read it: have it sent again"},
	}
}
