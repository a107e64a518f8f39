package fixed

import (
	"bytes"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
)

// This file judges a file's last lines: a footer, a total, or a row that is cut short.

// Next holds back what may turn out to be the footer, or a total and the notes below it.
func (r *reader) Next(c *input.Chunk, size input.Size) error {
	footer := r.Format.SkipFooter
	c.Closing = nil
	err := r.text.Next(c, size, func(data []byte) int { return unpack.LastLines(data[:json.CutLines(data)], footer+grid.MostNotes+1) })
	r.ended = c.Last
	if err != nil || !c.Last {
		return err
	}
	start := unpack.LastLines(c.Data, footer)
	r.Footer, c.Data = r.records(c, start), c.Data[:start]
	last := r.records(c, unpack.LastLines(c.Data, grid.MostNotes+1))
	slices.Reverse(last)
	if r.FindsTotal {
		if start, err = r.JudgeEnd(c, slices.Values(last), r.sumAllBut); start >= 0 {
			c.Data = c.Data[:start]
		}
	}
	if len(last) > 0 && last[0].MayBeCut && c.Closing == nil {
		r.cutShort = input.AskCutShort(last[0].Line, "is shorter than the columns", question.Set("lines may leave out their last spaces", "format.short_rows", "pad"))
	}
	return err
}

// labelled parts a word at the start of a line from the digits that touch it, as in TRL000002.
var labelled = lazy.Compile(`^\s*(\pL+(?: \pL+)*)[ :]*(\d*)`)

// records gives those of a chunk from start on.
func (r *reader) records(c *input.Chunk, start int) (records []grid.Record) {
	s, cells := r.newSplitter(), make([]grid.Cell, len(r.Names))
	for lines := linesOf(c.Data[start:], c.Line+int64(unpack.CountLines(c.Data[:start]))); ; {
		row, at, found := lines.next()
		if !found {
			return records
		}
		if !r.isRecord(row.Raw) || !r.lines.Take(row.Raw) {
			continue
		}
		s.Bytes = append(s.Bytes[:0], row.Raw...)
		texts, parts := []string{string(row.Raw)}, labelled().FindSubmatch(row.Raw)
		if fits := s.split(row, 0, cells, 1).Problem == ""; fits {
			texts = nil
			for _, cell := range cells {
				texts = append(texts, string(s.Text(cell)))
			}
		} else if parts != nil {
			texts = append(texts, string(row.Raw[len(parts[0]):]))
		}
		// The fields keep their places, for the sums. The label stands in the first that it fills.
		if parts != nil && grid.HasLabel(string(parts[1])) {
			texts[max(0, slices.IndexFunc(texts, func(text string) bool { return strings.TrimSpace(text) != "" }))] = string(parts[1])
			texts = append(texts, string(parts[2]))
		}
		length, _ := s.ruler.measure(row.Raw)
		record := grid.NewRecord(row.Line, bytes.Clone(row.Raw), texts)
		record.Start, record.MayBeCut = start+at, start+at+len(row.Raw) == len(c.Data) && length < r.width && r.Format.ShortRows != "pad"
		records = append(records, record)
	}
}

func (r *reader) sumAllBut(last int) (*grid.Sums, error) {
	again, err := open(r.ctx, r.Source, r.Known)
	if err != nil {
		return nil, err
	}
	defer again.Close()
	return again.SumAllBut(r.ctx, last)
}
