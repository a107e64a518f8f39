package merge

import (
	"context"
	"errors"
	"slices"
	"sync"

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

// lacking is the values that updated rows keep.
type lacking struct {
	batch *column.Batch
	// place finds a staged row's values in the batch.
	place map[uint32]int
}

// readLacking returns nil if the file lacks no column.
func (m *merger) readLacking(ctx context.Context, probes []probe, budget int64) (*lacking, error) {
	if len(m.Lacks) == 0 {
		return nil, nil
	}
	const placeCost = 48
	old := &lacking{batch: column.NewBatch(m.Lacks), place: map[uint32]int{}}
	var turn sync.Mutex
	return old, m.Table.Each(ctx, len(probes), func(ctx context.Context, i int) error {
		p := &probes[i]
		if len(p.by) == 0 {
			return nil
		}
		var rows []int
		return m.Table.Scan(ctx, p.source, m.Lacks, func(r *rewrite.Reader, b *column.Batch) error {
			rows = rewrite.Within(rows[:0], p.Updated, r.First, b.Rows)
			turn.Lock()
			defer turn.Unlock()
			for _, row := range rows {
				for leaf, v := range old.batch.Leaves {
					v.AppendRows(b.Leaves[leaf], row, row+1)
				}
				old.place[p.by[0]], p.by = old.batch.Rows, p.by[1:]
				old.batch.Rows++
			}
			if old.batch.Rows > 1 && int64(2*old.batch.Size()+placeCost*old.batch.Rows) > budget {
				return errOverBudget
			}
			return nil
		})
	})
}

// emit writes the staged rows that wait to go into the table.
func (m *merger) emit(ctx context.Context, old *lacking) error {
	chosen := []*rewrite.Rows{m.inserts, m.updates}
	defer m.inserts.Clear()
	defer m.updates.Clear()
	if m.inserts.IsEmpty() && m.updates.IsEmpty() {
		return nil
	}
	if !m.Apart {
		m.inserts.Or(m.updates)
		chosen = chosen[:1]
	}
	fields := m.Table.Tracking.Extend(m.Table.Layout).Fields
	kept := make([]int, len(fields))
	for i, f := range fields {
		kept[i] = slices.IndexFunc(m.Lacks, func(lacked schema.Field) bool { return lacked.Name == f.Name })
	}
	var rows []int
	var picked []int32
	return m.scanChanges(ctx, fields, func(_ rewrite.Pick, _ *rewrite.Reader, first uint32, b *column.Batch) error {
		for w, part := range m.out.parts {
			rows, picked = rewrite.Within(rows[:0], chosen[w], first, b.Rows), picked[:0]
			for _, row := range rows {
				picked = append(picked, int32(row))
			}
			for i, node := range part.Batch.Columns {
				if kept[i] >= 0 {
					old.fill(node, kept[i], first, rows)
					continue
				}
				for leaf, v := range node.Leaves {
					v.Gather(b.Columns[i].Leaves[leaf], picked)
				}
			}
			part.Batch.Rows = len(rows)
			if err := m.out.append(w); err != nil {
				return err
			}
		}
		return nil
	})
}

// fill gives a column its old value in each updated row, and null in each new one.
func (old *lacking) fill(node *column.Node, from int, first uint32, rows []int) {
	for _, row := range rows {
		place, updated := old.place[first+uint32(row)]
		if !updated {
			node.AppendNull(0)
			continue
		}
		for leaf, v := range node.Leaves {
			v.AppendRows(old.batch.Columns[from].Leaves[leaf], place, place+1)
		}
	}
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
