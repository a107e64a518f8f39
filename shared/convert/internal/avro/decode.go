package avro

import (
	"bytes"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	// maxCells bounds the values and nulls inside the arrays and maps of one chunk, beyond one for each of its bytes.
	maxCells = 1 << 23
	// maxBareItems does so for the items that take no bytes.
	maxBareItems = 1 << 16

	repeatedKey value.Problem = "is a key that its map has twice"
)

var errTooManyCells = input.Refuse("the arrays and maps of a few records are past the limit of %d million values, or of %d that take no bytes", maxCells/1_000_000, maxBareItems)

// decoder shreds one worker's chunks.
type decoder struct {
	cursor
	columns  []*step
	shreds   *parquet.Shreds
	embedded []*embedded
	// deciding marks the file's columns that skip_when depends on.
	deciding []bool

	// row and column are the place of the value at hand.
	row, column int
	// cells and bareItems are what is left of the chunk's limits.
	cells, bareItems int64
	// made has the texts that the file does not hold as they are.
	made []byte
	// keys are those of the open maps.
	keys [][]byte
}

func (r *reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	d, typed := &decoder{columns: r.columns, deciding: make([]bool, len(r.columns))}, *plan
	typed.Columns = slices.Clone(plan.Columns)
	var texts []int
	for i, c := range plan.Columns {
		if c.Source < 0 || c.Ours {
			continue
		}
		d.deciding[c.Source] = d.deciding[c.Source] || c.Deciding
		if r.MayHoldJSON(c.Source) && (len(c.Path) > 0 || c.Field.Type.Nested()) {
			e, err := newEmbedded(i, c, plan.Dialect.Column(c.Field.Name))
			if err != nil {
				return nil, err
			}
			d.embedded, texts, typed.Columns[i].Source = append(d.embedded, e), append(texts, c.Source), -1
		}
	}
	var err error
	d.shreds, err = r.NewShreds(&typed, texts)
	return d, err
}

func (d *decoder) Decode(chunk *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	runs, count := chunk.Part.([]run), 0
	for _, r := range runs {
		count += r.records
	}
	d.shreds.Reset(chunk.First, count)
	d.cursor, d.row, d.made = cursor{}, 0, d.made[:0]
	d.cells, d.bareItems = maxCells+int64(len(chunk.Data)), maxBareItems+int64(len(chunk.Data))
	for _, r := range runs {
		d.data = chunk.Data[:r.end]
		for end := d.row + r.records; d.row < end && d.err == nil; d.row++ {
			d.record()
		}
		switch {
		case errors.Is(d.err, errShort):
			return errTooFew
		case d.err != nil:
			return d.err
		case d.at < r.end:
			return errLeftOver
		}
	}
	d.shreds.Fill(batch)
	for _, e := range d.embedded {
		e.fill(d.shreds, batch)
	}
	return d.shreds.Finish(batch, rows)
}

func (d *decoder) record() {
	for i, s := range d.columns {
		if to := d.shreds.Columns[i]; to != nil {
			d.column = i
			d.value(s, to, 0)
		} else {
			d.skip(s.typ, 1)
		}
	}
}

func (d *decoder) reject(s *step, text []byte, problem value.Problem) {
	d.shreds.Reject(d.row, s.path, text, problem, d.deciding[d.column])
}

// value reads the value ahead, as an entry of repetition level rep.
func (d *decoder) value(s *step, to *parquet.Place, rep int16) {
	if s.form == unionForm {
		i := d.choice(len(s.inner))
		if i < 0 {
			return
		}
		if s = s.inner[i]; s.member >= 0 {
			for other, member := range to.Children {
				if other != s.member {
					member.Null(rep)
				}
			}
			to = to.Children[s.member]
		}
	}
	switch f := s.form; {
	case f >= bytesForm && s.logical == "":
		to.Bytes(rep, d.bytes(s.typ))
	case f >= bytesForm:
		to.Bytes(rep, d.logicalBytes(s.typ))
	case f >= booleanForm:
		to.Number(rep, d.number(f))
	case f == nullForm:
		to.Null(rep)
	case s.asJSON:
		to.Bytes(rep, d.asJSON(s))
	case f == recordForm:
		for i, field := range s.inner {
			d.value(field, to.Children[i], rep)
		}
	default:
		d.repeated(s, to, rep)
	}
}

// repeated reads an array or a map.
func (d *decoder) repeated(s *step, to *parquet.Place, rep int16) {
	n, firstKey := d.entries(s.typ), len(d.keys)
	if n == 0 {
		to.Empty(rep)
	}
	for ; n > 0; n = d.entries(s.typ) {
		for d.charge(s.typ, n, to.Width()); n > 0 && d.err == nil; n, rep = n-1, to.Rep+1 {
			if s.form == arrayForm {
				d.value(s.inner[0], to.Children[0], rep)
				continue
			}
			key := d.bytes(s.children[0])
			to.Children[0].Bytes(rep, key)
			d.keys = append(d.keys, key)
			d.value(s.inner[1], to.Children[1], rep)
		}
	}
	keys := d.keys[firstKey:]
	slices.SortFunc(keys, bytes.Compare)
	for i := 1; i < len(keys) && d.err == nil; i++ {
		if bytes.Equal(keys[i-1], keys[i]) {
			d.reject(s, keys[i], repeatedKey)
			break
		}
	}
	d.keys = d.keys[:firstKey]
}

// charge holds the next entries of an array or a map against the chunk's limits.
func (d *decoder) charge(t *typ, entries int64, leaves int) {
	d.cells -= entries * int64(leaves)
	if t.children[0].bare {
		d.bareItems -= entries * int64(leaves)
	}
	if d.cells < 0 || d.bareItems < 0 {
		d.fail(errTooManyCells)
	}
}
