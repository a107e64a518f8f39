package merge

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/internal/rules"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Rows are collected until a part has this many, or this many bytes.
const partRows, partBytes = 6 << 10, 1 << 20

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

func newOutput(ctx context.Context, job Job, enforce bool) (o *output, err error) {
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
	if enforce {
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

// patch has, in the order of the staged rows that go into the table, their values for some of its columns.
type patch struct {
	fields []schema.Field
	rows   *sorter
}

// write gives those rows their data files, after any that the output has.
func (m *merger) write(ctx context.Context, out *output, p patch) (err error) {
	for w, part := range out.parts {
		if part.Batch.Rows > 0 && err == nil {
			err = out.append(w)
		}
	}
	if err == nil && (!m.inserts.IsEmpty() || !m.updates.IsEmpty()) {
		err = m.emit(ctx, out, p)
	}
	if err == nil {
		m.Files, m.UpdateFiles, err = out.publish()
	}
	return err
}

func (m *merger) emit(ctx context.Context, out *output, p patch) error {
	chosen, patches := roaring.Or(m.inserts, m.updates), make([]*column.Batch, len(out.parts))
	picked := make([][]int32, len(out.parts))
	for w := range patches {
		patches[w] = column.NewBatch(p.fields)
	}
	var rows []int
	return m.scanChanges(ctx, m.Table.Tracking.Extend(m.Table.Layout).Fields, func(_ rewrite.Pick, _ *rewrite.Reader, first uint32, b *column.Batch) (err error) {
		flush := func(w int) {
			if len(picked[w]) > 0 && err == nil {
				fill(out.parts[w].Batch, b, picked[w], patches[w])
				patches[w].Reset()
				picked[w], err = picked[w][:0], out.append(w)
			}
		}
		rows = rewrite.Within(rows[:0], chosen, first, b.Rows)
		for i := 0; i < len(rows) && err == nil; i++ {
			w := 0
			if m.Apart && m.updates.Contains(first+uint32(rows[i])) {
				w = 1
			}
			if picked[w] = append(picked[w], int32(rows[i])); p.rows == nil {
				continue
			}
			patches[w].UnpackRow(p.rows.first().value)
			// The kept values may be far wider than the staged ones, so a batch may make several parts.
			if err = p.rows.next(ctx); patches[w].Size() >= partBytes {
				flush(w)
			}
		}
		for w := range picked {
			flush(w)
		}
		return err
	})
}

// fill puts together the picked staged rows and the columns of their patches.
func fill(to, staged *column.Batch, picked []int32, patches *column.Batch) {
	patched := patches.Columns
	for i, node := range to.Columns {
		if len(patched) > 0 && patched[0].Name == node.Name {
			for leaf, v := range node.Leaves {
				v.AppendRows(patched[0].Leaves[leaf], 0, patches.Rows)
			}
			patched = patched[1:]
			continue
		}
		for leaf, v := range node.Leaves {
			v.Gather(staged.Columns[i].Leaves[leaf], picked)
		}
	}
	to.Rows = len(picked)
}

func (o *output) append(w int) error {
	if o.enforce != nil {
		if cause := o.enforce(o.parts[w].Batch); cause != "" {
			return &Refusal{"with the values that the file lacks, which are null in a new row and kept in an updated one, " + cause}
		}
	}
	err := o.writers[w].Append(o.parts[w])
	if errors.Is(err, datafile.ErrTooManyPartitions) {
		return &Refusal{err.Error()}
	}
	return err
}
