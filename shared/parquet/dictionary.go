package parquet

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/lakedrop/lakedrop/shared/column"
)

var errIndex = errors.New("a page points past the end of its dictionary")

// dictionary holds the values that a chunk's pages may point to: numbers, or blobs where they lie in its page.
type dictionary struct {
	numbers []int64
	page    []byte
	blobs   []struct{ start, size uint32 }
	// widest is the size of the longest blob.
	widest int
}

// newDictionary keeps a page of count values, and reports whether they are all of it.
func newDictionary(s storage, page []byte, count int) (_ *dictionary, exact bool, _ error) {
	if s.physical != parquet.Types.ByteArray && s.physical != parquet.Types.FixedLenByteArray && s.physical != parquet.Types.Int96 {
		var read values
		rest, err := s.readPlain(&read, page, count)
		return &dictionary{numbers: read.numbers}, len(rest) == 0, err
	}
	if !s.mayHold(page, count) {
		return nil, false, errFewValues
	}
	d, rest := &dictionary{page: page[:cap(page)]}, page
	for i := range extend(&d.blobs, count) {
		var blob []byte
		if s.physical != parquet.Types.ByteArray {
			blob, rest = rest[:s.size], rest[s.size:]
		} else if blob, rest = cutSized(rest); rest == nil {
			return nil, false, errFewValues
		}
		d.blobs[i].start, d.blobs[i].size, d.widest = uint32(len(page)-len(rest)-len(blob)), uint32(len(blob)), max(d.widest, len(blob))
	}
	return d, len(rest) == 0, nil
}

// lookUp adds the values that the indexes point to.
func (d *dictionary) lookUp(to *values, indexes []uint32) error {
	if d.page != nil {
		return d.lookUpBlobs(to, indexes)
	}
	numbers, added := d.numbers, extend(&to.numbers, len(indexes))
	for i, index := range indexes[:len(added)] {
		if int(index) >= len(numbers) {
			return errIndex
		}
		added[i] = numbers[index]
	}
	return nil
}

func (d *dictionary) lookUpBlobs(to *values, indexes []uint32) error {
	const short = 16
	at, ends := uint32(len(to.bytes)), extend(&to.ends, len(indexes))
	out := slices.Grow(to.bytes, len(indexes)*d.widest+column.Piece)
	out = out[:cap(out)]
	blobs, page, allShort := d.blobs, d.page, d.widest <= short
	for i, index := range indexes[:len(ends)] {
		if int(index) >= len(blobs) {
			return errIndex
		}
		blob := blobs[index]
		if allShort {
			*(*[short]byte)(out[at:]) = [short]byte(page[blob.start:])
		} else {
			column.CopyText(out[at:], page[blob.start:], int(blob.size))
		}
		at += blob.size
		ends[i] = at
	}
	to.bytes = out[:at]
	return nil
}
