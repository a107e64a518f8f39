package table

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

const replacedReason = "a later file has replaced its rows"

// findTwin looks for the files of the attempt's content, as soon as that is known.
func (c *conversion) findTwin(ctx context.Context, result convert.Result) error {
	r, txn := c.Record, txnsOf(c.snapshot)
	r.Load.Compared.Names, r.Load.Compared.Contents = txn.countHolders(r.Load.Fingerprint.Name), txn.countHolders(r.Load.Fingerprint.Content)
	if r.Load.Write == nil && hasTxn(c.snapshot, liveAppID(c.snapshot, r.Load.AppID)) {
		return nil
	}
	twin, others, err := c.comparison.Copies(c.comparison.OfContent(ctx, result))
	if c.copies = others; twin != nil {
		c.comparison.BecomeTwin(twin)
	}
	return err
}

// screen holds a file that has been read against those before it, and asks what that leaves open.
func (c *conversion) screen(ctx context.Context, result convert.Result) error {
	r, comparison := c.Record, c.comparison
	if comparison.Layout = result.Layout; len(r.Load.Files) > 0 && !c.Rehearsal {
		comparison.Written = c.table.written(r)
	}
	if merges(r) {
		return c.screenMerge(ctx, result)
	}
	if r.Action != "" || c.Table.Mode == config.Replace {
		return nil
	}
	if !commits(r) || r.Load.Withheld {
		r.Closes = []ledger.ID{}
		return nil
	}
	note, err := c.Namesakes(ctx, r)
	if err != nil {
		return err
	}
	var q *question.Question
	switch {
	case r.Load.Write == nil:
		q, err = c.askOfAppend(ctx, note)
	case c.table.correctsByName():
		q, err = c.askOfCorrection(ctx, note)
	}
	switch {
	case err != nil:
	case q != nil:
		c.Ask(q)
	case c.Table.Resend != config.ResendReplace:
		err = comparison.CloseMended(ctx, note)
	}
	return err
}

func (c *conversion) askOfAppend(ctx context.Context, note ledger.Namesakes) (*question.Question, error) {
	r, comparison := c.Record, c.comparison
	if q := comparison.AskOfCopy(c.copies); q != nil {
		return q, nil
	}
	if !target.IsOpenTo(r, question.Resend) {
		return nil, comparison.NoteLate(ctx)
	}
	found, err := comparison.FindRepeats(ctx, note)
	if err != nil {
		return nil, err
	}
	return comparison.AskOfResend(ctx, found)
}

// askOfCorrection is for resend: replace, under which a name is all that ties a file to its correction.
func (c *conversion) askOfCorrection(ctx context.Context, note ledger.Namesakes) (*question.Question, error) {
	r, comparison := c.Record, c.comparison
	if q := comparison.AskOfCopy(c.copies); q != nil {
		return q, nil
	}
	if note.Copied == "" || r.Load.Compared.Names > 0 || r.Given.Resend != "" || r.Given.Accept.Has(question.Resend) || slices.Contains(c.Accept, question.Resend) {
		return nil, nil
	}
	for e, err := range comparison.Past.Holders(ctx, note.Copied) {
		if err != nil || len(e.Loads) == 0 {
			return nil, err
		}
		return question.Ask(question.Resend, fmt.Sprintf("it would not replace %s, whose content had this name before it but loaded under another", e),
			question.Answer{If: "it corrects that file", Undo: string(e.ID)}, question.Accept("its rows are new", question.Resend)), nil
	}
	return nil, nil
}

// veto is why an append that was fit to join the table when it was read is no longer.
type veto struct {
	outcome  ledger.Outcome
	reason   string
	question *question.Question
	repeats  ledger.ID
}

func (t *Target) vetoed(r *ledger.Record, v veto) ledger.Entry {
	if v.question == nil {
		return r.Entry(t.Name, v.outcome, v.reason)
	}
	e := r.Asked(t.Name, v.question)
	e.Repeats = v.repeats
	return e
}

// vet decides at the commit what upload could not: whether an append repeats a file that has loaded
// since it was read. It enters the append under its fingerprint, or bars it for good.
func (t *Target) vet(ctx context.Context, c *delta.Change, r *ledger.Record) (*veto, error) {
	if r.Load.Fingerprint == nil {
		return nil, nil
	}
	v, late, err := t.compareSince(ctx, c, r)
	if err != nil {
		return nil, err
	}
	barred := fmt.Sprint(barredPrefix, r.ID, ".", r.Attempt)
	_, wasBarred := c.TxnAfter(barred)
	switch {
	case v == nil && wasBarred:
		v = &veto{outcome: ledger.Superseded, reason: "the file that it repeated is gone; the file is read again"}
	case v == nil:
		listHolder(c, r, late)
	case !wasBarred:
		c.Txn(barred, 1)
	}
	return v, nil
}

func (t *Target) compareSince(ctx context.Context, c *delta.Change, r *ledger.Record) (_ *veto, late bool, _ error) {
	past := &logPast{Target: t, record: r, snapshot: c.Snapshot(), txn: c.TxnAfter, since: true}
	if r.Load.Only != "" && past.txn.isSet(goneTxn(r.ID)) {
		return &veto{outcome: ledger.Skipped, reason: replacedReason}, false, nil
	}
	if v, err := t.vetRestored(ctx, c.Snapshot(), r); v != nil || err != nil {
		return v, false, err
	}
	comparison := t.comparisonAtCommit(past)
	defer comparison.Close()
	twin, others, err := comparison.Copies(comparison.OfContent(ctx, convert.Result{}))
	if twin != nil {
		return &veto{outcome: ledger.Duplicate, reason: target.LoadedBefore}, false, nil
	}
	if q := comparison.AskOfCopy(others); q != nil || err != nil {
		return &veto{question: q}, false, err
	}
	if !target.IsOpenTo(r, question.Resend) {
		return nil, r.Load.Compared.Late || past.txn.countHolders(r.Load.Fingerprint.Name) > r.Load.Compared.Names, nil
	}
	found, err := comparison.FindRepeats(ctx, ledger.Namesakes{})
	if err != nil || len(found.Files) == 0 {
		return nil, r.Load.Compared.Late || found.Late, err
	}
	found.Several = found.Several || r.Load.Compared.Names > 0
	q, err := comparison.AskOfResend(ctx, found)
	return &veto{question: q, repeats: comparison.Record.Load.Repeats}, false, err
}

// comparisonAtCommit works on a copy of the record, which is stored already.
func (t *Target) comparisonAtCommit(past *logPast) *target.Comparison {
	r := *past.record
	r.Load = new(*r.Load)
	reading := target.Reading{Env: t.Env, Record: &r}
	if t.Table != nil {
		reading.Settings = t.Table.Loading
	}
	reading.Settings.Duplicates = r.Load.Compared.Duplicates
	return &target.Comparison{Reading: reading, Past: past, Layout: r.Load.Layout, Written: t.written(&r)}
}

// overtakenBy says why a planned attempt has to be read again: a file that it may repeat has loaded since it was compared.
func overtakenBy(c *delta.Change, r *ledger.Record) string {
	load, txn := r.Load, txns(c.TxnAfter)
	if load.Fingerprint == nil || r.Action != "" {
		return ""
	}
	byName := load.Write != nil && strings.HasPrefix(load.Write.Group, nameGroup) && target.IsOpenTo(r, question.Duplicates)
	switch {
	case load.Replaces != "" && txn.countHolders(load.Fingerprint.Name) != load.Compared.Names:
		return "another file of its name has loaded meanwhile"
	case (byName || load.Replaces != "") && txn.countHolders(load.Fingerprint.Content) != load.Compared.Contents:
		return "a file with the same content has loaded meanwhile"
	}
	return ""
}

// decideReplacement adds a file's rows in place of those of the one file that it repeats.
func (p *planner) decideReplacement(ctx context.Context) (*plan, error) {
	if hasTxn(p.snapshot, p.record.Load.AppID) {
		return p.newPlan(ledger.Duplicate, target.LoadedBefore), nil
	}
	pl, err := p.takeOut(ctx, p.append(), p.record.Load.Replaces)
	if _, refused := asRefusal(err); refused || err == nil && len(pl.Took) == 0 {
		return p.newPlan(ledger.Superseded, "the file that it was to replace is no longer in the table as it was"), nil
	}
	return pl, err
}

// takeOut adds to a plan the removal of an arrival's rows, so that the plan's undo brings them back. Took stays empty if it has none.
func (p *planner) takeOut(ctx context.Context, pl *plan, id ledger.ID) (*plan, error) {
	r := p.record
	pl.txns[goneTxn(id)] = goneReplaced
	past, err := p.pastOf(ctx, id)
	if err != nil || past.empty() || past.write != nil {
		return pl, err
	}
	old, err := p.findToReplace(ctx, past, id)
	if err != nil || old.replaced {
		return pl, err
	}
	pl.remove(old)
	pl.Took, pl.Won, pl.Marked = []ledger.ID{id}, map[string]int64{wholeGroup: r.RowsRead - r.RowsRejected}, r.Load.Marked
	for _, load := range past.loads {
		pl.txns[replacedPrefix+liveAppID(p.snapshot, target.AppID(load.Load.Identity))] = 1
	}
	return pl, nil
}

// putBack lets the files stand again that an arrival had replaced by itself.
func (p *planner) putBack(ctx context.Context, pl *plan) error {
	if p.record.Load.Write != nil {
		return nil
	}
	for _, e := range p.journal.events {
		for _, id := range e.Took {
			records, err := p.Ledger.Records(ctx, id)
			if err != nil {
				return err
			}
			pl.txns[goneTxn(id)] = 0
			for _, r := range records {
				if commits(r) && txnsOf(p.snapshot).isSet(replacedPrefix+r.Load.AppID) {
					pl.txns[replacedPrefix+r.Load.AppID] = 0
				}
			}
		}
	}
	return nil
}
