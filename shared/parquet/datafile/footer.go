package datafile

import (
	"encoding/binary"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/lakedrop/lakedrop/shared/schema"
)

const magic = "PAR1"

// createdBy has the form that parquet-java must be able to parse before it trusts statistics.
const createdBy = "lakedrop version 1.0.0"

// calendarKey and calendarValue, in a footer, tell Spark that old dates are Gregorian. Without them
// it fails on dates before 1582 and times before 1900, or in its LEGACY mode shifts them.
const (
	calendarKey   = "org.apache.spark.version"
	calendarValue = "3.5.0"
)

// annotation gives a kind's converted type, for older readers, and its logical type.
type annotation struct {
	converted int
	logical   int16
}

const notConverted = -1

var annotations = map[schema.Kind]annotation{
	schema.String:       {converted: 0, logical: 1},
	schema.Map:          {converted: 1, logical: 2},
	schema.Array:        {converted: 3, logical: 3},
	schema.Decimal:      {converted: 5, logical: 5},
	schema.Date:         {converted: 6, logical: 6},
	schema.Timestamp:    {converted: 10, logical: 8},
	schema.TimestampNTZ: {converted: notConverted, logical: 8},
	schema.Byte:         {converted: 15, logical: 10},
	schema.Short:        {converted: 16, logical: 10},
}

// schemaElement writes a SchemaElement.
func (t thriftWriter) schemaElement(e element) {
	of := e.field.Type
	if e.children == 0 {
		t.i32(1, physicalType(of))
		if physicalType(of) == typeFixed {
			t.i32(2, fixedWidth(of.Precision))
		}
	}
	t.i32(3, e.repetition)
	t.text(4, e.name)
	if e.children > 0 {
		t.i32(5, e.children)
	}
	note, annotated := annotations[of.Kind]
	if annotated && note.converted != notConverted {
		t.i32(6, note.converted)
	}
	if of.Kind == schema.Decimal {
		t.i32(7, of.Scale)
		t.i32(8, of.Precision)
	}
	if e.numbered {
		t.i32(9, int(e.id))
	}
	if annotated {
		t.structure(10, func() { t.structure(note.logical, func() { t.typeParameters(of) }) })
	}
}

// typeParameters writes a DecimalType, a TimestampType or an IntType.
func (t thriftWriter) typeParameters(of schema.Type) {
	const microseconds = 2
	switch of.Kind {
	case schema.Decimal:
		t.i32(1, of.Scale)
		t.i32(2, of.Precision)
	case schema.Timestamp, schema.TimestampNTZ:
		t.boolean(1, of.Kind == schema.Timestamp)
		t.structure(2, func() { t.structure(microseconds, func() {}) })
	case schema.Byte:
		t.i8(1, 8)
		t.boolean(2, true)
	case schema.Short:
		t.i8(1, 16)
		t.boolean(2, true)
	}
}

// rowGroup returns the RowGroup of a finished group that begins at start in its file.
func (e *encoder) rowGroup(p *plan, g *group, start int64) []byte {
	t := e.thrift
	return t.message(func() {
		offset, unpacked := start, int64(0)
		t.list(1, thrift.STRUCT, len(g.chunks))
		for i := range g.chunks {
			c := &g.chunks[i]
			t.element(func() {
				t.i64(2, offset)
				t.structure(3, func() { t.columnMetaData(&p.leaves[i], c, e.codec.id, offset) })
			})
			offset, unpacked = offset+c.packed, unpacked+c.unpacked
		}
		t.i64(2, unpacked)
		t.i64(3, g.rows)
		t.i64(5, start)
		t.i64(6, offset-start)
	})
}

// columnMetaData writes a ColumnMetaData.
func (t thriftWriter) columnMetaData(l *leaf, c *chunk, codec int, offset int64) {
	t.i32(1, l.physical)
	encodings := []int{encodingPlain, encodingRLE}
	if c.indexedPages > 0 {
		encodings = append(encodings, encodingDictionary)
	}
	t.i32s(2, encodings)
	t.texts(3, l.path)
	t.i32(4, codec)
	t.i64(5, c.entries)
	t.i64(6, c.unpacked)
	t.i64(7, c.packed)
	if c.indexedPages > 0 {
		t.i64(9, offset+int64(len(c.pages[0])))
		t.i64(11, offset)
	} else {
		t.i64(9, offset)
	}
	t.structure(12, func() { t.statistics(l, c.summary) })
	t.encodingStats(c)
}

// encodingStats tells readers whether a chunk's dictionary has all its values, and so can filter.
func (t thriftWriter) encodingStats(c *chunk) {
	dictionaries := min(c.indexedPages, 1)
	var counts [][3]int
	for _, count := range [][3]int{
		{dictionaryPage, encodingPlain, dictionaries},
		{dataPage, encodingDictionary, c.indexedPages},
		{dataPage, encodingPlain, len(c.pages) - c.indexedPages - dictionaries},
	} {
		if count[2] > 0 {
			counts = append(counts, count)
		}
	}
	t.list(13, thrift.STRUCT, len(counts))
	for _, count := range counts {
		t.element(func() {
			t.i32(1, count[0])
			t.i32(2, count[1])
			t.i32(3, count[2])
		})
	}
}

// statistics writes a Statistics.
func (t thriftWriter) statistics(l *leaf, s summary) {
	least, greatest, bounded := s.bounds(l.t)
	var low, high string
	if bounded {
		low, high = least.plain(l), greatest.plain(l)
	}
	// Old readers know only these two fields, which they compare as signed.
	if bounded && l.physical != typeByteArray && l.physical != typeFixed {
		t.text(1, high)
		t.text(2, low)
	}
	t.i64(3, s.nulls)
	if bounded {
		t.text(5, high)
		t.text(6, low)
		t.boolean(7, greatest.text == s.greatest.text)
		t.boolean(8, least.text == s.least.text)
	}
}

// footer returns the FileMetaData, its length and the closing magic.
func (e *encoder) footer(p *plan, rows int64, rowGroups [][]byte) []byte {
	t := e.thrift
	metadata := t.message(func() {
		t.i32(1, 1)
		t.list(2, thrift.STRUCT, 1+len(p.elements))
		t.element(func() {
			t.text(4, "schema")
			t.i32(5, p.topLevel)
		})
		for _, node := range p.elements {
			t.element(func() { t.schemaElement(node) })
		}
		t.i64(3, rows)
		t.list(4, thrift.STRUCT, len(rowGroups))
		for _, rowGroup := range rowGroups {
			t.buffer.Write(rowGroup)
		}
		t.list(5, thrift.STRUCT, 1)
		t.element(func() {
			t.text(1, calendarKey)
			t.text(2, calendarValue)
		})
		t.text(6, createdBy)
		// Each column's bounds follow the order of its type.
		t.list(7, thrift.STRUCT, len(p.leaves))
		for range p.leaves {
			t.element(func() { t.structure(1, func() {}) })
		}
	})
	return append(binary.LittleEndian.AppendUint32(metadata, uint32(len(metadata))), magic...)
}
