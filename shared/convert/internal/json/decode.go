package json

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	notRecord     value.Problem = "the record is not a JSON object"
	notObject     value.Problem = "is not a JSON object"
	notOnPath     value.Problem = "is not a JSON object, so the path under from cannot be followed"
	notArray      value.Problem = "is not a JSON array"
	notSingle     value.Problem = "is an object or an array, where a single value belongs"
	repeatedKey   value.Problem = "is a second value for the same key"
	twinKey       value.Problem = "is under a second key that differs only by a sign such as % or $: declare a column for each, with from naming its key"
	repeatedEntry value.Problem = "has the same key twice"
	loneSurrogate value.Problem = `has half of a \u surrogate pair, which is no character`

	// A decoder remembers at most maxKeys keys, of at most maxKeyLength bytes. Others are only slower.
	maxKeys, maxKeyLength = 4 * input.MaxColumns, 1 << 10
	// maxGaps bounds the nulls that one chunk makes inside arrays and maps, where each {} stands
	// for a null in every member.
	maxGaps = 1 << 26
)

// decoder reads records into a batch. After a bad value it goes on to the end of the record, which
// has to be found anyway, and the batch is then rolled back.
type decoder struct {
	records
	root  *target
	batch *column.Batch
	// bad is the first thing that is wrong in the record.
	bad input.Fault
	// strays are the unknown keys, each where this decoder first met it in a sound record.
	strays     []stray
	keys, gaps int
	complaints map[complaint]value.Problem
	order      []int
	// cutAt is the last line, if that has no line end and stops within a record.
	cutAt int64
	// block is nil if every record is converted as it is scanned.
	block *block
	// markup is the reader's. picking means that paths under from lead to the value at hand, or into it.
	markup, picking bool
	// otherKeys is as in input.Rows.
	otherKeys bool
	sheet     *gapSheet
}

func newDecoder(plan *input.Plan, framing framing) (*decoder, error) {
	root := &target{kind: schema.Struct, names: plan.Names, keys: map[string]*key{}}
	for _, c := range plan.Columns {
		member, err := newTarget(c.Field.Name, c.Field.Type, c.Pattern, plan.Dialect.Column(c.Field.Name))
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Field.Name, err)
		}
		member.ours, member.fallback, root.members = c.Ours, c.Default, append(root.members, member)
		member.place, member.usual = len(root.members), c.Field.Marks().Inferred && !c.Field.Marks().Sparse
		if c.Deciding {
			member.decide()
		}
	}
	d := &decoder{records: records{framing: framing}, root: root, sheet: newGapSheet(plan), complaints: map[complaint]value.Problem{}}
	// A block converts nested columns ahead of their rows, where their gaps could not be noted.
	if !plan.Names.Routed() && (d.sheet == nil || !slices.ContainsFunc(plan.Columns, func(c input.Target) bool { return c.Field.Type.Nested() })) {
		d.block = newBlock(root)
	}
	return d, nil
}

func (d *decoder) Decode(chunk *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	for i, member := range d.root.members {
		member.bind(batch.Columns[i])
	}
	d.batch, d.gaps = batch, 0
	for d.start(d.framing, chunk); d.next(); {
		d.record(batch, rows)
		rows.Shared = rows.Shared || d.joined
	}
	d.convertBlock(batch, rows)
	rows.Drop(batch)
	rows.HasGaps, rows.OtherKeys = d.sheet != nil, d.otherKeys
	rows.Strays = len(d.strays) > 0 || d.root.names.Routed()
	return d.err
}

func (d *decoder) record(batch *column.Batch, rows *input.Rows) {
	strays, isObject := len(d.strays), d.peek() == '{'
	gathered := isObject && d.block != nil && d.gather()
	if !gathered {
		d.convertBlock(batch, rows)
		batch.Rollback()
		d.bad.Problem = ""
		if isObject {
			d.object(d.root, 0, 0)
		} else {
			d.reject(d.root, nil, notRecord)
			d.skip(0)
		}
	}
	gaps := d.sheet.take(0)
	switch sound := d.end(); {
	case sound && gathered:
		batch.EndRepeated()
		if d.block.rows = append(d.block.rows, d.row()); len(d.block.rows) == d.block.size {
			d.convertBlock(batch, rows)
		}
		return
	case sound && d.bad.Problem == "":
		batch.EndRow()
		row := d.row()
		row.Gaps = gaps
		rows.Good = append(rows.Good, row)
		return
	case !sound:
		if isObject && d.chunk.Last && len(d.data) == len(d.chunk.Data) && d.stopsEarly() {
			d.cutAt = d.line
		}
		problem := d.brokenLine()
		d.convertBlock(batch, rows)
		d.bad = input.Fault{Problem: problem}
		d.forget(strays)
	}
	if rows.Spare != nil && d.bad.Column != "" && !d.bad.Deciding && d.err == nil {
		d.spoil()
	} else {
		batch.Rollback()
	}
	d.bad.Row = d.row()
	rows.Bad = append(rows.Bad, d.bad)
}

// spoil ends a bad record's row with only the columns that skip_when needs, which are good.
func (d *decoder) spoil() {
	for i, member := range d.root.members {
		if !member.deciding {
			d.batch.RollbackColumn(i)
			member.node.AppendNull(0)
		}
	}
	d.batch.EndRow()
	d.bad.Spoiled = int32(d.batch.Rows)
}

func (d *decoder) brokenLine() value.Problem {
	c := d.complaint()
	if d.complaints[c] == "" {
		d.complaints[c] = value.Problem("the line is not valid JSON: " + c.String())
	}
	return d.complaints[c]
}

// forget drops the strays that a broken line seemed to have.
func (d *decoder) forget(kept int) {
	for _, s := range d.strays[kept:] {
		s.key.noted = false
	}
	d.strays = d.strays[:kept]
}

func (d *decoder) reject(t *target, text []byte, problem value.Problem) {
	if d.bad.Problem == "" {
		d.bad = input.Fault{Column: t.path, Value: text, Problem: problem}
	}
	d.bad.Deciding = d.bad.Deciding || t.deciding
}

// value reads the value ahead into t, as an entry of repetition level rep.
func (d *decoder) value(t *target, rep uint8, depth int) {
	if d.markup && d.reshape(t, rep, depth) {
		return
	}
	switch first := d.peek(); first {
	case '"':
		raw, escaped := d.str()
		d.text(t, rep, raw, escaped)
	case '{', '[':
		d.container(t, first, rep, depth)
	case 'n':
		d.bare()
		d.null(t, rep)
	default:
		text := d.bare()
		d.scalar(t, t.bare, rep, text, text)
	}
}

// text stores what str has given.
func (d *decoder) text(t *target, rep uint8, raw []byte, escaped bool) {
	switch text, whole := d.unescape(raw, escaped); {
	case !whole:
		d.reject(t, raw, loneSurrogate)
	case string(text) == input.Unavailable && d.sheet.note(t, input.Withheld):
		d.null(t, rep)
	default:
		d.scalar(t, t.quoted, rep, text, raw)
	}
}

// scalar stores text, which the file spells as raw.
func (d *decoder) scalar(t *target, parser *value.Parser, rep uint8, text, raw []byte) {
	switch {
	case t.dialect.IsNull(text) && (len(text) > 0 || !t.textual):
		d.null(t, rep)
	case t.leaf == nil:
		d.mismatch(t, raw)
	case len(text) > input.MaxField:
		d.refuse(unpack.RefuseLongField(d.line))
	default:
		t.leaf.AppendRep(rep)
		if problem := parser.Append(t.leaf, text); problem != "" {
			d.reject(t, raw, problem)
		}
	}
}

func (d *decoder) null(t *target, rep uint8) {
	if t.node.Rep > 0 {
		if d.gaps += len(t.node.Leaves); d.gaps > maxGaps {
			d.refuse(input.Refuse("the arrays of column %s are past the limit of %d million absent values in a few records: make their elements maps, or strings",
				input.Quote(t.path), maxGaps/1_000_000))
			return
		}
	}
	t.node.AppendNull(rep)
}

// absent is for a key that an object leaves out.
func (d *decoder) absent(t *target, rep uint8) {
	if d.sheet != nil && t.nulled != d.root.visits {
		d.sheet.note(t, input.LeftOut)
	}
	if t.fallback == nil {
		d.null(t, rep)
		return
	}
	t.leaf.AppendRows(t.fallback, 0, 1)
}

func (d *decoder) mismatch(t *target, text []byte) {
	switch t.kind {
	case schema.Struct, schema.Map:
		d.reject(t, text, notObject)
	case schema.Array:
		d.reject(t, text, notArray)
	default:
		d.reject(t, text, notSingle)
	}
}

func (d *decoder) container(t *target, opener byte, rep uint8, depth int) {
	switch {
	case opener == '{' && t.kind == schema.Struct:
		d.object(t, rep, depth)
	case opener == '{' && t.kind == schema.Map:
		d.entries(t, rep, depth)
	case opener == '[' && t.kind == schema.Array:
		if !d.open(']', depth) {
			t.node.AppendEmpty(rep)
			return
		}
		for more := true; more; more, rep = d.more(']'), t.node.Rep+1 {
			d.value(t.members[0], rep, depth+1)
		}
	case t.kind == schema.String:
		text := d.skip(depth)
		d.scalar(t, t.quoted, rep, text, text)
	default:
		d.mismatch(t, d.skip(depth))
	}
}

// object reads an object into a struct.
func (d *decoder) object(t *target, rep uint8, depth int) {
	t.visits++
	filled, last := 0, &t.start
	for more := d.open('}', depth); more; more = d.more('}') {
		k := last.next
		if k == nil || !d.pass(k.spelled) {
			if k = d.findKey(t, last); k == nil {
				return
			}
		}
		switch last = k; {
		case k.fork != nil:
			d.follow(k.fork, depth+1)
		case k.member == nil:
			d.noteStray(t, k)
			d.skip(depth + 1)
		case k.member.visit == t.visits && k.member.signs != k.signs:
			d.reject(k.member, d.skip(depth+1), twinKey)
		case k.member.visit == t.visits:
			d.reject(k.member, d.skip(depth+1), repeatedKey)
		default:
			k.member.visit, k.member.signs = t.visits, k.signs
			filled++
			d.value(k.member, rep, depth+1)
		}
	}
	if filled < len(t.members) {
		for _, member := range t.members {
			if member.visit != t.visits {
				d.otherKeys = d.otherKeys || member.usual
				d.absent(member, rep)
			}
		}
	}
}

// findKey reads a key that was not the expected one. It returns nil if the text is broken there.
func (d *decoder) findKey(t *target, last *key) *key {
	d.peek()
	start := d.at
	raw, escaped := d.key()
	if d.broken() {
		return nil
	}
	spelled := d.data[start:d.at]
	k := t.keys[string(spelled)]
	if k == nil {
		name, _ := d.unescape(raw, escaped)
		k = &key{name: input.Clip(name, maxKeyLength)}
		if routes := t.names.Routes(string(name)); len(routes) > 1 || len(routes) == 1 && routes[0].From != "" {
			k.fork = newFork(routes)
		} else if len(routes) == 1 && !t.members[routes[0].Column].ours {
			k.member = t.members[routes[0].Column]
			for _, sign := range input.Symbols(k.name) {
				k.signs, d.otherKeys = k.signs+sign, d.otherKeys || t == d.root
			}
		}
		if d.keys == maxKeys || len(spelled) > maxKeyLength {
			return k
		}
		d.keys++
		k.spell(spelled)
		t.keys[k.spelled] = k
	}
	last.next = k
	return k
}

func (d *decoder) noteStray(t *target, k *key) {
	if !k.noted && len(d.strays) < maxKeys {
		k.noted = true
		d.strays = append(d.strays, stray{strayName{t.path, k.name}, d.place(), k})
	}
}

// entries reads an object into a map.
func (d *decoder) entries(t *target, rep uint8, depth int) {
	start := d.at
	if !d.open('}', depth) {
		t.node.AppendEmpty(rep)
		return
	}
	keys, count := t.members[0], 0
	for more := true; more; more, rep = d.more('}'), t.node.Rep+1 {
		raw, escaped := d.key()
		switch name, whole := d.unescape(raw, escaped); {
		case !whole:
			d.reject(keys, raw, loneSurrogate)
		case keys.leaf == nil:
			d.mismatch(keys, raw)
		default:
			keys.leaf.AppendRep(rep)
			if problem := keys.quoted.Append(keys.leaf, name); problem != "" {
				d.reject(keys, raw, problem)
			}
		}
		count++
		d.value(t.members[1], rep, depth+1)
	}
	if d.bad.Problem == "" && !d.broken() && count > 1 && d.repeats(keys.leaf, count) {
		d.reject(t, d.data[start:d.at], repeatedEntry)
	}
}

// repeats reports whether two of the last count values are equal.
func (d *decoder) repeats(v *column.Vector, count int) bool {
	compare := func(a, b int) int {
		switch v.Storage {
		case column.Bytes:
			return bytes.Compare(v.BytesAt(a), v.BytesAt(b))
		case column.Floats:
			return cmp.Compare(v.Floats[a], v.Floats[b])
		case column.Wide:
			return v.Wide[a].Cmp(v.Wide[b])
		default:
			return cmp.Compare(v.Ints[a], v.Ints[b])
		}
	}
	d.order = d.order[:0]
	for i := range count {
		d.order = append(d.order, v.Values()-count+i)
	}
	slices.SortFunc(d.order, compare)
	for i, at := range d.order[1:] {
		if compare(d.order[i], at) == 0 {
			return true
		}
	}
	return false
}
