package csv

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
	"github.com/lakedrop/lakedrop/shared/convert/internal/value"
	"github.com/lakedrop/lakedrop/shared/question"
)

// This file finds a last row that is a total or a trailer. Such a row fits any table whose first
// column is text, and doubles every sum. Only a file whose last row has a label pays for the check.

// TotalRow and TrailerRow are the problems of such rows.
const (
	TotalRow   value.Problem = "the row is the total of those above it: set format.skip_footer to 1 to leave it out, or to 0 if it is a row"
	TrailerRow value.Problem = "the row is a trailer: set format.trailer to match it, or format.skip_footer to 1 to leave it out, or to 0 if it is a row"
)

// label is what a row's first value calls it.
type label uint8

const (
	unlabelled label = iota
	// A total's word with more after it, as in Total sales, may be a name too.
	likeTotal
	total
	trailer
)

const (
	totalWords   = `(grand |sub ?)?totals?|sum|summe|gesamt(summe)?|totaal|totale|totalt|total général|totaux|somme|summa|suma|razem|celkem|итого|всего|合計|合计|总计|총계|합계`
	trailerWords = `trl|tlr|trlr|trailer|eof|end of file|(record|row) ?count`
)

var labels = [...]*regexp.Regexp{
	likeTotal: regexp.MustCompile(`^(?i:` + totalWords + `)[ :(]`),
	total:     regexp.MustCompile(`^(?i:(` + totalWords + `) ?:?|\(\d+ rows?( affected)?\)|\d+ rows? selected\.)$`),
	trailer:   regexp.MustCompile(`^(?i:` + trailerWords + `) ?:?$`),
}

func labelOf(cells []string) label {
	const longest = 64
	if first := slices.IndexFunc(cells, isFilled); first >= 0 && len(cells[first]) <= longest {
		for l := trailer; l > unlabelled; l-- {
			if labels[l].MatchString(strings.TrimSpace(cells[first])) {
				return l
			}
		}
	}
	return unlabelled
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// LooksForTotal reports whether a file's last row is to be checked.
func LooksForTotal(source *input.Source) bool {
	return source.Format.SkipFooter == 0 && !source.Learned().Decided.Has(question.SkipFooter)
}

// mayEndInTotal looks at the last line that is neither blank nor a comment.
func (r *Reader) mayEndInTotal(data []byte) bool {
	if known := r.source.Learned().LastRow; known != nil && *known != "" {
		return true
	}
	for len(data) > 0 {
		data = bytes.TrimRight(data, " \t\r\n\f\x1a"+r.delimiter)
		start := bytes.LastIndexAny(data, "\r\n") + 1
		if line := data[start:]; !r.isComment(line) {
			first, _, _ := bytes.Cut(bytes.TrimLeft(line, " \t\f\"'"+r.delimiter), []byte(r.delimiter))
			return labelOf([]string{string(bytes.TrimRight(first[:min(len(first), 128)], ` "'`))}) != unlabelled
		}
		data = data[:start]
	}
	return false
}

// takeTotal takes a total off the last chunk, for its decoder to reject and for inference not to see.
func (r *Reader) takeTotal(c *input.Chunk) error {
	if !r.mayEndInTotal(c.Data) {
		return nil
	}
	start, split := r.footer(c.Data, 1, true), splitter{syntax: r.syntax}
	if split.reset(c.Data[start:], c.Line+int64(input.CountLines(c.Data[:start]))); !split.next() || split.flawed {
		return nil
	}
	last := LastRow{Cells: split.texts(), MayBeCut: split.end == len(split.data) && len(split.cells) < r.named}
	if r.keepsTotal {
		if labelOf(last.Cells) >= total {
			r.doubtful = fmt.Sprintf("the last row, on line %d, starts with %s: if it is a footer or a trailer, set format.skip_footer or format.trailer", split.line, last.label())
		}
		return nil
	}
	problem, err := last.Judge(r.ctx, r.source, func() (*Reader, error) { return NewReader(r.ctx, r.source, r.known) })
	if problem != "" {
		c.Data, c.Closing = c.Data[:start], &input.Fault{Row: input.Row{ID: split.line, Line: split.line, Raw: split.raw()}, Problem: problem}
		r.closed = true
	} else if labelOf(last.Cells) >= total {
		r.doubtful = fmt.Sprintf("the last row, on line %d, starts with %s, but has neither a sum nor the count of the others: "+
			"if it is a footer or a trailer all the same, set format.skip_footer or format.trailer", split.line, last.label())
	}
	return err
}

// LastRow is the last record of a file.
type LastRow struct {
	Cells []string
	// MayBeCut means that it has too few fields and no line end, so that its being empty shows nothing.
	MayBeCut bool
}

func (last LastRow) label() string {
	return input.Quote(last.Cells[slices.IndexFunc(last.Cells, isFilled)])
}

// Judge says why the record is no row, or gives "". It has again start a pass if it needs the other rows, once for a file.
func (last LastRow) Judge(ctx context.Context, source *input.Source, again func() (*Reader, error)) (value.Problem, error) {
	learned := source.Learned()
	if learned.LastRow != nil {
		return *learned.LastRow, nil
	}
	called, problem := labelOf(last.Cells), TotalRow
	if called == unlabelled {
		return "", nil
	}
	if called == trailer {
		problem = TrailerRow
	}
	first := slices.IndexFunc(last.Cells, isFilled)
	if !slices.ContainsFunc(last.Cells[first+1:], isFilled) {
		// A count of rows in words, as in (2 rows), is whole.
		if called == likeTotal || last.MayBeCut && called == total && !strings.ContainsAny(last.Cells[first], "0123456789") {
			return "", nil
		}
		return problem, nil
	}
	r, err := again()
	if err != nil {
		return "", err
	}
	defer r.Close()
	above, err := r.sumAllButLast(ctx)
	if err != nil {
		return "", err
	}
	if !above.matches(last.Cells, called) {
		problem = ""
	}
	learned.LastRow = &problem
	return problem, nil
}

// sums are of a file's rows: their count, and each column's sum with a decimal point and with a decimal comma.
type sums struct {
	rows    int64
	columns [][2]float64
}

func (r *Reader) sumAllButLast(ctx context.Context) (sums, error) {
	r.findsTotal = false
	all, latest := sums{rows: -1, columns: make([][2]float64, len(r.header))}, make([][2]float64, len(r.header))
	split, reader := splitter{syntax: r.syntax}, value.NewAmounts()
	work := func(c *input.Chunk) error {
		for split.reset(c.Data, c.Line); split.next(); all.rows++ {
			for i := range latest {
				all.columns[i][0], all.columns[i][1] = all.columns[i][0]+latest[i][0], all.columns[i][1]+latest[i][1]
				if latest[i] = [2]float64{}; i < len(split.cells) {
					latest[i], _ = reader.Read(split.text(split.cells[i]))
				}
			}
		}
		return split.err
	}
	err := input.Each(ctx, 1, r.nextToSurvey, func() (input.Worker, error) { return input.Worker{Work: work}, nil })
	return all, err
}

// matches reports whether one of the cells is its column's sum, or the count of the rows. A zero, and
// beside other numbers a count, could be chance.
func (s sums) matches(cells []string, called label) bool {
	reader, counts, zeros, others := value.NewAmounts(), 0, 0, 0
	for i, cell := range cells {
		numbers, steps := reader.Read([]byte(cell))
		isSum := func(mark int) bool {
			// Each of the rows may have been rounded, and their sum too.
			slack := steps[mark] / 2
			if steps[mark] < 1 {
				slack *= 1 + math.Sqrt(float64(s.rows))
			}
			return i < len(s.columns) && steps[mark] > 0 && math.Abs(numbers[mark]-s.columns[i][mark]) <= slack+math.Abs(numbers[mark])*1e-12
		}
		// A trailer may count the header, and itself.
		extra := numbers[0] - float64(s.rows)
		switch {
		case steps == [2]float64{}:
		case (isSum(0) && numbers[0] != 0 || isSum(1) && numbers[1] != 0) && (s.rows > 1 || called != likeTotal):
			return true
		case steps[0] == 1 && (extra == 0 || called == trailer && (extra == 1 || extra == 2)):
			counts++
		case isSum(0) || isSum(1):
			zeros++
		default:
			others++
		}
	}
	return called == trailer && counts > 0 || called == total && counts+zeros > 0 && others == 0
}
