package datafile

import (
	"bytes"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// Parquet's compression codecs.
const (
	codecNone   = 0
	codecSnappy = 1
	codecGzip   = 2
	codecZstd   = 6
)

// codec compresses pages. It is safe for concurrent use.
type codec struct {
	id int
	// extension goes before .parquet in a file's name.
	extension string
	zstd      *zstd.Encoder
}

// newCodec takes snappy in place of a codec that it lacks: each file names its own, so readers do not mind.
func newCodec(name string, workers int) (codec, error) {
	switch name {
	case "none", "uncompressed":
		return codec{id: codecNone}, nil
	case "gzip":
		return codec{id: codecGzip, extension: ".gz"}, nil
	case "zstd":
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(workers), zstd.WithEncoderLevel(zstd.SpeedFastest),
			zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
		return codec{id: codecZstd, extension: ".zstd", zstd: encoder}, err
	default:
		return codec{id: codecSnappy, extension: ".snappy"}, nil
	}
}

// compress returns e.body compressed, in memory that the next call reuses.
func (e *encoder) compress() []byte {
	switch e.codec.id {
	case codecSnappy:
		e.packed = s2.EncodeSnappy(grown(e.packed, s2.MaxEncodedLen(len(e.body))), e.body)
	case codecZstd:
		e.packed = e.codec.zstd.EncodeAll(e.body, e.packed[:0])
	case codecGzip:
		out := bytes.NewBuffer(e.packed[:0])
		if e.gzip == nil {
			e.gzip = gzip.NewWriter(out)
		}
		e.gzip.Reset(out)
		_, _ = e.gzip.Write(e.body) // A Buffer cannot fail.
		_ = e.gzip.Close()
		e.packed = out.Bytes()
	default:
		return e.body
	}
	return e.packed
}

// grown returns a slice of that length and any content, in the old one's memory if it fits.
func grown[T byte | uint32](old []T, length int) []T { return slices.Grow(old[:0], length)[:length] }
