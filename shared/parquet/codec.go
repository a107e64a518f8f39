package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

var errPageSize = errors.New("a page does not unpack to its stated size")

// unpacker decompresses pages on one goroutine, never into more room than the page's header stated.
type unpacker struct {
	// large is the room for a stored page that is larger than its column's window.
	large []byte
	// zstd is ours because arrow-go's is shared by the whole process, and unpacks without bound.
	zstd *zstd.Decoder
}

func supportedCodec(codec compress.Compression) bool {
	_, err := compress.GetCodec(codec)
	return err == nil || codec == compress.Codecs.Lz4
}

// unpack fills page from packed.
func (u *unpacker) unpack(codec compress.Compression, page, packed []byte) error {
	var out []byte
	var err error
	switch {
	case len(page) == 0:
		return nil
	case codec == compress.Codecs.Snappy:
		if n, err := snappy.DecodedLen(packed); err != nil || n != len(page) {
			return errPageSize
		}
		if out, err = snappy.Decode(page, packed); err != nil {
			return errors.New("a page's snappy data is corrupt") // The library names its own format.
		}
	case codec == compress.Codecs.Zstd:
		if u.zstd == nil {
			if u.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return err
			}
		}
		out, err = u.zstd.DecodeAll(packed, page[:0:len(page)])
	case codec == compress.Codecs.Lz4:
		// Under this name Hadoop writes framed blocks, and early parquet-cpp wrote one bare block.
		if u.unpackHadoop(page, packed) {
			return nil
		}
		return u.unpack(compress.Codecs.Lz4Raw, page, packed)
	default:
		var decoder compress.Codec
		if decoder, err = compress.GetCodec(codec); err == nil {
			out, err = compress.Decode(decoder, page, packed)
		}
	}
	if err == nil && len(out) != len(page) {
		return errPageSize
	}
	return err
}

// unpackHadoop reads LZ4 blocks that each follow their unpacked and their packed length.
func (u *unpacker) unpackHadoop(page, packed []byte) bool {
	for len(packed) >= 8 {
		size, length := int64(binary.BigEndian.Uint32(packed)), int64(binary.BigEndian.Uint32(packed[4:]))
		packed = packed[8:]
		if size > int64(len(page)) || length > int64(len(packed)) || u.unpack(compress.Codecs.Lz4Raw, page[:size], packed[:length]) != nil {
			return false
		}
		page, packed = page[size:], packed[length:]
	}
	return len(page) == 0 && len(packed) == 0
}
