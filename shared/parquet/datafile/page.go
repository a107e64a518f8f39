package datafile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/lakedrop/lakedrop/shared/column"
)

// Parquet's page types and encodings.
const (
	dataPage       = 0
	dictionaryPage = 2

	encodingPlain      = 0
	encodingRLE        = 3
	encodingDictionary = 8
)

// page is a finished page, with its header.
type page struct {
	data []byte
	// unpacked is the size that data would have without compression.
	unpacked int
	entries  int
	summary  summary
}

// encoder makes pages. It holds the scratch memory of one goroutine.
type encoder struct {
	codec        codec
	gzip         *gzip.Writer
	thrift       thriftWriter
	body, packed []byte
	levels       []uint8
	indexes      []uint32
	trials       [][2]trial
	quick        []byte
}

func newEncoder(c codec) *encoder {
	return &encoder{codec: c, thrift: newThriftWriter()}
}

// plainPage encodes a vector's entries without a dictionary.
func (e *encoder) plainPage(l *leaf, v *column.Vector) (page, error) {
	if err := e.startPage(l, v); err != nil {
		return page{}, err
	}
	e.body = appendPlain(e.body, l, v)
	made := e.finishPage(dataPage, encodingPlain, v.Len(), e.compressPage(l, false, v))
	made.summary = summarize(v)
	return made, nil
}

// indexedPage encodes a vector whose values e.indexes has, as places in a dictionary of that size.
func (e *encoder) indexedPage(l *leaf, v *column.Vector, size int) (page, error) {
	if err := e.startPage(l, v); err != nil {
		return page{}, err
	}
	width := bits.Len(uint(max(size-1, 1)))
	e.body = appendHybrid(append(e.body, byte(width)), e.indexes, width)
	made := e.finishPage(dataPage, encodingDictionary, v.Len(), e.compressPage(l, true, v))
	made.summary.nulls = int64(v.Nulls)
	return made, nil
}

// dictionaryPage encodes a dictionary's values, whose bounds are those of the pages that use it.
func (e *encoder) dictionaryPage(l *leaf, values *column.Vector) page {
	e.body = appendPlain(e.body[:0], l, values)
	made := e.finishPage(dictionaryPage, encodingPlain, values.Len(), e.compress())
	made.entries, made.summary = 0, summarize(values)
	return made
}

// startPage begins e.body with the vector's levels.
func (e *encoder) startPage(l *leaf, v *column.Vector) error {
	e.body = e.body[:0]
	if v.MaxRep > 0 {
		e.appendLevels(v.Rep, v.MaxRep, 0)
	}
	maxDef := l.levels[v.MaxDef]
	e.levels = e.levels[:0]
	if v.Nulls > 0 {
		e.levels = grown(e.levels, len(v.Def))
		for i, def := range v.Def {
			e.levels[i] = l.levels[def]
		}
		if bytes.IndexByte(e.levels, forbidden) >= 0 {
			return fmt.Errorf("a null reached %s, which does not allow one", strings.Join(l.path, "."))
		}
		for range v.Len() - len(v.Def) {
			e.levels = append(e.levels, maxDef)
		}
	}
	if maxDef > 0 {
		e.appendLevels(e.levels, maxDef, v.Len()-len(e.levels))
	}
	return nil
}

// appendLevels writes either levels or a run of the highest level, after their length in bytes.
func (e *encoder) appendLevels(levels []uint8, highest uint8, run int) {
	start, width := len(e.body), bits.Len8(highest)
	e.body = append(e.body, 0, 0, 0, 0)
	if run > 0 {
		e.body = appendRun(e.body, uint32(highest), run, width)
	} else {
		e.body = appendHybrid(e.body, levels, width)
	}
	binary.LittleEndian.PutUint32(e.body[start:], uint32(len(e.body)-start-4))
}

// finishPage puts a PageHeader before packed, which is e.body compressed.
func (e *encoder) finishPage(kind, encoding, entries int, packed []byte) page {
	t := e.thrift
	header := t.message(func() {
		t.i32(1, kind)
		t.i32(2, len(e.body))
		t.i32(3, len(packed))
		if kind == dictionaryPage {
			t.structure(7, func() {
				t.i32(1, entries)
				t.i32(2, encoding)
			})
			return
		}
		t.structure(5, func() {
			t.i32(1, entries)
			t.i32(2, encoding)
			t.i32(3, encodingRLE)
			t.i32(4, encodingRLE)
		})
	})
	data := append(append(newPageData(len(header)+len(packed)), header...), packed...)
	return page{data: data, unpacked: len(header) + len(e.body), entries: entries}
}

// appendPlain writes a vector's values in the PLAIN encoding.
func appendPlain(out []byte, l *leaf, v *column.Vector) []byte {
	little := binary.LittleEndian
	out = slices.Grow(out, v.Size())
	switch l.physical {
	case typeBoolean:
		return appendBits(out, v.Ints, 1)
	case typeInt32:
		for _, value := range v.Ints {
			out = little.AppendUint32(out, uint32(value))
		}
	case typeInt64:
		for _, value := range v.Ints {
			out = little.AppendUint64(out, uint64(value))
		}
	case typeFloat:
		for _, value := range v.Floats {
			out = little.AppendUint32(out, math.Float32bits(float32(value)))
		}
	case typeDouble:
		for _, value := range v.Floats {
			out = little.AppendUint64(out, math.Float64bits(value))
		}
	case typeFixed:
		var full [16]byte
		unused := len(full) - fixedWidth(l.t.Precision)
		for _, value := range v.Wide {
			binary.BigEndian.PutUint64(full[:], uint64(value.HighBits()))
			binary.BigEndian.PutUint64(full[8:], value.LowBits())
			out = append(out, full[unused:]...)
		}
	case typeByteArray:
		return appendTexts(out, v)
	}
	return out
}

// appendTexts writes each string after its length.
func appendTexts(out []byte, v *column.Vector) []byte {
	at, start, from := len(out), 0, v.Bytes[:cap(v.Bytes)]
	out = slices.Grow(out, len(v.Bytes)+4*len(v.Ends)+column.Piece)
	out = out[:cap(out)]
	for _, end := range v.Ends {
		size := int(end) - start
		binary.LittleEndian.PutUint32(out[at:], uint32(size))
		at += 4
		if size <= column.Piece && start+column.Piece <= len(from) {
			column.CopyPiece((*[column.Piece]byte)(out[at:]), (*[column.Piece]byte)(from[start:]))
		} else {
			copy(out[at:], from[start:end])
		}
		at, start = at+size, int(end)
	}
	return out[:at]
}
