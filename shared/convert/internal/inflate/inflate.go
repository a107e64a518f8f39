// Package inflate unpacks Deflate (RFC 1951), gzip (RFC 1952), and the Deflate64 of zip archives. Of the first
// two it takes what compress/flate and compress/gzip take, only faster: docs/performance.md has the figures.
package inflate

import (
	"errors"
	"io"
	"slices"
	"sync"
)

// ErrCorrupt means that the data is not Deflate. Data that ends too soon gives io.ErrUnexpectedEOF.
var ErrCorrupt = errors.New("it is not valid Deflate")

const (
	window = 32 << 10
	// piece is how many bytes of a match are copied at a time.
	piece = 16
	// A round of symbols reads up to inMargin bytes, and writes up to two literals and the longest match.
	inSize, inMargin   = 128 << 10, 16
	outSize, outMargin = 256 << 10, 512
	outLimit           = outSize - outMargin
)

// decoder reads one Deflate stream after another, and the bytes between them.
type decoder struct {
	// word has the next count bits, and above them perhaps some of in[at:].
	word  uint64
	count uint
	// in[at:filled] is unread. Once the source has ended, all from real on is padding.
	at, filled, real int
	source           io.Reader
	sourceErr        error

	// out[given:end] has not been handed out, and a match may reach back to floor.
	given, end, floor int
	inBlock, last     bool
	// stored is what is left of a block that is not compressed.
	stored int
	// wide means Deflate64. longLeft is what is left to copy of a match of its own kind.
	wide                   bool
	longLeft, longDistance int
	err                    error

	*buffers
}

type buffers struct {
	lit  [litSize]uint32
	dist [distSize]uint32
	// fixed says that lit and dist hold the fixed codes, which a stream that is flushed often has in every block.
	fixed bool
	in    [inSize + inMargin]byte
	out   [outSize + piece]byte
}

// spare keeps an archive of many small members from allocating for each.
var spare = sync.Pool{New: func() any { return new(buffers) }}

// NewReader unpacks a Deflate stream. It may read past the stream's end.
func NewReader(r io.Reader) io.ReadCloser { return newDecoder(r) }

// NewReader64 unpacks Deflate64, which has twice the window, and matches of up to 64 KiB.
func NewReader64(r io.Reader) io.ReadCloser {
	d := newDecoder(r)
	d.wide, d.fixed = true, false
	return d
}

func newDecoder(r io.Reader) *decoder {
	b, _ := spare.Get().(*buffers)
	return &decoder{source: r, buffers: b}
}

func (d *decoder) Close() error {
	if d.buffers != nil {
		spare.Put(d.buffers)
		*d = decoder{err: io.ErrClosedPipe}
	}
	return nil
}

func (d *decoder) Read(p []byte) (int, error) {
	// Small blocks are gathered, so that the caller does not pay for each.
	for d.err == nil && (d.given == d.end || d.end-d.given < len(p) && d.end < outLimit) {
		d.slide()
		good := d.end
		d.err = d.step()
		// What was made of the padding is no data.
		if d.overran() {
			d.end, d.err = good, d.cutShort()
		}
	}
	if d.given == d.end {
		return 0, d.err
	}
	n := copy(p, d.out[d.given:d.end])
	d.given += n
	return n, nil
}

// restart goes on with a new stream.
func (d *decoder) restart() { d.floor, d.last, d.err = d.end, false, nil }

func (d *decoder) overran() bool { return d.sourceErr != nil && 8*d.at-int(d.count) > 8*d.real }

func (d *decoder) cutShort() error {
	if d.sourceErr == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		return io.ErrUnexpectedEOF
	}
	return d.sourceErr
}

// fill sees to it that there is input for a round, if need be by padding it with zeros.
func (d *decoder) fill() {
	if d.at+inMargin <= d.filled {
		return
	}
	// The bytes in word stay, since align gives them back.
	from := max(d.at-8, 0)
	d.filled = copy(d.in[:], d.in[from:d.filled])
	d.at, d.real = d.at-from, d.real-from
	for d.sourceErr == nil && d.filled < d.at+inMargin {
		var n int
		n, d.sourceErr = d.source.Read(d.in[d.filled : inSize-2*inMargin])
		d.filled += n
		d.real = d.filled
	}
	if d.sourceErr != nil {
		clear(d.in[d.filled:][:2*inMargin])
		d.filled += 2 * inMargin
	}
}

// peek has word hold at least n bits, which are 32 at most.
func (d *decoder) peek(n uint) uint64 {
	for d.fill(); d.count < n; d.at, d.count = d.at+1, d.count+8 {
		d.word |= uint64(d.in[d.at]) << d.count
	}
	return d.word & (1<<n - 1)
}

func (d *decoder) take(n uint) int {
	value := d.peek(n)
	d.word, d.count = d.word>>n, d.count-n
	return int(value)
}

// align goes on at the next whole byte, with word empty.
func (d *decoder) align() { d.at, d.word, d.count = d.at-int(d.count/8), 0, 0 }

// slide makes room in a full output, all of which has been handed out.
func (d *decoder) slide() {
	if d.end >= outLimit {
		kept := window
		if d.wide {
			kept *= 2
		}
		drop := d.end - kept
		copy(d.out[:], d.out[drop:d.end])
		d.given, d.end, d.floor = kept, kept, max(d.floor-drop, 0)
	}
}

// step does a piece of the work.
func (d *decoder) step() error {
	switch d.fill(); {
	case d.longLeft != 0:
		return d.longMatch()
	case d.inBlock:
		return d.symbols()
	case d.stored > 0:
		n := copy(d.out[d.end:outLimit], d.in[d.at:min(d.filled, d.at+d.stored)])
		d.at, d.end, d.stored = d.at+n, d.end+n, d.stored-n
		return nil
	case d.last:
		d.align()
		return io.EOF
	}
	return d.startBlock()
}

func (d *decoder) startBlock() error {
	d.last = d.take(1) == 1
	switch d.take(2) {
	case 0:
		d.align()
		if d.stored = d.take(16); d.take(16) != d.stored^0xffff {
			return ErrCorrupt
		}
		return nil
	case 1:
		d.inBlock = true
		if d.fixed {
			return nil
		}
		d.fixed = !d.wide
		return d.useCodes(fixedLengths[:288], fixedLengths[288:])
	case 2:
		d.fixed = false
		return d.readCodes()
	}
	return ErrCorrupt
}

var fixedLengths = slices.Concat(
	slices.Repeat([]uint8{8}, 144), slices.Repeat([]uint8{9}, 112), slices.Repeat([]uint8{7}, 24), slices.Repeat([]uint8{8}, 8), slices.Repeat([]uint8{5}, 32))

func (d *decoder) useCodes(lit, dist []uint8) error {
	ofLit, ofDist := litMeaning, distMeaning
	if d.wide {
		ofLit, ofDist = litMeaning64, distMeaning64
	}
	d.inBlock = true
	if !build(d.lit[:], litBits, lit, ofLit) || !build(d.dist[:], distBits, dist, ofDist) {
		return ErrCorrupt
	}
	return nil
}

// readCodes reads the lengths of a block's own codes, which are themselves in a code.
func (d *decoder) readCodes() error {
	const lengthBits = 7
	lits, dists, given := d.take(5)+257, d.take(5)+1, d.take(4)+4
	var ofLengths [19]uint8
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:given] {
		ofLengths[symbol] = uint8(d.take(3))
	}
	var table [1 << lengthBits]uint32
	if lits > litSymbols || dists > distSymbols && !d.wide || !build(table[:], lengthBits, ofLengths[:], lengthMeaning) {
		return ErrCorrupt
	}
	lengths := make([]uint8, 0, litSymbols+distSymbols)
	for len(lengths) < lits+dists {
		entry := table[d.peek(lengthBits)]
		d.take(uint(entry & 63))
		length, times := uint8(entry>>16), 1
		switch {
		case entry&isBad != 0, length == 16 && len(lengths) == 0:
			return ErrCorrupt
		case length == 16:
			length, times = lengths[len(lengths)-1], 3+d.take(2)
		case length == 17:
			length, times = 0, 3+d.take(3)
		case length == 18:
			length, times = 0, 11+d.take(7)
		}
		if len(lengths)+times > lits+dists {
			return ErrCorrupt
		}
		for range times {
			lengths = append(lengths, length)
		}
	}
	return d.useCodes(lengths[:lits], lengths[lits:])
}
