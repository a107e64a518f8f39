package avro

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file makes text of the values that no other type of a table holds.

const (
	// maxDecimalBytes holds over a thousand digits. The time to spell a number grows faster than its length.
	maxDecimalBytes = 512
	// maxMade bounds the text that one chunk may grow to.
	maxMade = 4 * input.MaxRecord

	notText value.Problem = "is not UTF-8 text"
)

var errLongDecimal = input.Refuse("the file has a decimal that is past the limit of %d bytes", maxDecimalBytes)

// logicalBytes reads a value of a type that has logical, as its leaf takes it.
func (d *decoder) logicalBytes(t *typ) []byte {
	stored, start := d.bytes(t), len(d.made)
	switch {
	case len(stored) > maxDecimalBytes:
		d.fail(errLongDecimal)
	case t.logical == "decimal" || d.err != nil:
		return stored
	case t.logical == "duration":
		part := binary.LittleEndian.Uint32
		d.made = fmt.Appendf(d.made, "P%dM%dDT%d.%03dS", part(stored), part(stored[4:]), part(stored[8:])/1000, part(stored[8:])%1000)
	default:
		d.bigDecimal(stored)
	}
	if len(d.made) > maxMade {
		d.fail(errLongField)
	}
	return d.made[start:len(d.made):len(d.made)]
}

// bigDecimal spells a number that carries its own scale.
func (d *decoder) bigDecimal(stored []byte) {
	inner := cursor{data: stored}
	unscaled := inner.take(inner.long())
	scale := inner.number(intForm)
	if inner.err != nil || inner.at < len(stored) {
		d.fail(damaged("a big-decimal is not a number and a scale"))
		return
	}
	if plain, fits := parquet.DecimalLeaf(max(int(scale), 1), int(scale)); fits {
		d.made = plain.AppendText(d.made, 0, unscaled)
		return
	}
	whole, _ := parquet.DecimalLeaf(1, 0)
	d.made = fmt.Appendf(whole.AppendText(d.made, 0, unscaled), "e%+d", -scale)
}

// asJSON reads a record, and gives it as JSON.
func (d *decoder) asJSON(s *step) []byte {
	start := len(d.made)
	d.spell(s, s.typ, 1)
	if len(d.made)-start > input.MaxField {
		d.fail(errLongField)
	}
	return d.made[start:len(d.made):len(d.made)]
}

func (d *decoder) spell(within *step, t *typ, depth int) {
	switch {
	case d.err != nil:
	case len(d.made) > maxMade:
		d.fail(errLongField)
	case t.form >= booleanForm:
		d.spellSingle(within, t)
	case t.form == nullForm:
		d.made = append(d.made, "null"...)
	case depth > input.MaxNesting:
		d.fail(errTooDeep)
	case t.form == unionForm:
		if i := d.choice(len(t.children)); i >= 0 {
			d.spell(within, t.children[i], depth)
		}
	case t.form == recordForm:
		d.made = append(d.made, '{')
		for i, field := range t.children {
			d.made = append(column.AppendQuoted(d.made, t.fields[i]), ':')
			d.spell(within, field, depth+1)
			d.made = append(d.made, ',')
		}
		d.closeWith('}')
	default:
		d.spellEntries(within, t, depth)
	}
}

func (d *decoder) spellEntries(within *step, t *typ, depth int) {
	brackets, after := "[]", ","
	if t.form == mapForm {
		brackets, after = "{}", ":,"
	}
	d.made = append(d.made, brackets[0])
	for n := d.entries(t); n > 0; n = d.entries(t) {
		for d.charge(t, n, 1); n > 0 && d.err == nil; n-- {
			for i, child := range t.children {
				d.spell(within, child, depth+1)
				d.made = append(d.made, after[i])
			}
		}
	}
	d.closeWith(brackets[1])
}

// closeWith ends an object or an array, in place of its last comma.
func (d *decoder) closeWith(closer byte) {
	if last := len(d.made) - 1; d.made[last] == ',' {
		d.made = d.made[:last]
	}
	d.made = append(d.made, closer)
}

func (d *decoder) spellSingle(within *step, t *typ) {
	var number int64
	var stored []byte
	start, of := len(d.made), t.leaf.Type()
	switch {
	case t.form < bytesForm:
		number = d.number(t.form)
	case t.logical == "":
		stored = d.bytes(t)
	default:
		stored = d.logicalBytes(t)
	}
	if d.err != nil {
		return
	}
	text, f := t.leaf.AppendText(nil, number, stored), math.Float64frombits(uint64(number))
	switch d.made = d.made[:start]; {
	case of.Kind == schema.Binary:
		d.made = append(base64.StdEncoding.AppendEncode(append(d.made, '"'), stored), '"')
	case column.StorageOf(of) == column.Floats && (math.IsNaN(f) || math.IsInf(f, 0)), of.Kind == schema.String, of.Temporal():
		if !utf8.Valid(text) {
			d.reject(within, text, notText)
		}
		d.made = column.AppendQuoted(d.made, string(text))
	default:
		d.made = append(d.made, text...)
	}
}
