// Package deltalog is the second function. It commits the files that wait for a table, many in one
// log entry, and registers Parquet files that were put in a table's folder by others.
package deltalog

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	step = "deltalog"

	// A batch is bounded in source files and in data files, and so is the log entry.
	maxBatch     = 200
	maxDataFiles = 10_000
)

// Staged handles a staged marker, together with others that wait.
func Staged(ctx context.Context, f *flow.Flow, key ledger.Key) error {
	marker, err := f.Ledger.Marker(ctx, staged(key))
	if marker == nil {
		return f.Fail(ctx, step, key.ID, "", err)
	}
	return f.Fail(ctx, step, key.ID, marker.Source.URL(), commitWaiting(ctx, f, key))
}

func staged(key ledger.Key) ledger.Ref { return ledger.Ref{Stage: ledger.Staged, Key: key} }

func commitWaiting(ctx context.Context, f *flow.Flow, key ledger.Key) error {
	own, err := unfinished(ctx, f, key)
	if own == nil {
		return err
	}
	if !commits(own) {
		return settle(ctx, f, own, own.Entry(f.Name, own.Verdict, own.Reason))
	}
	batch, err := gather(ctx, f, own)
	if err != nil {
		return err
	}
	table, folder, err := f.Set.Delta(ctx, own.Load.Table)
	if err == nil {
		err = f.Set.Probe(ctx, folder)
	}
	if err != nil {
		return err
	}
	results, err := table.Commit(ctx, appends(batch))
	if err != nil && len(batch) > 1 {
		// The fault may be another file's.
		batch = []*ledger.Record{own}
		results, err = table.Commit(ctx, appends(batch))
	}
	if err != nil {
		return err
	}
	err = f.Each(len(batch), func(i int) error {
		result, err := reclaim(ctx, f, table, batch[i], results[i])
		if err != nil {
			return err
		}
		return settle(ctx, f, batch[i], outcome(f, batch[i], result))
	})
	f.Warn(ctx, "the checkpoint is left for a later commit", table.Checkpoint(ctx))
	return err
}

// commits reports whether a record has anything for the log.
func commits(r *ledger.Record) bool { return r.Verdict.Loaded() && r.Load.AppID != "" }

// unfinished returns the record of a staged attempt. If that has ended, it deletes the marker and
// returns nil: an attempt that history calls superseded must not be committed after all.
func unfinished(ctx context.Context, f *flow.Flow, key ledger.Key) (*ledger.Record, error) {
	record, err := f.Ledger.Record(ctx, key)
	if err != nil {
		return nil, err
	}
	ended, err := f.Ledger.History(ctx, key)
	if err != nil {
		return nil, err
	}
	if record == nil || record.Load == nil || ended != nil {
		return nil, f.Ledger.Unmark(ctx, staged(key))
	}
	return record, nil
}

// gather returns own and other waiting records for the same table, oldest first.
func gather(ctx context.Context, f *flow.Flow, own *ledger.Record) ([]*ledger.Record, error) {
	var keys []ledger.Key
	for waiting, err := range f.Ledger.Markers(ctx, ledger.Staged) {
		if err != nil {
			return nil, err
		}
		if waiting.Key != own.Key {
			keys = append(keys, waiting.Key)
		}
		if len(keys) == maxBatch-1 {
			break
		}
	}
	others := make([]*ledger.Record, len(keys))
	// A record that cannot be read is left to its own event.
	f.Warn(ctx, "a waiting file is left out of the commit", f.Each(len(keys), func(i int) (err error) {
		others[i], err = unfinished(ctx, f, keys[i])
		return err
	}))

	batch, dataFiles := []*ledger.Record{own}, len(own.Load.Files)
	for _, r := range others {
		if r != nil && commits(r) && r.Load.Table == own.Load.Table && dataFiles+len(r.Load.Files) <= maxDataFiles {
			batch, dataFiles = append(batch, r), dataFiles+len(r.Load.Files)
		}
	}
	slices.SortFunc(batch, func(a, b *ledger.Record) int {
		return cmp.Or(a.Source.Modified.Compare(b.Source.Modified), cmp.Compare(a.Source.Key, b.Source.Key), cmp.Compare(a.ID, b.ID))
	})
	return batch, nil
}

func appends(batch []*ledger.Record) []delta.Append {
	all := make([]delta.Append, len(batch))
	for i, r := range batch {
		all[i] = delta.Append{
			AppID: r.Load.AppID, Version: r.TxnVersion(), Layout: r.Load.Layout, AddColumns: r.Load.AddColumns,
			Files: r.Load.Files, Withheld: r.Load.Withheld, ReadVersion: r.Load.ReadVersion,
		}
	}
	return all
}

// reclaim covers an attempt that one call settled as superseded and another committed, because the
// table changed back in between. The next attempt is then no duplicate: it reports that commit,
// provided that it has chosen the same rows.
func reclaim(ctx context.Context, f *flow.Flow, table *delta.Table, r *ledger.Record, result delta.Result) (delta.Result, error) {
	for key := r.Key; result.Status == delta.Duplicate && key.Attempt > 1; {
		key.Attempt--
		ended, err := f.Ledger.History(ctx, key)
		if ended == nil || ended.Outcome != ledger.Superseded {
			return result, err
		}
		earlier, err := f.Ledger.Record(ctx, key)
		if earlier == nil || earlier.Load == nil || earlier.Load.Rejected != r.Load.Rejected {
			return result, err
		}
		// With its rows withheld, an append only asks the log.
		question := delta.Append{AppID: r.Load.AppID, Version: key.TxnVersion(), Withheld: true, ReadVersion: earlier.Load.ReadVersion}
		answers, err := table.Commit(ctx, []delta.Append{question})
		if err != nil {
			return result, err
		}
		if answers[0].Status == delta.Committed {
			result = answers[0]
		}
	}
	return result, nil
}

func outcome(f *flow.Flow, r *ledger.Record, result delta.Result) ledger.Entry {
	switch result.Status {
	case delta.Duplicate:
		return r.Entry(f.Name, ledger.Duplicate, "the table already has this file's rows")
	case delta.Superseded:
		return r.Entry(f.Name, ledger.Superseded, fmt.Sprintf("%s; the file is read again", result.Reason))
	default:
		e := r.Entry(f.Name, r.Verdict, r.Reason)
		if result.Version >= 0 {
			e.TableVersion = &result.Version
		}
		return e
	}
}

func settle(ctx context.Context, f *flow.Flow, r *ledger.Record, e ledger.Entry) error {
	if err := f.Ledger.Settle(ctx, r, e); err != nil {
		return err
	}
	attrs := []slog.Attr{slog.String("outcome", string(e.Outcome))}
	if e.TableVersion != nil {
		attrs = append(attrs, slog.Int64("table_version", *e.TableVersion))
	}
	f.Step(ctx, step, r.Key, e.Source, attrs...)
	return f.Ledger.Unmark(ctx, staged(r.Key))
}
