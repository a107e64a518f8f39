package parquet

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// mostWaiting bounds new pages, which wait in memory until their row group's last row has been read.
const mostWaiting = 24 << 20

// splice copies the pages of the columns that need no change, and puts new ones for the table's others among them.
// All lie in the table's order, since engines tell by a row group's first column which task is to read it.
type splice struct {
	file   *opened
	fields []schema.Field
	// kept has the file's column for each field that keeps its pages, and nil for the others.
	kept []*node
	// leaves has the same for each leaf of the data file.
	leaves []*node
	// groups takes each row group's new chunks from Add to Write.
	groups    chan []datafile.Pages
	alongside bool

	// These are Add's. extra is nil if no column is new. held counts the bytes of the row groups that wait for a later Write.
	extra        *datafile.Extra
	filling      int
	filled, held int64
	err          error

	// These are Write's. fresh has the new chunks of the open row group that are still to be written.
	out           *bufio.Writer
	read, written int64
	fresh         []datafile.Pages
	// ends has where each chunk so far ends in the data file.
	ends []int64
}

// whole is the Copier of a file that has just the table's columns.
type whole struct{ out io.Writer }

func (whole) Add(context.Context, *column.Batch) {}
func (whole) End(context.Context) error          { return nil }

func (w whole) Write(_ context.Context, stored []byte) error {
	_, err := w.out.Write(stored)
	return err
}

func (r *reader) Copier(layout schema.Layout, out io.Writer, alongside bool) (input.Copier, bool) {
	d, kept := r.decoders[0], r.kept
	r.copied, d.tally = layout.Fields, newTally(layout.Fields, kept)
	if slices.Equal(kept, r.file.columns) && slices.EqualFunc(kept, layout.Fields, (*node).isNamed) {
		return whole{out}, true
	}
	s := &splice{file: r.file, fields: layout.Fields, kept: kept, alongside: alongside, out: bufio.NewWriterSize(out, 64<<10)}
	if !s.plan(layout.Codec) {
		return nil, false
	}
	waiting := r.file.largestGroup(unkept(d.sources[:len(kept)], kept))
	ahead := min(2, mostWaiting/(waiting+1)-1)
	if ahead < 0 {
		return nil, false
	}
	if !alongside {
		ahead = int64(len(r.file.meta.RowGroups))
	}
	s.groups, r.splice = make(chan []datafile.Pages, ahead), s
	return s, true
}

// unkept picks, of a list with an entry for each field, those of the columns that get new pages.
func unkept[T any](all []T, kept []*node) (rest []T) {
	for i, entry := range all {
		if kept[i] == nil {
			rest = append(rest, entry)
		}
	}
	return rest
}

// plan lists the data file's leaves, and reports whether one pass over the stored bytes can write them.
func (s *splice) plan(codec string) bool {
	var counts []int
	if fields := unkept(s.fields, s.kept); len(fields) > 0 {
		var err error
		if s.extra, err = datafile.NewExtra(fields, codec); err != nil {
			return false
		}
		counts = s.extra.Leaves()
	}
	for _, c := range s.kept {
		if c != nil {
			s.leaves = append(s.leaves, s.file.leaves[c.first:c.end]...)
		} else {
			s.leaves, counts = append(s.leaves, make([]*node, counts[0])...), counts[1:]
		}
	}
	var last int64
	for g, group := range s.file.meta.RowGroups {
		for _, leaf := range s.leaves {
			if leaf == nil {
				continue
			}
			start, end := s.file.extent(g, leaf.first)
			if group.NumRows == 0 || start < last {
				return false
			}
			last = end
		}
	}
	return true
}

// largestGroup is about how many bytes some columns take in one row group at most, once encoded again. It passes over nil ones.
func (f *opened) largestGroup(columns []*node) (most int64) {
	const valueSize = 8
	columns = distinct(columns)
	for _, group := range f.meta.RowGroups {
		var size int64
		for _, c := range columns {
			for _, chunk := range group.Columns[c.first:c.end] {
				size += min(max(chunk.MetaData.TotalCompressedSize, valueSize*min(chunk.MetaData.NumValues, mostWaiting)), mostWaiting)
			}
		}
		most = max(most, size)
	}
	return most
}

var errTooMuchWaits = errors.New("the new pages take too much memory")

// Add relies on a batch never having rows of two groups.
func (s *splice) Add(ctx context.Context, batch *column.Batch) {
	if s.extra == nil || s.err != nil || batch.Rows == 0 {
		return
	}
	added, rows := column.View(unkept(batch.Columns, s.kept)), s.file.meta.RowGroups[s.filling].NumRows
	added.Rows = batch.Rows
	s.filled, s.err = s.filled+int64(batch.Rows), s.extra.Add(added, rows)
	waiting := s.held + s.extra.Memory()
	if waiting > mostWaiting {
		s.err = errTooMuchWaits
	}
	if s.err != nil || s.filled < rows {
		return
	}
	if !s.alongside {
		s.held = waiting
	}
	select {
	case s.groups <- s.extra.EndGroup():
		s.filling, s.filled = s.filling+1, 0
	case <-ctx.Done():
		s.err = ctx.Err()
	}
}

func (s *splice) complete() bool {
	return s.extra == nil || s.err == nil && s.filling == len(s.file.meta.RowGroups)
}

func (s *splice) Write(ctx context.Context, stored []byte) error {
	first := s.read
	s.read += int64(len(stored))
	if s.written == 0 {
		if err := s.put([]byte(magic)); err != nil {
			return err
		}
	}
	for len(s.ends) < len(s.file.meta.RowGroups)*len(s.leaves) {
		if leaf := s.leaves[len(s.ends)%len(s.leaves)]; leaf != nil {
			start, end := s.file.extent(len(s.ends)/len(s.leaves), leaf.first)
			if err := s.put(stored[min(max(start, first), s.read)-first : min(end, s.read)-first]); err != nil || end > s.read {
				return err
			}
		} else if err := s.putFresh(ctx); err != nil {
			return err
		}
		s.ends = append(s.ends, s.written)
	}
	return nil
}

// putFresh writes the next new chunk.
func (s *splice) putFresh(ctx context.Context) error {
	if len(s.fresh) == 0 {
		select {
		case s.fresh = <-s.groups:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	pages := s.fresh[0]
	s.fresh = s.fresh[1:]
	return pages.Drain(s.put)
}

func (s *splice) put(data []byte) error {
	s.written += int64(len(data))
	_, err := s.out.Write(data)
	return err
}
