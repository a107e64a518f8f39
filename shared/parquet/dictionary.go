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

// read replaces the values with the count that a page has, and reports whether they are all of it. It keeps a page of blobs.
func (d *dictionary) read(s storage, page []byte, count int) (exact bool, _ error) {
	*d = dictionary{numbers: d.numbers[:0], blobs: d.blobs[:0]}
	if s.physical != parquet.Types.ByteArray && s.physical != parquet.Types.FixedLenByteArray && s.physical != parquet.Types.Int96 {
		read := values{numbers: d.numbers}
		rest, err := s.readPlain(&read, page, count)
		d.numbers = read.numbers
		return len(rest) == 0, err
	}
	if !s.mayHold(page, count) {
		return false, errFewValues
	}
	d.page = page[:cap(page)]
	rest := page
	for i := range extend(&d.blobs, count) {
		var blob []byte
		if s.physical != parquet.Types.ByteArray {
			blob, rest = rest[:s.size], rest[s.size:]
		} else if blob, rest = cutSized(rest); rest == nil {
			return false, errFewValues
		}
		d.blobs[i].start, d.blobs[i].size, d.widest = uint32(len(page)-len(rest)-len(blob)), uint32(len(blob)), max(d.widest, len(blob))
	}
	return len(rest) == 0, nil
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
	const half, short = 16, 32
	at, ends := uint32(len(to.bytes)), extend(&to.ends, len(indexes))
	out := slices.Grow(to.bytes, len(indexes)*d.widest+column.Piece)
	out = out[:cap(out)]
	blobs, page := d.blobs, d.page
	for i, index := range indexes[:len(ends)] {
		if int(index) >= len(blobs) {
			return errIndex
		}
		blob := blobs[index]
		if blob.size <= short {
			to, from := (*[short]byte)(out[at:]), (*[short]byte)(page[blob.start:])
			*(*[half]byte)(to[:]) = [half]byte(from[:])
			*(*[half]byte)(to[half:]) = [half]byte(from[half:])
		} else {
			column.CopyText(out[at:], page[blob.start:], int(blob.size))
		}
		at += blob.size
		ends[i] = at
	}
	to.bytes = out[:at]
	return nil
}
