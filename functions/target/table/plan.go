package table

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// planner decides, from one snapshot, what an attempt that may remove rows does to the table. It writes nothing to it.
type planner struct {
	*Target
	// snapshot is nil if there is no table.
	snapshot *delta.Snapshot
	record   *ledger.Record
	journal  *journal
	others   *otherSettings
	// orderOnly says that only the file's place among the versions is asked for, which takes no list of data files.
	orderOnly bool
}

func (t *Target) newPlanner(s *delta.Snapshot, r *ledger.Record, others *otherSettings) (*planner, error) {
	j, err := readJournal(s, t.Name, groupOf(r))
	if err == nil && r.Load.Write != nil {
		j.revalue(r.Load.Write.Scopes, t.valued)
	}
	return &planner{Target: t, snapshot: s, record: r, journal: j, others: others}, err
}

// plan is one attempt's part of a commit.
type plan struct {
	event
	add      []schema.DataFile
	removals []*removal
	restores []restoration
	// txns are set as they are, and lasting ones to the commit's version.
	txns    map[string]int64
	lasting []string
	// swaps says that the arrival stood before the plan.
	swaps bool
}

func (p *planner) newPlan(outcome ledger.Outcome, reason string) *plan {
	r := p.record
	return &plan{event: event{id: r.ID, Nonce: r.Nonce, Action: r.Action, Outcome: outcome, Reason: reason}, txns: map[string]int64{}}
}

func (pl *plan) remove(r *removal) {
	if !r.empty() {
		pl.removals, pl.Removed = append(pl.removals, r), pl.Removed+r.rows
		pl.Searched = pl.Searched || len(r.searched) > 0
	}
}

// decide returns the attempt's plan. An error that is no refusal is a failure of the store or the configuration.
func (p *planner) decide(ctx context.Context) (*plan, error) {
	r := p.record
	decide := p.decideVersion
	switch {
	case r.Action == ledger.Undo:
		decide = p.decideUndo
	case r.Load.Write != nil && r.Load.Write.Setting != p.setting():
		return p.newPlan(ledger.Superseded, "the flow's settings for the table have changed"), nil
	case r.Action == ledger.Reload:
		decide = p.decideReload
	case r.Load.Write == nil:
		decide = p.decideReplacement
	}
	if p.orderOnly {
		// A file that would stand is decided again at its commit.
		if pl, err := decide(ctx); err != nil || pl.Outcome.Loaded() {
			return pl, err
		}
	}
	if err := p.heed(ctx); err != nil {
		return nil, err
	}
	pl, err := decide(ctx)
	if err != nil {
		return nil, err
	}
	return pl, p.checkAllowed(pl)
}

// checkAllowed refuses a plan that the table's features rule out.
func (p *planner) checkAllowed(pl *plan) error {
	for _, r := range pl.removals {
		ability := delta.RemoveRows
		if len(r.shared)+len(r.searched) > 0 {
			ability = delta.RewriteRows
		}
		if err := p.snapshot.Allows(ability); err != nil {
			return target.Refuse("%v", err)
		}
	}
	return nil
}

// decideVersion places a file among the versions of its group, scope by scope.
func (p *planner) decideVersion(ctx context.Context) (*plan, error) {
	r, w, j := p.record, p.record.Load.Write, p.journal
	// The rest of a partial file and a reload go on from the file's own version.
	continues := r.Load.Only != "" || r.Action == ledger.Reload && j.loaded(r.ID)
	if r.Load.Only != "" && j.takenBack(r.ID, ledger.Outcome.Loaded) {
		return p.newPlan(ledger.Skipped, takenBackReason+" "+string(r.ID)), nil
	}
	if continues && len(j.held(r.ID)) == 0 {
		if j.loaded(r.ID) || slices.ContainsFunc(sortedKeys(w.Scopes), func(scope string) bool { return j.top(scope) != nil }) {
			return p.newPlan(ledger.Skipped, replacedReason), nil
		}
		return p.append(), nil
	}
	pl := p.newPlan(r.Verdict, "")
	pl.Order, pl.Identity, pl.Marked, pl.Together = w.Order, r.Load.Identity, r.Load.Marked, r.Given.Together
	if w.Group == snapshotGroup && pl.Together != "" && r.Action == "" && !continues && !p.Answered(r, question.Manifest) {
		return p.asking(askOfParts("it was given together with other files, and under mode: replace each would take the place of the one before", r)), nil
	}
	asked := map[*event]bool{}
	pl.Won, pl.Kept = map[string]int64{}, map[string]int64{}
	var newer *version
	for _, scope := range sortedKeys(w.Scopes) {
		top := j.top(scope)
		if top != nil && top.won.commit >= j.outdated && top.won.Identity != r.Load.Identity && !asked[top.won] {
			if q := p.askOfRival(top); q != nil {
				return p.asking(q), nil
			}
			asked[top.won] = true
		}
		switch {
		case top != nil && top.won.id == r.ID && continues:
			pl.Kept[scope] = w.Scopes[scope]
		case r.Load.Only != "" && j.spent(scope, r.ID):
			// These rows are only a part of the file's version of the scope.
			pl.Passed = append(pl.Passed, scope)
		case top == nil || top.won.commit < j.outdated:
			pl.Won[scope] = w.Scopes[scope]
		case !continues && (top.won.id == r.ID || top.won.Identity == r.Load.Identity):
			pl.Same = append(pl.Same, scope)
		case r.Force && r.Action == "" && !continues || !j.hadScope(scope, r.ID) && w.Order.Compare(top.mark()) >= 0:
			pl.Won[scope] = w.Scopes[scope]
		default:
			newer, pl.Passed = top, append(pl.Passed, scope)
		}
	}
	switch {
	case len(pl.Won)+len(pl.Kept) > 0 || len(w.Scopes) == 0:
		return p.replace(ctx, pl)
	case len(pl.Same) > 0:
		pl.Outcome, pl.Reason = ledger.Duplicate, "the same file is the version that stands"
		return pl, nil
	case r.Load.Only != "":
		return p.newPlan(ledger.Skipped, "its remaining rows are for partitions in which it does not stand; "+
			"if this file is the right one there, have all of it sent again"), nil
	default:
		return p.newPlan(ledger.Skipped, olderReason(r, newer)), nil
	}
}

func olderReason(r *ledger.Record, newer *version) string {
	return fmt.Sprintf("it is older than %s (%s), which stands; if this file is the right one, run lakedrop replay --force %s",
		newer.mark().Path, newer.won.id, r.ID)
}

// append adds a file's rows, and takes the place of none.
func (p *planner) append() *plan {
	r := p.record
	pl := p.newPlan(r.Verdict, "")
	pl.add, pl.txns[r.Load.AppID] = r.Load.Files, r.TxnVersion()
	return pl
}

// replace completes the plan of a file that has won or kept its scopes.
func (p *planner) replace(ctx context.Context, pl *plan) (*plan, error) {
	r := p.record
	own := liveAppID(p.snapshot, target.AppID(r.Load.Identity))
	var old *removal
	var err error
	switch {
	case len(pl.Won) == 0 || p.orderOnly:
		old = &removal{}
	case strings.HasPrefix(r.Load.Write.Group, nameGroup):
		if old, err = p.earlierOfName(ctx, pl); err == nil && old == nil {
			return p.newPlan(ledger.Duplicate, target.LoadedBefore), nil
		}
	default:
		old, pl.TookOver, err = p.clear(ctx, pl.Won)
		if err == nil && pl.TookOver && !p.Table.TakeOver {
			err = p.needsTakeOver(fmt.Sprintf("the %s that it would replace were not all loaded under mode: %s", count(old.rows, "row"), p.Table.Mode))
		}
	}
	if err == nil && len(old.searched) > 0 && p.shrinks(pl.Won, old) != nil {
		err = p.countSearched(ctx, old)
	}
	if err != nil {
		return nil, err
	}
	if rejected := p.shrinks(pl.Won, old); rejected != nil {
		return rejected, nil
	}
	pl.remove(old)
	scoping := scopingOf(r.Load.Write.Group, r.Load.Layout.Fields, r.Load.Layout.PartitionBy)
	pl.add = slices.DeleteFunc(slices.Clone(r.Load.Files), func(file schema.DataFile) bool { return !pl.writes(scoping.of(file)) })
	if !hasTxn(p.snapshot, own) {
		// Should the flow go back to adding rows, a resend of this file is then a duplicate.
		pl.txns[own] = versionedTxn
	}
	return pl, nil
}

func (e *event) writes(scope string) bool {
	_, won := e.Won[scope]
	_, kept := e.Kept[scope]
	return won || kept
}

// earlierOfName finds the rows that a correction replaces. It returns nil for a file that was
// appended before the flow took corrections, and has no other version.
func (p *planner) earlierOfName(ctx context.Context, pl *plan) (*removal, error) {
	r := p.record
	ids, err := p.others.of(ctx, p.snapshot, r.Load.Write.Group)
	if err != nil {
		return nil, err
	}
	strangers, former := newHolding(), p.journal.former()
	for _, id := range ids {
		if p.journal.took(id) || p.journal.hasWon(id) {
			continue
		}
		past, err := p.pastOf(ctx, id)
		if err != nil {
			return nil, err
		}
		strangers.join(past.holding)
	}
	top := p.journal.top(wholeGroup)
	if top == nil && len(strangers.ids) <= 1 && r.Action == "" && p.wasAppended() {
		return nil, nil
	}
	taken, err := p.find(ctx, strangers)
	// To set resend: replace is one answer to the question about a file that repeats another.
	answered := slices.Equal(strangers.ids, []ledger.ID{r.Load.Repeats})
	if _, unfindable := asRefusal(err); !p.Table.TakeOver && !answered && (unfindable || err == nil && !taken.empty()) {
		return nil, p.needsTakeOver(fmt.Sprintf("it would replace the rows of %s, which had the same name but loaded before resend: replace was set",
			count(len(strangers.ids), "earlier file")))
	}
	if err != nil {
		return nil, err
	}
	pl.Took, pl.TookOver = strangers.ids, !taken.empty()
	if top != nil {
		strangers.addVersions(top)
	} else if len(former) == 0 {
		return taken, nil
	}
	return p.find(ctx, strangers.orAnyOf(former))
}

// versionedTxn is the version of the txn by which a file in a group is known to flows that only add rows.
const versionedTxn = 0

// wasAppended reports whether the same file has loaded outside any group.
func (p *planner) wasAppended() bool {
	if p.snapshot == nil {
		return false
	}
	version, found := p.snapshot.Txn(liveAppID(p.snapshot, target.AppID(p.record.Load.Identity)))
	return found && version != versionedTxn
}

func (p *planner) needsTakeOver(why string) error {
	return target.Refuse("%s: if they may go, set table.take_over: true; if not, change the setting back or use another table", why)
}

// entry is the line of history that an attempt's event leads to.
func (t *Target) entry(r *ledger.Record, e *event) ledger.Entry {
	if e.Question != nil {
		return r.Asked(t.Name, e.Question)
	}
	reason := e.Reason
	switch {
	case e.Outcome == ledger.Superseded:
		reason += "; the file is read again"
	case e.Outcome == ledger.Undone:
		reason = undoneReason(e)
	case reason == "":
		reason = r.Reason
	}
	line := r.Entry(t.Name, e.Outcome, reason)
	if e.Outcome.Loaded() || e.Outcome == ledger.Undone {
		line.TableVersion, line.RowsRemoved = &e.commit, e.Removed
	}
	if w := r.Load.Write; e.Outcome.Loaded() && w != nil && w.Group == partitionGroup && len(e.Won)+len(e.Kept) > 0 {
		line.Warnings = append(line.Warnings, t.passedOver(r, e)...)
	}
	return line
}

func (t *Target) correctsByName() bool {
	return t.Table != nil && t.Table.Corrects() && len(t.Table.ResendKey) == 0
}

// passedOver warns of the partitions for which a newer file stood.
func (t *Target) passedOver(r *ledger.Record, e *event) []string {
	const shown = 10
	scoping := scopingOf(partitionGroup, r.Load.Layout.Fields, r.Load.Layout.PartitionBy)
	names := map[string]bool{}
	for _, file := range r.Load.Files {
		if scope := scoping.of(file); !e.writes(scope) && !slices.Contains(e.Same, scope) {
			names[strconv.Quote(scoping.name(file))] = true
		}
	}
	if len(names) == 0 {
		return nil
	}
	list := strings.Join(sortedKeys(names)[:min(len(names), shown)], ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	if list = ": " + list; t.HidesValues() {
		list = ""
	}
	why := "a newer file stands there"
	if r.Load.Only != "" {
		why = "this file does not stand there"
	}
	return []string{fmt.Sprintf("its rows for %s were passed over, since %s%s", count(len(names), "partition"), why, list)}
}
