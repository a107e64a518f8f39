package delta

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/value"
)

// portion is some of a file's rows, none of them hidden.
type portion struct {
	file File
	rows *rewrite.Rows
}

// RemoveRows takes the rows whose origin drop accepts out of live files, and counts them. A file that
// has no others is removed unread. One that has is written again, so a change may pass it only once.
func (c *Change) RemoveRows(ctx context.Context, files []File, drop func(origin string) bool) (rows int64, err error) {
	whole, portions, rows, err := c.divide(ctx, files, drop)
	if err != nil {
		return 0, err
	}
	c.removes = append(c.removes, whole...)
	return rows, c.removePortions(ctx, portions)
}

// RestoreRows brings back the rows of removed files whose origin keep accepts, and counts them. It
// fails with ErrGone if a file is gone. The caller has to know that the rows are not in the table.
func (c *Change) RestoreRows(ctx context.Context, files []File, keep func(origin string) bool) (rows int64, err error) {
	whole, portions, rows, err := c.divide(ctx, files, keep)
	if err == nil {
		c.restores = append(c.restores, whole...)
		err = c.restorePortions(ctx, portions)
	}
	return rows, asGone(err)
}

// divide finds the files that have only rows of the wanted origins, and the portions of those that have others too.
func (c *Change) divide(ctx context.Context, files []File, wanted func(origin string) bool) (whole []File, portions []portion, rows int64, err error) {
	for _, f := range files {
		origins := f.Origins()
		if !slices.ContainsFunc(origins, func(o Origin) bool { return !wanted(o.Name) }) {
			whole, rows = append(whole, f), rows+max(f.Rows-f.DeletedRows, 0)
			continue
		}
		if !slices.ContainsFunc(origins, func(o Origin) bool { return wanted(o.Name) }) {
			continue
		}
		source, err := c.on.log.source(f)
		if err != nil {
			return nil, nil, 0, err
		}
		hidden, err := rewrite.Table{Folder: c.on.log.table}.Hidden(ctx, source)
		if err != nil {
			return nil, nil, 0, err
		}
		if found := roaring.AndNot(source.RowsOf(wanted), hidden); !found.IsEmpty() {
			portions, rows = append(portions, portion{f, found}), rows+int64(found.GetCardinality())
		}
	}
	return whole, portions, rows, nil
}

func (c *Change) removePortions(ctx context.Context, portions []portion) error {
	var jobs []rewrite.Job
	for _, p := range portions {
		if int64(p.rows.GetCardinality()) == p.file.Rows-p.file.DeletedRows {
			c.Remove(p.file)
			continue
		}
		if slices.ContainsFunc(c.removes, func(f File) bool { return f.Key == p.file.Key }) {
			return fmt.Errorf("one change would take rows out of %s twice", p.file.Key)
		}
		source, err := c.on.log.source(p.file)
		if err != nil {
			return err
		}
		p.file.fed = true
		c.Remove(p.file)
		jobs = append(jobs,
			rewrite.Job{Picks: []rewrite.Pick{{Source: source, Without: p.rows}}},
			rewrite.Job{Picks: []rewrite.Pick{{Source: source, Only: p.rows}}, Change: rewrite.Delete})
	}
	if len(jobs) == 0 {
		return nil
	}
	data, err := c.data(RewriteRows)
	if err != nil {
		return err
	}
	return c.carry(ctx, data, jobs)
}

// restorePortions writes the rows as new files, which the change data feed shows as inserts.
func (c *Change) restorePortions(ctx context.Context, portions []portion) error {
	if len(portions) == 0 {
		return nil
	}
	data, err := c.data(RewriteRows)
	if err != nil {
		return err
	}
	jobs := make([]rewrite.Job, len(portions))
	for i, p := range portions {
		source, err := c.on.log.source(p.file)
		if err != nil {
			return err
		}
		if !c.partitionedLike(p.file.DataFile) {
			return fmt.Errorf("%w: %s was written for other partitions", ErrGone, p.file.Key)
		}
		if _, err := data.Folder.Stat(ctx, p.file.Key); err != nil {
			return err
		}
		jobs[i].Picks = []rewrite.Pick{{Source: source, Only: p.rows}}
	}
	first := len(c.adds)
	err = c.carry(ctx, data, jobs)
	for i := range c.adds[first:] {
		c.adds[first+i].fed = false
	}
	return err
}

// RemoveWhere takes out of live files the rows that have one of the values in a string column, and
// counts them. It reads that column of each file whose statistics allow such a value.
func (c *Change) RemoveWhere(ctx context.Context, files []File, name string, values []string) (rows int64, err error) {
	portions, rows, err := c.on.find(ctx, c.definition, c.budget, files, name, values)
	if err != nil {
		return 0, err
	}
	return rows, c.removePortions(ctx, portions)
}

// CountWhere counts the rows that RemoveWhere would take out.
func (s *Snapshot) CountWhere(ctx context.Context, files []File, name string, values []string, b Budget) (int64, error) {
	_, rows, err := s.find(ctx, s.definition, b, files, name, values)
	return rows, err
}

// RestoreWhere is RestoreRows for the rows that have one of the values in a string column.
func (c *Change) RestoreWhere(ctx context.Context, files []File, name string, values []string) (rows int64, err error) {
	portions, rows, err := c.on.find(ctx, c.definition, c.budget, files, name, values)
	if err == nil {
		err = c.restorePortions(ctx, portions)
	}
	return rows, asGone(err)
}

func asGone(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errVacuumed
	}
	if inexact, found := errors.AsType[*value.InexactError](err); found {
		return fmt.Errorf("%w: its %w", ErrGone, inexact)
	}
	return err
}

// find reads the files under a definition, which may be that of a change to come.
func (s *Snapshot) find(ctx context.Context, d definition, b Budget, files []File, name string, values []string) (portions []portion, rows int64, err error) {
	if len(files) == 0 {
		return nil, 0, nil
	}
	data, err := d.dataFiles(s.log, KeepLog, b)
	if err != nil {
		return nil, 0, err
	}
	place := schema.Index(data.Layout.Fields, name)
	if place < 0 || data.Layout.Fields[place].Type.Kind != schema.String {
		return nil, 0, nil
	}
	field, wanted := data.Layout.Fields[place], map[string]bool{}
	var sorted [][]byte
	for _, text := range slices.Sorted(slices.Values(values)) {
		wanted[text], sorted = true, append(sorted, []byte(text))
	}
	for _, f := range files {
		if rewrite.RangesOf(f.DataFile, field)[0].MayHold(sorted) {
			portions = append(portions, portion{f, roaring.New()})
		}
	}
	err = data.Each(ctx, len(portions), func(ctx context.Context, i int) error {
		source, err := s.log.source(portions[i].file)
		if err != nil {
			return err
		}
		return data.Scan(ctx, source, []schema.Field{field}, func(r *rewrite.Reader, b *column.Batch) error {
			v := b.Leaves[0]
			for row := range b.Rows {
				at := r.First + uint32(row)
				if v.DefAt(row) == v.MaxDef && wanted[string(v.BytesAt(int(v.Start(row).Value)))] && !r.Hidden.Contains(at) {
					portions[i].rows.Add(at)
				}
			}
			return nil
		})
	})
	for _, p := range portions {
		rows += int64(p.rows.GetCardinality())
	}
	return slices.DeleteFunc(portions, func(p portion) bool { return p.rows.IsEmpty() }), rows, err
}
