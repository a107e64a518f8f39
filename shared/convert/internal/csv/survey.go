package csv

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Survey infers the wanted columns from every row that has the right fields.
func (r *Reader) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	var found []input.Found
	for index, name := range r.header {
		if wanted(name, index) {
			found = append(found, input.Found{Name: name, Index: index})
		}
	}
	var parts [][]value.Guess
	err := input.Each(ctx, r.workers, r.nextToSurvey, func() (input.Worker, error) {
		split, guesser, guesses := r.newSplitter(), r.guesser(), make([]value.Guess, len(found))
		parts = append(parts, guesses)
		rows := newBlock(len(r.header))
		return input.Worker{Work: func(chunk *input.Chunk) error {
			split.reset(chunk.Data, chunk.Line)
			for more := true; more; {
				var problem value.Problem
				if problem, more = split.fill(&rows); problem != "" {
					split.seen.malformed++
				}
				for i := range guesses {
					split.show(guesser, &guesses[i], rows.rows, rows.column(found[i].Index))
				}
			}
			return split.err
		}}, nil
	})
	if err != nil {
		return nil, err
	}
	if err := r.checkAgreement(); err != nil {
		return nil, err
	}
	spelling, all := r.source.Learned().Spelling, make([]value.Guess, len(found))
	for i := range all {
		for _, guesses := range parts {
			all[i].Merge(&guesses[i])
		}
		all[i].Testify(spelling)
	}
	choice := spelling.AfterSurvey(r.known.Len() == 0)
	for i := range found {
		found[i].Inferred = all[i].Result(choice)
	}
	return found, nil
}

// show gives a guess one column of a block.
func (s *rowSplitter) show(guesser *value.Guesser, guess *value.Guess, rows []input.Row, cells []cell) {
	for row := 0; row < len(cells) && !guess.Settled(); row++ {
		if row += guesser.Run(guess, s.data, cells[row:]); row == len(cells) {
			return
		}
		if text := s.text(cells[row]); !s.isNull(cells[row], text, false) {
			guesser.Record, guesser.Line = rows[row].Line, rows[row].Line
			guesser.Text(guess, text)
		}
	}
}

func (r *Reader) nextToSurvey(c *input.Chunk) error { return r.Next(c, input.SurveySize()) }

// RawHeader is the header as the file has it, with its line end. It is empty if there is none.
func (r *Reader) RawHeader() []byte { return r.rawHeader }

// Records gives each record with its line end, and either its values, in which a null is empty, or
// its problem.
func (r *Reader) Records(ctx context.Context, yield func(line int64, raw []byte, values []string, problem value.Problem) error) error {
	split := r.newSplitter()
	r.keepsTotal = true
	work := func(chunk *input.Chunk) error {
		for split.reset(chunk.Data, chunk.Line); split.next(); {
			var values []string
			problem := split.problem()
			if problem == "" {
				values = make([]string, len(r.header))
				for i, c := range split.cells[:len(values)] {
					if text := split.text(c); !split.isNull(c, text, true) {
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
