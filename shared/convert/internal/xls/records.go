package xls

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
)

// The records that matter, by their names in the specification, [MS-XLS].
const (
	recordFormula    = 0x006
	recordEOF        = 0x00a
	recordDate1904   = 0x022
	recordFilePass   = 0x02f
	recordContinue   = 0x03c
	recordWriter     = 0x05c // WriteAccess
	recordBoundSheet = 0x085
	recordMulRK      = 0x0bd
	recordRString    = 0x0d6
	recordXF         = 0x0e0
	recordMergeCells = 0x0e5
	recordSST        = 0x0fc
	recordLabelSST   = 0x0fd
	recordRecalcID   = 0x1c1
	recordNumber     = 0x203
	recordLabel      = 0x204
	recordBoolErr    = 0x205
	recordString     = 0x207
	recordRK         = 0x27e
	recordFormat     = 0x41e
	recordBOF        = 0x809
)

var (
	errCut   = sheet.Damaged("it ends too soon")
	errShort = sheet.Damaged("a record is too short")
)

// records reads BIFF8. After a failure it gives only zeros.
type records struct {
	ctx   context.Context
	in    *bufio.Reader
	count int
	err   error

	// rest is what is unread of the current record.
	rest  []byte
	units []uint16
	text  []byte
}

const headerSize = 4

func newRecords(ctx context.Context, in io.Reader) *records {
	return &records{ctx: ctx, in: bufio.NewReaderSize(in, headerSize+1<<16)}
}

func (r *records) fail(err error) {
	r.rest = nil
	if r.err == nil {
		r.err = err
	}
}

func (r *records) peek(size int) []byte {
	data, err := r.in.Peek(size)
	if errors.Is(err, io.EOF) {
		err = errCut
	}
	if err != nil || r.err != nil {
		r.fail(err)
		return make([]byte, size)
	}
	return data
}

// next moves to the next record, and gives its type.
func (r *records) next() uint16 {
	size := headerSize + int(binary.LittleEndian.Uint16(r.peek(headerSize)[2:]))
	record := r.peek(size)
	_, _ = r.in.Discard(size) // They are in the buffer.
	if r.err == nil {
		r.rest = record[headerSize:]
	}
	if r.count++; r.count%4096 == 0 && r.ctx.Err() != nil {
		r.fail(r.ctx.Err())
	}
	return binary.LittleEndian.Uint16(record)
}

// goesOn reports whether the record has more, in a record that continues it if need be.
func (r *records) goesOn() bool {
	for len(r.rest) == 0 && r.err == nil && binary.LittleEndian.Uint16(r.peek(2)) == recordContinue {
		r.next()
	}
	return len(r.rest) > 0
}

// number reads one of up to eight bytes.
func (r *records) number(size int) (value uint64) {
	if len(r.rest) >= size && cap(r.rest) >= 8 {
		value, r.rest = binary.LittleEndian.Uint64(r.rest[:8])&(1<<(8*size)-1), r.rest[size:]
		return value
	}
	for i := range size {
		if len(r.rest) == 0 && !r.goesOn() {
			r.fail(errShort)
			return 0
		}
		value, r.rest = value|uint64(r.rest[0])<<(8*i), r.rest[1:]
	}
	return value
}

func (r *records) skip(size uint64) {
	for size > 0 && r.goesOn() {
		n := min(size, uint64(len(r.rest)))
		size, r.rest = size-n, r.rest[n:]
	}
}

// string reads a text whose length has so many bytes. It lasts until the next.
func (r *records) string(lengthSize int) []byte {
	const wide, phonetic, rich = 1, 4, 8
	length, flags, extra := int(r.number(lengthSize)), uint64(0), uint64(0)
	if length > 0 || len(r.rest) > 0 {
		flags = r.number(1)
	}
	if flags&rich != 0 {
		extra = 4 * r.number(2)
	}
	if flags&phonetic != 0 {
		extra += r.number(4)
	}
	for r.units = r.units[:0]; len(r.units) < length && r.err == nil; {
		// Where a text is continued, it says anew whether its characters have one byte or two.
		switch {
		case len(r.rest) == 0:
			flags = r.number(1)
		case flags&wide == 0:
			r.units, r.rest = append(r.units, uint16(r.rest[0])), r.rest[1:]
		default:
			r.units = append(r.units, uint16(r.number(2)))
		}
	}
	r.skip(extra)
	r.text = sheet.AppendUTF16(r.text[:0], r.units)
	return r.text
}
