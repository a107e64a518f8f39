package csv

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Survey refuses a file whose rows mostly disagree with its header.
func (r *Reader) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	found, err := r.Table.Survey(ctx, wanted)
	if err == nil {
		err = r.checkAgreement()
	}
	return found, err
}

func (r *Reader) nextToSurvey(c *input.Chunk) error { return r.Next(c, input.SurveySize()) }

// RawHeader is the header as the file has it, with its line end. It is empty if there is none.
func (r *Reader) RawHeader() []byte { return r.rawHeader }

// Records gives each record with its line end, and either its values, in which a null is empty, or
// its problem.
func (r *Reader) Records(ctx context.Context, yield func(line int64, raw []byte, values []string, problem value.Problem) error) error {
	split := r.newSplitter(true)
	r.KeepsTotal = true
	work := func(chunk *input.Chunk) error {
		for split.reset(chunk.Data, chunk.Line); split.next(); {
			var values []string
			problem := split.problem()
			if problem == "" {
				values = make([]string, len(r.Names))
				for i, c := range split.cells[:len(values)] {
					if text := split.Text(c); !split.IsNull(r.Dialect, c, text, true) {
						values[i] = string(text)
					}
				}
			}
			if err := yield(split.line, chunk.Data[split.start:split.at], values, problem); err != nil {
				return err
			}
		}
		return split.err
	}
	return input.Each(ctx, 1, r.nextToSurvey, func() (input.Worker, error) { return input.Worker{Work: work}, nil })
}
