package inflate

import (
	"compress/gzip"
	"errors"
	"hash/crc32"
	"io"
)

// firstMagic starts every member.
const firstMagic = 0x1f

// The flags of a gzip header.
const hasCRC, hasExtra, hasName, hasComment = 2, 4, 8, 16

// ErrTrailing means that a whole member is followed by something that is neither a member nor zeros.
var ErrTrailing = errors.New("other bytes follow its end")

// gzipReader reads any number of members. sum and size are of the current one.
type gzipReader struct {
	*decoder
	sum, size uint32
	failure   error
}

// NewGzipReader unpacks gzip, with the errors of compress/gzip for a bad header or checksum.
// Like gzip itself, it takes zeros at the end for the padding that tar and tape drives add.
func NewGzipReader(r io.Reader) (io.ReadCloser, error) {
	g := &gzipReader{decoder: newDecoder(r)}
	if err := g.readHeader(); err != nil {
		_ = g.Close() // It only frees memory.
		return nil, err
	}
	return g, nil
}

func (g *gzipReader) Read(p []byte) (int, error) {
	for g.failure == nil {
		n, err := g.decoder.Read(p)
		g.sum, g.size = crc32.Update(g.sum, crc32.IEEETable, p[:n]), g.size+uint32(n)
		if err != io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
			return n, err
		}
		sum, size := uint32(g.take(32)), uint32(g.take(32))
		switch {
		case g.overran():
			g.failure = g.cutShort()
		case sum != g.sum || size != g.size:
			g.failure = gzip.ErrChecksum
		default:
			g.failure = g.nextMember()
		}
	}
	return 0, g.failure
}

// nextMember gives io.EOF if there is none.
func (g *gzipReader) nextMember() error {
	for padded := false; ; padded, g.at = true, g.at+1 {
		g.fill()
		switch {
		case g.sourceErr != nil && g.at == g.real:
			return g.sourceErr
		case g.in[g.at] == firstMagic && !padded:
			return g.readHeader()
		case g.in[g.at] != 0:
			return ErrTrailing
		}
	}
}

// readHeader gives io.EOF if there is nothing to read.
func (g *gzipReader) readHeader() error {
	g.fill()
	if g.sourceErr != nil && g.at == g.real {
		return g.sourceErr
	}
	// A name may be of any length, so the header is summed and not kept.
	sum := ^uint32(0)
	next := func(n int) (value int) {
		for i := range n {
			b := g.take(8)
			sum, value = crc32.IEEETable[byte(sum)^byte(b)]^sum>>8, value|b<<(8*i)
		}
		return value
	}
	valid, flags := next(3) == 0x088b1f, next(1)
	next(6)
	if valid && flags&hasExtra != 0 {
		next(next(2))
	}
	for _, text := range []int{hasName, hasComment} {
		for more := valid && flags&text != 0; more; {
			more = next(1) != 0
		}
	}
	if want := int(^sum & 0xffff); valid && flags&hasCRC != 0 {
		valid = next(2) == want
	}
	switch {
	case g.overran():
		return g.cutShort()
	case !valid:
		return gzip.ErrHeader
	}
	g.sum, g.size = 0, 0
	g.restart()
	return nil
}
