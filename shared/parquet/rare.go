package parquet

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// This file has arrow-go decode the values of a page in one of the other encodings.

// arrow-go allocates whatever a page in a delta encoding claims to need.
const maxDeltaBlock, maxDeltaValues = 1 << 20, 1 << 25

var errLength = errors.New("a value's length is impossible for its type")

// onePage passes for the pages of a column that has no levels.
type onePage struct {
	// PageReader is nil: reading from front to back needs only the methods below.
	file.PageReader
	page  file.Page
	given bool
}

func (p *onePage) Page() file.Page { return p.page }
func (p *onePage) Err() error      { return nil }
func (p *onePage) Close() error    { return nil }

func (p *onePage) Next() (more bool) {
	more, p.given = !p.given, true
	return more
}

// rareValues starts on a page's values, of which there are count at most.
func (p *pages) rareValues(encoding parquet.Encoding, data []byte, count int) (valueReader, error) {
	if err := p.checkRare(encoding, data, count); err != nil {
		return nil, err
	}
	s, physical := p.storage, p.storage.physical
	fixed := physical == parquet.Types.FixedLenByteArray
	if fixed && encoding == parquet.Encodings.DeltaByteArray {
		// arrow-go decodes prefixed values only as variable-length ones.
		physical = parquet.Types.ByteArray
	}
	narrow := physical == parquet.Types.Int32
	if narrow && encoding == parquet.Encodings.DeltaBinaryPacked && !regularDeltas(data) {
		// DuckDB works out the differences in 64 bits. The low half of each sum is the value.
		physical = parquet.Types.Int64
		p.note(false)
	}
	if encoding == parquet.Encodings.ByteStreamSplit {
		count = len(data) / max(s.size, 1)
	}
	node, err := pqschema.NewPrimitiveNode("values", parquet.Repetitions.Required, physical, -1, int32(s.size))
	if err != nil {
		return nil, err
	}
	page := file.NewDataPageV1(memory.NewBufferBytes(data), int32(count), encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(len(data)))
	//nolint:staticcheck // No other call takes a page reader of our own.
	reader := file.NewColumnReader(pqschema.NewColumn(node, 0, 0), &onePage{page: page}, memory.DefaultAllocator, nil)
	switch r := reader.(type) {
	case *file.Int32ColumnChunkReader:
		return readWith(r, func(to *values, from []int32) error {
			for _, n := range from {
				to.numbers = append(to.numbers, int64(n)&s.mask)
			}
			return nil
		}), nil
	case *file.Int64ColumnChunkReader:
		return readWith(r, func(to *values, from []int64) error {
			if narrow {
				for i, n := range from {
					from[i] = int64(int32(n)) & s.mask
				}
			}
			to.numbers = append(to.numbers, from...)
			return nil
		}), nil
	case *file.Float32ColumnChunkReader:
		return readWith(r, keepFloats[float32]), nil
	case *file.Float64ColumnChunkReader:
		return readWith(r, keepFloats[float64]), nil
	case *file.ByteArrayColumnChunkReader:
		return readWith(r, func(to *values, from []parquet.ByteArray) error {
			if fixed && slices.ContainsFunc(from, func(blob parquet.ByteArray) bool { return len(blob) != s.size }) {
				return errLength
			}
			return keepBlobs(to, from)
		}), nil
	case *file.FixedLenByteArrayColumnChunkReader:
		return readWith(r, keepBlobs[parquet.FixedLenByteArray]), nil
	}
	return nil, errors.New("a page's encoding does not suit its type")
}

func (p *pages) checkRare(encoding parquet.Encoding, data []byte, count int) error {
	switch {
	case slices.Contains(deltaEncodings, encoding):
		if block, _ := binary.Uvarint(data); block > maxDeltaBlock || count > maxDeltaValues {
			return errors.New("a page's size is impossible")
		}
	case !slices.Contains(plainEncodings, encoding) && encoding != parquet.Encodings.ByteStreamSplit:
		name := "ALP"
		if encoding != parquet.Encodings.ALP {
			name = fmt.Sprintf("number %d", int(encoding))
		}
		return input.Refuse("column %s uses the Parquet encoding %s, which is not supported: write the file with its writer's default encodings", input.Quote(p.path), name)
	}
	return nil
}

type batchReader[T any] interface {
	ReadBatchInPage(size int64, into []T, defs, reps []int16) (int64, int, error)
	HasNext() bool
	Err() error
}

func readWith[T any](r batchReader[T], keep func(to *values, from []T) error) valueReader {
	var scratch []T
	return func(to *values, count int) error {
		if !r.HasNext() {
			return cmp.Or(r.Err(), errFewValues)
		}
		// Some decoders write into the slices that they are given, which may point into the page.
		scratch = scratch[:0]
		clear(extend(&scratch, count))
		if _, read, err := r.ReadBatchInPage(int64(count), scratch, nil, nil); err != nil || read != count {
			return cmp.Or(err, errFewValues)
		}
		return keep(to, scratch)
	}
}

func keepBlobs[T ~[]byte](to *values, from []T) error {
	for _, blob := range from {
		to.addBlob(blob)
	}
	return nil
}

func keepFloats[T float32 | float64](to *values, from []T) error {
	added := extend(&to.numbers, len(from))
	for i, v := range from {
		added[i] = int64(math.Float64bits(float64(v)))
	}
	return nil
}
