package convert

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/rules"
)

// This file carries out a shaping, one chunk at a time.

// frame is a batch as each stage sees it. All share their vectors.
type frame struct {
	// batch has the finished columns. read has the file's own value in place of each that is made from it.
	batch, read *column.Batch
	// wide is what expressions are bound to, and all has every vector.
	wide, all *column.Batch
}

func (s *shaping) newFrame(batch *column.Batch) *frame {
	f := &frame{batch, batch, batch, batch}
	if len(s.own) == 0 {
		return f
	}
	f.all = batch.With(s.own)
	own, read := f.all.Columns[len(batch.Columns):], slices.Clone(batch.Columns)
	f.wide = column.View(slices.Concat(batch.Columns[:s.width], own))
	for i, place := range s.ownAt {
		read[place] = &column.Node{Field: own[i].Field, Def: own[i].Def, Leaves: own[i].Leaves}
		read[place].Name = batch.Columns[place].Name
	}
	f.read = column.View(read)
	return f
}

func (f *frame) setRows(rows int) {
	f.batch.Rows, f.read.Rows, f.wide.Rows, f.all.Rows = rows, rows, rows, rows
}

func (f *frame) reset() {
	f.all.Reset()
	f.setRows(0)
}

// flaw is a row for which a step has no value, or the file the wrong one.
type flaw struct {
	rules.Violation
	vital bool
}

func (s *step) apply(f *frame, flaws []flaw) []flaw {
	node := f.wide.Columns[s.place]
	made := node.Leaves[0]
	if s.given == s.place {
		made = new(made.Like())
	}
	made.Reset()
	add := func(row int, cause string) {
		v := rules.Explain(s.value, f.wide, row, cause)
		v.Column = node.Name
		flaws = append(flaws, flaw{v, s.vital})
	}
	for _, fault := range s.value.Fill(f.wide, made) {
		add(fault.Row, s.what+" "+fault.Problem)
	}
	if s.given < 0 {
		return flaws
	}
	given := f.wide.Columns[s.given].Leaves[0]
	order, _ := column.Comparer(made.Type, made.Type) // The type is not nested.
	for row := 0; row < f.wide.Rows && (given.Values() > 0 || s.given == s.place); row++ {
		has, wants := given.DefAt(row) > 0, made.DefAt(row) > 0
		if has && (!wants || order(given, int(given.Start(row).Value), made, int(made.Start(row).Value)) != 0) || !has && wants && s.given == s.place {
			add(row, node.Name+" is not what "+s.what+" gives")
		}
	}
	return flaws
}

// start fills what does not depend on the file's values, and what skip_when needs. It says which rows that leaves out.
func (l *load) start(f *frame, rows []input.Row) (skips []bool, flaws []flaw) {
	s := &l.shaping
	f.setRows(len(rows))
	l.supplied.fill(f.read, l.plan.Columns, rows)
	for _, place := range s.defaulted {
		v := f.read.Columns[place].Leaves[0]
		v.Reset()
		for range rows {
			v.AppendRows(l.plan.Columns[place].Default, 0, 1)
		}
	}
	for i := range s.steps[:s.early] {
		flaws = s.steps[i].apply(f, flaws)
	}
	if s.skip == nil {
		return nil, flaws
	}
	skips, faults := s.skip.Test(f.wide)
	s.spareDeletions(f.wide, rows, skips)
	for _, fault := range faults {
		flaws = append(flaws, flaw{Violation: rules.Explain(s.skip, f.wide, fault.Row, "skip_when "+fault.Problem)})
	}
	// Nobody can say whether such a row was meant to count, even as a deletion.
	for i := range flaws {
		skips[flaws[i].Row], flaws[i].vital = false, true
	}
	return skips, flaws
}

// shape finishes the columns of a chunk's rows, and takes out those that are skipped.
func (w *worker) shape() []flaw {
	l, f := w.load, w.frame
	skips, flaws := l.start(f, w.rows.Good)
	w.skipped = 0
	if skips != nil {
		w.dropSkipped(skips, flaws)
		w.skipSpoiled()
	}
	for i := l.shaping.early; i < len(l.shaping.steps); i++ {
		flaws = l.shaping.steps[i].apply(f, flaws)
	}
	return flaws
}

func (w *worker) countSkipped(row input.Row) {
	if only := w.load.Only; only == nil || only.Has(row.ID) {
		w.skipped++
	}
}

func (w *worker) dropSkipped(skips []bool, flaws []flaw) {
	gone, kept, start := w.dropped[:0], w.rows.Good[:0], 0
	for i, skip := range skips {
		if skip {
			w.countSkipped(w.rows.Good[i])
			gone, kept, start = append(gone, i), append(kept, w.rows.Good[start:i]...), i+1
		}
	}
	kept = append(kept, w.rows.Good[start:]...)
	for i := range flaws {
		before, _ := slices.BinarySearch(gone, flaws[i].Row)
		flaws[i].Row -= before
	}
	w.frame.all.Drop(gone)
	w.frame.setRows(len(kept))
	w.rows.Good, w.dropped = kept, gone[:0]
}

// skipSpoiled takes the faults of the rows that are skipped whatever their bad values would have been.
func (w *worker) skipSpoiled() {
	if len(w.rows.Spared) == 0 {
		return
	}
	skips, _ := w.load.start(w.spare, w.rows.Spared)
	w.rows.Bad = slices.DeleteFunc(w.rows.Bad, func(fault input.Fault) bool {
		if fault.Spared == 0 || !skips[fault.Spared-1] {
			return false
		}
		w.countSkipped(fault.Row)
		return true
	})
}
