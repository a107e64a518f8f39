package convert

import (
	"cmp"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/rules"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// worker takes one chunk at a time from text to pages, in buffers that it reuses.
type worker struct {
	load    *load
	decoder input.Decoder
	writer  *datafile.Writer
	part    *datafile.Part
	tally   *tally
	// batch has the part's columns, and then those that are not stored.
	batch *column.Batch
	// frame is round that batch. spare is nil without skip_when, and skipped counts the rows that it has left out.
	frame, spare *frame
	skipped      int64
	// sent is nil unless the rows go to a sink.
	sent sink.Part
	// sifter is nil unless what the table has no place for is to be kept.
	sifter *json.Sifter

	rows input.Rows
	// broken are the rows that were read, and broke a rule.
	broken  []brokenRow
	dropped []int
}

type brokenRow struct {
	input.Row
	*rules.Violation
}

func (w *worker) setUp() {
	s := &w.load.shaping
	w.batch = w.part.Batch.With(w.load.unstored)
	w.frame = s.newFrame(w.batch)
	if s.skip == nil {
		return
	}
	fields := make([]schema.Field, len(w.batch.Columns))
	for i, node := range w.batch.Columns {
		fields[i] = node.Field
	}
	w.spare = s.newFrame(column.NewBatch(fields))
	w.rows.Spare = w.spare.read
}

// convert does all that needs no other chunk.
func (w *worker) convert(chunk *input.Chunk) error {
	l, batch := w.load, w.batch
	w.frame.reset()
	if len(w.rows.Spared) > 0 {
		w.spare.reset()
		w.rows.Spared = w.rows.Spared[:0]
	}
	w.rows.Good, w.rows.Bad, w.broken, w.dropped = w.rows.Good[:0], w.rows.Bad[:0], w.broken[:0], w.dropped[:0]
	if err := w.decoder.Decode(chunk, w.frame.read, &w.rows); err != nil {
		return err
	}
	if l.presumes() && l.surprises(w.frame.read, &w.rows) {
		return errAgain
	}
	l.rowsRead.Add(int64(len(w.rows.Good)+len(w.rows.Bad)) + chunk.Skipped)
	if l.firstID > 0 {
		w.rows.Renumber(func(row *input.Row) { row.ID += l.firstID })
	}
	if l.Only != nil && l.changes == nil {
		w.keepOnly(l.Only)
	}
	if l.changes != nil {
		l.changes.hasGaps.CompareAndSwap(false, w.rows.HasGaps)
		w.findWithheld()
	}
	flaws := w.shape()
	if err := w.dateChanges(); err != nil {
		return err
	}
	w.sift()
	violations := w.withNeighbours(l.check(batch, w.rows.Good, flaws))
	for i := range violations {
		v := &violations[i]
		row := w.rows.Good[v.Row]
		switch {
		case row.Change != nil && row.Change.Raw != nil:
			row.Raw = row.Change.Raw
		case row.Raw != nil || w.tally.full.Load():
		case w.rows.Spell != nil:
			row.Raw = w.rows.Spell(row.Line)
		default:
			row.Raw = spellRow(w.frame.read, v.Row, l.plan.Columns)
		}
		w.broken, w.dropped = append(w.broken, brokenRow{row, v}), append(w.dropped, v.Row)
	}
	if l.Only != nil && l.changes != nil {
		w.keepApplied(l.Only)
	}
	batch.Drop(w.dropped)
	w.part.Batch.Rows = batch.Rows
	if w.sent != nil {
		w.sent.Encode()
		return nil
	}
	w.part.Encode()
	return nil
}

func (w *worker) keepOnly(only *RowSet) {
	var others []int
	for i, row := range w.rows.Good {
		if !only.Has(row.ID) {
			others = append(others, i)
		}
	}
	w.frame.read.Drop(others)
	w.rows.Good = slices.DeleteFunc(w.rows.Good, func(row input.Row) bool { return !only.Has(row.ID) })
	w.rows.Bad = slices.DeleteFunc(w.rows.Bad, func(fault input.Fault) bool { return !only.Has(fault.ID) })
}

// spellRow gives a row that has no text of its own as a JSON object of the file's columns.
func spellRow(batch *column.Batch, row int, targets []input.Target) []byte {
	raw := []byte{'{'}
	for i, node := range batch.Columns {
		if targets[i].Source < 0 {
			continue
		}
		if len(raw) > 1 {
			raw = append(raw, ',')
		}
		raw = append(column.AppendQuoted(raw, node.Name), ':')
		if text, found := node.Text(row); !found || node.Type.Nested() {
			raw = append(raw, cmp.Or(text, "null")...)
		} else {
			raw = node.Leaves[0].AppendJSON(raw, int(node.Leaves[0].Start(row).Value))
		}
	}
	return append(raw, '}')
}

// deliver hands on the chunk's rows, when it is their turn.
func (w *worker) deliver(chunk *input.Chunk) error {
	if w.load.misread() {
		return errAgain
	}
	bad, broken := w.rows.Bad, w.broken
	for len(bad) > 0 || len(broken) > 0 {
		var err error
		if len(broken) == 0 || len(bad) > 0 && bad[0].ID < broken[0].ID {
			err, bad = w.tally.addFault(&bad[0]), bad[1:]
		} else {
			err, broken = w.tally.addBroken(broken[0]), broken[1:]
		}
		if err != nil {
			return err
		}
	}
	for _, row := range chunk.Strays {
		row.ID += w.load.firstID
		w.tally.strays.add(row, w.tally.member, w.load.hidesValues())
	}
	chunk.Strays = nil
	w.tally.skipped += w.skipped
	if w.load.Only == nil {
		w.tally.skipped += chunk.Skipped
	}
	w.tally.good += int64(len(w.rows.Good) - len(w.broken))
	if narrowed := w.load.narrowed; narrowed != nil {
		return narrowed.add(w.part.Batch)
	}
	if watch := w.tally.watch; watch != nil {
		watch(w.part.Batch)
	}
	if w.sent != nil {
		return w.sent.Send()
	}
	return w.writer.Append(w.part)
}
