// Package parquet reads Parquet files, from ranged reads and in bounded memory: input files, a
// table's data files and its checkpoints. arrow-go decodes the footer and the rarer encodings.
// Package datafile below it is the writer.
package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	magic, encryptedMagic = "PAR1", "PARE"
	// trailer is the footer's length and the magic, which end a file.
	trailer   = 8
	maxFooter = 64 << 20
	// footerGuess is the first read of a file's end, which spares most footers a second one.
	footerGuess = 64 << 10
)

var (
	errTooDeep   = input.Refuse("the file is past the limit of %d levels of nesting", input.MaxNesting)
	errEncrypted = input.Refuse("the Parquet file is encrypted, which is not supported: send it without Parquet modular encryption")
	errLevels    = errors.New("its levels of nesting do not add up")
)

// opened is a Parquet file whose footer has been read and found sound.
type opened struct {
	source  source
	meta    *metadata.FileMetaData
	columns []*node
	leaves  []*node
	dataEnd int64
}

// guard turns whatever goes wrong in decoding into a refusal, arrow-go's panics included, unless
// it is the store's failure. It must be deferred, and around nothing but reading the file.
func guard(ctx context.Context, err *error) {
	if panicked := recover(); panicked != nil {
		*err = fmt.Errorf("%v", panicked)
	}
	_, fromStore := errors.AsType[storeError](*err)
	switch {
	case *err == nil || fromStore || input.Reason(*err) != "":
	case ctx.Err() != nil:
		*err = ctx.Err()
	default:
		*err = refuseDamage((*err).Error())
	}
}

func refuseDamage(detail string) error {
	return input.Refuse("the Parquet file is damaged (%s): send it again", input.Clip([]byte(detail), 200))
}

// open reads a file's footer, and with it all of a file of up to whole bytes.
// Its error is a refusal unless the store has failed.
func open(ctx context.Context, folder store.Folder, object store.Object, whole int64) (_ *opened, err error) {
	defer guard(ctx, &err)
	f := &opened{source: source{folder: folder, object: object}}
	tail := object.Size
	if tail > whole {
		tail = footerGuess
	}
	footer, err := f.readFooter(ctx, tail)
	if err != nil {
		return nil, err
	}
	if err := checkSchemaTree(ctx, footer); err != nil {
		return nil, fmt.Errorf("its footer cannot be read: %w", err)
	}
	if f.meta, err = metadata.NewFileMetaData(footer, nil); err != nil {
		return nil, fmt.Errorf("its footer cannot be read: %w", err)
	}
	if f.meta.IsSetEncryptionAlgorithm() {
		return nil, errEncrypted
	}
	var shape shaper
	f.columns, f.leaves = shape.members(f.meta.Schema.Root(), 0, 0), shape.leaves
	for _, column := range f.columns {
		if column.depth() > input.MaxNesting {
			return nil, errTooDeep
		}
	}
	f.markCalendars()
	return f, f.checkGroups()
}

// openInput is open for a sender's file. A checkpoint may have several columns for each of its table's.
func openInput(ctx context.Context, folder store.Folder, object store.Object, whole int64) (*opened, error) {
	f, err := open(ctx, folder, object, whole)
	if err == nil && len(f.leaves) > input.MaxColumns {
		err = input.Refuse("the file is past the limit of %d columns", input.MaxColumns)
	}
	return f, err
}

func (f *opened) readFooter(ctx context.Context, tail int64) ([]byte, error) {
	size := f.source.object.Size
	if size == 0 {
		return nil, input.Refuse("the file is empty")
	}
	if err := f.source.holdTail(ctx, tail); err != nil {
		return nil, err
	}
	end, found := f.source.held(size-trailer, size)
	switch {
	case found && string(end[4:]) == encryptedMagic:
		return nil, errEncrypted
	case !found || string(end[4:]) != magic:
		return nil, f.refuseOther(ctx)
	}
	length := int64(binary.LittleEndian.Uint32(end))
	if f.dataEnd = size - trailer - length; f.dataEnd < int64(len(magic)) {
		return nil, errors.New("its footer is longer than the file")
	}
	if length > maxFooter {
		return nil, input.Refuse("the Parquet footer is past the limit of %d MiB: write the file with larger row groups, or split it", maxFooter>>20)
	}
	if err := f.source.holdTail(ctx, length+trailer); err != nil {
		return nil, err
	}
	footer, _ := f.source.held(f.dataEnd, size-trailer)
	return footer, nil
}

// refuseOther says what a file is that does not end as Parquet does.
func (f *opened) refuseOther(ctx context.Context) error {
	head := f.source.window(0, min(f.source.object.Size, 512), 0)
	start, err := head.peek(ctx, 512)
	if err != nil {
		return err
	}
	switch begins := string(start[:min(len(start), len(magic))]); {
	case begins == magic:
		return input.Refuse("the Parquet file is cut short, or its end is damaged: send it again")
	case begins == "\x28\xb5\x2f\xfd" || len(begins) > 2 && begins[:2] == "\x1f\x8b":
		return input.Refuse("the file is compressed as a whole with gzip or zstd: send the Parquet file itself, which is compressed inside")
	}
	return &OtherFormat{error: input.Refuse("the file is not Parquet: give it the name of its real type, or set format.type"), Start: start}
}

// OtherFormat is the refusal of a file that is not Parquet. Its first bytes may tell what it is.
type OtherFormat struct {
	error
	Start []byte
}

func (e *OtherFormat) Unwrap() error { return e.error }

// checkGroups holds the row groups against the schema, the row count and the size of the file.
func (f *opened) checkGroups() error {
	left := f.meta.NumRows
	for g, group := range f.meta.RowGroups {
		if left -= group.NumRows; left < 0 || group.NumRows < 0 || len(group.Columns) != len(f.leaves) {
			return errors.New("its row groups do not add up")
		}
		for i, chunk := range group.Columns {
			if chunk.GetFilePath() != "" {
				return input.Refuse("the Parquet file only lists other files, which hold the data: send those")
			}
			column, meta := f.meta.Schema.Column(i), chunk.MetaData
			if meta == nil || int(meta.Type) != int(column.PhysicalType()) {
				return fmt.Errorf("column %s is not of the type that the schema says", input.Quote(column.Path()))
			}
			if meta.NumValues < group.NumRows || f.leaves[i].rep == 0 && meta.NumValues != group.NumRows {
				return fmt.Errorf("column %s does not have a value for each row", input.Quote(column.Path()))
			}
			if start, end := f.extent(g, i); group.NumRows > 0 && (start < int64(len(magic)) || end <= start || end > f.dataEnd) {
				return fmt.Errorf("column %s lies outside the file", input.Quote(column.Path()))
			}
		}
	}
	if left != 0 {
		return errors.New("its row groups do not add up")
	}
	return nil
}

// extent says where a leaf's chunk lies in a row group.
func (f *opened) extent(group, leaf int) (start, end int64) {
	meta := f.meta.RowGroups[group].Columns[leaf].MetaData
	start = chunkStart(meta)
	end = start + meta.TotalCompressedSize
	if f.meta.WriterVersion().LessThan(metadata.Parquet816FixedVersion) && end < f.dataEnd {
		// Early parquet-mr left the dictionary's header out of the size.
		end = min(end+100, f.dataEnd)
	}
	return start, end
}

// pageOffsets is a chunk's metadata, whose type arrow-go keeps to itself.
type pageOffsets interface {
	GetDataPageOffset() int64
	GetDictionaryPageOffset() int64
}

func chunkStart(meta pageOffsets) int64 {
	if dictionary := meta.GetDictionaryPageOffset(); dictionary > 0 {
		return min(dictionary, meta.GetDataPageOffset())
	}
	return meta.GetDataPageOffset()
}

// groupExtent says where the chunks of some leaves lie in a row group, and how many bytes they have.
func (f *opened) groupExtent(group int, leaves []*node) (start, end, stored int64) {
	start = f.dataEnd
	for _, leaf := range leaves {
		from, to := f.extent(group, leaf.first)
		start, end, stored = min(start, from), max(end, to), stored+to-from
	}
	return start, end, stored
}

func (f *opened) codec(group, leaf int) compress.Compression {
	return compress.Compression(f.meta.RowGroups[group].Columns[leaf].MetaData.Codec)
}

// checkCodecs refuses the file if one of the leaves cannot be decompressed.
func (f *opened) checkCodecs(leaves []*node) error {
	for g := range f.meta.RowGroups {
		for _, leaf := range leaves {
			if codec := f.codec(g, leaf.first); !supportedCodec(codec) {
				name := codec.String()
				if codec != compress.Codecs.Lzo {
					name = fmt.Sprintf("codec number %d", int(codec))
				}
				return input.Refuse("column %s is compressed with %s, which is not supported: write the file with snappy or zstd",
					input.Quote(f.meta.Schema.Column(leaf.first).Path()), name)
			}
		}
	}
	return nil
}
