package rewrite

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/panics"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// The kinds of row in a change file.
const (
	Insert    = "insert"
	Delete    = "delete"
	Preimage  = "update_preimage"
	Postimage = "update_postimage"
)

const (
	changeFolder = "_change_data/"
	changeColumn = "_change_type"
	// openAhead is how many files are opened before their turn, to hide the store's latency.
	openAhead = 16
	// Rows of small files are collected until a part has this many, or this many bytes, for pages of a fair size.
	partRows, partBytes = 6 << 10, 1 << 20
)

// Pick is some rows of a file, less those that its deletion vector hides.
type Pick struct {
	Source
	// Only, unless nil, are the rows to take, and Without those to leave.
	Only, Without *Rows
}

// Job writes rows of one partition, in their order, to as few files as their size allows.
type Job struct {
	Picks []Pick
	// Change, unless empty, makes them change files with rows of that kind.
	Change string
	// Sift, unless nil, is shown each batch that is read, with the partition columns too, and names more of its rows to leave.
	Sift func(*Reader, *column.Batch) ([]uint32, error)
}

// jobKind is what decides the columns that a job reads and writes.
type jobKind struct{ changes, sifts bool }

func (j Job) kind() jobKind { return jobKind{changes: j.Change != "", sifts: j.Sift != nil} }

// Output is a file that a job has written.
type Output struct {
	schema.DataFile
	Runs []Run
}

// Copy runs the jobs, and returns the files of each. After an error it returns those that remain, too.
func (t Table) Copy(ctx context.Context, jobs []Job) ([][]Output, error) {
	outputs := make([][]Output, len(jobs))
	// One job's copier serves the next of its kind.
	idle := map[jobKind]chan *copier{}
	for _, job := range jobs {
		if idle[job.kind()] == nil {
			idle[job.kind()] = make(chan *copier, len(jobs))
		}
	}
	err := t.Each(ctx, len(jobs), func(ctx context.Context, i int) (err error) {
		var c *copier
		kind := jobs[i].kind()
		select {
		case c = <-idle[kind]:
			c.writer.Again()
		default:
			if c, err = t.newCopier(ctx, kind); err != nil {
				return err
			}
		}
		if outputs[i], err = c.copy(ctx, jobs[i]); err == nil {
			idle[kind] <- c
		}
		return err
	})
	return outputs, err
}

// stored is the layout of one partition's files.
func (t Table) stored() schema.Layout {
	layout := t.Layout
	layout.PartitionBy = nil
	if !layout.KeepPartitionColumns {
		layout.Fields = slices.DeleteFunc(slices.Clone(layout.Fields), func(f schema.Field) bool { return slices.Contains(t.Layout.PartitionBy, f.Name) })
	}
	return layout
}

// copier does one job at a time. One goroutine reads and another writes, and they pass parts to and fro.
type copier struct {
	Table
	writer *datafile.Writer
	// shape stays empty, and batch holds the rows that were read last.
	shape, batch *column.Batch
	free, full   chan *datafile.Part
	left         []int

	job Job
	// part collects rows.
	part *datafile.Part
	runs []Run
}

func (t Table) newCopier(ctx context.Context, kind jobKind) (*copier, error) {
	layout := t.stored()
	if kind.changes {
		layout.Stats = [][]string{}
		layout.Fields = append(slices.Clip(layout.Fields), schema.Field{Name: changeColumn, Type: schema.Type{Kind: schema.String}, Nullable: true})
	} else {
		layout = t.Tracking.Extend(layout)
	}
	writer, err := datafile.New(ctx, t.Folder, layout, datafile.Options{Workers: 2, Memory: taskMemory})
	if err != nil {
		return nil, err
	}
	read := slices.Clip(layout.Fields)
	for _, f := range t.Layout.Fields {
		if kind.sifts && schema.Index(layout.Fields, f.Name) < 0 {
			read = append(read, f)
		}
	}
	c := &copier{Table: t, writer: writer, shape: column.NewBatch(read), batch: column.NewBatch(read), free: make(chan *datafile.Part, 3)}
	for range cap(c.free) {
		c.free <- writer.NewPart()
	}
	return c, nil
}

func (c *copier) copy(ctx context.Context, job Job) (_ []Output, err error) {
	c.job, c.part, c.runs, c.full = job, nil, nil, make(chan *datafile.Part, cap(c.free))
	dir, partition := c.placeOf(job.Picks[0].DataFile)
	if job.Change != "" {
		dir = changeFolder + dir
	}
	defer func() { err = errors.Join(err, c.writer.Abort()) }()
	c.writer.Pin(dir, partition)
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(c.full)
		return panics.Catch(func() error { return c.read(running) })
	})
	group.Go(func() error { return panics.Catch(c.write) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	files, err := c.writer.Publish()
	return share(c.runs, files), err
}

// folderOf keeps a partition's files together, unless the folder is one that readers take as hidden.
func folderOf(key string) string {
	dir, _ := path.Split(key)
	if hidden := "/" + dir; strings.Contains(hidden, "/_") || strings.Contains(hidden, "/.") {
		return ""
	}
	return dir
}

func (c *copier) write() error {
	for part := range c.full {
		if err := c.writer.Append(part); err != nil {
			return err
		}
		c.free <- part
	}
	return nil
}

// opening is a file that is being opened.
type opening struct {
	done   chan struct{}
	reader *Reader
	err    error
}

func (c *copier) read(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var ahead []*opening
	defer func() {
		stop()
		for _, o := range ahead {
			<-o.done
		}
	}()
	for i, pick := range c.job.Picks {
		for _, next := range c.job.Picks[i+len(ahead) : min(i+openAhead, len(c.job.Picks))] {
			o := &opening{done: make(chan struct{})}
			ahead = append(ahead, o)
			go func() {
				defer close(o.done)
				o.err = panics.Catch(func() (err error) {
					o.reader, err = c.Open(ctx, next.Source, c.shape)
					return err
				})
			}()
		}
		o := ahead[0]
		ahead[0], ahead = nil, ahead[1:]
		<-o.done
		if o.err != nil {
			return o.err
		}
		if err := c.take(ctx, pick, o.reader); err != nil {
			return err
		}
	}
	if c.part != nil {
		c.full <- c.part
	}
	return nil
}

// take passes on the picked rows of one file.
func (c *copier) take(ctx context.Context, pick Pick, r *Reader) error {
	defer r.stored.Close()
	kept := roaring.New()
	kept.AddRange(0, uint64(r.stored.Rows()))
	kept.AndNot(r.Hidden)
	if pick.Only != nil {
		kept.And(pick.Only)
	}
	if pick.Without != nil {
		kept.AndNot(pick.Without)
	}
	if kept.IsEmpty() {
		return nil
	}
	leftOut := roaring.Flip(kept, 0, uint64(r.stored.Rows()))
	for last := kept.Maximum(); r.next <= last; {
		if c.part == nil {
			select {
			case c.part = <-c.free:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if more, err := r.Next(ctx, c.batch); !more {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		if c.job.Sift != nil {
			more, err := c.job.Sift(r, c.batch)
			if err != nil {
				return err
			}
			leftOut.AddMany(more)
		}
		c.left = Within(c.left[:0], leftOut, r.First, c.batch.Rows)
		c.label(c.batch)
		appendExcept(c.part.Batch, c.batch, c.left)
		if c.part.Batch.Rows >= partRows || c.part.Batch.Size() >= partBytes {
			c.full <- c.part
			c.part = nil
		}
	}
	kept.AndNot(leftOut)
	c.countRuns(pick.Runs, kept)
	return nil
}

// appendExcept adds a batch's rows but those that are left out, which are in rising order.
func appendExcept(to, from *column.Batch, left []int) {
	for i, v := range to.Leaves {
		start := 0
		for _, row := range left {
			if row > start {
				v.AppendRows(from.Leaves[i], start, row)
			}
			start = row + 1
		}
		v.AppendRows(from.Leaves[i], start, from.Rows)
	}
	to.Rows += from.Rows - len(left)
}

func (c *copier) label(batch *column.Batch) {
	if c.job.Change == "" {
		return
	}
	v, kind := batch.Leaves[len(batch.Leaves)-1], []byte(c.job.Change)
	v.Reset()
	for range batch.Rows {
		v.AppendBytes(kind)
	}
}

// countRuns notes where the kept rows of a file came from.
func (c *copier) countRuns(runs []Run, kept *Rows) {
	var end, before uint64
	for _, run := range runs {
		upTo := kept.GetCardinality()
		if run.Rows == 0 {
			continue
		}
		if run.Rows > 0 {
			end += uint64(run.Rows)
			upTo = kept.Rank(uint32(end - 1))
		}
		switch rows, last := int64(upTo-before), len(c.runs)-1; {
		case rows == 0:
		case last >= 0 && c.runs[last].Name == run.Name:
			c.runs[last].Rows += rows
		default:
			c.runs = append(c.runs, Run{run.Name, rows})
		}
		before = upTo
	}
}

// share cuts the runs of a job's rows at the ends of its files.
func share(runs []Run, files []schema.DataFile) []Output {
	outputs := make([]Output, len(files))
	for i, f := range files {
		outputs[i].DataFile = f
		for rows := f.Rows; rows > 0 && len(runs) > 0; {
			taken := min(rows, runs[0].Rows)
			outputs[i].Runs, rows = append(outputs[i].Runs, Run{runs[0].Name, taken}), rows-taken
			if runs[0].Rows -= taken; runs[0].Rows == 0 {
				runs = runs[1:]
			}
		}
	}
	return outputs
}
