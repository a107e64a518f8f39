package appending

import (
	"context"
	"fmt"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// barredPrefix is followed by an attempt that its commit has found to repeat another, so that no later try lets it in.
const barredPrefix = "lakedrop.barred:"

// ask holds a file that has been read against those that had loaded by then.
func ask(ctx context.Context, f *mode.File, note ledger.Namesakes) (*question.Question, error) {
	if q := f.Comparison.AskOfCopy(f.Copies); q != nil {
		return q, nil
	}
	if !target.IsOpenTo(f.Record, question.Resend) {
		return nil, f.Comparison.NoteLate(ctx)
	}
	found, err := f.Comparison.FindRepeats(ctx, note)
	if err != nil {
		return nil, err
	}
	return f.Comparison.AskOfResend(ctx, found)
}

// vet decides at the commit what upload could not: whether an append repeats a file that has loaded
// since it was read. It enters the append under its fingerprint, or bars it for good and returns its entry.
func (m Mode) vet(ctx context.Context, c *delta.Change, r *ledger.Record) (*ledger.Entry, error) {
	if r.Load.Fingerprint == nil {
		return nil, nil
	}
	veto, late, err := m.compareSince(ctx, c, r)
	if err != nil {
		return nil, err
	}
	barred := fmt.Sprint(barredPrefix, r.ID, ".", r.Attempt)
	switch wasBarred := txn.View(c.TxnAfter).Has(barred); {
	case veto == nil && wasBarred:
		veto = new(m.Superseded(r, "the file that it repeated is gone"))
	case veto == nil:
		txn.ListHolder(c, r, late)
	case !wasBarred:
		c.Txn(barred, 1)
	}
	return veto, nil
}

func (m Mode) compareSince(ctx context.Context, c *delta.Change, r *ledger.Record) (veto *ledger.Entry, late bool, _ error) {
	after := txn.View(c.TxnAfter)
	if r.Load.Only != "" && after.IsSet(txn.Gone(r.ID)) {
		return new(r.Entry(m.Name, ledger.Skipped, txn.ReplacedReason)), false, nil
	}
	if veto, err := m.vetRestored(ctx, c.Snapshot(), r); veto != nil || err != nil {
		return veto, false, err
	}
	past := journal.PastAt(m.Env, c.Snapshot(), r)
	past.Txns, past.Since = after, true
	comparison := past.Comparison()
	defer comparison.Close()
	twin, others, err := comparison.Copies(comparison.OfContent(ctx, convert.Result{}))
	if twin != nil {
		return new(r.Entry(m.Name, ledger.Duplicate, target.LoadedBefore)), false, nil
	}
	if q := comparison.AskOfCopy(others); q != nil {
		return new(r.Asked(m.Name, q)), false, err
	}
	if err != nil || !target.IsOpenTo(r, question.Resend) {
		return nil, r.Load.Compared.Late || after.CountHolders(r.Load.Fingerprint.Name) > r.Load.Compared.Names, err
	}
	found, err := comparison.FindRepeats(ctx, ledger.Namesakes{})
	if err != nil || len(found.Files) == 0 {
		return nil, r.Load.Compared.Late || found.Late, err
	}
	found.Several = found.Several || r.Load.Compared.Names > 0
	q, err := comparison.AskOfResend(ctx, found)
	if q == nil {
		return new(m.Superseded(r, "another file of its name has loaded meanwhile")), false, err
	}
	veto = new(r.Asked(m.Name, q))
	veto.Repeats = comparison.Record.Load.Repeats
	return veto, false, err
}

// vetRestored holds back the appends that a RESTORE could make a second copy: the rest of a file, and an undone one that is sent again.
func (m Mode) vetRestored(ctx context.Context, s *delta.Snapshot, r *ledger.Record) (*ledger.Entry, error) {
	switch {
	case s == nil:
	case r.Load.Only != "":
		if reason, err := journal.PastAt(m.Env, s, r).WhyNoRest(ctx); reason != "" || err != nil {
			return new(r.Entry(m.Name, ledger.Skipped, reason)), err
		}
	case r.Load.AppID != target.AppID(r.Load.Identity):
		if lineage, err := s.Lineage(ctx, r.Load.ReadVersion); err != nil || !lineage.Straight() {
			return new(m.Superseded(r, "another engine has restored the table meanwhile")), err
		}
	}
	return nil, nil
}
