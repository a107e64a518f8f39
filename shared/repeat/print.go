package repeat

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const microsInDay = 24 * 60 * 60 * 1_000_000

// imprint is what is kept of a file's rows in some columns. Rows without any value are left out.
type imprint struct {
	columns []schema.Field
	rows    hashes
	lowest  lowest
	// leading has the values of the first two columns, and timeless the rows without their dates and times.
	leading  [2]sample
	timeless sample
	spans    []span

	cells, whole, untimed []uint64
}

// span says whether a column has any value and, for whole numbers and times, between which two.
type span struct {
	filled      bool
	least, most int64
}

func newImprint(columns []schema.Field) *imprint {
	return &imprint{columns: columns, spans: slices.Repeat([]span{{least: math.MaxInt64, most: math.MinInt64}}, len(columns))}
}

func isTime(t schema.Type) bool {
	return t.Kind == schema.Date || t.Kind == schema.Timestamp || t.Kind == schema.TimestampNTZ
}

func zeroed(hashes []uint64, n int) []uint64 {
	hashes = slices.Grow(hashes[:0], n)[:n]
	clear(hashes)
	return hashes
}

// add takes a batch's columns by name. One that it lacks is null.
func (p *imprint) add(batch *column.Batch) {
	p.whole, p.untimed = zeroed(p.whole, batch.Rows), zeroed(p.untimed, batch.Rows)
	for i, field := range p.columns {
		node := columnOf(batch, field.Name)
		if node == nil {
			continue
		}
		p.cells = hashCells(zeroed(p.cells, batch.Rows), node, i)
		p.spans[i].add(node)
		timed := isTime(field.Type)
		for row, cell := range p.cells {
			p.whole[row] += cell
			if !timed {
				p.untimed[row] += cell
			}
			if i < len(p.leading) && cell != 0 {
				p.leading[i].add(cell)
			}
		}
	}
	for row, hash := range p.whole {
		if hash != 0 {
			p.rows.add(hash)
			p.lowest.add(hash)
			p.timeless.add(p.untimed[row])
		}
	}
}

func columnOf(batch *column.Batch, name string) *column.Node {
	if i := slices.IndexFunc(batch.Columns, func(n *column.Node) bool { return strings.EqualFold(n.Name, name) || n.WasNamed(name) }); i >= 0 {
		return batch.Columns[i]
	}
	return nil
}

func (s *span) add(node *column.Node) {
	for _, leaf := range node.Leaves {
		s.filled = s.filled || leaf.Values() > 0
		if len(leaf.Ints) > 0 {
			s.least, s.most = min(s.least, slices.Min(leaf.Ints)), max(s.most, slices.Max(leaf.Ints))
		}
	}
}

// hashCells hashes each value with its column's place, so that a row's hash is the sum of its cells'. A null stays 0.
func hashCells(cells []uint64, node *column.Node, place int) []uint64 {
	seed := uint64(place)
	if node.Type.Nested() || len(node.Leaves) == 0 {
		for row := range cells {
			if text, found := node.Text(row); found {
				cells[row] = xxh3.HashStringSeed(text, seed)
			}
		}
		return cells
	}
	v, i := node.Leaves[0], 0
	for row := range cells {
		if v.DefAt(row) < v.MaxDef {
			continue
		}
		var word uint64
		switch v.Storage {
		case column.Ints:
			word = uint64(v.Ints[i])
		case column.Floats:
			word = math.Float64bits(v.Floats[i])
		case column.Wide:
			word = mix(uint64(v.Wide[i].HighBits()), v.Wide[i].LowBits())
		default:
			word = xxh3.Hash(v.BytesAt(i))
		}
		cells[row] = mix(seed, word)
		i++
	}
	return cells
}

// mix gives different words of one seed different hashes, whose bits all depend on both.
func mix(seed, word uint64) uint64 {
	x := (word + (seed+1)*0x9e3779b97f4a7c15) * 0xd1342543de82ef95
	x = (x ^ x>>32) * 0xbf58476d1ce4e5b9
	x = (x ^ bits.RotateLeft64(x, 23) ^ bits.RotateLeft64(x, 51)) * 0x94d049bb133111eb
	return x ^ x>>31
}

// countsRows reports whether the first column only numbers the rows, of which the file has so many.
func (p *imprint) countsRows(rows int64) bool {
	switch p.columns[0].Type.Kind {
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		return p.leading[0].twins == 0 && p.spans[0].least >= 0 && p.spans[0].most <= rows
	default:
		return false
	}
}

// followsInTime reports whether some column's dates or times all lie after those of an earlier file, and end half a day later or more.
func (p *imprint) followsInTime(earlier *imprint) bool {
	for i, field := range p.columns {
		now, before, step := p.spans[i], earlier.spans[i], int64(microsInDay/2)
		if field.Type.Kind == schema.Date {
			step = 1
		}
		if isTime(field.Type) && now.filled && before.filled && now.least > before.most && now.most-before.most >= step {
			return true
		}
	}
	return false
}
