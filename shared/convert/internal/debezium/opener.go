package debezium

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	notEvent    value.Problem = "the record is no change event: it needs op, source, and after or before, so leave out Debezium's transformation ExtractNewRecordState"
	unknownOp   value.Problem = "is no operation of Debezium, which writes c, r, u, d or t"
	noPosition  value.Problem = "the event has no position in its source's log: that is source.lsn for PostgreSQL, file and pos for MySQL, and commit_lsn and change_lsn for SQL Server"
	noAfter     value.Problem = "the event has no row in after"
	noBefore    value.Problem = "the deletion has no row in before: give the source's table a primary key, or a replica identity"
	nothingKept value.Problem = "is Debezium's unavailable value, and a new key has no value to keep: " +
		"where primary keys change, give the source's table REPLICA IDENTITY FULL"
	badSchema value.Problem = "the event's schema does not describe the row in after or before"
)

// opener implements json.Opener.
type opener struct {
	envelope
	reader *Reader
	// plan is nil in a survey.
	plan *input.Plan
	log  log
	// inner walks rows, and outer the source.
	inner, outer json.Cursor

	// from is the last table, as spelled and as it is, and taken says whether its events are rows.
	spelled []byte
	from    Table
	taken   bool

	// layouts are by their schema's text. current is for the text ofCurrent, and untyped for events without one.
	layouts          map[string]*layout
	current, untyped *layout
	ofCurrent        string

	// sequences has those of the chunk's rows, and is let go once they fill it.
	sequences, scratch, oldKey, newKey []byte
}

func (r *Reader) newOpener() json.Opener {
	o := &opener{reader: r, plan: r.plan, inner: json.NewCursor(), outer: json.NewCursor(), layouts: map[string]*layout{}, untyped: newLayout(&connectType{})}
	r.openers = append(r.openers, o)
	return o
}

// Open implements json.Opener.
func (o *opener) Open(out *json.Opened) error {
	if o.isNoChange() {
		return nil
	}
	if o.op == nil || !o.hasSource {
		out.Reject("", nil, notEvent)
		return nil
	}
	if err := o.findTable(); err != nil {
		return err
	}
	op := bare(o.op)
	switch {
	case !o.taken:
		out.Skip()
	case len(op) != 1 || !strings.Contains("crudt", string(op)):
		out.Reject("op", op, unknownOp)
	case o.plan == nil && op[0] != 't' && o.reader.Floor.Point == schema.Point{}:
		o.write(out, op[0], input.Change{}) // A survey has no use for its place.
	default:
		if change, isRow := o.place(out, op[0]); isRow {
			o.write(out, op[0], change)
		}
	}
	return nil
}

func (o *opener) findTable() (err error) {
	o.scratch = append(append(append(append(append(o.scratch[:0], o.database...), ','), o.schema...), ','), o.table...)
	if bytes.Equal(o.scratch, o.spelled) {
		return nil
	}
	text := func(spelled []byte) string { return string(o.inner.Unescape(bare(spelled))) }
	o.spelled = append(o.spelled[:0], o.scratch...)
	o.from = Table{Database: text(o.database), Schema: cmp.Or(text(o.schema), text(o.database)), Name: text(o.table)}
	o.taken, err = o.reader.takes(o.from)
	return err
}

// place finds the event in the log, and reports whether it has a row for the table.
func (o *opener) place(out *json.Opened, op byte) (change input.Change, isRow bool) {
	const longest = 128
	if cap(o.sequences)-len(o.sequences) < longest {
		o.sequences = make([]byte, 0, 512*longest)
	}
	room, placed := o.sequences[len(o.sequences):], true
	sequence, at := room, o.point(nil)
	switch {
	case op == 'r' && string(o.snapshot) == `"incremental"`:
		sequence = input.AppendPadded(append(room, ofIncremental...), uint64(at.seen), 20)
	case op == 'r':
		sequence, placed = o.appendPosition(append(room, ofSnapshot...))
		at.position = sequence[len(ofSnapshot):]
	default:
		sequence, placed = o.appendPosition(append(room, ofChange...))
		at.position, change.Micros = sequence[len(ofChange):], at.time*1000
	}
	switch floor := &o.reader.Floor; {
	case !placed:
		out.Reject("", nil, noPosition)
		return change, false
	case floor.Point != schema.Point{} && !floor.Keeps(at.stored(), op == 'r'):
		out.Skip()
		return change, false
	case op == 't':
		o.log.Truncate = o.log.Truncate.Later(at.stored())
		out.Skip()
		return change, false
	case op != 'r':
		o.scratch = o.appendMark(o.scratch[:0], at.position)
		o.log.noteLast(at)
		o.log.noteChange(point{o.scratch, at.time, at.seen})
	case at.position != nil:
		o.log.noteRead(at)
	default:
		o.log.noteLast(at)
	}
	o.sequences = o.sequences[:len(o.sequences)+len(sequence)]
	change.Sequence, change.Table, change.Schema = sequence, o.from.Name, o.from.Schema
	return change, true
}

func isObject(text []byte) bool { return len(text) > 0 && text[0] == '{' }

func (o *opener) write(out *json.Opened, op byte, change input.Change) {
	l := o.layout(out)
	switch {
	case op == 'd' && !isObject(o.before):
		out.Reject("", nil, noBefore)
	case op != 'd' && !isObject(o.after):
		out.Reject("", nil, noAfter)
	case l == nil:
		out.Reject("", nil, badSchema)
	case o.plan == nil && l != o.untyped:
	case op == 'd':
		change.Deletes = true
		o.writeRow(out, l, o.before, change, false)
	default:
		continues := op == 'u'
		// Debezium sends a deletion itself only where the primary key changes, and the flow's may be another.
		if op == 'u' && o.plan != nil && isObject(o.before) && o.changesKey(l) {
			gone := change
			if gone.Deletes, continues = true, false; !o.writeRow(out, l, o.before, gone, false) {
				return
			}
		}
		o.writeRow(out, l, o.after, change, continues)
	}
}

// layout is nil for a schema that cannot be used.
func (o *opener) layout(out *json.Opened) *layout {
	if !o.hasSchema {
		return o.untyped
	}
	if o.lastSchema != o.ofCurrent {
		o.current, o.ofCurrent = o.layouts[o.lastSchema], o.lastSchema
	}
	if o.current == nil {
		row := rowSchema(o.lastSchema)
		if row == nil {
			return nil
		}
		// A table has few schemas in its life, and the newest ones count.
		if len(o.layouts) == 256 {
			clear(o.layouts)
		}
		o.current = newLayout(row)
		o.layouts[o.lastSchema] = o.current
	}
	o.current.place = out.Place()
	return o.current
}

func (o *opener) changesKey(l *layout) bool {
	var whole bool
	if o.oldKey, whole = o.appendKey(o.oldKey[:0], l, o.before); !whole {
		return false
	}
	o.newKey, whole = o.appendKey(o.newKey[:0], l, o.after)
	return whole && !bytes.Equal(o.oldKey, o.newKey)
}

// appendKey reports whether the row has all of it.
func (o *opener) appendKey(key []byte, l *layout, row []byte) (_ []byte, whole bool) {
	c, left := o.inner, len(o.reader.Keys)
	c.Reset(row)
	for i, more := 0, c.Enter('}'); more && left > 0; i, more = i+1, c.More('}') {
		if f, text := o.field(l, i), c.Value(); f.key && text[0] != 'n' && !isUnavailable(text) {
			key, left = append(append(key, text...), ','), left-1
		}
	}
	return key, left == 0
}

// writeRow reports whether the row was good. A deletion has only what it needs, since PostgreSQL's has zeros for the rest.
// continues says that its key had a row before.
func (o *opener) writeRow(out *json.Opened, l *layout, row []byte, change input.Change, continues bool) bool {
	out.Begin(change)
	c, text := o.inner, append(out.Text, '{')
	c.Reset(row)
	for i, more := 0, c.Enter('}'); more; i, more = i+1, c.More('}') {
		f, spelled := o.field(l, i), c.Value()
		switch unavailable := isUnavailable(spelled); {
		case change.Deletes && !f.vital && f.to == nil:
			continue
		case change.Deletes && !f.vital, spelled[0] == 'n', unavailable && o.plan == nil:
			text = append(append(text, f.spelled...), "null"...)
		case unavailable && !continues && f.to != nil:
			out.Reject(f.name, bare(spelled), nothingKept)
			return false
		case unavailable:
			text = append(append(text, f.spelled...), unavailableText...)
		case f.plain:
			f.evidence.see(spelled)
			text = append(append(text, f.spelled...), spelled...)
		default:
			var problem value.Problem
			if text, problem = f.respell(append(text, f.spelled...), spelled); problem != "" {
				out.Reject(f.name, bare(spelled), problem)
				return false
			}
		}
		text = append(text, ',')
	}
	text = o.appendOuter(text)
	out.Text = append(bytes.TrimSuffix(text, []byte(",")), '}')
	return true
}

// appendOuter adds what columns take from the envelope, each under its whole path.
func (o *opener) appendOuter(text []byte) []byte {
	for _, path := range o.reader.Outer {
		c := o.outer
		c.Reset(o.source)
		for more := c.Enter('}'); more; more = c.More('}') {
			if key, spelled := c.Key(), c.Value(); string(key) == strings.TrimPrefix(path, "source.") {
				text = append(append(append(append(append(text, `"source.`...), key...), `":`...), spelled...), ',')
			}
		}
	}
	return text
}
