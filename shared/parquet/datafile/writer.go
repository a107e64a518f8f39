// Package datafile writes batches of rows as a Delta table's Parquet files, in bounded memory.
//
// It has its own page writer, so that pages can be made on every core straight from column
// vectors. The files use only what every reader knows: version 1 pages, plain values or a
// dictionary, and RLE levels.
package datafile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/panics"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Options sizes a writer. The zero value takes every core and 128 MB.
type Options struct {
	Workers int
	// Memory bounds the rows that the writer holds, not counting its parts.
	Memory int64
}

// Writer turns the rows of one input into data files, which appear all together or not at all.
// Rows keep their order within a partition. Append, Publish and Abort take one call at a time.
type Writer struct {
	ctx     context.Context
	folder  store.Folder
	dry     bool
	fields  []schema.Field
	plan    *plan
	codec   codec
	workers int
	limits  limits
	// plain marks the leaves for which a dictionary has not paid, whose pages parts can make ahead.
	plain []atomic.Bool
	// unpaid counts, for each leaf, the last idle partitions in which most of its values were distinct.
	unpaid   []int
	encoders []*encoder

	// partitions are in the order of their first rows.
	partitions []*partition
	byKey      map[string]*partition
	keyBytes   int
	// awake has those that have had rows and have not rested. batches counts the calls of Append.
	awake   []*partition
	batches int
	// mixed holds the rows that partitions are waiting for.
	mixed *column.Batch
	// spill, once set, takes all rows.
	spill *spill
	// memory is the sum of the partitions'.
	memory int64
	// open has the partitions with an open file, the one that was written longest ago first.
	open []*partition
	// behind is the only file that may have queued pages.
	behind *file
	// err is the first failure, after which rows may be missing.
	err error
}

// New returns a writer of files below a table's folder. It does no I/O. All later calls run under ctx.
func New(ctx context.Context, folder store.Folder, layout schema.Layout, o Options) (*Writer, error) {
	p, err := newPlan(layout)
	if err != nil {
		return nil, err
	}
	w := &Writer{
		ctx: ctx, folder: folder, fields: layout.Fields, plan: p, workers: cmp.Or(o.Workers, runtime.GOMAXPROCS(0)),
		limits: newLimits(cmp.Or(o.Memory, defaultMemory), len(p.leaves), folder.Location()),
		plain:  make([]atomic.Bool, len(p.leaves)), unpaid: make([]int, len(p.leaves)), byKey: map[string]*partition{},
	}
	if w.codec, err = newCodec(layout.Codec, w.workers); err != nil {
		return nil, err
	}
	w.encoders = []*encoder{newEncoder(w.codec)}
	return w, nil
}

// NewDryRun returns a writer that refuses what New's would, but encodes and writes nothing.
func NewDryRun(layout schema.Layout, o Options) (*Writer, error) {
	w, err := New(context.Background(), store.Folder{}, layout, o)
	if err == nil {
		w.dry = true
	}
	return w, err
}

// Planned gives, for a dry run, a file without a key for each partition so far.
func (w *Writer) Planned() (files []schema.DataFile) {
	for _, p := range w.partitions {
		if p.planned > 0 {
			files = append(files, schema.DataFile{Partition: p.values, Rows: p.planned})
		}
	}
	return files
}

// Append adds a part's rows after all earlier ones, and empties the part.
func (w *Writer) Append(part *Part) error {
	defer part.reset()
	if w.err == nil && part.Batch.Rows > 0 {
		w.err = w.append(part)
	}
	return w.err
}

func (w *Writer) append(part *Part) error {
	if !part.encoded {
		part.Encode()
	}
	if err := cmp.Or(part.err, checkShape(part.Batch)); err != nil {
		return err
	}
	if w.limits.dictionary == 0 {
		w.limits.dictionary = w.limits.dictionaryLimit(part.Batch)
	}
	if err := w.catchUp(int64(part.Batch.Size())); err != nil {
		return err
	}
	if w.spill != nil {
		return w.appendSpilled(part)
	}
	if err := w.restIdle(); err != nil {
		return err
	}
	if !part.mixed {
		return w.appendPages(part)
	}
	if part.pieces == nil {
		return w.appendMixed(part)
	}
	for _, piece := range part.pieces {
		if err := w.appendPages(piece); err != nil {
			return err
		}
	}
	return nil
}

// appendPages takes a part whose rows all belong to one partition.
func (w *Writer) appendPages(part *Part) error {
	p, err := w.partitionOf(part, 0)
	if err != nil {
		return err
	}
	if w.dry {
		p.planned += int64(part.Batch.Rows)
		return nil
	}
	w.touch(p)
	only := []*partition{p}
	if err := w.scatter(only); err != nil {
		return err
	}
	p.group.grow(w.plan, part.Batch.Rows)
	// With few cores, the others are busy with the next parts. With many, they would wait for this.
	err = w.each(len(w.plan.leaves), w.workers/2, func(worker, i int) error { return w.addPage(w.encoders[worker], p, part, i) })
	if err != nil {
		return err
	}
	return w.makeRoom(only)
}

// checkShape stops a reader's slip from shifting values to other rows.
func checkShape(b *column.Batch) error {
	for i, v := range b.Leaves {
		rows := v.Len()
		if v.MaxRep > 0 {
			rows = bytes.Count(v.Rep, []byte{0})
		}
		if rows != b.Rows || v.MaxRep > 0 && len(v.Rep) != v.Len() {
			return fmt.Errorf("leaf column %d has %d rows in a batch of %d", i+1, rows, b.Rows)
		}
	}
	return nil
}

func (w *Writer) addPage(e *encoder, p *partition, part *Part, i int) error {
	c, l := &p.group.chunks[i], &w.plan.leaves[i]
	if made := part.pages[i]; made.data != nil {
		c.addPlain(e, l, made)
		return nil
	}
	if w.plain[i].Load() {
		c.closeDictionary(e, l)
	}
	tried := !c.plain
	err := c.add(e, l, part.Batch.Leaves[l.index], w.limits.dictionary)
	if tried && c.plain {
		w.stayPlain(i)
	}
	return err
}

// stayPlain gives up dictionaries for a leaf, and the room that was kept for its next.
func (w *Writer) stayPlain(leaf int) {
	w.plain[leaf].Store(true)
	w.plan.leaves[leaf].spare.Store(nil)
}

// Publish finishes the files and gives them their final names. If it fails, none of them remains.
func (w *Writer) Publish() ([]schema.DataFile, error) {
	if w.err == nil {
		w.err = w.publish()
	}
	if w.err != nil {
		err := w.err
		return nil, errors.Join(err, w.Abort())
	}
	var published []schema.DataFile
	for _, f := range filesOf(w.partitions) {
		published = append(published, f.DataFile)
	}
	w.end()
	return published, nil
}

func (w *Writer) publish() error {
	if w.crowded() {
		w.startSpill()
	}
	if w.spill != nil {
		return w.publishSpilled()
	}
	if err := w.scatter(w.partitions); err != nil {
		return err
	}
	w.mixed = nil
	return w.publishFiles(w.partitions)
}

// publishFiles finishes and publishes the files of partitions that have all their rows.
func (w *Writer) publishFiles(partitions []*partition) error {
	last := map[*file]*group{}
	for _, p := range partitions {
		if p.open == nil && p.group.rows > 0 {
			p.open = w.newFile(p)
		}
		last[p.open] = &p.group
	}
	files := filesOf(partitions)
	return w.each(len(files), w.limits.publishing, func(worker, i int) error {
		f, e := files[i], w.encoders[worker]
		if g := last[f]; g != nil {
			f.add(e, w.plan, g)
		}
		if err := f.finish(w.ctx, e, w.plan); err != nil {
			return err
		}
		return f.publish(w.ctx)
	})
}

// Abort removes all that was written. After Publish it does nothing.
func (w *Writer) Abort() error {
	files := filesOf(w.partitions)
	w.end()
	failures := make([]error, len(files))
	err := w.each(len(files), storeCalls, func(_, i int) error {
		failures[i] = files[i].remove(w.ctx)
		return nil
	})
	return cmp.Or(err, cmp.Or(failures...), w.discardRuns())
}

func (w *Writer) end() {
	w.partitions, w.byKey, w.awake, w.open, w.mixed, w.behind = nil, nil, nil, nil, nil, nil
	w.err = cmp.Or(w.err, errors.New("the data files are closed"))
}

func filesOf(partitions []*partition) []*file {
	var files []*file
	for _, p := range partitions {
		files = append(files, p.files...)
	}
	return files
}

// each runs tasks on up to that many goroutines, each of which may use the encoder of its number.
// It starts no task after one has failed.
func (w *Writer) each(tasks, workers int, do func(worker, task int) error) error {
	workers = max(1, min(workers, tasks))
	for len(w.encoders) < workers {
		w.encoders = append(w.encoders, newEncoder(w.codec))
	}
	var next atomic.Int64
	failures := make([]error, workers)
	work := func(worker int) {
		for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
			if err := panics.Catch(func() error { return do(worker, task) }); err != nil {
				failures[worker] = err
				next.Store(int64(tasks))
			}
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
	return cmp.Or(failures...)
}
