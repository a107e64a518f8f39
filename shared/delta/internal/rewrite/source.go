// Package rewrite reads a table's data files and writes chosen rows of them again, as a stream.
// Merge, undo and compaction share it. It knows nothing of the log.
package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/panics"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	defaultMemory = 192 << 20
	// taskMemory is about what reading one file and writing one take.
	taskMemory = 48 << 20
)

// Rows is a set of a file's rows, which count from 0.
type Rows = roaring.Bitmap

// Table is where files are read and written.
type Table struct {
	Folder store.Folder
	Layout schema.Layout
	// ByID says that the table maps its columns by id.
	ByID bool
	// Tracking is set if the table tracks rows.
	Tracking *Tracking
	// Workers and Memory are zero for every core and a default.
	Workers int
	Memory  int64
}

// Source is a data file.
type Source struct {
	schema.DataFile
	// Vector is its deletion vector, if it has one.
	Vector *Vector
	// Runs say where its rows came from.
	Runs []Run
	// BaseRowID, unless nil, and CommitVersion are what the log says under row tracking.
	BaseRowID     *int64
	CommitVersion int64
}

// Run is rows that came into the table together. A negative count reaches to the file's end.
type Run struct {
	Name string
	Rows int64
}

// Budget is the memory that the work may take.
func (t Table) Budget() int64 { return cmp.Or(t.Memory, defaultMemory) }

// Each runs tasks side by side, as far as cores and memory go, and stops at the first error.
func (t Table) Each(ctx context.Context, tasks int, do func(ctx context.Context, task int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, min(cmp.Or(t.Workers, runtime.GOMAXPROCS(0)), int(t.Budget()/taskMemory))))
	for task := range tasks {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return panics.Catch(func() error { return do(ctx, task) })
		})
	}
	return group.Wait()
}

// Reader goes through a file's rows, the hidden ones too.
type Reader struct {
	// First is the number of the first row that Next gave last.
	First uint32
	// Hidden are the rows that the deletion vector takes out of the table.
	Hidden *Rows

	stored   *parquet.Stored
	next     uint32
	source   Source
	tracking *Tracking
}

// Open starts to read the columns that shape has.
func (t Table) Open(ctx context.Context, source Source, shape *column.Batch) (*Reader, error) {
	hidden, err := source.Vector.read(ctx, t.Folder)
	if err != nil {
		return nil, fmt.Errorf("cannot read the deletion vector of %s: %w", t.Folder.URL(source.Key), err)
	}
	stored, err := parquet.OpenStored(ctx, t.Folder, source.DataFile, shape, t.ByID)
	if err != nil {
		return nil, err
	}
	if rows := stored.Rows(); rows > math.MaxUint32 || source.Rows >= 0 && rows != source.Rows {
		return nil, fmt.Errorf("the data file %s has %d rows, which is not what the log says, or too many to rewrite", t.Folder.URL(source.Key), rows)
	}
	stored.Hidden = hidden.Contains
	return &Reader{Hidden: hidden, stored: stored, source: source, tracking: t.Tracking}, nil
}

// Next replaces the batch's rows with the next ones, and reports whether there were any.
func (r *Reader) Next(ctx context.Context, batch *column.Batch) (bool, error) {
	if err := cmp.Or(ctx.Err(), r.stored.Next(ctx, batch)); err != nil {
		return false, err
	}
	r.First, r.next = r.next, r.next+uint32(batch.Rows)
	r.tracking.fill(batch, r.source, r.First)
	return batch.Rows > 0, nil
}

// Scan gives each every batch of some of a file's columns.
func (t Table) Scan(ctx context.Context, source Source, fields []schema.Field, each func(*Reader, *column.Batch) error) error {
	batch := column.NewBatch(fields)
	r, err := t.Open(ctx, source, batch)
	if err != nil {
		return err
	}
	defer r.stored.Close()
	for {
		if more, err := r.Next(ctx, batch); !more {
			return err
		}
		if err := each(r, batch); err != nil {
			return err
		}
	}
}

// Within appends those of the rows that lie in a batch, as places in it.
func Within(out []int, rows *Rows, first uint32, count int) []int {
	each := rows.Iterator()
	for each.AdvanceIfNeeded(first); each.HasNext() && int(each.PeekNext()-first) < count; {
		out = append(out, int(each.Next()-first))
	}
	return out
}

// RowsOf returns the rows of the runs that wanted accepts.
func (s Source) RowsOf(wanted func(name string) bool) *Rows {
	rows, start := roaring.New(), uint64(0)
	for _, run := range s.Runs {
		end := start + uint64(run.Rows)
		if run.Rows < 0 {
			end = math.MaxUint32
		}
		if wanted(run.Name) {
			rows.AddRange(start, end)
		}
		start = end
	}
	return rows
}

// Hidden reads the rows that a file's deletion vector takes out of the table.
func (t Table) Hidden(ctx context.Context, source Source) (*Rows, error) {
	return source.Vector.read(ctx, t.Folder)
}
