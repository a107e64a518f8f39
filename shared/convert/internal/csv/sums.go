package csv

import (
	"context"
	"math"
	"slices"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file holds a row with the label of a total against the rows above it.

// sums are what a file's rows come to.
type sums struct {
	rows int64
	// subtotals counts those that have the label of a total too.
	subtotals int64
	columns   []columnSums
}

type columnSums struct {
	// sum and largest are with a decimal point, and with a decimal comma.
	sum, largest [2]float64
	filled       int64
}

// sumAllBut uses up a reader, and leaves out that many records at the end.
func (r *Reader) sumAllBut(ctx context.Context, last int) (sums, error) {
	r.findsTotal, r.format.SkipFooter = false, last
	all := sums{columns: make([]columnSums, len(r.header))}
	split, reader := splitter{syntax: r.syntax}, value.NewAmounts()
	work := func(c *input.Chunk) error {
		for split.reset(c.Data, c.Line); split.next(); all.rows++ {
			first := true
			for i, cell := range split.cells[:min(len(split.cells), len(all.columns))] {
				text, column := split.text(cell), &all.columns[i]
				if len(text) == 0 {
					continue
				}
				numbers, steps := reader.Read(text)
				if first && steps == [2]float64{} && len(text) <= longestLabel && labels[total].Match(text) {
					all.subtotals++
				}
				for mark, number := range numbers {
					column.sum[mark], column.largest[mark] = column.sum[mark]+number, max(column.largest[mark], math.Abs(number))
				}
				first, column.filled = false, column.filled+1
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
			return i < len(s.columns) && steps[mark] > 0 && math.Abs(numbers[mark]-s.columns[i].sum[mark]) <= slack+math.Abs(numbers[mark])*1e-12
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

// resembles reports whether cells that do not match are still more like a total than a row: they leave empty what
// every row fills, or come near a sum, or have no text and outweigh every row. A trailer's are only whole numbers.
func (s sums) resembles(cells []string, called label) bool {
	reader, text, fraction, outweighs := value.NewAmounts(), false, false, false
	labelAt := slices.IndexFunc(cells, isFilled)
	for i, cell := range cells[:min(len(cells), len(s.columns))] {
		numbers, steps := reader.Read([]byte(cell))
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
