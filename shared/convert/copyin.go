package convert

import (
	"context"
	"errors"
	"io"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/panics"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// errRewrite means that a file cannot join the table as it is after all.
var errRewrite = errors.New("the file has to be rewritten")

// copyIn checks every row, and makes the file's own pages the data file.
func (l *load) copyIn(ctx context.Context, verbatim input.Verbatim, decoder input.Decoder) (_ Result, err error) {
	checker, err := l.newWriter(ctx, nil)
	if err != nil {
		return Result{}, err
	}
	out := &lateDraft{ctx: ctx, folder: l.Out, file: schema.DataFile{Key: "part-00000-" + uuid.NewString() + ".parquet"}}
	defer func() { err = afterCleanUp(err, errors.Join(checker.Abort(), out.discard())) }()

	both, ended := errgroup.WithContext(ctx)
	copier, possible := verbatim.Copier(ended, l.layout, out, l.copiesAlongside())
	if !possible {
		return Result{}, errRewrite
	}
	rows := l.newTally(func(Reject) error { return errRewrite })
	watch := rows.watch
	rows.watch = func(batch *column.Batch) {
		copier.Add(batch)
		if watch != nil {
			watch(batch)
		}
	}
	err = l.decodeAndCopy(ended, both, copier, func() error {
		if err := l.convertRows(ended, decoder, checker, rows); err != nil {
			return err
		}
		if err := l.checkPass(rows); err != nil {
			return err
		}
		out.file.Stats, possible = verbatim.Verbatim(l.layout)
		if !possible || rows.good == 0 {
			return errRewrite
		}
		return nil
	})
	if err != nil {
		return Result{}, err
	}
	result := l.result(rows)
	if l.Keep != nil && !l.Keep(result) {
		return result, nil
	}
	if err := copier.End(); err != nil {
		return Result{}, err
	}
	out.file.Rows = rows.good
	result.Files = []schema.DataFile{out.file}
	return result, out.publish()
}

// copiesAlongside reports whether the file is large enough to be read twice at a time.
func (l *load) copiesAlongside() bool { return l.file.Object.Size >= 4<<20 }

// decodeAndCopy decodes a file that is read by ranges, and writes its bytes to w, which gives their hash.
// ctx is that of both, so that neither outlasts the other's failure.
func (l *load) decodeAndCopy(ctx context.Context, both *errgroup.Group, w io.Writer, decode func() error) error {
	copyAll := func() error { return panics.Catch(func() error { return l.file.CopyTo(ctx, w) }) }
	both.Go(func() error {
		if err := panics.Catch(decode); err != nil || l.copiesAlongside() {
			return err
		}
		return copyAll()
	})
	if l.copiesAlongside() {
		both.Go(copyAll)
	}
	return both.Wait()
}

// lateDraft is a data file that costs no request until it has bytes.
type lateDraft struct {
	ctx    context.Context
	folder *store.Folder
	file   schema.DataFile
	draft  store.Draft
}

func (d *lateDraft) Write(p []byte) (n int, err error) {
	if d.draft == nil {
		draft, err := d.folder.Create(d.ctx, d.file.Key, store.DraftOptions{})
		if err != nil {
			return 0, err
		}
		d.draft = draft
	}
	d.file.Size += int64(len(p))
	return d.draft.Write(p)
}

func (d *lateDraft) publish() error {
	// The name is new, and a condition would only let a repeated request lose to itself.
	err := d.draft.Publish(d.ctx, store.Condition{})
	if err == nil {
		return nil
	}
	// It may have landed all the same, and the clean-up has to run even if ctx has ended.
	cleanUp, cancel := context.WithTimeout(context.WithoutCancel(d.ctx), cleanUpTime)
	defer cancel()
	return errors.Join(err, d.folder.Delete(cleanUp, d.file.Key, ""))
}

func (d *lateDraft) discard() error {
	if d.draft == nil {
		return nil
	}
	return d.draft.Discard(d.ctx)
}
