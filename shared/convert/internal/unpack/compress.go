package unpack

import (
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/lakedrop/lakedrop/shared/convert/internal/inflate"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const maxZstdWindow = 128 << 20

// codec is a way to compress a whole file.
type codec struct {
	name    string
	endings []string
	starts  func(start []byte) bool
	open    func(io.Reader) (io.ReadCloser, error)
}

var codecs = []codec{
	{
		name: "gzip", endings: []string{".gz", ".gzip"},
		starts: func(start []byte) bool { return bytes.HasPrefix(start, []byte("\x1f\x8b")) },
		open:   inflate.NewGzipReader,
	},
	{
		name: "zstd", endings: []string{".zst", ".zstd"},
		starts: func(start []byte) bool {
			// The second form is a skippable frame.
			return len(start) >= 4 && (string(start[:4]) == "\x28\xb5\x2f\xfd" || start[0]&0xf0 == 0x50 && string(start[1:4]) == "\x2a\x4d\x18")
		},
		open: func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
			if err != nil {
				return nil, err
			}
			return decoder.IOReadCloser(), nil
		},
	},
	{
		name: "bzip2", endings: []string{".bz2", ".bzip2"},
		starts: func(start []byte) bool {
			// BZh could be text, so the mark of a block, or of the end, has to follow.
			return len(start) >= 10 && string(start[:3]) == "BZh" && (string(start[4:10]) == "1AY&SY" || string(start[4:10]) == "\x17\x72\x45\x38\x50\x90")
		},
		open: func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil },
	},
}

// decompress reads through one codec, if the content starts like one.
func (c *Content) decompress() error {
	start, err := c.Start()
	if err != nil {
		return err
	}
	for _, found := range codecs {
		if found.starts(start) {
			c.source.packed = true
			return c.unwrap(found.open, found.explain)
		}
	}
	return nil
}

func (c codec) explain(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return input.Refuse("the %s data is cut short: send the file again", c.name)
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, zstd.ErrCRCMismatch), strings.HasSuffix(err.Error(), "checksum mismatch"):
		return input.Refuse("the %s data has a wrong checksum: send the file again", c.name)
	case errors.Is(err, inflate.ErrTrailing):
		return input.Refuse("other bytes follow the end of the gzip data, which may have been sent as text or added to: send the gzip file alone, as binary")
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return input.Refuse("the zstd window is past the limit of %d MiB: compress the file without --long", maxZstdWindow>>20)
	}
	return input.Refuse("the %s data is damaged (%v): send the file again", c.name, err)
}
