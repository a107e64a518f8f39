package doctor

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

func tryTable(ctx context.Context, folder store.Folder, f *config.Flow) (string, error) {
	access, err := tryWriting(ctx, folder, store.TempDir)
	if err != nil {
		return "", err
	}
	job := convert.Job{Table: *f.Table}
	state := ""
	snapshot, err := delta.Open(folder).Snapshot(ctx)
	switch {
	case errors.Is(err, delta.ErrNoTable):
		if access == allAllowed {
			state = "no table yet; "
		}
	case errors.Is(err, store.ErrDenied) || ctx.Err() != nil:
		return "", err
	case err != nil:
		return "", fixable{err, "restore the table's log, or point table.url at another folder"}
	default:
		layout, err := snapshot.Layout()
		if err != nil {
			return "", fixable{err, "drop that feature with the engine that added it, or load into another table"}
		}
		job.Layout, job.Extend = &layout, snapshot.Extend
		state = describe(snapshot.Version(), layout, f.Table.Fields) + "; "
		if f.Table.Register && len(layout.Checks) > 0 {
			return "", fixable{errors.New("the table has constraints, which a file's footer cannot prove"), "load the files with a flow that has a source, and so reads their rows"}
		}
	}
	if err := rehearse(ctx, job); err != nil {
		return "", fixable{err, "make the flow's table settings agree with the table, or load into another"}
	}
	return state + access, nil
}

func describe(version int64, layout schema.Layout, declared []schema.Field) string {
	parts := []string{fmt.Sprintf("version %d", version), term.Count(len(layout.Fields), "column")}
	if len(layout.Checks) > 0 {
		parts = append(parts, term.Count(len(layout.Checks), "constraint"))
	}
	for _, field := range declared {
		if schema.Index(layout.Fields, field.Name) < 0 {
			parts = append(parts, "column "+field.Name+" will be added")
		}
	}
	return strings.Join(parts, ", ")
}

// rehearse has the converter read a header with no rows, so that declared columns, rules and
// constraints are judged by the code that will load the files.
func rehearse(ctx context.Context, job convert.Job) error {
	var names []string
	for _, field := range job.Table.Fields {
		names = append(names, field.Name)
	}
	if job.Layout != nil {
		for _, field := range job.Layout.Fields {
			if schema.Index(job.Table.Fields, field.Name) < 0 {
				names = append(names, field.Name)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	var header bytes.Buffer
	if err := csv.NewWriter(&header).WriteAll([][]string{names}); err != nil {
		return err
	}
	job.Name, job.Format = "header.csv", config.DefaultFormat()
	job.Format.Delimiter, job.Format.Header = ",", new(true)
	job.File.Folder = store.NewFolder(memory.New(), store.Location{})
	err := job.File.Folder.Put(ctx, job.Name, header.Bytes(), store.Condition{})
	if err == nil {
		job.File.Object, err = job.File.Folder.Stat(ctx, job.Name)
	}
	if err == nil {
		_, err = convert.Run(ctx, job)
	}
	return err
}
