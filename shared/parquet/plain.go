package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/lakedrop/lakedrop/shared/column"
)

// storage is how a leaf's values are stored.
type storage struct {
	physical parquet.Type
	// size is that of a value, or the least for a byte array.
	size int
	// mask takes the sign off an unsigned INT32.
	mask int64
}

func (f *opened) storageOf(leaf *node) storage {
	described := f.meta.Schema.Column(leaf.first)
	s := storage{physical: described.PhysicalType(), size: described.PhysicalType().ByteSize(), mask: -1}
	switch s.physical {
	case parquet.Types.ByteArray:
		s.size = 4
	case parquet.Types.FixedLenByteArray:
		s.size = described.TypeLength()
	}
	if leaf.scalar.unsigned {
		s.mask = math.MaxUint32
	}
	return s
}

func (s storage) mayHold(data []byte, count int) bool { return s.size > 0 && count <= len(data)/s.size }

// readPlain adds count values that are not booleans, and returns what follows them.
func (s storage) readPlain(to *values, data []byte, count int) (rest []byte, _ error) {
	if !s.mayHold(data, count) {
		return nil, errFewValues
	}
	little, stored := binary.LittleEndian, data[:count*s.size]
	switch s.physical {
	case parquet.Types.ByteArray:
		return readSized(to, data, count)
	case parquet.Types.Int32:
		added := extend(&to.numbers, count)
		for i := range added {
			added[i] = int64(int32(little.Uint32(stored[4*i:]))) & s.mask
		}
	case parquet.Types.Int64, parquet.Types.Double:
		readWords(extend(&to.numbers, count), stored)
	case parquet.Types.Float:
		added := extend(&to.numbers, count)
		for i := range added {
			added[i] = int64(math.Float64bits(float64(math.Float32frombits(little.Uint32(stored[4*i:])))))
		}
	default:
		ends := extend(&to.ends, count)
		for i := range ends {
			ends[i] = uint32(len(to.bytes) + (i+1)*s.size)
		}
		to.bytes = append(to.bytes, stored...)
	}
	return data[len(stored):], nil
}

func readWords(into []int64, stored []byte) {
	little := binary.LittleEndian
	for ; len(into) >= 4 && len(stored) >= 32; into, stored = into[4:], stored[32:] {
		into[0], into[1] = int64(little.Uint64(stored)), int64(little.Uint64(stored[8:]))
		into[2], into[3] = int64(little.Uint64(stored[16:])), int64(little.Uint64(stored[24:]))
	}
	for i := range into {
		into[i] = int64(little.Uint64(stored[8*i:]))
	}
}

// readSized reads blobs that each follow their length.
func readSized(to *values, data []byte, count int) (rest []byte, _ error) {
	ends, at, from := extend(&to.ends, count), len(to.bytes), 0
	out, page := to.bytes[:cap(to.bytes)], data[:cap(data)]
	for i := range ends {
		size := int(binary.LittleEndian.Uint32(page[from:]))
		if from += 4; from+size > len(data) {
			return nil, errFewValues
		}
		if at+size+column.Piece > len(out) {
			out = slices.Grow(out[:at], max(at, size)+column.Piece)
			out = out[:cap(out)]
		}
		if size <= column.Piece {
			column.CopyPiece((*[column.Piece]byte)(out[at:]), (*[column.Piece]byte)(page[from:]))
		} else {
			copy(out[at:], page[from:from+size])
		}
		at, from = at+size, from+size
		ends[i] = uint32(at)
	}
	to.bytes = out[:at]
	return data[from:], nil
}
