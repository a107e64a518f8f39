package datafile

import (
	"bytes"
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
	// pages has a place for each stored leaf, which is filled if the page could be made ahead.
	pages []page
	err   error
}

// NewPart returns an empty part. It is safe for concurrent use.
func (w *Writer) NewPart() *Part {
	return &Part{Batch: column.NewBatch(w.fields), writer: w, encoder: newEncoder(w.codec), pages: make([]page, len(w.plan.leaves))}
}

// Encode does the work that does not depend on earlier rows, which is most of it: it makes the
// pages that need no dictionary. The batch must not change afterwards.
func (p *Part) Encode() {
	p.encoded = true
	p.findKeys()
	if p.mixed || p.writer.dry || p.Batch.Rows == 0 {
		return
	}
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
	p.encoded, p.mixed, p.err = false, false, nil
}
