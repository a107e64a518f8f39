package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"

	"github.com/lakedrop/lakedrop/shared/convert/internal/inflate"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const (
	// maxWindow is the most that zstandard and xz may ask to remember, which their highest usual levels do.
	maxWindow = 128 << 20
	// maxSnappyBlock bounds the one codec whose blocks have to be unpacked whole.
	maxSnappyBlock = 256 << 20
	// maxSnappyRatio is more than snappy can reach.
	maxSnappyRatio = 22
)

var (
	errWindow      = input.Refuse("a block of the Avro file is past the limit of %d MiB on a codec's window: write it at a lower level of compression", maxWindow>>20)
	errSnappyBlock = input.Refuse("a snappy block of the Avro file is past the limit of %d MiB: write it in smaller blocks", maxSnappyBlock>>20)
)

// codec unpacks one block after another.
type codec struct {
	name string

	deflate          io.ReadCloser
	zstd             *zstd.Decoder
	xz               *xz.Reader
	packed, unpacked bytes.Buffer
}

func newCodec(name string) (*codec, error) {
	switch name {
	case "", "null", "deflate", "snappy", "zstandard", "bzip2", "xz":
		return &codec{name: name}, nil
	}
	return nil, input.Refuse("the Avro file has the codec %s: write it with deflate, snappy, zstandard, bzip2, xz or none", input.Quote(name))
}

// open gives the content of a block, until the next call.
func (c *codec) open(block *io.LimitedReader) (_ io.Reader, err error) {
	switch c.name {
	case "deflate":
		c.close()
		c.deflate = inflate.NewReader(block)
		return c.deflate, nil
	case "snappy":
		return c.openSnappy(block)
	case "zstandard":
		if c.zstd == nil {
			c.zstd, err = zstd.NewReader(block, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
			return c.zstd, err
		}
		return c.zstd, c.zstd.Reset(block)
	case "bzip2":
		return bzip2.NewReader(block), nil
	case "xz":
		if c.xz == nil {
			c.xz, err = xz.NewReader(block, maxWindow)
			return c.xz, err
		}
		return c.xz, c.xz.Reset(block)
	}
	return block, nil
}

func (c *codec) openSnappy(block *io.LimitedReader) (io.Reader, error) {
	if block.N > maxSnappyBlock {
		return nil, errSnappyBlock
	}
	c.packed.Reset()
	if _, err := c.packed.ReadFrom(block); err != nil {
		return nil, err
	}
	end := c.packed.Len() - crc32.Size
	packed, sum := c.packed.Bytes()[:max(end, 0)], c.packed.Bytes()[max(end, 0):]
	size, err := snappy.DecodedLen(packed)
	switch {
	case err != nil || size > maxSnappyRatio*len(packed):
		return nil, snappy.ErrCorrupt
	case size > maxSnappyBlock:
		return nil, errSnappyBlock
	}
	c.unpacked.Reset()
	c.unpacked.Grow(size)
	content, err := snappy.Decode(c.unpacked.AvailableBuffer()[:size], packed)
	if err == nil && crc32.ChecksumIEEE(content) != binary.BigEndian.Uint32(sum) {
		err = errors.New("wrong checksum")
	}
	return bytes.NewReader(content), err
}

// explain turns the codec's error into a refusal.
func (c *codec) explain(err error) error {
	switch {
	case input.Reason(err) != "":
		return err
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded), errors.Is(err, xz.ErrMemlimit):
		return errWindow
	}
	return damaged("a " + c.name + " block: " + err.Error())
}

func (c *codec) close() {
	if c.deflate != nil {
		_ = c.deflate.Close() // It only frees memory.
	}
	if c.zstd != nil {
		c.zstd.Close()
	}
}
