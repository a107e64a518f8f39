package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const (
	maxPageHeader = 16 << 20
	// maxOpenPages bounds the pages that are unpacked at one time: one of each column, and its dictionary.
	maxOpenPages = 512 << 20
	// anyPage is the size up to which a page is believed even against the footer, which some writers get wrong.
	anyPage = 16 << 20
	// arrow-go allocates whatever a page in a delta encoding claims to need.
	maxDeltaBlock, maxDeltaValues = 1 << 20, 1 << 25
)

var (
	plainEncodings = []parquet.Encoding{parquet.Encodings.Plain, parquet.Encodings.PlainDict, parquet.Encodings.RLEDict, parquet.Encodings.RLE, parquet.Encodings.BitPacked}
	deltaEncodings = []parquet.Encoding{parquet.Encodings.DeltaBinaryPacked, parquet.Encodings.DeltaLengthByteArray, parquet.Encodings.DeltaByteArray}
)

// pages hands the pages of one column chunk to arrow-go's column reader. It stands in for the
// library's page reader, which ignores checksums, lacks Hadoop's LZ4 and trusts the sizes inside
// compressed data. Blobs point into their page, until their slab is read into again.
type pages struct {
	// PageReader is nil: reading from front to back needs only the methods below.
	file.PageReader
	ctx    context.Context
	rows   *rowReader
	column *pqschema.Column
	codec  compress.Compression
	window window
	// unpackedSize is that of the whole chunk, by the footer.
	unpackedSize int64
	// left counts the values that the footer promises and no page has given yet.
	left int64
	// open is the size of the current data page.
	open int
	page file.Page
	// room is the memory of the last data page of numbers, which are copied out of it.
	room []byte
	// blobs is that of the current page of plain blobs, and ahead counts the rows that have been decoded and not taken.
	blobs []byte
	ahead *int
	// reusable says that the page that is being read is one of plain values.
	reusable bool
	// arrow-go decodes prefixed values only as variable-length ones. waiting is a page of
	// fixed-length values that needs the other kind of column reader.
	waiting    file.Page
	asVariable bool
	err        error
}

func (p *pages) Page() file.Page { return p.page }
func (p *pages) Err() error      { return p.err }
func (p *pages) Close() error    { return nil }

// GetDictionaryPage is called only if a page needs a dictionary, and Next has not met one.
func (p *pages) GetDictionaryPage() (*file.DictionaryPage, error) {
	return nil, errors.New("its dictionary is missing")
}

func (p *pages) Next() bool {
	for p.page, p.waiting = p.waiting, nil; p.page == nil && p.err == nil && p.left > 0; {
		p.page, p.err = p.read()
	}
	if p.page == nil || p.err != nil {
		return false
	}
	if fixed := p.column.PhysicalType() == parquet.Types.FixedLenByteArray; fixed && p.prefixed() != p.asVariable {
		p.waiting = p.page
	}
	return p.waiting == nil
}

// prefixed reports whether the page's values each share a prefix with the one before.
func (p *pages) prefixed() bool {
	return parquet.Encoding(p.page.Encoding()) == parquet.Encodings.DeltaByteArray
}

// read takes the next page, and returns nil for one that holds no values.
func (p *pages) read() (file.Page, error) {
	header, packed, err := p.frame()
	if err != nil {
		return nil, err
	}
	kind, size, detail := header.value[headerType], header.value[headerUnpacked], header.detail.value
	count := detail[pageValues]
	p.note(header.regular())
	if kind == typeDictionaryPage && count >= 0 {
		p.reusable = false
		data, err := p.unpack(packed, 0, size, true)
		if err != nil {
			return nil, err
		}
		p.room = nil // The dictionary stays in use.
		p.note(p.regularDictionary(data.Bytes(), count))
		return file.NewDictionaryPage(data, int32(count), parquet.Encoding(detail[dictionaryEncoding])), nil
	}
	if count < 0 || int64(count) > p.left {
		return nil, errors.New("its pages hold more values than the footer says")
	}
	if count == 0 || kind != typeDataPage && kind != typeDataPageV2 {
		return nil, nil
	}
	p.left -= int64(count)
	p.rows.openPages -= p.open
	p.open = size
	p.spend()
	encoding := parquet.Encoding(detail[v1Encoding])
	if kind == typeDataPageV2 {
		encoding = parquet.Encoding(detail[v2Encoding])
	}
	p.reusable = encoding == parquet.Encodings.Plain
	if kind == typeDataPage {
		data, err := p.unpack(packed, 0, size, true)
		if err != nil {
			return nil, err
		}
		page := file.NewDataPageV1(data, int32(count), encoding, parquet.Encoding(detail[v1DefEncoding]), parquet.Encoding(detail[v1RepEncoding]), int32(size))
		reps, defs, values := p.cutLevels(data.Bytes())
		p.note(p.regularPage(reps, defs, values, encoding))
		return page, p.checkEncoding(encoding, count, values)
	}
	defs, reps := detail[v2DefBytes], detail[v2RepBytes]
	if defs < 0 || reps < 0 || defs+reps > min(size, len(packed)) {
		return nil, errPageSize
	}
	data, err := p.unpack(packed, defs+reps, size, !header.detail.isSet[v2Compressed] || detail[v2Compressed] == 1)
	if err != nil {
		return nil, err
	}
	page := file.NewDataPageV2(data, int32(count), int32(detail[v2Nulls]), int32(detail[v2Rows]), encoding, int32(defs), int32(reps), int32(size), false)
	values := data.Bytes()[reps+defs:]
	p.note(p.regularPage(packed[:reps], packed[reps:reps+defs], values, encoding))
	return page, p.checkEncoding(encoding, count, values)
}

// spend gives up the current page, all of whose values have been decoded.
func (p *pages) spend() {
	p.rows.spent.add(p.blobs, p.rows.done+int64(*p.ahead), 3*len(p.rows.leaves))
	p.blobs = nil
}

// frame cuts the next header and its page from the chunk, and verifies the checksum if there is one.
func (p *pages) frame() (header pageHeader, packed []byte, err error) {
	for want := 1 << 10; ; want *= 8 {
		ahead, err := p.window.peek(p.ctx, want)
		if err != nil {
			return header, nil, err
		}
		var length int
		if header, length, err = parsePageHeader(p.ctx, ahead); err == nil {
			p.window.skip(length)
			break
		}
		if len(ahead) < want || want >= maxPageHeader {
			return header, nil, errors.New("a page's header cannot be read")
		}
	}
	length := header.value[headerPacked]
	if length < 0 || header.value[headerUnpacked] < 0 || length > maxOpenPages {
		return header, nil, errors.New("a page's size is impossible")
	}
	ahead, err := p.window.peek(p.ctx, length)
	if err != nil {
		return header, nil, err
	}
	if len(ahead) < length {
		return header, nil, errors.New("a page is cut short")
	}
	packed = ahead[:length:length]
	p.window.skip(length)
	if header.isSet[headerCRC] && crc32.ChecksumIEEE(packed) != uint32(header.value[headerCRC]) {
		return header, nil, errors.New("a page does not match its checksum")
	}
	return header, packed, nil
}

// unpack returns a page of size bytes, of which the first levels are never compressed.
func (p *pages) unpack(packed []byte, levels, size int, compressed bool) (*memory.Buffer, error) {
	if !compressed || p.codec == compress.Codecs.Uncompressed {
		if size != len(packed) {
			return nil, errPageSize
		}
		compressed = false
	}
	if int64(size) > max(p.unpackedSize, anyPage) {
		return nil, errPageSize
	}
	if p.rows.openPages += size; p.rows.openPages > maxOpenPages {
		return nil, input.Refuse("the pages of this Parquet file need more than the limit of %d MiB to be read side by side; write it with smaller pages or row groups", maxOpenPages>>20)
	}
	var page []byte
	switch t := p.column.PhysicalType(); {
	case t != parquet.Types.ByteArray && t != parquet.Types.FixedLenByteArray:
		page = slices.Grow(p.room[:0], size)[:size]
		p.room = page
	case p.reusable:
		page = p.rows.spent.take(size)
		p.blobs = page
	default:
		page = make([]byte, size)
	}
	if !compressed {
		return memory.NewBufferBytes(append(page[:0], packed...)), nil
	}
	copy(page, packed[:levels])
	return memory.NewBufferBytes(page), p.rows.file.unpacker.unpack(p.codec, page[levels:], packed[levels:])
}

// cutLevels parts a version 1 page, in which each kind of level follows its length.
func (p *pages) cutLevels(data []byte) (reps, defs, values []byte) {
	if p.column.MaxRepetitionLevel() > 0 {
		reps, data = cutSized(data)
	}
	if p.column.MaxDefinitionLevel() > 0 {
		defs, data = cutSized(data)
	}
	return reps, defs, data
}

func (p *pages) note(regular bool) { p.rows.irregular = p.rows.irregular || !regular }

func (p *pages) checkEncoding(encoding parquet.Encoding, count int, values []byte) error {
	switch {
	case slices.Contains(deltaEncodings, encoding):
		if block, _ := binary.Uvarint(values); block > maxDeltaBlock || count > maxDeltaValues {
			return errors.New("a page's size is impossible")
		}
	case !slices.Contains(plainEncodings, encoding) && encoding != parquet.Encodings.ByteStreamSplit:
		name := "ALP"
		if encoding != parquet.Encodings.ALP {
			name = fmt.Sprintf("number %d", int(encoding))
		}
		return input.Refuse("column %s uses the Parquet encoding %s, which is not supported: write the file with its writer's default encodings", input.Quote(p.column.Path()), name)
	}
	return nil
}
