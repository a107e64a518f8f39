// Package repeat tells whether a file repeats the rows of another. It holds hashes of rows, never the rows.
package repeat

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/value"
)

// ErrUnreadable means that a file's rows are not to be had.
var ErrUnreadable = errors.New("the rows can no longer be read")

// Visit is given a file's rows, one batch at a time.
type Visit = func(*column.Batch)

// Way is one place to read a file's rows from. That they are not there is ErrUnreadable, store.ErrNotFound or store.ErrChanged.
// It calls start before the first row, and again whenever it starts over.
type Way func(ctx context.Context, start func() Visit) error

// File is a file whose rows may be compared several times. It is closed afterwards.
type File struct {
	// Rows counts all its rows, the rejected ones too.
	Rows int64
	// Ways are tried in turn.
	Ways []Way
	// Sketch is set when the rows are first read, and outlasts Close.
	Sketch Sketch

	imprint *imprint
}

// Close frees what was kept of the rows.
func (f *File) Close() {
	if f.imprint != nil {
		f.imprint.rows.close()
		f.imprint = nil
	}
}

func (f *File) read(ctx context.Context, columns []schema.Field) (*imprint, error) {
	if f.imprint != nil && slices.EqualFunc(f.imprint.columns, columns, func(a, b schema.Field) bool { return a.Name == b.Name }) {
		return f.imprint, nil
	}
	for _, way := range f.Ways {
		start := func() Visit {
			f.Close()
			f.imprint = newImprint(columns)
			return f.imprint.add
		}
		start()
		err := way(ctx, start)
		if err == nil {
			if f.Sketch.Rows == nil {
				f.Sketch = f.imprint.sketch(f.Rows)
			}
			return f.imprint, nil
		}
		f.Close()
		if !Unreadable(err) {
			return nil, err
		}
	}
	return nil, ErrUnreadable
}

// Unreadable tells rows that are gone from a failure of the store.
func Unreadable(err error) bool {
	return errors.Is(err, ErrUnreadable) || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged) || errors.As(err, new(*value.InexactError))
}

// Overlap is what a later file has of an earlier one.
type Overlap struct {
	// Earlier and Later count their good rows, and Shared those that both have.
	Earlier, Later, Shared int64
	// Column names a column that tells the earlier file's rows apart, if the files share most of its values.
	Column string
	// Numbering says that Column only numbers the rows of both, and that nothing else shows which of them is new.
	Numbering bool

	// twins counts the rows that repeat one of their own file.
	twins int64
	// movedOn says that some dates or times of the later file all lie after the earlier one's.
	movedOn bool
}

// Compare holds two files against each other in some columns. Its error is ErrUnreadable only for the earlier one.
func Compare(ctx context.Context, columns []schema.Field, earlier, later *File) (Overlap, error) {
	if len(columns) == 0 {
		return Overlap{}, nil
	}
	before, err := earlier.read(ctx, columns)
	if err != nil {
		return Overlap{}, err
	}
	now, err := later.read(ctx, columns)
	if errors.Is(err, ErrUnreadable) {
		err = fmt.Errorf("the file has gone while its rows were compared: %w", store.ErrChanged)
	}
	if err != nil {
		return Overlap{}, err
	}
	// A column that one of them lacks would make all rows differ.
	var common []schema.Field
	for i, field := range columns {
		if before.spans[i].filled == now.spans[i].filled {
			common = append(common, field)
		}
	}
	if len(common) < len(columns) && before.rows.count > 0 && now.rows.count > 0 {
		return Compare(ctx, common, earlier, later)
	}
	o := Overlap{Earlier: before.rows.count, Later: now.rows.count}
	shared, twinsBefore, twinsNow, err := overlap(&before.rows, &now.rows)
	o.Shared, o.twins, o.movedOn = shared, twinsBefore+twinsNow, now.followsInTime(before)
	keyed := func(i int) bool {
		a, b := &before.leading[i], &now.leading[i]
		return i < len(columns) && a.twins == 0 && 2*b.twins < b.taken && a.mostlyShared(b)
	}
	switch numbered := before.countsRows(earlier.Rows) && now.countsRows(later.Rows); {
	case numbered && keyed(1):
		o.Column = columns[1].Name
	case !keyed(0):
	case !numbered || before.timeless.mostlyShared(&now.timeless):
		o.Column = columns[0].Name
	case !o.movedOn:
		o.Column, o.Numbering = columns[0].Name, true
	}
	return o, err
}

// RepeatsRows reports whether the files share a row that chance does not explain. Where rows have
// equals inside a file, about as many are to be expected between two.
func (o Overlap) RepeatsRows() bool {
	byChance := o.twins > 0 && o.Shared <= 4*(o.twins+1) && 2*o.Shared <= min(o.Earlier, o.Later)
	return o.Shared > 0 && !byChance
}

// RepeatsMostOf reports whether the later file has most of the earlier one's rows, of which there were
// so many, good or bad. Half will do if the others are bad, and so are what had to be mended.
func (o Overlap) RepeatsMostOf(rows int64) bool {
	return 2*o.Shared > rows || o.Shared > 0 && o.Shared == o.Earlier && 2*o.Shared == rows
}
