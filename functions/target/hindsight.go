package target

import (
	"cmp"
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/repeat"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Hindsight reads files again that have loaded, from their own bytes and under today's settings. It writes nothing.
// Where those bytes are no longer to be had, its errors are repeat.ErrUnreadable.
type Hindsight struct {
	Env
	// Settings are the flow's columns and rules.
	Settings config.Loading
}

func (h Hindsight) reading(r *ledger.Record) Conversion {
	return Conversion{Env: h.Env, Record: r, Settings: h.Settings, Rehearsal: true}
}

// Questions returns those that reading the file of an attempt would raise, in the table as that found it.
func (h Hindsight) Questions(ctx context.Context, r *ledger.Record) (asked []*question.Question, _ error) {
	job, err := h.reading(r).describe(r, "")
	if err != nil || len(r.Load.Layout.Fields) == 0 {
		return nil, cmp.Or(err, repeat.ErrUnreadable)
	}
	job.Layout = new(r.Load.Layout)
	job.Extend = func(added []schema.Field) (schema.Layout, error) {
		layout := r.Load.Layout
		layout.Fields = schema.Extended(layout.Fields, added)
		return layout, nil
	}
	err = h.readCopy(ctx, []*ledger.Record{r}, func(file convert.File) error {
		// One question may stand before another.
		for job.File = file; ; {
			result, err := convert.Run(ctx, job)
			if _, misfit := errors.AsType[*config.Error](err); misfit {
				return repeat.ErrUnreadable
			}
			if result.Question == nil || job.Decided.Has(result.Question.Key) {
				return err
			}
			for _, q := range append([]*question.Question{result.Question}, result.Question.More...) {
				asked, job.Decided = append(asked, q), job.Decided.With(q.Key)
			}
		}
	})
	return asked, err
}

// Overlap says what the file of one attempt has of the rows of an earlier one.
func (h Hindsight) Overlap(ctx context.Context, earlier, later *ledger.Record) (repeat.Overlap, error) {
	again := rereading{Conversion: h.reading(later), Layout: later.Load.Layout}
	rowsOf := func(r *ledger.Record) *repeat.File {
		return &repeat.File{Rows: r.Load.FileRows, Ways: []repeat.Way{again.bytesOf(r, []*ledger.Record{r})}}
	}
	first, second := rowsOf(earlier), rowsOf(later)
	defer first.Close()
	defer second.Close()
	o, err := repeat.Compare(ctx, convert.ContentColumns(h.Settings, again.Layout.Fields), first, second)
	if len(again.Layout.Fields) == 0 || errors.Is(err, store.ErrChanged) {
		return o, repeat.ErrUnreadable
	}
	return o, err
}
