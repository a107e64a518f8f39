package parquet

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// splice copies a file whose table has more columns. Each row group keeps its pages, and is followed by
// those of the other columns. Page indexes and Bloom filters, which hold offsets, are left out.
type splice struct {
	file *opened
	// chunks takes each row group's other columns from Add to Write.
	chunks chan []byte

	// These are Add's.
	extra   *datafile.Extra
	filling int
	filled  int64
	err     error

	// These are Write's. shifts has, for each row group so far, how far it has moved.
	out           io.Writer
	read, written int64
	shifts        []int64
}

// whole is the Copier of a file that has all the table's columns.
type whole struct{ out io.Writer }

func (whole) Add(context.Context, *column.Batch) {}
func (whole) End(context.Context) error          { return nil }

func (w whole) Write(_ context.Context, stored []byte) error {
	_, err := w.out.Write(stored)
	return err
}

func (r *reader) Copier(layout schema.Layout, out io.Writer, alongside bool) (input.Copier, bool) {
	added := layout.Fields[len(r.file.columns):]
	if len(added) == 0 {
		return whole{out}, true
	}
	extra, err := datafile.NewExtra(added, layout.Codec)
	if err != nil || !r.file.groupsInOrder() {
		return nil, false
	}
	ahead := len(r.file.meta.RowGroups)
	if alongside {
		ahead = 2
	}
	r.splice = &splice{file: r.file, chunks: make(chan []byte, ahead), extra: extra, out: out}
	return r.splice, true
}

// groupsInOrder reports whether each row group has rows, and lies after the one before.
func (f *opened) groupsInOrder() bool {
	var last int64
	for g, group := range f.meta.RowGroups {
		start, end, _ := f.groupExtent(g, f.leaves)
		if group.NumRows == 0 || start < last {
			return false
		}
		last = end
	}
	return true
}

var errAncient = errors.New("a value needs the footer to name its calendar")

// Add relies on a batch never having rows of two groups.
func (s *splice) Add(ctx context.Context, batch *column.Batch) {
	if s.err != nil || batch.Rows == 0 {
		return
	}
	added := column.View(batch.Columns[len(s.file.columns):])
	added.Rows = batch.Rows
	s.filled, s.err = s.filled+int64(batch.Rows), s.extra.Add(added)
	if slices.ContainsFunc(added.Leaves, isAncient) {
		s.err = errAncient
	}
	if s.err != nil || s.filled < s.file.meta.RowGroups[s.filling].NumRows {
		return
	}
	select {
	case s.chunks <- s.extra.EndGroup():
		s.filling, s.filled = s.filling+1, 0
	case <-ctx.Done():
		s.err = ctx.Err()
	}
}

func (s *splice) complete() bool { return s.err == nil && s.filling == len(s.file.meta.RowGroups) }

func (s *splice) Write(ctx context.Context, stored []byte) error {
	first := s.read
	s.read += int64(len(stored))
	if first == 0 && len(stored) > 0 {
		if err := s.put([]byte(magic)); err != nil {
			return err
		}
	}
	for len(s.shifts) < len(s.file.meta.RowGroups) {
		start, end, _ := s.file.groupExtent(len(s.shifts), s.file.leaves)
		if start >= s.read {
			break
		}
		if err := s.put(stored[max(start, first)-first : min(end, s.read)-first]); err != nil {
			return err
		}
		if end > s.read {
			break
		}
		s.shifts = append(s.shifts, s.written-end)
		select {
		case chunks := <-s.chunks:
			if err := s.put(chunks); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *splice) put(data []byte) error {
	s.written += int64(len(data))
	_, err := s.out.Write(data)
	return err
}

// End writes the file's own footer, with the other columns in it.
func (s *splice) End(ctx context.Context) error {
	stored, _ := s.file.source.held(s.file.dataEnd, s.file.source.object.Size-trailer)
	meta, err := metadata.NewFileMetaData(stored, nil)
	extra, extraErr := metadata.NewFileMetaData(s.extra.Footer(), nil)
	if err := cmp.Or(err, extraErr); err != nil {
		return err
	}
	all, more := meta.FileMetaData, extra.FileMetaData
	*all.Schema[0].NumChildren += *more.Schema[0].NumChildren
	all.Schema = append(all.Schema, more.Schema[1:]...)
	if len(all.ColumnOrders) > 0 {
		all.ColumnOrders = append(all.ColumnOrders, more.ColumnOrders...)
	}
	// The sender's keys may hold a schema, which now lacks columns.
	all.KeyValueMetadata = more.KeyValueMetadata
	for g, group := range all.RowGroups {
		start, end, _ := s.file.groupExtent(g, s.file.leaves)
		own, added, size := len(group.Columns), more.RowGroups[g], end-start
		group.Columns = append(group.Columns, added.Columns...)
		for i, chunk := range group.Columns {
			shift, c := s.shifts[g], chunk.MetaData
			if i >= own {
				shift += end - *added.FileOffset
			}
			c.DataPageOffset += shift
			chunk.FileOffset = c.DataPageOffset
			if c.GetDictionaryPageOffset() > 0 {
				*c.DictionaryPageOffset += shift
				chunk.FileOffset = min(chunk.FileOffset, *c.DictionaryPageOffset)
			}
			c.IndexPageOffset, c.BloomFilterOffset, c.BloomFilterLength = nil, nil, nil
			chunk.OffsetIndexOffset, chunk.OffsetIndexLength, chunk.ColumnIndexOffset, chunk.ColumnIndexLength = nil, nil, nil, nil
		}
		group.FileOffset, group.TotalCompressedSize = new(start+s.shifts[g]), new(size+*added.TotalCompressedSize)
		group.TotalByteSize += added.TotalByteSize
	}
	footer, err := meta.Serialize(ctx)
	if err != nil {
		return err
	}
	return s.put(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
}
