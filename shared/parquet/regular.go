package parquet

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
)

// This package reads past some damage at which other engines stop. The values that it gives are safe to
// encode again, but the file itself would make a table unreadable. So only a file that is regular,
// which here means just as a writer would have left it, is copied in.

// regularFooter reports whether the footer holds nothing that was skipped or is out of shape.
func (f *opened) regularFooter(ctx context.Context) bool {
	stored, _ := f.source.held(f.dataEnd, f.source.object.Size-trailer)
	again, err := f.meta.Serialize(ctx)
	if orders := len(f.meta.ColumnOrders); err != nil || !bytes.Equal(again, stored) || orders != 0 && orders != len(f.leaves) {
		return false
	}
	for _, group := range f.meta.RowGroups {
		for i, chunk := range group.Columns {
			sizes, leaf := chunk.MetaData.SizeStatistics, f.leaves[i]
			if sizes != nil && (!countsLevels(sizes.DefinitionLevelHistogram, leaf.def) || !countsLevels(sizes.RepetitionLevelHistogram, leaf.rep)) {
				return false
			}
		}
	}
	if hint := f.meta.KeyValueMetadata().FindValue("ARROW:schema"); hint != nil {
		_, err = base64.StdEncoding.DecodeString(*hint)
	}
	return err == nil
}

func countsLevels(histogram []int64, top int16) bool {
	return len(histogram) == 0 || len(histogram) == int(top)+1
}

// regular reports whether the header has every field that its type requires.
func (h *pageHeader) regular() bool {
	details := map[int]int{typeDataPage: v1RepEncoding, typeDictionaryPage: dictionaryEncoding, typeDataPageV2: v2RepBytes}[h.value[headerType]]
	detailID := map[int]int16{typeDataPage: headerV1, typeDictionaryPage: headerDictionary, typeDataPageV2: headerV2}[h.value[headerType]]
	return !h.odd && h.detailID == detailID && h.hasUpTo(headerPacked) && h.detail.hasUpTo(details)
}

func (n *numbers) hasUpTo(last int) bool {
	for id := 1; id <= last; id++ {
		if !n.isSet[id] {
			return false
		}
	}
	return true
}

// cutSized takes off bytes that follow their length. rest is nil if they are not all there.
func cutSized(data []byte) (sized, rest []byte) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:]
}

// regular reports, before the first read, whether all is in whole runs. Engines disagree on levels that have none.
func (h *hybrid) regular() bool {
	for data := h.rest; len(data) > 0; {
		header, n := binary.Uvarint(data)
		size := uint64(h.width+7) / 8
		if header&1 == 1 {
			size = header >> 1 * uint64(h.width)
		}
		if n <= 0 || header < 2 || header >= 1<<32 || size > uint64(len(data)-n) {
			return false
		}
		data = data[n+int(size):]
	}
	return h.width <= 32 && h.packed == nil
}

// regularDeltas reports whether a page of INT32 in DELTA_BINARY_PACKED keeps its first value and its differences to 32 bits.
func regularDeltas(data []byte) bool {
	sound := true
	// next reads a number of 32 bits. Zigzag makes one of each int32, and of no other.
	next := func() uint64 {
		number, n := binary.Uvarint(data)
		data, sound = data[max(n, 0):], sound && n > 0 && number < 1<<32
		return number
	}
	block, minis, count, _ := next(), next(), next(), next()
	if !sound || minis == 0 || minis > block {
		return false
	}
	for done, perMini := uint64(1), block/minis; done < count; {
		if next(); !sound || minis > uint64(len(data)) {
			return false
		}
		size := minis
		// The widths of miniblocks past the last value mean nothing.
		for i := uint64(0); i < minis && done < count; i, done = i+1, done+perMini {
			if data[i] > 32 {
				return false
			}
			size += uint64(data[i]) * perMini / 8
		}
		data = data[min(size, uint64(len(data))):]
	}
	return true
}
