package csv

import (
	"bytes"

	"github.com/lakedrop/lakedrop/shared/convert/internal/grid"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// takeFooter takes the footer off the last chunk.
func (r *Reader) takeFooter(c *input.Chunk) error {
	start, split := r.footer(c.Data, r.Format.SkipFooter, true), splitter{syntax: r.syntax}
	for split.reset(bytes.Clone(c.Data[start:]), c.Line+int64(unpack.CountLines(c.Data[:start]))); split.next(); {
		r.Footer = append(r.Footer, split.record())
	}
	c.Data = c.Data[:start]
	return split.err // A quote that is never closed makes one record of many rows, which is no footer.
}

// mayEndInTotal looks at the last lines that are neither blank nor comments.
func (r *Reader) mayEndInTotal(data []byte) bool {
	if known := r.Source.Learned().LastRow; known != nil && known.Problem != "" {
		return true
	}
	for left := grid.MostNotes + 1; len(data) > 0 && left > 0; {
		data = bytes.TrimRight(data, " \t\r\n\f\x1a"+r.delimiter)
		start := bytes.LastIndexAny(data, "\r\n") + 1
		if line := data[start:]; !r.isComment(line) {
			first, _, _ := bytes.Cut(bytes.TrimLeft(line, " \t\f\"'"+r.delimiter), []byte(r.delimiter))
			if grid.HasLabel(string(bytes.TrimRight(first[:min(len(first), 128)], ` "'`))) || r.Even && r.mayLackLabel(line) {
				return true
			}
			left--
		}
		data = data[:start]
	}
	return false
}

// mayLackLabel reports whether a line, without the delimiters at its end, may have no first value or no other.
func (r *Reader) mayLackLabel(line []byte) bool {
	before, _, cut := bytes.Cut(line, []byte(r.delimiter))
	return !cut || len(bytes.Trim(before, ` "`)) == 0 || line[0] == '"' && bytes.IndexByte(line[1:], '"') == len(line)-2
}

// takeTotal takes a total off the last chunk, for its decoder to reject and for inference not to see.
func (r *Reader) takeTotal(c *input.Chunk) error {
	if !r.mayEndInTotal(c.Data) {
		return nil
	}
	fromEnd := func(yield func(grid.Record) bool) {
		split := splitter{syntax: r.syntax}
		for end := len(c.Data); end > 0; {
			start := r.footer(c.Data[:end], 1, true)
			split.reset(c.Data[start:end], c.Line+int64(unpack.CountLines(c.Data[:start])))
			if !split.next() || split.flawed {
				return
			}
			last := split.record()
			last.Start, last.MayBeCut, end = start, start+split.end == len(c.Data) && len(last.Cells) < r.Named, start
			if !yield(last) {
				return
			}
		}
	}
	start, err := r.JudgeEnd(c, fromEnd, r.sumAllBut)
	if start >= 0 {
		c.Data = c.Data[:start]
	}
	return err
}

// sumAllBut also sums the records that have the wrong number of fields.
func (r *Reader) sumAllBut(last int) (*grid.Sums, error) {
	again, err := NewReader(r.ctx, r.Source, r.Known)
	if err != nil {
		return nil, err
	}
	defer again.Close()
	again.FindsTotal, again.Format.SkipFooter = false, last
	all, split := grid.NewSums(len(r.Names)), splitter{syntax: r.syntax}
	work := func(c *input.Chunk) error {
		for split.reset(c.Data, c.Line); split.next(); {
			all.Add(len(split.cells), func(index int) []byte { return split.Text(split.cells[index]) })
		}
		return split.err
	}
	return all, input.Each(r.ctx, 1, again.nextToSurvey, func() (input.Worker, error) { return input.Worker{Work: work}, nil })
}
