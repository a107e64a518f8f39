package workbook

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/sheet"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
)

// maxTape leaves half of a function's usual disk to others.
const maxTape = 256 << 20

// tape keeps a sheet's cells from the pass that infers its columns, so that the next need not unpack
// and scan them again. Where it finds no room, the sheet is read again.
type tape struct {
	// spool has a frame for each Read: the sizes of its text and of its list, and then those.
	spool  unpack.Spool
	ranges sheet.Ranges
	whole  bool
}

// A cell in a frame is its length, its row, its column, its kind and its origin.
const frameHead, tapedCell = 8, 12

// recorder is a stream that fills a tape, until it is stopped.
type recorder struct {
	sheet.Stream
	tape  *tape
	frame []byte
}

func (r *recorder) stop() {
	if r.tape != nil && !r.tape.whole {
		r.tape.spool.Close()
	}
	r.tape = nil
}

func (r *recorder) Close() {
	r.stop()
	r.Stream.Close()
}

func (r *recorder) Read(to *sheet.Cells) (more bool, err error) {
	start, first := len(to.Data), len(to.List)
	if more, err = r.Stream.Read(to); err != nil || r.tape == nil {
		return more, err
	}
	order, data, list := binary.LittleEndian, to.Data[start:], to.List[first:]
	r.frame = append(order.AppendUint32(order.AppendUint32(r.frame[:0], uint32(len(data))), uint32(len(list))), data...)
	for _, c := range list {
		r.frame = order.AppendUint32(order.AppendUint64(r.frame, uint64(c.End-c.Start)|uint64(c.Row)<<32), uint32(c.Column)|uint32(c.Kind)<<16|uint32(c.Origin)<<24)
	}
	if _, full := r.tape.spool.Write(r.frame); full != nil || r.tape.spool.Size() > maxTape {
		r.stop()
	} else if !more {
		r.tape.ranges, r.tape.whole = *r.Ranges(), true
	}
	return more, nil
}

// player is the stream of a whole tape.
type player struct {
	tape *tape
	in   *bufio.Reader
	left int64
	list []byte
}

func (t *tape) play() *player {
	size := t.spool.Size()
	return &player{tape: t, in: bufio.NewReaderSize(io.NewSectionReader(&t.spool, 0, size), int(min(size, 256<<10))), left: size}
}

func (p *player) Ranges() *sheet.Ranges { return &p.tape.ranges }

func (p *player) Close() {}

func (p *player) Read(to *sheet.Cells) (more bool, err error) {
	take := func(into []byte, size int) []byte {
		into = slices.Grow(into, size)[:len(into)+size]
		if err == nil {
			_, err = io.ReadFull(p.in, into[len(into)-size:])
		}
		p.left -= int64(size)
		return into
	}
	order, at := binary.LittleEndian, uint32(len(to.Data))
	p.list = take(p.list[:0], frameHead)
	if err == nil {
		to.Data = take(to.Data, int(order.Uint32(p.list)))
		p.list = take(p.list[:0], tapedCell*int(order.Uint32(p.list[4:])))
	}
	if err != nil {
		return false, fmt.Errorf("read a sheet's cells from temporary disk: %w", err)
	}
	// A stream puts each cell's text straight after the last one's.
	for cell := range slices.Chunk(p.list, tapedCell) {
		c := sheet.Cell{
			Cell:  grid.Cell{Start: at, End: at + order.Uint32(cell)},
			Place: sheet.Place{Row: int32(order.Uint32(cell[4:])), Column: order.Uint16(cell[8:])},
			Kind:  grid.Kind(cell[10]), Origin: sheet.Origin(cell[11]),
		}
		to.List, at = append(to.List, c), at+uint32(len(grid.Whole(to.Data, c.Cell, c.Kind)))
	}
	return p.left > 0, nil
}
