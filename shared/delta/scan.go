package delta

import (
	"context"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// ScanWritten gives visit the rows of files that lakedrop wrote for a layout, or staged for a merge, whether or not they are in the table.
func ScanWritten(ctx context.Context, table store.Folder, files []schema.DataFile, layout schema.Layout, forMerge bool, visit func(*column.Batch)) error {
	if forMerge {
		layout = staged.Layout(layout)
	}
	for _, file := range files {
		err := rewrite.Table{Folder: table}.Scan(ctx, rewrite.Source{DataFile: file}, layout.Fields, func(_ *rewrite.Reader, b *column.Batch) error {
			visit(b)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ScanOrigin gives visit the table's rows of the origins that start with prefix, and counts them.
func (s *Snapshot) ScanOrigin(ctx context.Context, prefix string, visit func(*column.Batch)) (rows int64, _ error) {
	data, err := s.dataFiles(s.log, KeepLog, Budget{})
	if err != nil {
		return 0, err
	}
	wanted := func(origin string) bool { return strings.HasPrefix(origin, prefix) }
	files, err := s.Live(ctx, func(f File) bool {
		return !f.Outside && slices.ContainsFunc(f.Origins(), func(o Origin) bool { return wanted(o.Name) })
	})
	if err != nil {
		return 0, err
	}
	for _, f := range files {
		source, err := s.log.source(f)
		if err != nil {
			return 0, err
		}
		own := source.RowsOf(wanted)
		var others []int
		err = data.Scan(ctx, source, data.Layout.Fields, func(r *rewrite.Reader, b *column.Batch) error {
			others = others[:0]
			for row := range b.Rows {
				if !own.Contains(r.First + uint32(row)) {
					others = append(others, row)
				}
			}
			b.Drop(others)
			rows += int64(b.Rows)
			visit(b)
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return rows, nil
}
