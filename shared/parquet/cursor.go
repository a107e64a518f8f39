package parquet

import (
	"errors"
	"math"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
)

// readStep is how many entries are decoded at a time.
const readStep = 2048

// values is a run of one leaf's entries. Each has a definition level and, below an array or a map,
// a repetition level; those that are not null have a number or a blob, as their type is stored.
type values struct {
	defs, reps []int16
	numbers    []int64
	blobs      [][]byte
}

// cursor decodes one column chunk ahead of its reader, and hands it out in whole rows.
type cursor struct {
	leaf   *node
	pages  *pages
	reader file.ColumnChunkReader
	// decode appends the values of up to len(defs) entries to ahead, and returns both counts.
	decode func(defs, reps []int16) (entries int64, present int, err error)
	ahead  values
	// started counts the rows that begin in ahead, and weight is its size in memory.
	started, weight int
	ended           bool
	// share is the chunk's part of the row group's unpacked size.
	share float64
}

type batchReader[T any] interface {
	ReadBatchInPage(size int64, into []T, defs, reps []int16) (int64, int, error)
}

// decodeWith makes a cursor's decode from a reader of one physical type.
func decodeWith[T any](r batchReader[T], keep func([]T)) func(defs, reps []int16) (int64, int, error) {
	var scratch []T
	shared := reflect.TypeFor[T]().Kind() == reflect.Slice
	return func(defs, reps []int16) (int64, int, error) {
		scratch = slices.Grow(scratch[:0], len(defs))[:len(defs)]
		if shared {
			// Some decoders write into the slices that they are given, which earlier values still own.
			clear(scratch)
		}
		entries, present, err := r.ReadBatchInPage(int64(len(defs)), scratch, defs, reps)
		if err == nil {
			keep(scratch[:present])
		}
		return entries, present, err
	}
}

func keepBlobs[T ~[]byte](c *cursor) func([]T) {
	return func(from []T) {
		added, weight := extend(&c.ahead.blobs, len(from)), 0
		for i, v := range from {
			added[i], weight = v, weight+len(v)
		}
		c.weight += weight
	}
}

func keepFloats[T float32 | float64](c *cursor) func([]T) {
	return func(from []T) {
		added := extend(&c.ahead.numbers, len(from))
		for i, v := range from {
			added[i] = int64(math.Float64bits(float64(v)))
		}
	}
}

// extend makes a slice longer by count elements of any content, and returns those.
func extend[T any](all *[]T, count int) []T {
	*all = slices.Grow(*all, count)[:len(*all)+count]
	return (*all)[len(*all)-count:]
}

func newCursor(leaf *node, p *pages) *cursor {
	c := &cursor{leaf: leaf, pages: p}
	p.ahead = &c.started
	c.startReader()
	return c
}

// hasNext reports whether entries remain. If so, the current page has some.
func (c *cursor) hasNext() bool {
	for !c.reader.HasNext() {
		if c.pages.waiting == nil {
			return false
		}
		c.pages.asVariable = !c.pages.asVariable
		c.startReader()
	}
	return true
}

func (c *cursor) startReader() {
	column := c.pages.column
	if c.pages.asVariable {
		column = pqschema.NewColumn(pqschema.NewByteArrayNode(column.Name(), parquet.Repetitions.Required, -1), c.leaf.def, c.leaf.rep)
	}
	//nolint:staticcheck // No other call takes a page reader of our own.
	c.reader = file.NewColumnReader(column, c.pages, memory.DefaultAllocator, nil)
	switch r := c.reader.(type) {
	case *file.BooleanColumnChunkReader:
		c.decode = decodeWith(r, func(from []bool) {
			for _, v := range from {
				var n int64
				if v {
					n = 1
				}
				c.ahead.numbers = append(c.ahead.numbers, n)
			}
		})
	case *file.Int32ColumnChunkReader:
		mask := int64(-1)
		if c.leaf.scalar.unsigned {
			mask = math.MaxUint32
		}
		c.decode = decodeWith(r, func(from []int32) {
			added := extend(&c.ahead.numbers, len(from))
			for i, v := range from {
				added[i] = int64(v) & mask
			}
		})
	case *file.Int64ColumnChunkReader:
		c.decode = decodeWith(r, func(from []int64) { c.ahead.numbers = append(c.ahead.numbers, from...) })
	case *file.Int96ColumnChunkReader:
		c.decode = decodeWith(r, func(from []parquet.Int96) {
			kept := slices.Clone(from)
			for i := range kept {
				c.ahead.blobs = append(c.ahead.blobs, kept[i][:])
				c.weight += len(kept[i])
			}
		})
	case *file.Float32ColumnChunkReader:
		c.decode = decodeWith(r, keepFloats[float32](c))
	case *file.Float64ColumnChunkReader:
		c.decode = decodeWith(r, keepFloats[float64](c))
	case *file.ByteArrayColumnChunkReader:
		c.decode = decodeWith(r, keepBlobs[parquet.ByteArray](c))
	case *file.FixedLenByteArrayColumnChunkReader:
		c.decode = decodeWith(r, keepBlobs[parquet.FixedLenByteArray](c))
	}
}

// whole counts the rows that are known to be complete.
func (c *cursor) whole() int {
	if c.leaf.rep == 0 || c.ended {
		return c.started
	}
	return max(c.started-1, 0)
}

// fill decodes until it has the wanted rows, or at least one and their weight is past budget.
// It returns how many of the wanted rows to take.
func (c *cursor) fill(wanted, budget int) (int, error) {
	for !c.ended && (c.whole() == 0 || c.whole() < wanted && c.weight < budget) {
		if c.whole() == 0 && c.weight > maxRowWeight {
			return 0, refuseLongRow(c.pages.rows.done + 1)
		}
		step := min(readStep, budget/entryWeight)
		if c.leaf.rep == 0 {
			step = min(step, wanted-c.started)
		}
		if err := c.read(step); err != nil {
			return 0, err
		}
	}
	rows := min(c.whole(), wanted)
	if c.weight > 2*budget {
		// A few bytes of dictionary indexes can stand for any amount of text.
		_, _, rows, _ = c.measure(rows, budget)
	}
	return rows, nil
}

func (c *cursor) read(step int) error {
	if !c.hasNext() {
		c.ended = true
		return c.reader.Err()
	}
	if c.pages.prefixed() {
		// Each value may repeat nearly all of the page.
		step = max(1, min(step, maxOpenPages/(2*c.pages.open+1)))
	}
	start := len(c.ahead.defs)
	c.ahead.defs = append(c.ahead.defs, make([]int16, step)...)
	var reps []int16
	if c.leaf.rep > 0 {
		c.ahead.reps = append(c.ahead.reps, make([]int16, step)...)
		reps = c.ahead.reps[start:]
	}
	count, present, err := c.decode(c.ahead.defs[start:], reps)
	if err != nil {
		return err
	}
	if err := c.checkLengths(present); err != nil {
		return err
	}
	entries := int(count)
	c.ahead.defs = c.ahead.defs[:start+entries]
	if full, sound := countFull(c.ahead.defs[start:], c.leaf.def); !sound {
		return errLevels
	} else if entries == 0 || present != full {
		return errors.New("a page holds fewer values than it says")
	}
	c.weight += entries * entryWeight
	c.started += entries
	if c.leaf.rep > 0 {
		c.ahead.reps = c.ahead.reps[:start+entries]
		for _, rep := range reps[:entries] {
			if rep != 0 {
				c.started--
			}
		}
	}
	return nil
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

// checkLengths judges the last count values, if they are blobs.
func (c *cursor) checkLengths(count int) error {
	if !c.pages.asVariable && c.leaf.scalar.form != decimalForm {
		return nil
	}
	for _, blob := range c.ahead.blobs[max(len(c.ahead.blobs)-count, 0):] {
		if c.pages.asVariable && len(blob) != c.pages.column.TypeLength() || c.leaf.scalar.form == decimalForm && len(blob) > maxDecimalDigits {
			return errors.New("a value's length is impossible for its type")
		}
	}
	return nil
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
			if len(c.ahead.blobs) > 0 {
				weight += len(c.ahead.blobs[present])
			}
			present++
		}
	}
	return entries, present, rows, weight
}

// take hands over the first rows and their weight, in exchange for memory that is no longer in use.
func (c *cursor) take(rows int, spare values) (taken values, weight int) {
	entries, present, weight := len(c.ahead.defs), len(c.ahead.numbers)+len(c.ahead.blobs), c.weight
	if rows < c.started {
		entries, present, _, weight = c.measure(rows, math.MaxInt)
	}
	taken.defs, c.ahead.defs = cut(c.ahead.defs, entries, spare.defs)
	taken.reps, c.ahead.reps = cut(c.ahead.reps, entries, spare.reps)
	taken.numbers, c.ahead.numbers = cut(c.ahead.numbers, present, spare.numbers)
	clear(spare.blobs) // They would keep their pages alive.
	taken.blobs, c.ahead.blobs = cut(c.ahead.blobs, present, spare.blobs)
	c.started, c.weight = c.started-rows, c.weight-weight
	return taken, weight
}

// cut parts all after n elements, and moves the shorter side to spare.
func cut[T any](all []T, n int, spare []T) (front, rest []T) {
	if n = min(n, len(all)); n < len(all)-n {
		return append(spare[:0], all[:n]...), all[n:]
	}
	return all[:n], append(spare[:0], all[n:]...)
}
