package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// merges reports whether an attempt was made under mode: merge, or takes back one that was.
func merges(r *ledger.Record) bool {
	return r.Load != nil && r.Load.Mode == ledger.Merge
}

// beginMerge follows beginWrite. A later attempt keeps the place that its file has taken from a rejected one.
func beginMerge(r *ledger.Record, earlier []*ledger.Record) {
	r.Load.Mode, r.Load.Write.Group = ledger.Merge, mergeGroup
	for _, before := range earlier {
		if merges(before) && before.Action != ledger.Undo {
			r.Load.Write.Order.Modified, r.Closes = before.Load.Write.Order.Modified, before.Closes
		}
	}
}

// anticipateMerge completes the record of a change file, and says in a rehearsal what a commit would make of it.
func (c *conversion) anticipateMerge(ctx context.Context) error {
	r, t := c.Record, c.table
	if r.Load.Write.Order.Path == "" {
		// A file that was refused as a whole needs its place too, for those that wait for it.
		t.placeByPath(r)
	}
	if err := t.takePlaceOfRejected(ctx, r); err != nil || !commits(r) {
		return err
	}
	if c.snapshot != nil {
		if err := c.snapshot.Allows(delta.RewriteRows); err != nil {
			return err
		}
	}
	var err error
	if r.Load.Reading, err = t.reading(r.Given); err != nil {
		return err
	}
	if version, found := txnsOf(c.snapshot)(liveAppID(c.snapshot, target.AppID(r.Load.Identity))); found && r.Action == ledger.Reload {
		return t.refuseReload(ctx, c.snapshot, r, version)
	}
	if !c.Rehearsal || r.Action == ledger.Reload {
		return nil // Newer files make way for a reload.
	}
	standing := standingMerges(c.snapshot, t.ofFlow(mergePrefix))
	q, err := t.askOfReturn(ctx, c.comparison)
	if !r.Load.Withheld {
		q, err = t.askOfTurn(ctx, c.comparison, standing)
	}
	if q != nil {
		c.forecast = new(r.Asked(t.Name, q))
	}
	if q != nil || err != nil || r.Load.Withheld {
		return err
	}
	newest, mark, err := t.newestMerge(standing)
	if reason := t.tooOld(r, newest, mark); reason != "" {
		c.forecast = new(r.Entry(t.Name, ledger.Reject, reason))
	}
	return err
}

// tooOld says why a file cannot be applied after the newest one, or returns "".
func (t *Target) tooOld(r *ledger.Record, newest mergeTxn, mark ledger.Order) string {
	if !t.Table.InTurn() || r.Force && r.Action == "" || newest.appID == "" || newest.arrival() == r.ID || r.Load.Write.Order.Compare(mark) >= 0 {
		return ""
	}
	return fmt.Sprintf("it is older than %s (%s), which has been applied, so it could overwrite newer changes", mark.Path, newest.arrival())
}

// errOutrun ends a call that has merged for nothing. The call that came first takes its files along,
// so that racing calls waste one merge each, and not the whole line.
var errOutrun = errors.New("another call is merging the flow's files")

// applyMerge settles one attempt, with a commit of its own if it changes anything. scrambled, unless nil, is what its place in the line asks.
func (t *Target) applyMerge(ctx context.Context, r *ledger.Record, scrambled *question.Question, queue target.Queue) (ledger.Outcome, error) {
	line, table := r.Entry(t.Name, r.Verdict, r.Reason), (*delta.Table)(nil)
	var outrun error
	if commits(r) || r.Action == ledger.Undo {
		opened, folder, err := t.Stores.Delta(ctx, r.Load.Table)
		if err == nil {
			err = t.Stores.Probe(ctx, folder)
		}
		if err != nil {
			return "", err
		}
		afterwards, err := t.ensureProperties(ctx, opened, r)
		if err != nil {
			return "", err
		}
		defer afterwards()
		table = opened
		if line, err = t.commitMerge(ctx, table, r, scrambled); errors.Is(err, errOutrun) && line.Outcome != "" {
			outrun = err
		} else if err != nil {
			return "", err
		}
	}
	if err := t.noteOutcome(ctx, r, line.Outcome); err != nil {
		return "", err
	}
	if err := queue.Settle(ctx, r, line); err != nil || table == nil {
		return line.Outcome, err
	}
	t.Warn(ctx, "staged files remain", t.removeStaged(ctx, r))
	t.Warn(ctx, "the checkpoint is left for a later commit", table.Checkpoint(ctx))
	return line.Outcome, outrun
}

func (t *Target) removeStaged(ctx context.Context, r *ledger.Record) error {
	folder, err := t.Stores.Folder(ctx, r.Load.Table)
	if err != nil {
		return err
	}
	return t.Each(len(r.Load.Files), func(i int) error { return folder.Delete(ctx, r.Load.Files[i].Key, "") })
}

func (t *Target) commitMerge(ctx context.Context, table *delta.Table, r *ledger.Record, scrambled *question.Question) (line ledger.Entry, err error) {
	// Reading and writing data files takes a large file's share of memory.
	admission, err := t.Enter(ctx, 0)
	if err != nil {
		return line, err
	}
	defer admission.Release()
	if err := admission.Grow(ctx); err != nil {
		return line, err
	}
	first, outrun := int64(-1), false
	plan := func(ctx context.Context, c *delta.Change, r *ledger.Record) (ledger.Entry, error) {
		if first < 0 {
			first = c.Version()
		}
		// A flow without a source has no timer, so there each command sees its own files through.
		last := standingMerges(c.Snapshot(), t.ofFlow(mergePrefix))
		outrun = t.Source != nil && len(last) > 0 && last[0].commit >= first
		return t.planMerge(ctx, c, r, scrambled, outrun)
	}
	if r.Action == ledger.Undo {
		plan = t.planUnmerge
	}
	_, err = table.Change(ctx, func(c *delta.Change) (err error) {
		workers, memory := t.Budget()
		c.Limit(delta.Budget{Workers: workers, Memory: memory})
		line, err = plan(ctx, c, r)
		outrun = outrun && (line.TableVersion == nil || *line.TableVersion != c.Version())
		return err
	})
	if outrun && (err == nil && line.TableVersion != nil || errors.Is(err, delta.ErrConflict)) {
		return line, errOutrun
	}
	if err != nil && r.Action != ledger.Undo {
		// A racing call may have made the commit, and deleted the staged files under this one.
		if s, _ := table.Snapshot(ctx); len(standingMerges(s, t.ofAttempt(mergePrefix, r.Key))) > 0 {
			if theirs, found, readErr := t.mergedBefore(ctx, s, r); found && readErr == nil && t.Source != nil {
				return theirs, errOutrun
			} else if found && readErr == nil {
				return theirs, nil
			}
		}
	}
	if ended, is := errors.AsType[endedError](err); is {
		return ended.line, nil
	}
	if reason, refused := asRefusal(err); refused {
		return r.Entry(t.Name, ledger.Skipped, reason), nil
	}
	if errors.Is(err, delta.ErrKeyTwice) {
		return line, t.explainKeyTwice(r, err)
	}
	return line, err
}

func (t *Target) explainKeyTwice(r *ledger.Record, err error) error {
	if t.HidesValues() {
		err = delta.ErrKeyTwice
	}
	return fmt.Errorf("%w, and lakedrop does not guess which row is meant: add to keys (%v) the column that tells them apart, "+
		"or undo the file that doubled them, or delete the surplus rows with another engine", err, r.Load.Merge.Keys)
}

// endedError ends an attempt without a commit, although its change has been begun.
type endedError struct{ line ledger.Entry }

func (e endedError) Error() string { return e.line.Reason }

func (t *Target) planMerge(ctx context.Context, c *delta.Change, r *ledger.Record, scrambled *question.Question, outrun bool) (ledger.Entry, error) {
	s, load := c.Snapshot(), r.Load
	comparison := t.comparisonAtCommit(t.pastAt(s, r))
	defer comparison.Close()
	if line, found, err := t.mergedBefore(ctx, s, r); found || err != nil {
		var q *question.Question
		if line.Outcome == ledger.Duplicate && err == nil {
			q, err = t.askOfReturn(ctx, comparison)
		}
		if q != nil {
			return r.Asked(t.Name, q), nil
		}
		return line, err
	}
	supersede := func(reason string) (ledger.Entry, error) {
		return t.outcome(r, delta.Result{Status: delta.Superseded, Reason: reason}), nil
	}
	switch {
	case load.Withheld:
		return supersede("the table no longer records the earlier file with the same rows")
	case load.Write.Setting != t.setting():
		return supersede("the flow's settings for the table have changed")
	}
	standing := standingMerges(s, t.ofFlow(mergePrefix))
	if r.Action == ledger.Reload {
		var err error
		if standing, err = inEffect(ctx, s, standing); err != nil {
			return ledger.Entry{}, err
		}
	}
	newest, mark, err := t.newestMerge(standing)
	if err != nil {
		return ledger.Entry{}, err
	}
	reason, err := c.Gone(ctx, load.Files)
	if reason == "" && err == nil {
		q, err := t.askOfTurn(ctx, comparison, standing)
		if q = cmp.Or(q, scrambled); q != nil && err == nil {
			return r.Asked(t.Name, q), nil
		}
		if reason := t.tooOld(r, newest, mark); reason != "" || err != nil {
			return r.Entry(t.Name, ledger.Reject, reason), err
		}
	}
	if reason == "" && err == nil {
		reason, err = c.Admit(load.Layout, load.AddColumns)
	}
	if err != nil {
		return ledger.Entry{}, err
	}
	if reason != "" {
		return supersede(reason)
	}
	e := mergeEvent{Order: load.Write.Order, Behind: newest.appID != "" && load.Write.Order.Compare(mark) < 0}
	m := delta.Merge{Changes: *load.Merge, Layout: load.Layout, Files: load.Files, Arrival: string(r.ID), Once: outrun}
	if e.Behind {
		m.Outranks = t.outranks(standing, e.Order)
	}
	merged, err := c.Merge(ctx, m)
	if err != nil {
		return ledger.Entry{}, err
	}
	if merged.Refusal != "" {
		return ledger.Entry{}, endedError{r.Entry(t.Name, ledger.Reject, merged.Refusal)}
	}
	e.Inserted, e.Updated, e.Deleted, e.Absent, e.Outranked = merged.Inserted, merged.Updated, merged.Deleted, merged.Absent, merged.Outranked
	own, err := e.txn(t.ofAttempt(mergePrefix, r.Key), c.Version())
	if c.Txn(own.appID, own.commit); !e.Behind {
		c.LastingTxn(own.appID, own.commit)
		if newest.appID != "" {
			c.Txn(newest.appID, newest.commit)
		}
	}
	listHolder(c, r, false)
	if c.Txn(load.AppID, r.TxnVersion()); r.Action == ledger.Reload {
		c.Txn(liveAppID(s, target.AppID(load.Identity)), r.TxnVersion())
	}
	return t.mergeEntry(r, e, own.commit), err
}

// mergedBefore gives the line of history that the log already holds for an attempt.
func (t *Target) mergedBefore(ctx context.Context, s *delta.Snapshot, r *ledger.Record) (line ledger.Entry, found bool, err error) {
	if s == nil {
		return line, false, nil
	}
	result, err := s.Settled(ctx, appends([]*ledger.Record{r})[0])
	if err != nil || result.Status == "" {
		return line, false, err
	}
	// An attempt that one call has superseded and another committed is reported by the next, as in reclaim.
	for key := r.Key; key.Attempt > 0; key.Attempt-- {
		if key != r.Key {
			if ended, err := t.Ledger.History(ctx, key); err != nil {
				return line, false, err
			} else if ended == nil || ended.Outcome != ledger.Superseded {
				break
			}
		}
		version, _ := s.Txn(r.Load.AppID)
		if own := standingMerges(s, t.ofAttempt(mergePrefix, key)); len(own) > 0 && version == key.TxnVersion() {
			e, err := own[0].event()
			return t.mergeEntry(r, e, own[0].commit), true, err
		}
	}
	return t.outcome(r, result), true, nil
}

func (t *Target) mergeEntry(r *ledger.Record, e mergeEvent, commit int64) ledger.Entry {
	line := r.Entry(t.Name, r.Verdict, r.Reason)
	line.TableVersion, line.RowsRemoved = &commit, e.Deleted
	line.RowsInserted, line.RowsUpdated, line.RowsDeleted = &e.Inserted, &e.Updated, &e.Deleted
	if e.Outranked > 0 {
		line.Warnings = append(line.Warnings, fmt.Sprintf("%s changed nothing, since the table has a newer version by %s", count(e.Outranked, "row"), r.Load.Merge.SequenceBy))
	}
	return line
}
