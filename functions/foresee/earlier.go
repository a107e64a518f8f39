package foresee

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
)

// mostCompared bounds the pairs of files of one name whose rows are read.
const mostCompared = 10

// findRemovals holds each file that replaces or merges against the one before it.
func (l *look) findRemovals() {
	merges, last := l.Settings.ByKey(), map[string]past{}
	for _, file := range l.files {
		w := file.record.Load.Write
		if w == nil || !l.Settings.Ordered() || file.Outcome == ledger.Duplicate {
			continue
		}
		scopes := w.Scopes
		if merges {
			l.findInMerge(file)
			scopes = map[string]int64{"": 0}
		} else if target.Shrinks(file.RowsLoaded, file.RowsRemoved) {
			l.note(question.MaxShrink, file, fmt.Sprintf("it had %s, and replaced %d", target.Count(file.RowsLoaded, "row"), file.RowsRemoved))
		}
		for _, scope := range slices.Sorted(maps.Keys(scopes)) {
			if before, found := last[w.Group+"/"+scope]; found && before.ID != file.ID {
				l.findBetween(before, file, scope)
			}
			if file.Outcome.Loaded() {
				last[w.Group+"/"+scope] = file
			}
		}
	}
}

func (l *look) findBetween(before, file past, scope string) {
	was, now, merges := before.record.Load.Write, file.record.Load.Write, l.Settings.ByKey()
	if now.Order.Contradicts(was.Order) && (!merges || l.Settings.InTurn()) {
		l.note(question.OrderBy, file, "the dates in its name and in that of "+before.String()+" contradict their modification times")
	}
	if !merges && filename.Parts(now.Order.Path, was.Order.Path) {
		l.note(question.Manifest, file, "its name differs only in a part number from "+before.String()+", and only one of them stands")
	}
	// A written max_shrink did not judge a partition by itself.
	if rows := now.Scopes[scope]; len(now.Scopes) > 1 && file.Outcome.Loaded() && l.shrinksPartition(rows, was.Scopes[scope]) &&
		!slices.Contains(l.Accept, question.MaxShrink) && !file.Given.Accept.Has(question.MaxShrink) {
		l.keep(question.MaxShrink, file, fmt.Sprintf("it had %s for a partition of %d", target.Count(rows, "row"), was.Scopes[scope]), l.keeping(question.MaxShrink))
	}
}

func (l *look) shrinksPartition(rows, replaced int64) bool {
	if limit := l.Settings.MaxShrink; limit != "" {
		return replaced >= target.LeastGuarded && rows < replaced && !limit.Allows(replaced-rows, replaced)
	}
	return target.Shrinks(rows, replaced)
}

func (l *look) findInMerge(file past) {
	if len(l.Settings.SequenceBy) > 0 {
		return
	}
	if file.Outcome == ledger.Partial && !l.Reject.Threshold.Allows(file.RowsRejected, file.RowsRead-file.RowsSkipped) {
		l.keep("threshold", file, "it loaded without "+target.Count(file.RowsRejected, "bad row")+", and a merge without sequence_by now takes none", "reject: {threshold: 100%}")
	}
	// A deletion of a key that the table lacks is in no count either, so only reading the file would tell.
	if l.Settings.RepeatedKeys == "" && l.Settings.DeleteWhen == "" && file.RowsInserted != nil && file.RowsUpdated != nil &&
		*file.RowsInserted+*file.RowsUpdated < file.RowsLoaded {
		l.note(question.SequenceBy, file, "several of its rows had one key, which is asked about if their values differ")
	}
}

// findCopies looks for content that came twice.
func (l *look) findCopies() {
	byPath := slices.ContainsFunc(l.Settings.Columns, func(c config.Column) bool { return c.FromPath != "" })
	adds := l.Settings.Mode == "" || l.Settings.Mode == config.Append
	ofContent, ofName := map[string]past{}, map[string]past{}
	for _, file := range l.files {
		if !file.Outcome.Loaded() {
			last, found := ofName[file.name()]
			if found && file.Outcome == ledger.Duplicate && l.Settings.InTurn() && len(l.Settings.SequenceBy) == 0 && last.record.Hash != file.record.Hash {
				l.note(question.Duplicates, file, "it had an earlier content of its name again, after "+last.String())
			}
			continue
		}
		if twin, found := ofContent[file.record.Hash]; found && adds && !byPath && file.RowsRead > 0 && twin.name() != file.name() {
			l.note(question.Duplicates, file, "it had the same content as "+twin.String()+", and both have loaded")
		}
		ofContent[file.record.Hash], ofName[file.name()] = file, file
	}
}

// resend is two files of one name. several says that the name had loaded before them.
type resend struct {
	earlier, later past
	several        bool
}

// resends returns the newest ones that would be compared.
func (l *look) resends() (all []resend) {
	merges := l.Settings.ByKey()
	if byTimeAlone := merges && len(l.Settings.SequenceBy) == 0 && !l.Decided.Has(question.OrderBy); l.Settings.Ordered() && !byTimeAlone {
		return nil
	}
	last, seen, previous := map[string]past{}, map[string]int{}, ledger.ID("")
	for _, file := range l.files {
		if !file.Outcome.Loaded() {
			continue
		}
		earlier, again := last[file.name()]
		if again && earlier.record.Hash != file.record.Hash && file.record.Given.Resend == "" && (!merges || earlier.ID != previous) {
			all = append(all, resend{earlier, file, seen[file.name()] > 1})
		}
		last[file.name()], previous = file, file.ID
		seen[file.name()]++
	}
	// This release has compared its own already.
	all = slices.DeleteFunc(all, func(r resend) bool {
		return l.Answered(r.later.record, question.Resend) || r.later.record.Load.Fingerprint != nil && target.IsOpenTo(r.later.record, question.Resend)
	})
	return all[max(len(all)-mostCompared, 0):]
}

// findResends compares the rows, since a name that comes again is no question by itself.
func (l *look) findResends(ctx context.Context) error {
	for _, r := range slices.Backward(l.resends()) {
		o, err := repeat.Overlap{}, repeat.ErrUnreadable
		if max(r.earlier.record.Size(), r.later.record.Size()) <= largestRead {
			o, err = l.Overlap(ctx, r.earlier.record, r.later.record)
		}
		switch unchecked := errors.Is(err, repeat.ErrUnreadable); {
		case unchecked && l.found[question.Resend].Key == "":
			l.note(question.Resend, r.later, "it had the name of "+r.earlier.String()+", and is asked if it repeats that file's rows, which could not be checked here")
		case unchecked:
		case err != nil:
			return err
		case o.RepeatsRows() || o.Column != "" && (!o.Numbering || !r.several) && !l.Settings.ByKey():
			earlier := target.Earlier{ID: r.earlier.ID, Records: []*ledger.Record{r.earlier.record}}
			l.note(question.Resend, r.later, "it "+target.Repeated{Earlier: earlier, Overlap: o}.Evidence())
			return nil
		}
	}
	return nil
}
