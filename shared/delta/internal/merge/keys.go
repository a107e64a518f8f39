package merge

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
)

// keyed is a batch whose first columns are the keys. It belongs to one goroutine.
type keyed struct {
	batch *column.Batch
	keys  int
	// hashes has one for each row, and null marks the rows that lack a part of their key.
	hashes []uint64
	null   []bool
}

// load hashes a batch a column at a time, which is all that most of a table's rows ever need.
func (k *keyed) load(batch *column.Batch) {
	k.batch = batch
	k.hashes, k.null = slices.Grow(k.hashes[:0], batch.Rows)[:batch.Rows], slices.Grow(k.null[:0], batch.Rows)[:batch.Rows]
	clear(k.hashes)
	clear(k.null)
	for _, v := range batch.Leaves[:k.keys] {
		if v.Dense() && v.Storage == column.Ints {
			for row, n := range v.Ints {
				k.hashes[row] = mix(k.hashes[row], uint64(n))
			}
			continue
		}
		i := 0
		for row := range k.hashes {
			if v.DefAt(row) < v.MaxDef {
				k.null[row] = true
				continue
			}
			k.hashes[row] = mix(k.hashes[row], word(v, i))
			i++
		}
	}
}

func word(v *column.Vector, i int) uint64 {
	switch v.Storage {
	case column.Ints:
		return uint64(v.Ints[i])
	case column.Floats:
		return rewrite.OrderedFloat(v.Floats[i])
	case column.Wide:
		return mix(uint64(v.Wide[i].HighBits()), v.Wide[i].LowBits())
	default:
		return xxh3.Hash(v.BytesAt(i))
	}
}

func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	high, low = bits.Mul64(high^low, 0x9e3779b97f4a7c15)
	return high ^ low
}

// appendKey spells a row's key as its parts, each behind its length. A null has a length that no value has.
func (k *keyed) appendKey(out []byte, row int) []byte {
	for _, v := range k.batch.Leaves[:k.keys] {
		start := len(out)
		out = append(out, 0xff, 0xff, 0xff, 0xff)
		if v.DefAt(row) == v.MaxDef {
			out = rewrite.AppendOrdered(out, v, int(v.Start(row).Value))
			binary.LittleEndian.PutUint32(out[start:], uint32(len(out)-start-4))
		}
	}
	return out
}

// part cuts the n-th part from a key without nulls.
func part(key []byte, n int) []byte {
	for ; n > 0; n-- {
		key = key[4+binary.LittleEndian.Uint32(key):]
	}
	return key[4:][:binary.LittleEndian.Uint32(key)]
}

// appendSequence spells the values of some columns after the keys, so that bytes compare as they do.
func (k *keyed) appendSequence(out []byte, row, columns int) []byte {
	for _, v := range k.batch.Leaves[k.keys:][:columns] {
		out = appendSequencePart(out, v, row)
	}
	return out
}

// appendSequencePart puts a null below every value. No spelling is the start of another.
func appendSequencePart(out []byte, v *column.Vector, row int) []byte {
	if v.DefAt(row) < v.MaxDef {
		return append(out, 0)
	}
	i := int(v.Start(row).Value)
	if v.Storage != column.Bytes {
		return rewrite.AppendOrdered(append(out, 1), v, i)
	}
	// A text ends in two zeros, and a zero within it is followed by a one.
	out = append(out, 1)
	for text, more := v.BytesAt(i), true; more; {
		var piece []byte
		piece, text, more = bytes.Cut(text, []byte{0})
		if out = append(append(out, piece...), 0, 0); more {
			out[len(out)-1] = 1
		}
	}
	return out
}

// readSequencePart adds the first value of a spelled sequence to a vector, and returns the rest.
func readSequencePart(v *column.Vector, spelled []byte) []byte {
	switch {
	case spelled[0] == 0:
		v.AppendNull(0)
		return spelled[1:]
	case v.Storage != column.Bytes:
		return rewrite.ReadOrdered(v, spelled[1:])
	}
	for spelled = spelled[1:]; ; {
		piece, rest, _ := bytes.Cut(spelled, []byte{0})
		if rest[0] == 0 {
			v.AppendBytes(piece)
			return rest[1:]
		}
		v.Bytes, spelled = append(append(v.Bytes, piece...), 0), rest[1:]
	}
}

// describe spells a row's key for a message.
func (k *keyed) describe(row int) string {
	const shown = 80
	parts := make([]string, k.keys)
	for i, node := range k.batch.Columns[:k.keys] {
		text, _ := node.Text(row)
		parts[i] = node.Name + " = " + strconv.Quote(text[:min(len(text), shown)])
	}
	return strings.Join(parts, ", ")
}
