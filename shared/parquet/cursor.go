package parquet

import (
	"context"
	"math"
)

// readStep is how many entries are decoded at a time, and maxPrefixed bounds what they can make of prefixed values.
const readStep, maxPrefixed = 2048, 64 << 20

// cursor decodes one leaf's column chunks ahead of its reader, and hands them out in whole rows.
type cursor struct {
	pages
	page  page
	ahead values
	// started counts the rows that begin in ahead, and weight is its size in memory.
	started, weight int
	// share is the chunk's part of the row group's unpacked size.
	share float64
}

// ended reports whether all entries of the chunk have been decoded.
func (c *cursor) ended() bool { return c.page.entries == 0 && c.left == 0 }

// whole counts the rows that are known to be complete.
func (c *cursor) whole() int {
	if c.leaf.rep == 0 || c.ended() {
		return c.started
	}
	return max(c.started-1, 0)
}

// fill decodes until it has the wanted rows, or at least one and their weight is past budget.
// It returns how many of the wanted rows to take.
func (c *cursor) fill(ctx context.Context, wanted, budget int) (int, error) {
	for !c.ended() && (c.whole() == 0 || c.whole() < wanted && c.weight < budget) {
		if c.whole() == 0 && c.weight > maxRowWeight {
			return 0, refuseLongRow(c.rows.done + 1)
		}
		var err error
		if c.page.entries == 0 {
			c.page, err = c.read(ctx)
		} else {
			err = c.decode(c.step(wanted, budget))
		}
		if err != nil {
			return 0, err
		}
	}
	rows := min(c.whole(), wanted)
	if c.weight > 2*budget {
		_, _, rows, _ = c.measure(rows, budget)
	}
	return rows, nil
}

// step says how many entries of the page to decode next.
func (c *cursor) step(wanted, budget int) int {
	step := min(readStep, c.page.entries, budget/(entryWeight+c.page.valueSize))
	if c.leaf.rep == 0 {
		step = min(step, wanted-c.started)
	}
	if c.page.prefixed {
		// Each value may repeat nearly all of the page.
		step = min(step, maxPrefixed/(c.open+1))
	}
	return max(step, 1)
}

func (c *cursor) decode(entries int) error {
	present, err := c.decodeLevels(entries)
	size, blobs := len(c.ahead.bytes), len(c.ahead.ends)
	if err == nil && present > 0 {
		err = c.page.values(&c.ahead, present)
	}
	if err == nil && c.leaf.scalar.form == decimalForm && c.ahead.longest(blobs) > maxDecimalDigits {
		err = errLength
	}
	c.page.entries -= entries
	c.weight += entries*entryWeight + len(c.ahead.bytes) - size
	return err
}

// decodeLevels counts the entries that have a value.
func (c *cursor) decodeLevels(entries int) (present int, _ error) {
	c.started += entries
	if c.leaf.rep > 0 {
		reps := extend(&c.ahead.reps, entries)
		if _, err := readHybrid(&c.page.reps, reps); err != nil {
			return 0, err
		}
		for _, rep := range reps {
			if rep != 0 {
				c.started--
			}
		}
	}
	defs := extend(&c.ahead.defs, entries)
	if c.leaf.def == 0 {
		clear(defs)
		return entries, nil
	}
	same, err := readHybrid(&c.page.defs, defs)
	if err != nil || same && defs[0] == c.leaf.def {
		return entries, err
	}
	present, sound := countFull(defs, c.leaf.def)
	if !sound {
		return 0, errLevels
	}
	return present, nil
}

// countFull counts the entries that have a value, and reports whether every level is possible.
func countFull(defs []int16, top int16) (full int, sound bool) {
	full = len(defs)
	for _, def := range defs {
		if def != top {
			full--
			if uint16(def) > uint16(top) {
				return 0, false
			}
		}
	}
	return full, true
}

// measure walks over up to limit rows, and stops after the first that takes their weight past budget.
func (c *cursor) measure(limit, budget int) (entries, present, rows, weight int) {
	for ; entries < len(c.ahead.defs); entries++ {
		if c.leaf.rep == 0 || c.ahead.reps[entries] == 0 {
			if rows == limit || weight > budget {
				break
			}
			rows++
		}
		weight += entryWeight
		if c.ahead.defs[entries] == c.leaf.def {
			if len(c.ahead.ends) > 0 {
				weight += len(c.ahead.blob(present))
			}
			present++
		}
	}
	return entries, present, rows, weight
}

// take hands over the first rows and their weight, in exchange for memory that is no longer in use.
func (c *cursor) take(rows int, spare values) (taken values, weight int) {
	entries, present, weight := len(c.ahead.defs), len(c.ahead.numbers)+len(c.ahead.ends), c.weight
	if rows < c.started {
		entries, present, _, weight = c.measure(rows, math.MaxInt)
	}
	c.started, c.weight = c.started-rows, c.weight-weight
	return c.ahead.cutOff(entries, present, spare), weight
}
