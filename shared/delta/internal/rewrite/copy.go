package rewrite

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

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
}

// Output is a file that a job has written.
type Output struct {
	schema.DataFile
	Runs []Run
}

// Copy runs the jobs, and returns the files of each. After an error it returns those that remain, too.
func (t Table) Copy(ctx context.Context, jobs []Job) ([][]Output, error) {
	outputs := make([][]Output, len(jobs))
	// One job's batches serve the next. Those of change files have other columns.
	batches := map[bool]*sync.Pool{false: {}, true: {}}
	err := t.Each(ctx, len(jobs), func(ctx context.Context, i int) (err error) {
		outputs[i], err = t.copy(ctx, jobs[i], batches[jobs[i].Change != ""])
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

// copier is one job under way. One goroutine reads and another writes, and they pass parts to and fro.
type copier struct {
	Table
	job        Job
	free, full chan *datafile.Part
	// part collects rows, and batch holds those that were read last.
	part  *datafile.Part
	batch *column.Batch
	left  []int
	runs  []Run
}

func (t Table) copy(ctx context.Context, job Job, batches *sync.Pool) (_ []Output, err error) {
	layout, first := t.stored(), job.Picks[0]
	c := &copier{Table: t, job: job, free: make(chan *datafile.Part, 3), full: make(chan *datafile.Part, 3)}
	dir, partition := t.placeOf(first.DataFile)
	if job.Change != "" {
		dir, layout.Stats = changeFolder+dir, [][]string{}
		layout.Fields = append(slices.Clip(layout.Fields), schema.Field{Name: changeColumn, Type: schema.Type{Kind: schema.String}, Nullable: true})
	} else {
		layout = t.Tracking.Extend(layout)
	}
	own := make([]*column.Batch, 1+cap(c.free))
	for i := range own {
		if own[i], _ = batches.Get().(*column.Batch); own[i] == nil {
			own[i] = column.NewBatch(layout.Fields)
		}
		own[i].Reset()
		defer batches.Put(own[i])
	}
	c.batch = own[0]
	writer, err := datafile.New(ctx, t.Folder, layout, datafile.Options{Workers: 2, Memory: taskMemory})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, writer.Abort()) }()
	writer.Pin(dir, partition)
	for _, batch := range own[1:] {
		part := writer.NewPart()
		part.Batch = batch
		c.free <- part
	}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(c.full)
		return panics.Catch(func() error { return c.read(running, column.NewBatch(layout.Fields)) })
	})
	group.Go(func() error { return panics.Catch(func() error { return c.write(writer) }) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	files, err := writer.Publish()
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

func (c *copier) write(writer *datafile.Writer) error {
	for part := range c.full {
		if err := writer.Append(part); err != nil {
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

func (c *copier) read(ctx context.Context, shape *column.Batch) error {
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
					o.reader, err = c.Open(ctx, next.Source, shape)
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
	c.countRuns(pick.Runs, kept)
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
		c.left = Within(c.left[:0], leftOut, r.First, c.batch.Rows)
		c.label(c.batch)
		appendExcept(c.part.Batch, c.batch, c.left)
		if c.part.Batch.Rows >= partRows || c.part.Batch.Size() >= partBytes {
			c.full <- c.part
			c.part = nil
		}
	}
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
