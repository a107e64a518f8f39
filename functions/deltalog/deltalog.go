// Package deltalog is the second function. It has the target apply the files that wait, many in one
// commit, and registers Parquet files that were put in a table's folder by others.
package deltalog

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/lakedrop/lakedrop/functions/publish"
	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/functions/target/register"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	step = "deltalog"

	// maxBatch bounds the source files of one commit.
	maxBatch = 200
)

// Staged handles a staged marker, together with others that wait.
func Staged(ctx context.Context, f *flow.Flow, key ledger.Key) error {
	defer publish.AfterCommit(ctx, f)
	marker, err := f.Ledger.Cache().Marker(ctx, staged(key))
	if marker == nil {
		return f.Fail(ctx, step, key.ID, "", err)
	}
	return f.Guard(ctx, step, key.ID, marker.Source.URL(), func() error {
		q := queue{flow: f, own: key}
		own, err := q.unfinished(ctx, key, marker.Carried())
		if own == nil {
			return err
		}
		if f.JustAppends() && own.Kind == ledger.KindTable && own.Load.Mode == ledger.Append {
			q.settled = new(settled)
		}
		err = kinds.For(f, own).Apply(ctx, own, q)
		return errors.Join(err, q.unmarkSettled(ctx))
	})
}

// Register adds the Parquet files in a table's folder that its log has never named. A file that
// does not fit stays where it is with a line of history, and is looked at again each time.
func Register(ctx context.Context, f *flow.Flow, collector target.Collector) error {
	defer publish.AfterCommit(ctx, f)
	return f.Guard(ctx, register.Step, "", "", func() error { return collector.Collect(ctx) })
}

func staged(key ledger.Key) ledger.Ref { return ledger.Ref{Stage: ledger.Staged, Key: key} }

// queue is a flow's staged attempts, as seen by the handler of one of them.
type queue struct {
	flow *flow.Flow
	own  ledger.Key
	// settled, unless nil, gathers the attempts whose markers are deleted together. That is for a turn which lists them only once.
	settled *settled
}

type settled struct {
	mu   sync.Mutex
	keys []ledger.Key
}

// unfinished returns the record of a staged attempt. If that has ended, it deletes the marker and
// returns nil: an attempt that history calls superseded must not be committed after all. It reads the
// record unless it is given.
func (q queue) unfinished(ctx context.Context, key ledger.Key, record *ledger.Record) (_ *ledger.Record, err error) {
	f := q.flow
	if record := f.Ledger.Cache().Unfinished(key); record != nil && kinds.For(f, record).Stage() == ledger.Staged {
		return record, nil
	}
	if record == nil {
		if record, err = f.Ledger.Record(ctx, key); err != nil {
			return nil, err
		}
	}
	ended, err := f.Ledger.History(ctx, key)
	if err != nil {
		return nil, err
	}
	if record == nil || kinds.For(f, record).Stage() != ledger.Staged || ended != nil {
		return nil, f.Ledger.Unmark(ctx, staged(key))
	}
	return record, nil
}

// Waiting implements target.Queue.
func (q queue) Waiting(ctx context.Context) ([]*ledger.Record, error) {
	f := q.flow
	var keys []ledger.Key
	for waiting, err := range f.Ledger.Markers(ctx, ledger.Staged) {
		if err != nil {
			return nil, err
		}
		if waiting.Key != q.own {
			keys = append(keys, waiting.Key)
		}
		if len(keys) == maxBatch-1 {
			break
		}
	}
	others := make([]*ledger.Record, len(keys))
	// A record that cannot be read is left to its own event.
	f.Warn(ctx, "a waiting file is left out of the commit", f.Each(len(keys), func(i int) (err error) {
		others[i], err = q.unfinished(ctx, keys[i], nil)
		return err
	}))
	return slices.DeleteFunc(others, func(r *ledger.Record) bool { return r == nil }), nil
}

// Settle implements target.Queue.
func (q queue) Settle(ctx context.Context, r *ledger.Record, e ledger.Entry) error {
	f := q.flow
	if err := f.Ledger.Settle(ctx, r, e); err != nil {
		return err
	}
	f.Report(ctx, flow.Event{Step: step, Key: r.Key, Source: e.Source, Settled: &e})
	if q.settled == nil {
		return f.Ledger.Unmark(ctx, staged(r.Key))
	}
	q.settled.mu.Lock()
	defer q.settled.mu.Unlock()
	q.settled.keys = append(q.settled.keys, r.Key)
	return nil
}

// unmarkSettled deletes the markers that Settle has left.
func (q queue) unmarkSettled(ctx context.Context) error {
	if q.settled == nil {
		return nil
	}
	if err := q.flow.UnmarkAll(ctx, ledger.Staged, q.settled.keys); err != nil {
		return err
	}
	for _, key := range q.settled.keys {
		if key != q.own {
			q.flow.Ledger.Cache().TakenAlong(key)
		}
	}
	return nil
}

// Wake implements target.Queue.
func (q queue) Wake(ctx context.Context, ref ledger.Ref) error { return q.flow.Ledger.Wake(ctx, ref) }
