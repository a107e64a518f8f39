package datafile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/lakedrop/lakedrop/shared/column"
)

// Part carries a batch through a writer: fill Batch, call Encode on any goroutine, pass the part
// to Append, and use it again.
type Part struct {
	// Batch has the fields of the writer's layout.
	Batch *column.Batch

	writer  *Writer
	encoder *encoder
	encoded bool
	// keys tells each row's partition. It is empty if the table has none.
	keys column.Vector
	// mixed is set if the rows belong to more than one partition, and sorted then tells them apart.
	mixed  bool
	sorted sorting
	// pieces, if there are any, have the rows of a mixed part: one for each partition.
	pieces, sparePieces []*Part
	// pages has a place for each stored leaf, which is filled if the page could be made ahead.
	pages []page
	err   error
}

// NewPart returns an empty part. It is safe for concurrent use.
func (w *Writer) NewPart() *Part { return w.newPart(newEncoder(w.codec)) }

func (w *Writer) newPart(e *encoder) *Part {
	return &Part{Batch: column.NewBatch(w.fields), writer: w, encoder: e, pages: make([]page, len(w.plan.leaves))}
}

// Encode does the work that does not depend on earlier rows, which is most of it: it makes the
// pages that need no dictionary. The batch must not change afterwards.
func (p *Part) Encode() {
	p.encoded = true
	p.findKeys()
	switch count := len(p.sorted.ends); {
	case p.writer.dry || p.Batch.Rows == 0:
	case !p.mixed:
		p.makePages()
	case count <= mostPieces && p.Batch.Rows >= count*fairRows:
		p.split()
	}
}

// A part of few partitions, as of a file in the order of time, makes fair pages for each without waiting for more rows.
const mostPieces, fairRows = 8, 1 << 9

func (p *Part) split() {
	for len(p.sparePieces) < len(p.sorted.ends) {
		p.sparePieces = append(p.sparePieces, p.writer.newPart(p.encoder))
	}
	for _, rows := range p.sorted.groups() {
		p.pieces = p.sparePieces[:len(p.pieces)+1]
		piece := p.pieces[len(p.pieces)-1]
		for leaf, v := range piece.Batch.Leaves {
			v.Gather(p.Batch.Leaves[leaf], rows)
		}
		piece.Batch.Rows = len(rows)
		piece.keys.AppendBytes(p.key(int(rows[0])))
		piece.makePages()
		p.err = cmp.Or(p.err, piece.err)
	}
}

func (p *Part) makePages() {
	for i := range p.pages {
		if l := &p.writer.plan.leaves[i]; p.err == nil && p.writer.plain[i].Load() {
			p.pages[i], p.err = p.encoder.plainPage(l, p.Batch.Leaves[l.index])
		}
	}
}

func (p *Part) findKeys() {
	columns, keys := p.writer.plan.partitions, &p.keys
	if len(columns) == 0 {
		return
	}
	for row := range p.Batch.Rows {
		for _, by := range columns {
			keys.Bytes = appendKey(keys.Bytes, p.Batch.Leaves[by.index], row)
		}
		keys.Ends = append(keys.Ends, uint32(len(keys.Bytes)))
		p.mixed = p.mixed || !bytes.Equal(keys.BytesAt(row), keys.BytesAt(0))
	}
	if p.mixed {
		p.sorted.sort(keys)
	}
}

func (p *Part) key(row int) []byte {
	if len(p.keys.Ends) == 0 {
		return nil
	}
	return p.keys.BytesAt(row)
}

// appendKey spells a row's value so that no two lists of values come out the same.
func appendKey(out []byte, v *column.Vector, row int) []byte {
	at := v.Start(row)
	if v.DefAt(int(at.Entry)) < v.MaxDef {
		return append(out, 0)
	}
	out = append(out, 1)
	switch v.Storage {
	case column.Ints:
		return binary.LittleEndian.AppendUint64(out, uint64(v.Ints[at.Value]))
	case column.Floats:
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(v.Floats[at.Value]))
	case column.Wide:
		out = binary.LittleEndian.AppendUint64(out, v.Wide[at.Value].LowBits())
		return binary.LittleEndian.AppendUint64(out, uint64(v.Wide[at.Value].HighBits()))
	default:
		text := v.BytesAt(int(at.Value))
		return append(binary.AppendUvarint(out, uint64(len(text))), text...)
	}
}

func (p *Part) reset() {
	p.Batch.Reset()
	p.keys.Reset()
	clear(p.pages)
	for _, piece := range p.pieces {
		piece.reset()
	}
	p.encoded, p.mixed, p.pieces, p.err = false, false, nil, nil
}
