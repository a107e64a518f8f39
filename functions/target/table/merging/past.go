package merging

import (
	"cmp"
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// past tells the merge of an attempt which columns the earlier ones could speak of.
func (l log) past(r *ledger.Record) (p delta.Past, _ error) {
	for _, member := range l.family() {
		if last := member.last(); last.appID != "" && !r.Load.Merge.Restart {
			e, err := last.event()
			if err != nil {
				return p, err
			}
			p.Narrowest = min(cmp.Or(p.Narrowest, e.Narrowest), cmp.Or(e.Narrowest, p.Narrowest))
		}
	}
	eventOf, accepted := l.origins(), l.Answered(r, question.AbsentKeys)
	p.Absent = convert.LeftOut(l.Table.AbsentKeys, accepted)
	p.Of = func(origin string) (int, byte, error) {
		e, err := eventOf(origin)
		e = cmp.Or(e, &event{})
		return e.Columns, convert.Resolve(e.Beyond, l.Table.AbsentKeys, accepted), err
	}
	return p, nil
}

// noteColumns keeps what past needs of a merge.
func (e *event) noteColumns(r *ledger.Record, before delta.Past, columns int) {
	e.Narrowest = before.Narrowest
	if e.Beyond = r.Load.Merge.Beyond; e.Beyond != 0 && e.By != "" {
		e.Columns, e.Narrowest = columns, cmp.Or(before.Narrowest, columns)
	}
}

// RecallFeed makes the note of a change feed anew, from the flow's merges since it last started.
func (m Mode) RecallFeed(ctx context.Context) (note ledger.Feed, _ error) {
	s, err := m.Latest(ctx, m.Table.URL)
	l := m.logAt(s)
	if err != nil {
		return note, err
	}
	merges, err := l.allInEffect(ctx, slices.Collect(l.merges(l.ofFlow())))
	for i := len(merges) - 1; i >= 0 && err == nil; i-- {
		var e event
		e, err = merges[i].event()
		note = e.Feed.After(note, merges[i].arrival())
	}
	return note, err
}
