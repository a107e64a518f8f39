package journal

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/mode"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Planner decides, from one snapshot, what an attempt does to the table. It writes nothing to it.
type Planner struct {
	mode.Env
	// Snapshot is nil if there is no table.
	Snapshot *delta.Snapshot
	Txns     txn.View
	Record   *ledger.Record
	Journal  *Journal
	// Rehearsal says that nothing at all may be written. Early says that a plan which loads is made again at its commit.
	Rehearsal, Early bool
}

// Rules make a plan. An error that is no refusal is a failure of the store or the configuration.
type Rules func(ctx context.Context, p *Planner) (*Plan, error)

// lookAt returns a planner that has no journal.
func lookAt(env mode.Env, s *delta.Snapshot, r *ledger.Record) *Planner {
	return &Planner{Env: env, Snapshot: s, Txns: txn.Of(s), Record: r}
}

func newPlanner(env mode.Env, s *delta.Snapshot, r *ledger.Record) (p *Planner, err error) {
	p = lookAt(env, s, r)
	p.Journal, err = read(s, env.Name, groupOf(r))
	return p, err
}

// Plan is one attempt's part of a commit.
type Plan struct {
	Event
	Add      []schema.DataFile
	removals []*Removal
	restores []restoration
	// Txns are set as they are, and lasting ones to the commit's version.
	Txns    map[string]int64
	lasting []string
	// swaps says that the arrival stood before the plan.
	swaps bool
}

// NewPlan returns a plan that changes no row.
func (p *Planner) NewPlan(outcome ledger.Outcome, reason string) *Plan {
	r := p.Record
	return &Plan{Event: Event{ID: r.ID, Nonce: r.Nonce, Action: r.Action, Outcome: outcome, Reason: reason}, Txns: map[string]int64{}}
}

// Append returns a plan that adds the file's rows, and takes the place of none.
func (p *Planner) Append() *Plan {
	r := p.Record
	pl := p.NewPlan(r.Verdict, "")
	pl.Add, pl.Txns[r.Load.AppID] = r.Load.Files, r.TxnVersion()
	return pl
}

// Remove has the plan take some rows out.
func (pl *Plan) Remove(r *Removal) {
	if !r.Empty() {
		pl.removals, pl.Removed = append(pl.removals, r), pl.Removed+r.Rows
		pl.Searched = pl.Searched || len(r.Searched) > 0
	}
}

// Newest is the order that a file has to pass to take a version's place.
func (p *Planner) Newest(v *Version) ledger.Order {
	newest := p.Valued(v.Order)
	for _, e := range v.equals {
		if order := p.Valued(e.Order); order.Compare(newest) > 0 {
			newest = order
		}
	}
	return newest
}

// decide refuses a plan that the table's features rule out.
func (p *Planner) decide(ctx context.Context, rules Rules) (*Plan, error) {
	if p.Record.Action == ledger.Undo {
		rules = decideUndo
	}
	pl, err := rules(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, r := range pl.removals {
		ability := delta.RemoveRows
		if len(r.shared)+len(r.Searched) > 0 {
			ability = delta.RewriteRows
		}
		if err := p.Snapshot.Allows(ability); err != nil {
			return nil, target.Refuse("%v", err)
		}
	}
	return pl, nil
}

// Commit is the Plan of a mode.Step. Files that only add rows to different groups share a commit.
// One that removes any has it to itself, so that it can be undone.
func Commit(ctx context.Context, env mode.Env, c *delta.Change, attempts []*ledger.Record, rules Rules) (entries []ledger.Entry, _ error) {
	groups := map[string]bool{}
	for _, r := range attempts {
		if groups[groupOf(r)] {
			break
		}
		p, err := newPlanner(env, c.Snapshot(), r)
		if err != nil {
			return nil, err
		}
		if e := p.Journal.decided(r); e != nil {
			entries = append(entries, p.entry(e))
			continue
		}
		pl, err := p.decide(ctx, rules)
		if target.IsRefusal(err) && r.Action != "" {
			// The table has changed since the command looked. A file can wait for its way out; an action ends.
			pl, err = p.NewPlan(ledger.Skipped, err.Error()), nil
		}
		alone := err != nil || len(pl.removals)+len(pl.restores) > 0
		if alone && len(entries) > 0 {
			break
		}
		if err == nil {
			pl, err = p.enact(ctx, c, pl)
		}
		if err != nil {
			return nil, err
		}
		entries, groups[groupOf(r)] = append(entries, p.entry(&pl.Event)), true
		if alone {
			break
		}
	}
	return entries, nil
}

// enact puts a plan in the change, or one that supersedes the attempt if its data files no longer fit.
func (p *Planner) enact(ctx context.Context, c *delta.Change, pl *Plan) (*Plan, error) {
	r := p.Record
	reason, err := p.admit(ctx, c, pl)
	switch {
	case err != nil:
		return nil, err
	case reason != "":
		pl = p.NewPlan(ledger.Superseded, reason)
	}
	if p.Snapshot == nil && !pl.Outcome.Loaded() {
		return pl, nil // There is no log to hold its event.
	}
	if err := pl.move(ctx, c); err != nil {
		return nil, err
	}
	if pl.Outcome.Loaded() && !pl.swaps {
		txn.ListHolder(c, r, r.Load.Compared.Late)
	}
	c.Add(pl.Add, string(r.ID))
	for _, appID := range sortedKeys(pl.Txns) {
		c.Txn(appID, pl.Txns[appID])
	}
	for _, appID := range pl.lasting {
		c.LastingTxn(appID, c.Version())
	}
	return pl, pl.write(c, p.Name, groupOf(r))
}

// admit says why the files that a plan adds cannot join the table.
func (p *Planner) admit(ctx context.Context, c *delta.Change, pl *Plan) (reason string, err error) {
	r, load, after := p.Record, p.Record.Load, txn.View(c.TxnAfter)
	compared := load.Fingerprint != nil && r.Action == ""
	byName := strings.HasPrefix(groupOf(r), txn.NameGroup) && target.IsOpenTo(r, question.Duplicates)
	switch {
	case !pl.Outcome.Loaded():
		return "", nil
	case load.Withheld:
		return "the version that it was a duplicate of no longer stands", nil
	case compared && load.Replaces != "" && after.CountHolders(load.Fingerprint.Name) != load.Compared.Names:
		return "another file of its name has loaded meanwhile", nil
	case compared && (byName || load.Replaces != "") && after.CountHolders(load.Fingerprint.Content) != load.Compared.Contents:
		return "a file with the same content has loaded meanwhile", nil
	}
	if reason, err = c.Gone(ctx, pl.Add); reason != "" || err != nil {
		return reason, err
	}
	return c.Admit(load.Layout, load.AddColumns)
}

// entry is the line of history that the attempt's event leads to.
func (p *Planner) entry(e *Event) ledger.Entry {
	r := p.Record
	switch {
	case e.Question != nil:
		return r.Asked(p.Name, e.Question)
	case e.Outcome == ledger.Superseded:
		return p.Superseded(r, e.Reason)
	case e.Outcome == ledger.Undone:
		return p.Undone(r, e.Commit, e.Removed, e.Restored)
	}
	entry := r.Entry(p.Name, e.Outcome, cmp.Or(e.Reason, r.Reason))
	if e.Outcome.Loaded() {
		entry.TableVersion, entry.RowsRemoved = new(e.Commit), e.Removed
	}
	if e.Outcome.Loaded() && groupOf(r) == txn.PartitionGroup && len(e.Claimed)+len(e.Extended) > 0 {
		entry.Warnings = append(entry.Warnings, p.passedOver(e)...)
	}
	return entry
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
