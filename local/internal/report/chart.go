package report

import (
	"math"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	day = 24 * time.Hour
	// mostBars is how many bars a phone has room for. A longer period has several days to a bar.
	mostBars = 92
	// leastPart keeps one reject among thousands of files in sight, in percent of the chart's height.
	leastPart = 1.5
	barShare  = 0.72
	mostTicks = 4
)

// chart is outcomes by day as stacked bars. All measures are percentages, so that it fits any width.
type chart struct {
	Bars       []bar
	DaysPerBar int
	// Top is the value of the highest grid line, and Half that of the middle one.
	Top, Half int64
}

type bar struct {
	Date string
	ledger.Totals
	X, Width, Centre float64
	Parts            []barPart
	// Tick labels the bar on the axis, if it is not empty.
	Tick string
}

type barPart struct {
	Class     string
	Y, Height float64
}

func newChart(counted []ledger.Day, since, now time.Time) chart {
	since = since.UTC().Truncate(day)
	days := max(int(now.Sub(since)/day), 0) + 1
	c := chart{DaysPerBar: (days + mostBars - 1) / mostBars}
	c.Bars = make([]bar, (days+c.DaysPerBar-1)/c.DaysPerBar)
	var highest int64
	for _, d := range counted {
		date, _ := time.Parse(time.DateOnly, d.Date) // The ledger has spelt it so.
		b := &c.Bars[min(int(date.Sub(since)/day)/c.DaysPerBar, len(c.Bars)-1)]
		b.Totals = b.Plus(d.Totals)
		highest = max(highest, b.Files())
	}
	c.Half = roundUp((highest + 1) / 2)
	c.Top = 2 * c.Half

	slot, tickEvery := 100/float64(len(c.Bars)), (len(c.Bars)+mostTicks-1)/mostTicks
	for i := range c.Bars {
		b, date := &c.Bars[i], since.AddDate(0, 0, i*c.DaysPerBar)
		b.Date, b.Width, b.Centre = date.Format(time.DateOnly), slot*barShare, slot*(float64(i)+0.5)
		b.X = b.Centre - b.Width/2
		if (len(c.Bars)-1-i)%tickEvery == 0 {
			b.Tick = date.Format("2 Jan")
		}
		b.stack(c.Top)
	}
	return c
}

func (b *bar) stack(top int64) {
	y, classes := 100.0, []string{"processed", "other", "partial", "reject"}
	for i, n := range []int64{b.Processed, b.Files() - b.Processed - b.Partial - b.Reject, b.Partial, b.Reject} {
		if n > 0 {
			height := max(100*float64(n)/float64(top), leastPart)
			y -= height
			b.Parts = append(b.Parts, barPart{Class: classes[i], Y: y, Height: height})
		}
	}
}

// roundUp returns the least round number that is not below n, and at least 1.
func roundUp(n int64) int64 {
	if n <= 10 {
		return max(n, 1)
	}
	unit := int64(math.Pow10(int(math.Log10(float64(n))) - 1))
	steps := []int64{10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100}
	return unit * steps[slices.IndexFunc(steps, func(step int64) bool { return step*unit >= n })]
}
