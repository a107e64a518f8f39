package target

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
)

// mostRecalled is how many of a name's older files are read for one attempt.
const mostRecalled = 3

// findCorrected is findOlder for a file that adds rows.
func (c *Comparison) findCorrected(ctx context.Context, found *Repeats, compared []ledger.Sketched) error {
	return c.findOlder(ctx, found, compared, repeat.Overlap.Corrects)
}

// OverlapOrOlder is Overlap, and also returns a file of the name from before that one which the attempt corrects by some test.
func (c *Comparison) OverlapOrOlder(ctx context.Context, e Earlier, corrects func(repeat.Overlap) bool) (repeat.Overlap, []Repeated, error) {
	var found Repeats
	rows := c.rowsOf(e)
	o, err := c.compare(ctx, rows)
	if err == nil && e.known() {
		err = c.findOlder(ctx, &found, []ledger.Sketched{{ID: e.ID, Rows: rows.Sketch.Rows, Keys: rows.Sketch.Keys}}, corrects)
	}
	return o, found.Files, err
}

// findOlder looks for an older file of the attempt's name that it corrects, unless one has been found.
// It notes the sketches of the files that the attempt has been compared with, so no file is read for that alone.
func (c *Comparison) findOlder(ctx context.Context, found *Repeats, compared []ledger.Sketched, corrects func(repeat.Overlap) bool) error {
	if len(compared) == 0 {
		return nil
	}
	name := c.Record.Load.Fingerprint.Name
	noted, err := c.Ledger.Sketches(ctx, name)
	if err != nil {
		return err
	}
	older := slices.DeleteFunc(noted, func(f ledger.Sketched) bool {
		return slices.ContainsFunc(compared, func(other ledger.Sketched) bool { return other.ID == f.ID })
	})
	if !c.Rehearsal {
		err = c.Ledger.NoteSketches(ctx, name, slices.Concat(older, compared))
	}
	if err != nil || len(found.Files) > 0 {
		return err
	}
	for _, id := range c.mostAlike(older, compared) {
		e, err := c.recall(ctx, id)
		if err != nil {
			return err
		}
		if !e.known() || c.Settings.Duplicates == config.LoadDuplicates && e.HasContent(c.Record) {
			continue
		}
		o, err := c.Overlap(ctx, e)
		if err == nil && corrects(o) {
			found.Files, found.Several = []Repeated{{Earlier: e, Overlap: o}}, true
			return nil
		}
		if err != nil && !errors.Is(err, repeat.ErrUnreadable) {
			return err
		}
	}
	return nil
}

// mostAlike picks the older files whose sketches are most like the attempt's, and of equals the newest.
func (c *Comparison) mostAlike(older, compared []ledger.Sketched) (ids []ledger.ID) {
	var others []repeat.Sketch
	for _, f := range compared {
		others = append(others, repeat.Sketch{Rows: f.Rows, Keys: f.Keys})
	}
	likeness := map[ledger.ID]int{}
	for _, f := range slices.Backward(older) {
		if n := c.own.Sketch.Likeness(repeat.Sketch{Rows: f.Rows, Keys: f.Keys}, others); n > 0 && f.ID != c.Record.ID {
			ids, likeness[f.ID] = append(ids, f.ID), n
		}
	}
	slices.SortStableFunc(ids, func(a, b ledger.ID) int { return cmp.Compare(likeness[b], likeness[a]) })
	return ids[:min(len(ids), mostRecalled)]
}

// RefuseIfCorrected is for a reload into a new table. Files that came after the change of table have not been
// compared with it, and the first of them may be its correction.
func (c *Comparison) RefuseIfCorrected(ctx context.Context) error {
	r := c.Record
	ahead := []ledger.ID{}
	for e, err := range c.OfName(ctx) {
		if err != nil {
			return err
		}
		if before := e.ahead(); before != nil {
			ahead = slices.Insert(ahead, 0, before...)
			break
		}
		ahead = slices.Insert(ahead, 0, e.ID)
	}
	r.Load.Compared.Ahead = ahead[:min(len(ahead), mostRecalled)]
	if r.Force || c.Answered(r, question.Resend) {
		return nil
	}
	for _, id := range r.Load.Compared.Ahead {
		if !id.Valid() {
			continue // It is another flow's.
		}
		e, err := c.recall(ctx, id)
		if err != nil {
			return err
		}
		if !e.known() || e.HasContent(r) {
			continue
		}
		o, err := c.Overlap(ctx, e)
		if err == nil && (o.RepeatsRows() || o.Corrects()) {
			return Refuse("%s has the same name, has loaded into this table, and repeats its rows: "+
				"if that file corrects it, the table is right without it; if both are to stand, add --force", e)
		}
		if err != nil && !errors.Is(err, repeat.ErrUnreadable) {
			return err
		}
	}
	return nil
}

// ahead is what the file found when it was reloaded into a new table, so that the next need not look again. It is nil if it was not.
func (e Earlier) ahead() []ledger.ID {
	for _, r := range slices.Backward(e.Records) {
		if r.Load != nil && r.Load.Compared.Ahead != nil {
			return r.Load.Compared.Ahead
		}
	}
	return nil
}
