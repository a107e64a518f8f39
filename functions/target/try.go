package target

import (
	"bytes"
	"context"
	"encoding/csv"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// TryColumns has the converter read a header with no rows, so that declared columns, rules and
// constraints are judged by the code that will load the files.
func TryColumns(ctx context.Context, job convert.Job) error {
	// There is no path to take values from, and a refusal of the header would come before the rules are looked at.
	job.Table.Columns = slices.Clone(job.Table.Columns)
	var names []string
	add := func(name string) {
		if !slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) }) {
			names = append(names, name)
		}
	}
	declared := map[string]bool{}
	for i, c := range job.Table.Columns {
		job.Table.Columns[i].FromPath, declared[strings.ToLower(c.Name)] = "", true
		add(slices.Concat(c.From, []string{c.Name})[0])
	}
	fields := job.Table.Fields
	if job.Layout != nil {
		fields = slices.Concat(fields, job.Layout.Fields)
	}
	for _, field := range fields {
		if !declared[strings.ToLower(field.Name)] {
			add(field.Name)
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
