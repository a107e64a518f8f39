package column

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// PackRow spells one row in few bytes, for UnpackRow to read back in the same process.
func (b *Batch) PackRow(out []byte, row int) []byte {
	for _, v := range b.Leaves {
		start, end := v.Start(row), v.Start(row+1)
		if v.MaxRep > 0 {
			out = binary.AppendUvarint(out, uint64(end.Entry-start.Entry))
		}
		value := int(start.Value)
		for entry := int(start.Entry); entry < int(end.Entry); entry++ {
			if v.MaxRep > 0 {
				out = append(out, v.Rep[entry])
			}
			def := v.DefAt(entry)
			out = append(out, def)
			if def == v.MaxDef {
				out = packValue(out, v, value)
				value++
			}
		}
	}
	return out
}

func packValue(out []byte, v *Vector, i int) []byte {
	switch v.Storage {
	case Ints:
		return binary.AppendVarint(out, v.Ints[i])
	case Floats:
		return binary.LittleEndian.AppendUint64(out, math.Float64bits(v.Floats[i]))
	case Wide:
		return binary.AppendUvarint(binary.AppendVarint(out, v.Wide[i].HighBits()), v.Wide[i].LowBits())
	default:
		text := v.BytesAt(i)
		return append(binary.AppendUvarint(out, uint64(len(text))), text...)
	}
}

// UnpackRow adds the first row in data, and returns the rest.
func (b *Batch) UnpackRow(data []byte) []byte {
	for _, v := range b.Leaves {
		entries := uint64(1)
		if v.MaxRep > 0 {
			entries, data = cutUvarint(data)
		}
		for range entries {
			if v.MaxRep > 0 {
				v.Rep, data = append(v.Rep, data[0]), data[1:]
			}
			if def := data[0]; def == v.MaxDef {
				data = unpackValue(v, data[1:])
			} else {
				v.AppendNull(def)
				data = data[1:]
			}
		}
	}
	b.EndRow()
	return data
}

func unpackValue(v *Vector, data []byte) []byte {
	switch v.Storage {
	case Ints:
		value, n := binary.Varint(data)
		v.Ints = append(v.Ints, value)
		return data[n:]
	case Floats:
		v.Floats = append(v.Floats, math.Float64frombits(binary.LittleEndian.Uint64(data)))
		return data[8:]
	case Wide:
		high, n := binary.Varint(data)
		low, rest := cutUvarint(data[n:])
		v.Wide = append(v.Wide, decimal128.New(high, low))
		return rest
	default:
		length, rest := cutUvarint(data)
		v.AppendBytes(rest[:length])
		return rest[length:]
	}
}

func cutUvarint(data []byte) (uint64, []byte) {
	value, n := binary.Uvarint(data)
	return value, data[n:]
}
