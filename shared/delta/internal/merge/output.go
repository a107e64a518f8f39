package merge

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/internal/rules"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Refusal means that the file's rows cannot go into the table. Its reason holds none of their values.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// output writes inserted rows with its first writer, and updated ones with its last.
type output struct {
	writers []*datafile.Writer
	parts   []*datafile.Part
	// enforce tests rows that have columns which were not tested with the file.
	enforce func(*column.Batch) string
}

func newOutput(ctx context.Context, job Job) (o *output, err error) {
	o, count := &output{}, 1
	if job.Apart {
		count = 2
	}
	for range count {
		writer, err := datafile.New(ctx, job.Table.Folder, job.Table.Tracking.Extend(job.Table.Layout), datafile.Options{Workers: job.Table.Workers, Memory: max(job.Table.Budget()/2, 16<<20) / int64(count)})
		if err != nil {
			return nil, err
		}
		o.writers, o.parts = append(o.writers, writer), append(o.parts, writer.NewPart())
	}
	if len(job.Lacks) > 0 {
		o.enforce, err = rules.Enforce(job.Table.Layout)
	}
	return o, err
}

func (o *output) abort() (err error) {
	for _, writer := range o.writers {
		err = errors.Join(err, writer.Abort())
	}
	return err
}

func (o *output) publish() (files, updateFiles []schema.DataFile, err error) {
	if files, err = o.writers[0].Publish(); err == nil && len(o.writers) > 1 {
		updateFiles, err = o.writers[1].Publish()
	}
	return files, updateFiles, err
}

// write gives the staged rows that go into the table their data files.
func (m *merger) write(ctx context.Context) (err error) {
	if m.inserts.IsEmpty() && m.updates.IsEmpty() {
		return nil
	}
	old := m.newSorter()
	defer old.discard(ctx)
	if m.pairs != nil {
		if err := m.readLacking(ctx, old); err != nil {
			return err
		}
	}
	out, err := newOutput(ctx, m.Job)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.abort()) }()
	if err := m.emit(ctx, out, old); err != nil {
		return err
	}
	m.Files, m.UpdateFiles, err = out.publish()
	return err
}

// readLacking sorts the values that updated rows keep by their staged rows.
func (m *merger) readLacking(ctx context.Context, old *sorter) error {
	updated := slices.DeleteFunc(slices.Clone(m.targets), func(t target) bool { return t.Updated.IsEmpty() })
	// next takes a target, with the staged row for each of its updated ones.
	next := func() (t target, by []uint32, err error) {
		m.pairs.Lock()
		defer m.pairs.Unlock()
		t, updated = updated[0], updated[1:]
		by = make([]uint32, t.Updated.GetCardinality())
		for i := 0; i < len(by) && err == nil; i++ {
			by[i] = binary.LittleEndian.Uint32(m.pairs.first().value)
			err = m.pairs.next(ctx)
		}
		return t, by, err
	}
	if err := m.pairs.finish(ctx); err != nil {
		return err
	}
	err := m.Table.Each(ctx, len(updated), func(running context.Context, _ int) error {
		t, by, err := next()
		if err != nil {
			return err
		}
		var rows []int
		var packed []byte
		return m.Table.Scan(running, t.Source, m.Lacks, func(r *rewrite.Reader, b *column.Batch) (err error) {
			rows = rewrite.Within(rows[:0], t.Updated, r.First, b.Rows)
			old.Lock()
			defer old.Unlock()
			for i := 0; i < len(rows) && err == nil; i, by = i+1, by[1:] {
				packed = b.PackRow(packed[:0], rows[i])
				err = old.add(ctx, uint64(by[0]), packed)
			}
			return err
		})
	})
	m.pairs.discard(ctx)
	if err != nil {
		return err
	}
	return old.finish(ctx)
}

func (m *merger) emit(ctx context.Context, out *output, old *sorter) error {
	const partBytes = 1 << 20
	chosen := []*rewrite.Rows{m.inserts, m.updates}
	if !m.Apart {
		chosen[0] = roaring.Or(m.inserts, m.updates)
	}
	fields, kept := m.Table.Tracking.Extend(m.Table.Layout).Fields, column.NewBatch(m.Lacks)
	var rows []int
	var picked []int32
	return m.scanChanges(ctx, fields, func(_ rewrite.Pick, _ *rewrite.Reader, first uint32, b *column.Batch) error {
		for w, part := range out.parts {
			rows = rewrite.Within(rows[:0], chosen[w], first, b.Rows)
			// The kept values may be far wider than the staged ones, so a batch may make several parts.
			for rest := rows; len(rest) > 0; rest = rest[len(picked):] {
				kept.Reset()
				for picked = picked[:0]; len(picked) < len(rest) && (m.pairs == nil || kept.Size() < partBytes); {
					row := rest[len(picked)]
					picked = append(picked, int32(row))
					if m.pairs != nil {
						if err := keep(ctx, kept, old, b, first, row); err != nil {
							return err
						}
					}
				}
				m.fill(part.Batch, b, picked, kept)
				if err := out.append(w); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// keep adds the old values of an updated row, or for a new one those that were staged: nulls, or the table's defaults.
func keep(ctx context.Context, kept *column.Batch, old *sorter, staged *column.Batch, first uint32, row int) error {
	if next := old.first(); next != nil && next.key == uint64(first)+uint64(row) {
		kept.UnpackRow(next.value)
		return old.next(ctx)
	}
	// The columns of both are in the table's order.
	columns := staged.Columns
	for _, node := range kept.Columns {
		for columns[0].Name != node.Name {
			columns = columns[1:]
		}
		for leaf, v := range node.Leaves {
			v.AppendRows(columns[0].Leaves[leaf], row, row+1)
		}
	}
	kept.EndRow()
	return nil
}

// fill puts together the picked staged rows and the columns that they lack.
func (m *merger) fill(to, staged *column.Batch, picked []int32, kept *column.Batch) {
	for i, node := range to.Columns {
		lacked := slices.IndexFunc(m.Lacks, func(f schema.Field) bool { return f.Name == node.Name })
		for leaf, v := range node.Leaves {
			if lacked >= 0 {
				v.AppendRows(kept.Columns[lacked].Leaves[leaf], 0, kept.Rows)
			} else {
				v.Gather(staged.Columns[i].Leaves[leaf], picked)
			}
		}
	}
	to.Rows = len(picked)
}

func (o *output) append(w int) error {
	if o.enforce != nil {
		if cause := o.enforce(o.parts[w].Batch); cause != "" {
			return &Refusal{"with the columns that the file lacks, which are null in a new row and keep their value in an updated one, " + cause}
		}
	}
	err := o.writers[w].Append(o.parts[w])
	if errors.Is(err, datafile.ErrTooManyPartitions) {
		return &Refusal{err.Error()}
	}
	return err
}
