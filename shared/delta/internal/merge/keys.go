package merge

import (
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

// appendSequence spells the values of some columns after the keys, so that bytes compare as they do. A null is below every value.
func (k *keyed) appendSequence(out []byte, row, columns int) []byte {
	for _, v := range k.batch.Leaves[k.keys:][:columns] {
		if v.DefAt(row) < v.MaxDef {
			out = append(out, 0)
			continue
		}
		i := int(v.Start(row).Value)
		if out = append(out, 1); v.Storage != column.Bytes {
			out = rewrite.AppendOrdered(out, v, i)
			continue
		}
		// A text ends in two zeros, and a zero within it is followed by a one.
		for _, b := range v.BytesAt(i) {
			if out = append(out, b); b == 0 {
				out = append(out, 1)
			}
		}
		out = append(out, 0, 0)
	}
	return out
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
