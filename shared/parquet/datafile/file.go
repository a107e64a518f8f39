package datafile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// smallWrite is a size below which a write is dear. Pages far below it are joined, to save system calls.
	smallWrite = 64 << 10
	// removeTime bounds the deletion of a file, which has to run even when the work's context has ended.
	removeTime = 5 * time.Second
)

// file is one Parquet file, from its first row group until it is published or removed.
type file struct {
	schema.DataFile
	folder store.Folder
	// named asks for a draft that holds no memory once it is sealed.
	named bool
	draft store.Draft
	// queue has the pages that are counted in Size but not written yet.
	queue     [][]byte
	rowGroups [][]byte
	// summaries has a place for each leaf of a batch. It is nil once the footer is written.
	summaries []summary
	// offered is set when the file may have got its final name.
	offered bool
}

func startFile(p *plan) file {
	return file{DataFile: schema.DataFile{Size: int64(len(magic)), FieldIDs: p.fieldIDs}, queue: [][]byte{[]byte(magic)}, summaries: make([]summary, p.batchLeaves)}
}

func (w *Writer) newFile(p *partition) *file {
	f := new(startFile(w.plan))
	f.Key = fmt.Sprintf("%spart-%05d-%s%s.parquet", p.dir, len(p.files), uuid.NewString(), w.codec.extension)
	f.folder, f.Partition, p.files = w.folder, p.values, append(p.files, f)
	return f
}

// add finishes a row group and queues its pages, which leaves the group empty.
func (f *file) add(e *encoder, p *plan, g *group) {
	if g.rows == 0 {
		return
	}
	start := f.Size
	for i := range g.chunks {
		c := &g.chunks[i]
		c.closeDictionary(e, &p.leaves[i])
		f.queue = append(f.queue, c.pages...)
		f.Size += c.packed
		f.summaries[p.leaves[i].index].merge(c.summary)
	}
	f.rowGroups = append(f.rowGroups, bytes.Clone(e.rowGroup(p, g, start)))
	f.Rows += g.rows
	*g = group{}
}

// write passes at least that many queued bytes to the store, or all that there are.
func (f *file) write(ctx context.Context, e *encoder, amount int64) (err error) {
	if f.draft == nil {
		if f.draft, err = f.folder.Create(ctx, f.Key, store.DraftOptions{Named: f.named}); err != nil {
			return err
		}
	}
	return f.writeTo(f.draft, e, amount)
}

func (f *file) writeTo(out io.Writer, e *encoder, amount int64) error {
	for amount > 0 && len(f.queue) > 0 {
		data, count := f.queue[0], 1
		if len(data) < smallWrite/4 {
			e.body = append(e.body[:0], data...)
			for ; count < len(f.queue) && len(f.queue[count]) < smallWrite/4 && len(e.body) < 4*smallWrite; count++ {
				e.body = append(e.body, f.queue[count]...)
			}
			data = e.body
		}
		if _, err := out.Write(data); err != nil {
			return err
		}
		amount -= int64(len(data))
		for _, written := range f.queue[:count] {
			recycle(written)
		}
		clear(f.queue[:count])
		f.queue = f.queue[count:]
	}
	return nil
}

// finish writes what is queued and the footer, unless that is done.
func (f *file) finish(ctx context.Context, e *encoder, p *plan) error {
	if f.summaries == nil {
		return nil
	}
	footer := bytes.Clone(e.footer(p, f.Rows, f.rowGroups))
	f.queue = append(f.queue, footer)
	f.Size += int64(len(footer))
	f.Stats = logStats(p.stats, f.Rows, f.summaries)
	err := f.write(ctx, e, f.Size)
	f.queue, f.rowGroups, f.summaries = nil, nil, nil
	return err
}

// seal finishes a file that has to wait for the verdict.
func (f *file) seal(ctx context.Context, e *encoder, p *plan) error {
	if err := f.finish(ctx, e, p); err != nil {
		return err
	}
	_, err := f.draft.Seal(ctx)
	return err
}

func (f *file) publish(ctx context.Context) error {
	f.offered = true
	err := f.draft.Publish(ctx, store.IfAbsent())
	f.draft = nil
	if errors.Is(err, store.ErrExists) {
		// Nobody else has this name, so a request whose answer was lost has met itself.
		if object, statErr := f.folder.Stat(ctx, f.Key); statErr == nil && object.Size == f.Size {
			return nil
		}
	}
	return err
}

// remove leaves nothing of the file, whatever its state.
func (f *file) remove(ctx context.Context) error {
	if f.offered {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTime)
		defer cancel()
		return f.folder.Delete(ctx, f.Key, "")
	}
	if f.draft != nil {
		return f.draft.Discard(ctx)
	}
	return nil
}
