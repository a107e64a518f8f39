package main

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/local/internal/report"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// picked yields the open rejects that the flags pick or, with --all, their attempts, which have no standing.
func (r *rejectsReader) picked(ctx context.Context) iter.Seq2[*report.File, error] {
	return func(yield func(*report.File, error) bool) {
		if r.all {
			for e, err := range r.entries(ctx) {
				if !yield(&report.File{Entry: e}, err) {
					return
				}
			}
			return
		}
		files, err := r.readOpen(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		slices.SortStableFunc(files, func(a, b *report.File) int { return a.Time.Compare(b.Time) })
		if r.NewestFirst {
			slices.Reverse(files)
		}
		for _, file := range files {
			if !yield(file, nil) {
				return
			}
		}
	}
}

func (r *rejectsReader) readOpen(ctx context.Context) (files []*report.File, _ error) {
	for _, f := range r.flows {
		survey, err := f.Survey(ctx, time.Now())
		if err != nil {
			return nil, err
		}
		keys := survey.Open
		if r.ID != "" {
			keys = []ledger.Key{{ID: r.ID}}
		} else if len(survey.Damaged) > 0 {
			r.damage = survey.Damaged[0]
		}
		read := make([]*report.File, len(keys))
		err = f.Each(len(keys), func(i int) (err error) {
			if standing, found := survey.Of(keys[i].ID); found {
				read[i], err = report.ReadFile(ctx, f, survey, standing)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, file := range read {
			switch {
			case file == nil:
			case !file.Standing.Open():
				r.closed = append(r.closed, file)
			case r.Wants(&file.Entry):
				files = append(files, file)
			}
		}
	}
	return files, nil
}
