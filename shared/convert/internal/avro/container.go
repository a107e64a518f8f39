package avro

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const (
	magic      = "Obj\x01"
	markerSize = 16
	// maxHeader leaves some hundred bytes for each of the most columns.
	maxHeader = 4 << 20
	// maxBareRows is the most records that may take no bytes, as those of only nulls do.
	maxBareRows = 1 << 20
)

var (
	errCutShort   = input.Refuse("the Avro file is cut short: send the file again")
	errLongHeader = input.Refuse("the header of the Avro file is past the limit of %d MiB", maxHeader>>20)
)

// stream remembers how the bytes below the format ended, so that a store's failure is never taken for damage.
type stream struct {
	io.Reader
	err error
}

func (s *stream) Read(p []byte) (n int, _ error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(p)
	}
	return n, s.err
}

// container cuts a file into runs of whole records. A block may be of any size, and is never held whole unless its codec needs that.
type container struct {
	source *unpack.Source
	in     *bufio.Reader
	marker []byte
	codec  *codec
	root   *typ

	// packed is what is left of the open block, and content unpacks it. That is nil once it has ended.
	packed  io.LimitedReader
	content io.Reader
	// ahead[at:] is unpacked, and left counts the block's records from there on.
	ahead []byte
	at    int
	left  int64
	// records and unpacked count what has been handed out.
	records, unpacked int64
}

// run is some records of one block. They end at that offset of their chunk.
type run struct{ records, end int }

// blame gives the error for a read that has failed: the store's, that the file is cut short, or else otherwise.
func (c *container) blame(otherwise error) error {
	if _, err := c.in.Peek(1); err == io.EOF { //nolint:errorlint // Only a bare EOF is a reader's proper end.
		return errCutShort
	} else if err != nil {
		return err
	}
	return otherwise
}

func (c *container) long() (int64, error) {
	n, err := binary.ReadVarint(c.in)
	if err != nil {
		return 0, c.blame(damaged("a number has more than 64 bits"))
	}
	return n, nil
}

func (c *container) take(n int64) ([]byte, error) {
	data := make([]byte, n)
	if _, err := io.ReadFull(c.in, data); err != nil {
		return nil, c.blame(err)
	}
	return data, nil
}

// readHeader follows the magic bytes, and gives the file's metadata.
func (c *container) readHeader() (map[string]string, error) {
	metadata, room := map[string]string{}, int64(maxHeader)
	text := func() (string, error) {
		n, err := c.long()
		if room -= n + 32; err == nil && (n < 0 || n > maxHeader || room < 0) {
			err = errLongHeader
		}
		if err != nil {
			return "", err
		}
		data, err := c.take(n)
		return string(data), err
	}
	for {
		count, err := c.long()
		if count < 0 {
			count = -count
			_, err = c.long()
		}
		if err == nil && count == 0 {
			c.marker, err = c.take(markerSize)
			return metadata, err
		}
		for ; count > 0 && err == nil; count-- {
			var key string
			if key, err = text(); err == nil {
				metadata[key], err = text()
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

// openBlock reports false at the end of the file.
func (c *container) openBlock() (bool, error) {
	if _, err := c.in.Peek(1); err == io.EOF { //nolint:errorlint // As above.
		return false, nil
	}
	count, err := c.long()
	if err != nil {
		return false, err
	}
	size, err := c.long()
	switch {
	case err != nil:
		return false, err
	case count < 0 || size < 0:
		return false, damaged("a block's size is negative")
	case size > input.MaxUnpacked || count > input.MaxUnpacked:
		return false, damaged("a block claims to be larger than any file may be")
	case c.root.bare && c.records+count > maxBareRows:
		return false, input.Refuse("the file is past the limit of %d records that hold no value", maxBareRows)
	}
	c.packed, c.ahead, c.at, c.left = io.LimitedReader{R: c.in, N: size}, c.ahead[:0], 0, count
	if size == 0 {
		return true, c.closeBlock()
	}
	if c.content, err = c.codec.open(&c.packed); err != nil {
		return false, c.blame(c.codec.explain(err))
	}
	return true, nil
}

// fill unpacks until so many bytes are ahead, or the block has ended.
func (c *container) fill(want int) error {
	if c.content == nil || len(c.ahead)-c.at >= want {
		return nil
	}
	c.ahead, c.at = append(c.ahead[:0], c.ahead[c.at:]...), 0
	for len(c.ahead) < 2*want {
		if len(c.ahead) == cap(c.ahead) {
			c.ahead = slices.Grow(c.ahead, max(len(c.ahead), 4<<10))
		}
		n, err := c.content.Read(c.ahead[len(c.ahead):cap(c.ahead)])
		if c.ahead = c.ahead[:len(c.ahead)+n]; err == io.EOF { //nolint:errorlint // As above.
			return c.closeBlock()
		} else if err != nil {
			return c.blame(c.codec.explain(err))
		}
	}
	return nil
}

func (c *container) closeBlock() error {
	c.content = nil
	// Python's writers leave most of zlib's checksum after a deflate block.
	const mostLeftOver = 4
	if c.packed.N > mostLeftOver {
		return c.blame(damaged("a block is shorter than it claims"))
	}
	end, err := c.take(c.packed.N + markerSize)
	if err == nil && !bytes.HasSuffix(end, c.marker) {
		err = damaged("a block does not end in the file's marker")
	}
	return err
}

// next fills a chunk's Data, and gives its runs.
func (c *container) next(chunk *input.Chunk, runs []run, size input.Size) ([]run, error) {
	chunk.Data, chunk.First, chunk.Last = chunk.Data[:0], c.records+1, false
	for rows := 0; rows < size.Rows && len(chunk.Data) < size.Bytes; {
		if c.left == 0 {
			if err := c.fill(1); err != nil {
				return nil, err
			}
			if c.at < len(c.ahead) {
				return nil, errLeftOver
			}
			if more, err := c.openBlock(); !more || err != nil {
				chunk.Last = true
				return runs, err
			}
			continue
		}
		records, data, err := c.cut(size)
		if err != nil {
			return nil, err
		}
		chunk.Data, runs = append(chunk.Data, data...), append(runs, run{records, len(chunk.Data) + len(data)})
		rows, c.at, c.left = rows+records, c.at+len(data), c.left-int64(records)
		c.records, c.unpacked = c.records+int64(records), c.unpacked+int64(len(data))
		if err := c.source.Expands(c.unpacked); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

var (
	errLeftOver = damaged("a block has more bytes than its records")
	errTooFew   = damaged("a block has fewer records than it claims")
)

// cut gives the rest of the open block, or as many of its records as make a chunk. Only in a large block do they have to be found here.
func (c *container) cut(size input.Size) (records int, _ []byte, _ error) {
	for want := size.Bytes; ; want *= 2 {
		if err := c.fill(want); err != nil {
			return 0, nil, err
		}
		walk, end := cursor{data: c.ahead[c.at:]}, 0
		if c.content == nil && c.left <= int64(size.Rows) && len(walk.data) <= size.Bytes {
			return int(c.left), walk.data, nil
		}
		for ; int64(records) < min(c.left, int64(size.Rows)) && end < size.Bytes; records++ {
			if walk.skip(c.root, 0); walk.at-end > input.MaxRecord {
				return 0, nil, input.Refuse("record %d is past the limit of %d MiB on a record", c.records+int64(records)+1, input.MaxRecord>>20)
			}
			if walk.err != nil {
				break
			}
			end = walk.at
		}
		switch {
		case walk.err != nil && !errors.Is(walk.err, errShort):
			return 0, nil, walk.err
		case records > 0:
			return records, walk.data[:end], nil
		case c.content == nil:
			return 0, nil, errTooFew
		}
	}
}
