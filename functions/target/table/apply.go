package table

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// maxDataFiles bounds a log entry.
const maxDataFiles = 10_000

// Apply commits the record's data files, in one log entry with those of others that wait.
func (t *Target) Apply(ctx context.Context, own *ledger.Record, queue target.Queue) error {
	if merges(own) || own.Load == nil && t.inTurn() {
		return t.applyInTurn(ctx, own, queue)
	}
	if !commits(own) && !planned(own) {
		return queue.Settle(ctx, own, own.Entry(t.Name, own.Verdict, own.Reason))
	}
	others, err := queue.Waiting(ctx)
	if err != nil {
		return err
	}
	table, folder, err := t.Stores.Delta(ctx, own.Load.Table)
	if err == nil {
		err = t.Stores.Probe(ctx, folder)
	}
	if err != nil {
		return err
	}
	afterwards, err := t.ensureProperties(ctx, table, own)
	if err != nil {
		return err
	}
	defer afterwards()
	batch := batchOf(own, others)
	if planned(own) {
		return t.applyPlanned(ctx, table, own, batch, queue)
	}
	results, vetoes, err := t.commitAppends(ctx, table, batch)
	if err != nil && len(batch) > 1 {
		// The fault may be another file's.
		batch = []*ledger.Record{own}
		results, vetoes, err = t.commitAppends(ctx, table, batch)
	}
	if err != nil {
		return err
	}
	err = t.Each(len(batch), func(i int) error {
		if results[i].Status == delta.Vetoed {
			return queue.Settle(ctx, batch[i], t.vetoed(batch[i], *vetoes[i]))
		}
		result, err := t.reclaim(ctx, table, batch[i], results[i])
		if err != nil {
			return err
		}
		return queue.Settle(ctx, batch[i], t.outcome(batch[i], result))
	})
	t.Warn(ctx, "the checkpoint is left for a later commit", table.Checkpoint(ctx))
	return err
}

// commitAppends vets each file against those before it, in the log and in the batch.
func (t *Target) commitAppends(ctx context.Context, table *delta.Table, batch []*ledger.Record) ([]delta.Result, []*veto, error) {
	all, vetoes := appends(batch), make([]*veto, len(batch))
	for i, r := range batch {
		all[i].Vet = func(c *delta.Change) (_ bool, err error) {
			vetoes[i], err = t.vet(ctx, c, r)
			return vetoes[i] == nil, err
		}
	}
	results, err := table.Commit(ctx, all)
	return results, vetoes, err
}

// commits reports whether a record has anything for the log.
func commits(r *ledger.Record) bool { return r.Load != nil && r.Verdict.Loaded() && r.Load.AppID != "" }

// batchOf returns own and those others that can share its commit, oldest first.
func batchOf(own *ledger.Record, others []*ledger.Record) []*ledger.Record {
	batch, dataFiles := []*ledger.Record{own}, len(own.Load.Files)
	for _, r := range others {
		if (commits(r) || planned(r)) && planned(r) == planned(own) && !merges(r) && r.Load.Table == own.Load.Table && dataFiles+len(r.Load.Files) <= maxDataFiles {
			batch, dataFiles = append(batch, r), dataFiles+len(r.Load.Files)
		}
	}
	slices.SortFunc(batch, func(a, b *ledger.Record) int {
		return cmp.Or(ledger.OlderFirst(a.Source, b.Source), cmp.Compare(a.ID, b.ID))
	})
	return batch
}

func appends(batch []*ledger.Record) []delta.Append {
	all := make([]delta.Append, len(batch))
	for i, r := range batch {
		all[i] = delta.Append{
			AppID: r.Load.AppID, Version: r.TxnVersion(), Layout: r.Load.Layout, AddColumns: r.Load.AddColumns,
			Files: r.Load.Files, Withheld: r.Load.Withheld, ReadVersion: r.Load.ReadVersion, Arrival: string(r.ID),
		}
	}
	return all
}

// reclaim covers an attempt that one call settled as superseded and another committed, because the
// table changed back in between. The next attempt is then no duplicate: it reports that commit,
// provided that it has chosen the same rows.
func (t *Target) reclaim(ctx context.Context, table *delta.Table, r *ledger.Record, result delta.Result) (delta.Result, error) {
	for key := r.Key; result.Status == delta.Duplicate && key.Attempt > 1; {
		key.Attempt--
		ended, err := t.Ledger.History(ctx, key)
		if ended == nil || ended.Outcome != ledger.Superseded {
			return result, err
		}
		earlier, err := t.Ledger.Record(ctx, key)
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

func (t *Target) outcome(r *ledger.Record, result delta.Result) ledger.Entry {
	switch result.Status {
	case delta.Duplicate:
		return r.Entry(t.Name, ledger.Duplicate, target.LoadedBefore)
	case delta.Superseded:
		return r.Entry(t.Name, ledger.Superseded, fmt.Sprintf("%s; the file is read again", result.Reason))
	default:
		e := r.Entry(t.Name, r.Verdict, r.Reason)
		if result.Version >= 0 {
			e.TableVersion = &result.Version
		}
		return e
	}
}
