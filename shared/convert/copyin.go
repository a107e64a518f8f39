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

// tryCopying gives errRewrite, with a reader at the first row, if the file cannot keep any of its pages.
func (l *load) tryCopying(ctx context.Context) (Result, error) {
	verbatim, ok := l.reader.(input.Verbatim)
	if !ok || l.learned.rewrites || l.Out == nil || l.Only != nil || l.changes != nil || l.rescues() || l.masksColumns() || l.shaping.skip != nil {
		return Result{}, errRewrite
	}
	decoder, err := l.reader.NewDecoder(l.plan)
	if err != nil {
		return Result{}, err
	}
	if !verbatim.Fits(l.layout, l.shaping.filled(), !l.learned.hasNaN) {
		return Result{}, errRewrite
	}
	result, err := l.copyIn(ctx, verbatim, decoder)
	switch {
	case errors.Is(err, input.ErrNaN) && !l.learned.hasNaN:
		l.learned.hasNaN = true
	case errors.Is(err, input.ErrNaN), errors.Is(err, errRewrite):
		l.learned.rewrites = true
	default:
		return result, err
	}
	if err := l.startPass(ctx); err != nil {
		return Result{}, err
	}
	return l.tryCopying(ctx)
}

// copyIn checks every row, and makes the file's own pages the data file.
func (l *load) copyIn(ctx context.Context, verbatim input.Verbatim, decoder input.Decoder) (_ Result, err error) {
	checker, err := l.newWriter(ctx, nil)
	if err != nil {
		return Result{}, err
	}
	out := &lateDraft{ctx: ctx, folder: l.Out, file: schema.DataFile{Key: "part-00000-" + uuid.NewString() + ".parquet"}}
	defer func() { err = afterCleanUp(err, errors.Join(checker.Abort(), out.discard())) }()

	copier, possible := verbatim.Copier(l.layout, out, l.copiesAlongside())
	if !possible {
		return Result{}, errRewrite
	}
	rows := l.newTally(func(Reject) error { return errRewrite })
	err = l.decodeAndCopy(ctx, copier, func(ctx context.Context) error {
		watch := rows.watch
		rows.watch = func(batch *column.Batch) {
			copier.Add(ctx, batch)
			if watch != nil {
				watch(batch)
			}
		}
		if err := l.convertRows(ctx, decoder, checker, rows); err != nil {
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
	if err := copier.End(ctx); err != nil {
		return Result{}, err
	}
	out.file.Rows = rows.good
	result.Files = []schema.DataFile{out.file}
	return result, out.publish()
}

// copiesAlongside reports whether the file is large enough to be read twice at a time.
func (l *load) copiesAlongside() bool { return l.file.Object.Size >= 4<<20 }

// decodeAndCopy decodes a file that is read by ranges, and reads its bytes in order, for their hash and for a copier, if there is one.
// Neither outlasts the other's failure.
func (l *load) decodeAndCopy(ctx context.Context, copier input.Copier, decode func(context.Context) error) error {
	both, ctx := errgroup.WithContext(ctx)
	w := io.Discard
	if copier != nil {
		w = toCopier{ctx, copier}
	}
	copyAll := func() error { return panics.Catch(func() error { return l.file.CopyTo(ctx, w) }) }
	both.Go(func() error {
		if err := panics.Catch(func() error { return decode(ctx) }); err != nil || l.copiesAlongside() {
			return err
		}
		return copyAll()
	})
	if l.copiesAlongside() {
		both.Go(copyAll)
	}
	return both.Wait()
}

type toCopier struct {
	ctx    context.Context
	copier input.Copier
}

func (w toCopier) Write(p []byte) (int, error) { return len(p), w.copier.Write(w.ctx, p) }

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
