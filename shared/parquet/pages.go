package parquet

import (
	"context"
	"errors"
	"hash/crc32"
	"math/bits"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const (
	maxPageHeader = 16 << 20
	// maxOpenPages bounds the pages that are unpacked at one time: one of each column, and its dictionary.
	maxOpenPages = 512 << 20
	// anyPage is the size up to which a page is believed even against the footer, which some writers get wrong.
	anyPage = 16 << 20
	// spareRoom is what a column may keep of an earlier page's memory, however small the next is.
	spareRoom = 1 << 20
)

var (
	plainEncodings = []parquet.Encoding{parquet.Encodings.Plain, parquet.Encodings.PlainDict, parquet.Encodings.RLEDict, parquet.Encodings.RLE, parquet.Encodings.BitPacked}
	deltaEncodings = []parquet.Encoding{parquet.Encodings.DeltaBinaryPacked, parquet.Encodings.DeltaLengthByteArray, parquet.Encodings.DeltaByteArray}
)

// pages reads one column chunk a page at a time. It stands in for arrow-go's page reader, which
// ignores checksums, lacks Hadoop's LZ4 and trusts the sizes inside compressed data.
type pages struct {
	rows    *rowReader
	leaf    *node
	path    string
	storage storage
	codec   compress.Compression
	window  window
	// unpacker is that of the goroutine which reads the next page.
	unpacker *unpacker
	// unpackedSize is that of the whole chunk, by the footer.
	unpackedSize int64
	// left counts the values that the footer promises and no page has given yet.
	left int64
	// dictionary is nil until the chunk has one, which then is kept.
	dictionary *dictionary
	kept       dictionary
	indexes    []uint32
	// room is the memory of the current page, and open its size if it is a data page.
	room []byte
	open int
}

// page is what is left to decode of a data page.
type page struct {
	entries    int
	reps, defs hybrid
	values     valueReader
	// valueSize is what to expect of a blob. A few bytes of a page can stand for any amount of text.
	valueSize int
	// prefixed says that each value shares its start with the one before.
	prefixed bool
}

// valueReader adds a page's next values, of which there is one at least.
type valueReader func(to *values, count int) error

// read takes the next page, which may have no entries. The one before it must be used up.
func (p *pages) read(ctx context.Context) (page, error) {
	header, packed, err := p.frame(ctx)
	if err != nil {
		return page{}, err
	}
	kind, count := header.value[headerType], header.detail.value[pageValues]
	p.note(header.regular())
	if kind == typeDictionaryPage && count >= 0 {
		return page{}, p.readDictionary(&header, packed)
	}
	if count < 0 || int64(count) > p.left {
		return page{}, errors.New("its pages hold more values than the footer says")
	}
	if count == 0 || kind != typeDataPage && kind != typeDataPageV2 {
		return page{}, nil
	}
	p.left -= int64(count)
	p.rows.openPages.Add(-int64(p.open))
	p.open = header.value[headerUnpacked]
	next, levels, encoding := page{entries: count}, p.levelsV1, header.detail.value[v1Encoding]
	if kind == typeDataPageV2 {
		levels, encoding = p.levelsV2, header.detail.value[v2Encoding]
	}
	data, err := levels(&next, &header, packed)
	if err != nil {
		return page{}, err
	}
	p.note(next.reps.regular() && next.defs.regular())
	err = p.startValues(&next, parquet.Encoding(encoding), data)
	return next, err
}

func (p *pages) readDictionary(header *pageHeader, packed []byte) error {
	if e := parquet.Encoding(header.detail.value[dictionaryEncoding]); e != parquet.Encodings.Plain && e != parquet.Encodings.PlainDict {
		return errors.New("its dictionary is not in the plain encoding")
	}
	if p.dictionary != nil || p.storage.physical == parquet.Types.Boolean {
		return errors.New("it has a dictionary too many")
	}
	data, err := p.unpack(packed, 0, header.value[headerUnpacked], true)
	if err != nil {
		return err
	}
	// It takes the memory of the last row group's, and gives that one's page in return for its own.
	former := p.kept.page
	exact, err := p.kept.read(p.storage, data, header.detail.value[pageValues])
	if p.dictionary = &p.kept; p.kept.page != nil {
		p.room = former
	}
	p.note(exact)
	return err
}

// levelsV1 unpacks a version 1 page, in which each kind of level follows its length, and returns its values.
func (p *pages) levelsV1(to *page, header *pageHeader, packed []byte) ([]byte, error) {
	data, err := p.unpack(packed, 0, header.value[headerUnpacked], true)
	cutLevels := func(top int16, field int) (levels hybrid) {
		switch encoding := parquet.Encoding(header.detail.value[field]); {
		case top == 0:
		case encoding == parquet.Encodings.RLE:
			levels.width = widthOf(top)
			levels.rest, data = cutSized(data)
		case encoding == parquet.Encodings.BitPacked:
			levels, data = cutOldLevels(data, to.entries, widthOf(top))
		default:
			data = nil
		}
		return levels
	}
	to.reps = cutLevels(p.leaf.rep, v1RepEncoding)
	to.defs = cutLevels(p.leaf.def, v1DefEncoding)
	if err == nil && data == nil {
		err = errors.New("a page's levels cannot be read")
	}
	return data, err
}

// levelsV2 is levelsV1 for a page whose header has the lengths.
func (p *pages) levelsV2(to *page, header *pageHeader, packed []byte) ([]byte, error) {
	size, detail := header.value[headerUnpacked], &header.detail
	defs, reps := detail.value[v2DefBytes], detail.value[v2RepBytes]
	if defs < 0 || reps < 0 || defs+reps > min(size, len(packed)) {
		return nil, errPageSize
	}
	data, err := p.unpack(packed, defs+reps, size, !detail.isSet[v2Compressed] || detail.value[v2Compressed] == 1)
	if err != nil {
		return nil, err
	}
	to.reps, to.defs = hybrid{width: widthOf(p.leaf.rep), rest: data[:reps]}, hybrid{width: widthOf(p.leaf.def), rest: data[reps : reps+defs]}
	return data[reps+defs:], nil
}

func widthOf(top int16) uint { return uint(bits.Len16(uint16(top))) }

func (p *pages) startValues(to *page, encoding parquet.Encoding, data []byte) (err error) {
	to.valueSize = len(data) / to.entries
	switch boolean := p.storage.physical == parquet.Types.Boolean; {
	case encoding == parquet.Encodings.RLEDict || encoding == parquet.Encodings.PlainDict:
		if p.dictionary == nil {
			return errors.New("its dictionary is missing")
		}
		var indexes hybrid
		if len(data) > 0 {
			indexes = hybrid{width: uint(data[0]), rest: data[1:]}
		}
		p.note(indexes.regular())
		to.valueSize, to.values = p.dictionary.widest, func(to *values, count int) error {
			p.indexes = p.indexes[:0]
			if _, err := readHybrid(&indexes, extend(&p.indexes, count)); err != nil {
				return err
			}
			return p.dictionary.lookUp(to, p.indexes)
		}
	case boolean && (encoding == parquet.Encodings.Plain || encoding == parquet.Encodings.RLE):
		booleans := packedBits(data)
		if encoding == parquet.Encodings.RLE {
			booleans = hybrid{width: 1}
			booleans.rest, _ = cutSized(data)
			p.note(booleans.regular())
		}
		to.values = func(to *values, count int) error {
			_, err := readHybrid(&booleans, extend(&to.numbers, count))
			return err
		}
	case encoding == parquet.Encodings.Plain:
		to.values = func(to *values, count int) (err error) {
			data, err = p.storage.readPlain(to, data, count)
			return err
		}
	default:
		to.values, err = p.rareValues(encoding, data, to.entries)
		to.prefixed = encoding == parquet.Encodings.DeltaByteArray
	}
	return err
}

// frame cuts the next header and its page from the chunk, and verifies the checksum if there is one.
func (p *pages) frame(ctx context.Context) (header pageHeader, packed []byte, err error) {
	for want := 1 << 10; ; want *= 8 {
		ahead, err := p.window.peek(ctx, want)
		if err != nil {
			return header, nil, err
		}
		var length int
		if header, length, err = parsePageHeader(ctx, ahead); err == nil {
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
	if packed, err = p.window.take(ctx, length, &p.unpacker.large); err != nil {
		return header, nil, err
	}
	if len(packed) < length {
		return header, nil, errors.New("a page is cut short")
	}
	if header.isSet[headerCRC] && crc32.ChecksumIEEE(packed) != uint32(header.value[headerCRC]) {
		return header, nil, errors.New("a page does not match its checksum")
	}
	return header, packed, nil
}

// unpack returns a page of size bytes, of which the first levels are never compressed.
func (p *pages) unpack(packed []byte, levels, size int, compressed bool) ([]byte, error) {
	if !compressed || p.codec == compress.Codecs.Uncompressed {
		if size != len(packed) {
			return nil, errPageSize
		}
		compressed = false
	}
	if int64(size) > max(p.unpackedSize, anyPage) {
		return nil, errPageSize
	}
	if p.rows.openPages.Add(int64(size)) > maxOpenPages {
		return nil, input.Refuse("the pages of this Parquet file need more than the limit of %d MiB to be read side by side; write it with smaller pages or row groups", maxOpenPages>>20)
	}
	if cap(p.room) < size+slack || cap(p.room) > 4*size+spareRoom {
		p.room = roomFor(size + slack)
	}
	p.room = p.room[:size]
	if !compressed {
		return append(p.room[:0], packed...), nil
	}
	copy(p.room, packed[:levels])
	return p.room, p.unpacker.unpack(p.codec, p.room[levels:size:size], packed[levels:])
}

func (p *pages) note(regular bool) {
	if !regular {
		p.rows.irregular.Store(true)
	}
}
