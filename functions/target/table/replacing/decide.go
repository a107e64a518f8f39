package replacing

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/journal"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// planner has the rules by which versions stand.
type planner struct {
	*journal.Planner
	// orderOnly says that only the file's place among the versions is asked for, which takes no list of data files.
	orderOnly bool
}

func decide(ctx context.Context, shared *journal.Planner) (*journal.Plan, error) {
	p, r := planner{Planner: shared}, shared.Record
	if r.Load.Write.Setting != p.Setting() {
		return p.NewPlan(ledger.Superseded, target.SettingsChanged), nil
	}
	if p.orderOnly = p.Early && r.Action == "" && !p.mayShrink(); p.orderOnly {
		if pl, err := p.decideVersion(ctx); err != nil || pl.Outcome.Loaded() {
			return pl, err
		}
	}
	if err := p.HeedRestores(ctx); err != nil {
		return nil, err
	}
	if r.Action == ledger.Reload {
		return p.Reload(ctx, func(ctx context.Context, _ *journal.Planner) (*journal.Plan, error) { return p.decideVersion(ctx) })
	}
	return p.decideVersion(ctx)
}

// decideVersion places a file among the versions of its group, scope by scope.
func (p planner) decideVersion(ctx context.Context) (*journal.Plan, error) {
	r, w, j := p.Record, p.Record.Load.Write, p.Journal
	scopes := slices.Sorted(maps.Keys(w.Scopes))
	// The rest of a partial file and a reload go on from the file's own version.
	continues := r.Load.Only != "" || r.Action == ledger.Reload && j.Loaded(r.ID)
	if reason := j.WhyNoRest(r); reason != "" {
		return p.NewPlan(ledger.Skipped, reason), nil
	}
	if continues && len(j.Standing(r.ID)) == 0 {
		if j.Loaded(r.ID) || slices.ContainsFunc(scopes, func(scope string) bool { return j.Top(scope) != nil }) {
			return p.NewPlan(ledger.Skipped, txn.ReplacedReason), nil
		}
		return p.Append(), nil
	}
	pl := p.NewPlan(r.Verdict, "")
	pl.Order, pl.Identity, pl.HasFileID = w.Order, r.Load.Identity, r.Load.HasFileID
	asked := map[*journal.Event]bool{}
	pl.Claimed, pl.Extended = map[string]int64{}, map[string]int64{}
	var newer *journal.Version
	for _, scope := range scopes {
		top := j.Top(scope)
		if top != nil && top.Commit >= j.Outdated && top.Identity != r.Load.Identity && !asked[top.Event] {
			if q := p.askOfRival(top); q != nil {
				return p.asking(q), nil
			}
			asked[top.Event] = true
		}
		switch {
		case top != nil && top.ID == r.ID && continues:
			pl.Extended[scope] = w.Scopes[scope]
		case r.Load.Only != "" && j.Spent(scope, r.ID):
			// These rows are only a part of the file's version of the scope.
			pl.PassedOver = append(pl.PassedOver, scope)
		case top == nil || top.Commit < j.Outdated:
			pl.Claimed[scope] = w.Scopes[scope]
		case !continues && (top.ID == r.ID || top.Identity == r.Load.Identity):
			pl.Duplicated = append(pl.Duplicated, scope)
		case r.Force && r.Action == "" && !continues || !j.HadScope(scope, r.ID) && w.Order.Compare(p.Newest(top)) >= 0:
			pl.Claimed[scope] = w.Scopes[scope]
		default:
			newer, pl.PassedOver = top, append(pl.PassedOver, scope)
		}
	}
	switch {
	case len(pl.Claimed)+len(pl.Extended) > 0 || len(w.Scopes) == 0:
		return p.replace(ctx, pl)
	case len(pl.Duplicated) > 0:
		pl.Outcome, pl.Reason = ledger.Duplicate, target.StandsAlready
		return pl, nil
	case r.Load.Only != "":
		return p.NewPlan(ledger.Skipped, "its remaining rows are for partitions in which it does not stand; "+
			"if this file is the right one there, have all of it sent again"), nil
	default:
		return p.NewPlan(ledger.Skipped, target.OlderThan(r, newer.ID, p.Newest(newer))), nil
	}
}

// replace completes the plan of a file that claims or extends its scopes.
func (p planner) replace(ctx context.Context, pl *journal.Plan) (_ *journal.Plan, err error) {
	r, old := p.Record, &journal.Removal{}
	switch {
	case len(pl.Claimed) == 0 || p.orderOnly:
	case p.Table.Corrects():
		if old, err = p.earlierOfName(ctx, pl); err == nil && old == nil {
			return p.NewPlan(ledger.Duplicate, target.LoadedBefore), nil
		}
	default:
		old, pl.TookOver, err = p.Clear(ctx, slices.Collect(maps.Keys(pl.Claimed)))
		if err == nil && pl.TookOver && !p.Table.TakeOver {
			err = needsTakeOver(fmt.Sprintf("the %s that it would replace were not all loaded under mode: %s", target.Count(old.Rows, "row"), p.Table.Mode))
		}
	}
	if err == nil && len(old.Searched) > 0 && p.shrinks(pl.Claimed, old) != nil {
		err = p.CountSearched(ctx, old)
	}
	if err != nil {
		return nil, err
	}
	if rejected := p.shrinks(pl.Claimed, old); rejected != nil {
		return rejected, nil
	}
	pl.Remove(old)
	scoping := journal.ScopingOf(r.Load.Write.Group, r.Load.Layout.Fields, r.Load.Layout.PartitionBy)
	pl.Add = slices.DeleteFunc(slices.Clone(r.Load.Files), func(file schema.DataFile) bool { return !pl.Writes(scoping.Of(file)) })
	if own := p.Txns.OfFile(r); !p.Txns.Has(own) {
		// Should the flow go back to adding rows, a resend of this file is then a duplicate.
		pl.Txns[own] = txn.Versioned
	}
	return pl, nil
}

// earlierOfName finds the rows that a correction replaces. It returns nil for a file that was
// appended before the flow took corrections, and has no other version.
func (p planner) earlierOfName(ctx context.Context, pl *journal.Plan) (*journal.Removal, error) {
	r := p.Record
	ids, err := p.namesakes(ctx)
	if err != nil {
		return nil, err
	}
	strangers, err := p.Strangers(ctx, ids)
	if err != nil {
		return nil, err
	}
	version, known := p.Txns(p.Txns.OfFile(r))
	if known && version != txn.Versioned && p.Journal.Top(journal.WholeGroup) == nil && len(strangers.IDs) <= 1 && r.Action == "" {
		return nil, nil
	}
	taken, err := p.Find(ctx, strangers)
	// To set resend: replace is one answer to the question about a file that repeats another.
	answered := slices.Equal(strangers.IDs, []ledger.ID{r.Load.Repeats})
	if !p.Table.TakeOver && !answered && (target.IsRefusal(err) || err == nil && !taken.Empty()) {
		return nil, needsTakeOver(fmt.Sprintf("it would replace the rows of %s, which had the same name but loaded before resend: replace was set",
			target.Count(len(strangers.IDs), "earlier file")))
	}
	if err != nil {
		return nil, err
	}
	pl.Displaced, pl.TookOver = strangers.IDs, !taken.Empty()
	return p.Find(ctx, p.WithVersions(strangers))
}

func needsTakeOver(why string) error {
	return target.Refuse("%s: if they may go, set table.take_over: true; if not, change the setting back or use another table", why)
}
