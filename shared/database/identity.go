package database

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/digest"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file spells a row's key and sequence as bytes, which lakedrop_deletes stores, so the spelling never changes.

// identifying is a key or a sequence column.
type identifying struct {
	*sqldb.Column
	field schema.Field
}

// identify finds the columns of keys or sequence_by, and refuses one that the database would compare wrongly.
func (t *Table) identify(setting string, names []string, fields []schema.Field) ([]identifying, error) {
	var found []identifying
	for _, name := range names {
		i := schema.Index(fields, name)
		if i < 0 || t.column(name) == nil {
			return nil, misconfigured("%s names %q, which is none of the table's columns", setting, name)
		}
		c := identifying{t.column(name), fields[i]}
		switch ordered := c.Family != sqldb.Other && c.Family != sqldb.UUID; {
		case c.Family == sqldb.JSON, setting != "keys" && !ordered:
			return nil, misconfigured("%s names %s, which the database has as %s: it takes a number, a text, a date or a time", setting, name, c.Type)
		case setting != "keys" && c.Family == sqldb.Text && c.field.Type.Kind != schema.String:
			return nil, misconfigured("%s names %s, which is declared as %s, but the database has it as text, and as text 9 sorts above 10: change the column's type", setting, name, c.field.Type)
		}
		found = append(found, c)
	}
	return found, nil
}

// CheckMerge refuses keys and sequences that the table cannot be merged by.
func (t *Table) CheckMerge(by schema.Changes, fields []schema.Field) error {
	_, err := t.identify("keys", by.Keys, fields)
	if err == nil {
		_, err = t.identify("sequence_by", by.SequenceBy, fields)
	}
	return err
}

// spelling names what the bytes depend on. An integer may get another width.
func spelling(columns ...[]identifying) string {
	var parts []string
	for _, some := range columns {
		for _, c := range some {
			kind := c.field.Type.Kind
			if kind == schema.Byte || kind == schema.Short || kind == schema.Integer {
				kind = schema.Long
			}
			parts = append(parts, strings.ToLower(c.Name), fmt.Sprint(kind, c.field.Type.Scale))
		}
		parts = append(parts, "")
	}
	return digest.Of(parts...)
}

const signBit = 1 << 63

// appendTo adds the i-th value, so that the bytes of several sort as the values do, and are equal if the database stores the same.
func (c identifying) appendTo(out []byte, v *column.Vector, i int) []byte {
	switch {
	case v.Storage == column.Wide:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, uint64(v.Wide[i].HighBits())^signBit), v.Wide[i].LowBits())
	case v.Storage == column.Ints && v.Type.Kind == schema.Decimal:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, uint64(v.Ints[i]>>63)^signBit), uint64(v.Ints[i]))
	case v.Storage == column.Ints:
		return binary.BigEndian.AppendUint64(out, uint64(v.Ints[i])^signBit)
	case v.Storage == column.Floats:
		bits := math.Float64bits(v.Floats[i] + 0) // The sum of -0 and 0 is 0.
		return binary.BigEndian.AppendUint64(out, bits^(uint64(int64(bits)>>63)|signBit))
	}
	text := v.BytesAt(i)
	switch {
	case c.Family == sqldb.UUID:
		text = bytes.ToLower(bytes.ReplaceAll(text, []byte("-"), nil))
	case c.Type == "character" || c.Type == "char" || c.Type == "nchar":
		text = bytes.TrimRight(text, " ")
	}
	for _, b := range text {
		if out = append(out, b); b == 0 {
			out = append(out, 0xff)
		}
	}
	return append(out, 0, 1)
}

// normalised reports whether the database may store two texts as one value, in a way that appendTo does not know.
func (c identifying) normalised() bool { return c.Family == sqldb.Other || c.Family == sqldb.TimeOfDay }
