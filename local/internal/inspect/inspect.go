// Package inspect gives a first look at a Delta table, whoever wrote it.
package inspect

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Table is a table at its newest version.
type Table struct {
	URL     string `json:"table"`
	Version int64  `json:"version"`
	// Rows is net of deleted ones. It is nil if some file's rows cannot be counted.
	Rows        *int64   `json:"rows"`
	Files       int      `json:"files"`
	Bytes       int64    `json:"bytes"`
	Columns     []Column `json:"columns"`
	PartitionBy []string `json:"partition_by"`
	// IcebergMetadata is the newest metadata file, if the table has any.
	IcebergMetadata string `json:"iceberg_metadata,omitempty"`
	// FirstRows have a cell for each column: its text, or nil for null.
	FirstRows [][]*string `json:"first_rows"`
	Warnings  []string    `json:"warnings"`

	kinds []schema.Kind
}

// Column is a column, with its type as a configuration spells it.
type Column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Nullable bool   `json:"nullable"`
}

// Read looks at the table in folder, and at up to limit of its rows. It fails with
// delta.ErrNoTable if there is none.
func Read(ctx context.Context, folder store.Folder, limit int) (*Table, error) {
	snapshot, err := delta.Open(folder).Snapshot(ctx)
	if err == nil {
		err = snapshot.CheckRoute()
	}
	if err != nil {
		return nil, err
	}
	var layout schema.Layout
	layout.Fields, layout.PartitionBy = snapshot.Schema()
	t := &Table{
		URL: folder.URL(""), Version: snapshot.Version(),
		PartitionBy: append([]string{}, layout.PartitionBy...), FirstRows: [][]*string{}, Warnings: []string{},
	}
	for _, field := range layout.Fields {
		t.Columns = append(t.Columns, Column{Name: field.Name, Type: field.Type.String(), Nullable: field.Nullable})
		t.kinds = append(t.kinds, field.Type.Kind)
	}
	if newest, _, err := iceberg.Newest(ctx, folder); err != nil {
		t.Warnings = append(t.Warnings, "its Iceberg metadata, if it has any, is not shown: "+err.Error())
	} else if newest > 0 {
		t.IcebergMetadata = iceberg.URL(folder, iceberg.FileName(newest))
	}
	oldest, unreadable, err := t.count(ctx, folder, snapshot, limit)
	if err != nil {
		return nil, err
	}
	for _, file := range slices.Backward(oldest) {
		if len(t.FirstRows) >= limit {
			break
		}
		rows, err := convert.Preview(ctx, folder, layout, file, limit-len(t.FirstRows))
		if err != nil {
			t.Warnings = append(t.Warnings, "no more rows are shown: "+err.Error())
			break
		}
		t.FirstRows = append(t.FirstRows, rows...)
	}
	if unreadable > 0 && limit > 0 {
		t.Warnings = append(t.Warnings, "no rows are shown from "+term.Count(unreadable, "file")+" with a deletion vector, or outside the table's folder")
	}
	return t, ctx.Err()
}

// count adds up the live files. It returns enough of the oldest, newest first, to hold limit rows,
// and the number of files whose live rows cannot be read.
func (t *Table) count(ctx context.Context, folder store.Folder, snapshot *delta.Snapshot, limit int) (oldest []schema.DataFile, unreadable int, err error) {
	var rows int64
	counted := true
	for file, err := range snapshot.Files(ctx) {
		if err != nil {
			return nil, 0, err
		}
		if file.Removed {
			continue
		}
		if file.Rows < 0 && !file.Outside {
			footer, err := convert.Describe(ctx, convert.File{Folder: folder, Object: store.Object{Key: file.Key, Size: file.Size}}, nil)
			if err != nil {
				return nil, 0, err
			}
			if footer.Fields != nil {
				file.Rows = footer.Rows
			}
		}
		t.Files, t.Bytes = t.Files+1, t.Bytes+file.Size
		rows, counted = rows+file.Rows-file.DeletedRows, counted && file.Rows >= 0
		if file.DeletedRows > 0 || file.Outside {
			unreadable++
		} else if file.Rows != 0 {
			oldest = append(oldest, file.DataFile)
			oldest = oldest[max(len(oldest)-limit, 0):]
		}
	}
	if counted {
		t.Rows = &rows
	}
	return oldest, unreadable, nil
}
