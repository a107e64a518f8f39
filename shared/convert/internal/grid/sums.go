package grid

import (
	"context"
	"math"
	"slices"

	"github.com/lakedrop/lakedrop/shared/value"
)

// This file holds a row with the label of a total against the rows above it.

// Sums are what a file's rows come to.
type Sums struct {
	rows int64
	// subtotals counts those that have the label of a total too.
	subtotals int64
	columns   []columnSums
	reader    *value.Amounts
}

type columnSums struct {
	// sum and largest are with a decimal point, and with a decimal comma.
	sum, largest [2]float64
	filled       int64
}

// NewSums starts on a file of so many columns.
func NewSums(columns int) *Sums {
	return &Sums{columns: make([]columnSums, columns), reader: value.NewAmounts()}
}

// Add takes a row of so many cells.
func (s *Sums) Add(cells int, textOf func(index int) []byte) {
	s.rows++
	first := true
	for i := range min(cells, len(s.columns)) {
		text, column := textOf(i), &s.columns[i]
		if len(text) == 0 {
			continue
		}
		numbers, steps := s.reader.Read(text)
		if first && steps == [2]float64{} && len(text) <= longestLabel && (labels[total].Match(text) || groupTotal.Match(text)) {
			s.subtotals++
		}
		for mark, number := range numbers {
			column.sum[mark], column.largest[mark] = column.sum[mark]+number, max(column.largest[mark], math.Abs(number))
		}
		first, column.filled = false, column.filled+1
	}
}

// SumAllBut uses up the pass, and leaves out that many records at the end. Those that are no rows are only counted.
func (t *Table) SumAllBut(ctx context.Context, last int) (*Sums, error) {
	t.FindsTotal, t.Format.SkipFooter = false, last
	all := NewSums(len(t.Names))
	err := t.eachBlock(ctx, nil, 1, func(split Splitter) func(*Block) {
		return func(b *Block) {
			for row := range b.Rows {
				all.Add(len(t.Names), func(index int) []byte { return split.Text(b.Column(index)[row]) })
			}
		}
	})
	all.rows += t.malformed.Load()
	return all, err
}

// isSum holds a number, whose last digit is worth a step, against a column.
func (s *Sums) isSum(column, mark int, number, step float64) bool {
	// Each of the rows may have been rounded, and their sum too.
	slack := step / 2
	if step < 1 {
		slack *= 1 + math.Sqrt(float64(s.rows))
	}
	return column < len(s.columns) && step > 0 && math.Abs(number-s.columns[column].sum[mark]) <= slack+math.Abs(number)*1e-12
}

// comeTo is matches for cells without a label. No row may lack its first value as they do, and the
// sum must be no likely value: not that of a single row, and not the 3 that follows 1 and 2.
func (s *Sums) comeTo(cells []string) bool {
	if s.rows < 2 || s.columns[0].filled < s.rows {
		return false
	}
	for i, cell := range cells {
		numbers, steps := s.reader.Read([]byte(cell))
		for mark, number := range numbers {
			size := math.Abs(number)
			if s.isSum(i, mark, number, steps[mark]) && size > 0 && size != s.columns[i].largest[mark] && (s.rows > 2 || size >= 10*steps[mark]) {
				return true
			}
		}
	}
	return false
}

// matches reports whether one of the cells is its column's sum, or the count of the rows. A zero, and
// beside other numbers a count, could be chance.
func (s *Sums) matches(cells []string, called label) bool {
	counts, zeros, others := 0, 0, 0
	for i, cell := range cells {
		numbers, steps := s.reader.Read([]byte(cell))
		isSum := func(mark int) bool { return s.isSum(i, mark, numbers[mark], steps[mark]) }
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

// resembles reports whether cells that do not match are still more like a total than a row: they leave empty what
// every row fills, or come near a sum, or have no text and outweigh every row. A trailer's are only whole numbers.
func (s *Sums) resembles(cells []string, called label) bool {
	text, fraction, outweighs := false, false, false
	labelAt := slices.IndexFunc(cells, isFilled)
	for i, cell := range cells[:min(len(cells), len(s.columns))] {
		numbers, steps := s.reader.Read([]byte(cell))
		column := s.columns[i]
		if !isFilled(cell) && s.rows > 1 && column.filled == s.rows {
			return true
		}
		text = text || i > labelAt && isFilled(cell) && steps == [2]float64{}
		fraction = fraction || steps != [2]float64{} && steps[0] != 1
		for mark, number := range numbers {
			size, sum := math.Abs(number), math.Abs(column.sum[mark])
			if size <= column.largest[mark] || sum == 0 {
				continue
			}
			if math.Abs(size-sum) <= sum/10 {
				return true
			}
			outweighs = outweighs || size >= sum*0.45 // With subtotals it is half.
		}
	}
	return !text && (called == total && outweighs || called == trailer && !fraction)
}
