package grid

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// eachBlock uses up the pass. Each worker gets a visit of its own.
func (t *Table) eachBlock(ctx context.Context, opening *input.Opening, workers int, newVisit func(Splitter) func(*Block)) error {
	next := func(c *input.Chunk) error { return t.file.Next(c, input.SurveySize()) }
	return opening.Each(ctx, workers, next, func() (input.Worker, error) {
		split, block := t.file.NewSplitter(), NewBlock(len(t.Names))
		visit := newVisit(split)
		return input.Worker{Work: func(chunk *input.Chunk) error {
			split.Reset(chunk)
			for more := true; more; {
				var bad input.Fault
				if bad, more = split.Fill(&block); bad.Problem != "" {
					t.malformed.Add(1)
				}
				visit(&block)
			}
			return split.Err()
		}}, nil
	})
}

// Survey infers the wanted columns from every row that has the right fields.
func (t *Table) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	var found []input.Found
	for index, name := range t.Names {
		if wanted(name, index) {
			found = append(found, input.Found{Name: name, Index: index})
		}
	}
	var parts [][]value.Guess
	err := t.eachBlock(ctx, t.Source.Learned().Opening, t.Source.Workers, func(split Splitter) func(*Block) {
		guesser, guesses := t.guesser(), make([]value.Guess, len(found))
		parts = append(parts, guesses)
		return func(b *Block) {
			for i := range guesses {
				t.show(split, guesser, &guesses[i], b, found[i].Index)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	spelling, all := t.Source.Learned().Spelling, make([]value.Guess, len(found))
	for i := range all {
		for _, guesses := range parts {
			all[i].Merge(&guesses[i])
		}
		all[i].Testify(spelling)
	}
	choice := spelling.AfterSurvey(t.Known.Len() == 0)
	for i := range found {
		found[i].Inferred = all[i].Result(choice)
	}
	return found, nil
}

func (t *Table) guesser() *value.Guesser {
	return value.NewGuesser(t.Dialect, t.Source.Learned().Spelling)
}

// show gives a guess one column of a block.
func (t *Table) show(split Splitter, guesser *value.Guesser, guess *value.Guess, b *Block, index int) {
	cells, data := b.Column(index), split.Data()
	for row, kind, end := 0, Text, 0; row < len(cells) && !guess.Settled(); {
		if row == end {
			kind, end = b.run(index, row)
		}
		if kind < Padded {
			if row += guesser.Run(guess, data, cells[row:end]); row == end {
				continue
			}
		}
		guesser.Record, guesser.Line = b.Rows[row].Line, b.Rows[row].Line
		switch text := split.Text(cells[row]); {
		case kind >= Failed || split.IsNull(t.Dialect, cells[row], text, false):
		case kind == Padded:
			guess.Other() // Tomorrow's code may start with a zero, even if none of these does.
		case kind == Number || kind == Rounded:
			guesser.Number(guess, text)
		default:
			guesser.Text(guess, text)
		}
		row++
	}
}
