package json

import (
	"encoding/binary"
	"math"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Records are scanned a block at a time and then converted a leaf at a time, as in CSV, so that each loop
// knows its type. Only arrays and maps are converted at once. A record that is in any way odd is left to object.
const mostBlockRows, leastBlockRows, blockCells = 64, 16, 2048

// form is how a value is written.
type form uint8

const (
	absentForm form = 0
	bareForm   form = 1 << iota
	stringForm
	// escapedForm is a string with a backslash.
	escapedForm
	// outsideForm is below a struct that is null. The span's end has the definition level, and its start too.
	outsideForm
)

// block holds the records that are scanned but not converted. Each of its leaves has their cells.
type block struct {
	leaves []*target
	rows   []input.Row
	size   int
	// faults has the first bad value of each row, and faultsAt its place.
	faults   []input.Fault
	faultsAt []uint32
}

// cells are a column's values in a block: where each lies, inside any quotes, and its form.
type cells struct {
	spans [mostBlockRows]value.Span
	forms [mostBlockRows]form
}

func newBlock(root *target) *block {
	b := &block{}
	b.include(root)
	b.size = min(mostBlockRows, max(leastBlockRows, blockCells/(len(b.leaves)+1)))
	return b
}

func (b *block) include(t *target) {
	switch {
	case t.quoted != nil:
		t.cells, b.leaves = &cells{}, append(b.leaves, t)
	case t.kind == schema.Struct:
		for _, member := range t.members {
			b.include(member)
		}
	}
}

// quickKeySize is the bytes of a key that are compared as two words.
const quickKeySize = 16

// spell notes the text from a key's opening quote to its colon.
func (k *key) spell(spelled []byte) {
	var text, mask [quickKeySize]byte
	for i := range copy(text[:], spelled) {
		mask[i] = math.MaxUint8
	}
	k.spelled = string(spelled)
	for i := range k.words {
		k.words[i], k.masks[i] = binary.LittleEndian.Uint64(text[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
}

// gather passes the object ahead, and notes where its values are as the block's next row. If it
// reports false, the object is still ahead.
func (d *decoder) gather() bool {
	start := d.at
	d.bad.Problem = ""
	if d.gatherMembers(d.root, 0) {
		return true
	}
	d.reset(d.data, start)
	return false
}

func (d *decoder) gatherMembers(t *target, depth int) bool {
	// data goes on past the record's line, whose end no key or value can match or pass.
	data, at, row := d.chunk.Data, d.at+1, len(d.block.rows)%mostBlockRows
	t.visits++
	filled := 0
	for k := &t.start; ; {
		if at+2*quickKeySize > len(data) {
			return false
		}
		if data[at] == ' ' {
			at++
		}
		next, ahead := k.next, data[at:at+quickKeySize]
		if next != nil && (binary.LittleEndian.Uint64(ahead)^next.words[0])&next.masks[0]|(binary.LittleEndian.Uint64(ahead[8:])^next.words[1])&next.masks[1] == 0 &&
			(len(next.spelled) <= quickKeySize || at+len(next.spelled)+quickKeySize <= len(data) && string(data[at:at+len(next.spelled)]) == next.spelled) {
			at += len(next.spelled)
		} else {
			d.at = at
			if next == nil || !d.pass(next.spelled) {
				next = d.findKey(t, k)
			}
			if at = d.at; next == nil || at+quickKeySize > len(data) {
				return false
			}
		}
		k = next

		if member := k.member; member == nil || member.cells == nil {
			d.at = at
			if !d.gatherOther(t, k, depth+1) {
				return false
			}
			if at = d.at; member != nil {
				filled++
			}
		} else {
			if data[at] == ' ' {
				at++
			}
			start, written := at, bareForm
			if data[at] == '"' {
				written = stringForm
			}
			if at = plainEnd(data, at); at == 0 && written == stringForm {
				d.at = start
				d.str()
				if d.broken() {
					return false
				}
				written, at = escapedForm, d.at
			}
			span := value.Span{Start: uint32(start), End: uint32(at)}
			if written != bareForm {
				span.Start, span.End = span.Start+1, span.End-1
			}
			if member.visit == t.visits || at == 0 || span.End-span.Start > input.MaxField {
				return false
			}
			member.visit, member.cells.spans[row], member.cells.forms[row] = t.visits, span, written
			filled++
		}

		if at < len(data) && data[at] == ',' {
			at++
			continue
		}
		d.at = at
		if !d.more('}') {
			break
		}
		at = d.at
	}
	for i := 0; filled < len(t.members); i++ {
		if member := t.members[i]; member.visit != t.visits {
			d.otherKeys = d.otherKeys || member.usual
			if member.cells != nil {
				member.cells.spans[row], member.cells.forms[row] = value.Span{}, absentForm
			} else {
				d.gatherNull(member, member.node.Def-1)
			}
			filled++
		}
	}
	return !d.broken()
}

// gatherOther passes the value of a key that is for no leaf.
func (d *decoder) gatherOther(t *target, k *key, depth int) bool {
	member := k.member
	switch {
	case k.fork != nil || member != nil && member.visit == t.visits:
		return false
	case member == nil:
		d.noteStray(t, k)
		d.skip(depth)
		return !d.broken()
	}
	member.visit = t.visits
	switch {
	case member.kind != schema.Struct:
		d.value(member, 0, depth)
		return !d.broken() && d.bad.Problem == ""
	case d.peek() == '{':
		return depth <= input.MaxNesting && d.gatherMembers(member, depth)
	}
	d.gatherNull(member, member.node.Def-1)
	return d.pass("null")
}

// gatherNull gives all below t the definition level of the null that they are in.
func (d *decoder) gatherNull(t *target, def uint8) {
	switch row := len(d.block.rows) % mostBlockRows; {
	case t.cells != nil:
		t.cells.spans[row], t.cells.forms[row] = value.Span{Start: uint32(def), End: uint32(def)}, outsideForm
	case t.kind == schema.Struct:
		for _, member := range t.members {
			d.gatherNull(member, def)
		}
	default:
		for _, leaf := range t.node.Leaves {
			leaf.AppendRep(0)
			leaf.AppendNull(def)
		}
	}
}

// plainEnd finds the end of the string without escapes, or the plain number, true, false or null, at data[at],
// which has eight bytes after it. It gives 0 for anything else.
func plainEnd(data []byte, at int) int {
	if data[at] == '"' {
		if end := plainRun(data, at+1); end < len(data) && data[end] == '"' {
			return end + 1
		}
		return 0
	}
	const null, truth, falsity = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24, 't' | 'r'<<8 | 'u'<<16 | 'e'<<24, 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
	if data[at] > '9' {
		// Which of them comes next cannot be predicted, so this has no branch for each.
		word, end := binary.LittleEndian.Uint64(data[at:]), 0
		if uint32(word) == null {
			end = at + len("null")
		}
		if uint32(word) == truth {
			end = at + len("true")
		}
		if word&(1<<40-1) == falsity {
			end = at + len("false")
		}
		return end
	}
	if data[at] == '-' {
		at++
	}
	end := digits(data, at)
	if end == at || data[at] == '0' && end > at+1 {
		return 0
	}
	if end < len(data) && data[end] == '.' {
		if at, end = end+1, digits(data, end+1); end == at {
			return 0
		}
	}
	if end < len(data) && data[end]|0x20 == 'e' {
		if at = end + 1; at < len(data) && (data[at] == '+' || data[at] == '-') {
			at++
		}
		if end = digits(data, at); end == at {
			return 0
		}
	}
	return end
}

// convertBlock adds the block's rows to the batch, and empties it.
func (d *decoder) convertBlock(batch *column.Batch, rows *input.Rows) {
	b := d.block
	if b == nil || len(b.rows) == 0 {
		return
	}
	data, at, wanted := d.data, d.at, d.wanted
	b.faults, b.faultsAt = b.faults[:0], b.faultsAt[:0]
	for _, t := range b.leaves {
		d.convertColumn(t)
	}
	d.data, d.at, d.wanted = data, at, wanted
	d.sheet.at(0)
	for i := 0; d.sheet != nil && i < len(b.rows); i++ {
		b.rows[i].Gaps = d.sheet.take(i)
	}
	if len(b.faults) == 0 {
		rows.Good = append(rows.Good, b.rows...)
	}
	for i, fault := range b.faults {
		fault.Row = b.rows[i]
		if fault.Problem == "" {
			rows.Good = append(rows.Good, fault.Row)
		} else {
			fault.Spoiled = int32(batch.Rows + i + 1)
			rows.Bad = append(rows.Bad, fault)
		}
	}
	batch.Rows += len(b.rows)
	b.rows = b.rows[:0]
	rows.Reserve(batch, d.chunk)
}

// convertColumn takes runs of plain values quickly, and each value between them with full care.
func (d *decoder) convertColumn(t *target) {
	count, data := len(d.block.rows), d.chunk.Data
	spans, forms := t.cells.spans[:count], t.cells.forms[:count]
	all := absentForm
	for _, written := range forms {
		all |= written
	}
	for row := 0; row < count; row++ {
		// A run stops at null, at an escape and where the key is absent, since none of those is a plain value.
		switch {
		case t.textual:
			row += d.appendTextRun(t, spans[row:], forms[row:])
		case all&bareForm == 0:
			row += t.quoted.AppendRun(t.leaf, data, spans[row:])
		case all == bareForm:
			row += t.bare.AppendRun(t.leaf, data, spans[row:])
		default:
			// Strings are spelled as the file has it, and numbers as JSON does.
			parser, end := t.quoted, row+1
			for end < count && forms[end] == forms[row] {
				end++
			}
			if forms[row] == bareForm {
				parser = t.bare
			}
			row += parser.AppendRun(t.leaf, data, spans[row:end])
		}
		if row < count {
			d.convertCell(t, row)
		}
	}
}

func (d *decoder) appendTextRun(t *target, spans []value.Span, forms []form) int {
	count, size, data := 0, 0, d.chunk.Data
	for ; count < len(spans) && forms[count] == stringForm; count++ {
		text := data[spans[count].Start:spans[count].End]
		if len(text) > 0 && t.dialect.MayBeNull(text) {
			break
		}
		size += len(text)
	}
	value.AppendTexts(t.leaf, data, spans[:count], size, '"') // None of them holds a quote.
	return count
}

func (d *decoder) convertCell(t *target, row int) {
	b, start := d.block, t.cells.spans[row].Start
	d.sheet.at(row)
	switch t.cells.forms[row] {
	case absentForm:
		d.absent(t, 0)
		return
	case outsideForm:
		t.leaf.AppendNull(uint8(start))
		return
	case stringForm, escapedForm:
		start--
	}
	d.bad.Problem = ""
	d.reset(d.chunk.Data, int(start))
	if written := t.cells.forms[row]; written == bareForm || d.markup {
		d.value(t, 0, 1)
	} else {
		d.text(t, 0, d.data[start+1:t.cells.spans[row].End], written == escapedForm)
	}
	if d.bad.Problem == "" {
		return
	}
	d.null(t, 0)
	if len(b.faults) == 0 {
		b.faults, b.faultsAt = append(b.faults, make([]input.Fault, len(b.rows))...), append(b.faultsAt, make([]uint32, len(b.rows))...)
	}
	deciding := b.faults[row].Deciding || t.deciding
	if b.faults[row].Problem == "" || start < b.faultsAt[row] {
		b.faults[row], b.faultsAt[row] = d.bad, start
	}
	b.faults[row].Deciding = deciding
}
