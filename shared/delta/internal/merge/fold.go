package merge

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Fold writes the marks of several files as one. Each keeps its origin and its commit.
func Fold(ctx context.Context, t rewrite.Table, files []MarkFile) (_ []MarkFile, err error) {
	w := &markWriter{table: t}
	defer func() { err = errors.Join(err, w.abort()) }()
	for _, f := range files {
		err := scanMarkFile(ctx, t, f, func(b *column.Batch) (err error) {
			for row := 0; row < b.Rows && err == nil; row++ {
				err = w.add(ctx, f.markAt(b, row))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return w.publish()
}

// lostMarks says what a missing file means, without the class that callers would take for that of a data file.
func lostMarks(t rewrite.Table, f MarkFile, err error) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return fmt.Errorf("%s is gone, and without the deletions that it remembers a late row could bring a deleted key back: "+
		"put the file back, or point table.url at a new table and reload", t.Folder.URL(f.Key))
}
