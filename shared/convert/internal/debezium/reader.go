// Package debezium reads Debezium's change events as JSON. It takes each row out of its envelope, spells its
// values as text that the ordinary parsers read, and gives it its place in the source's log.
package debezium

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Options are what a flow says.
type Options struct {
	// Keys are the names of the values that tell rows apart, and Vital those of all that a deletion needs.
	Keys, Vital []string
	// Outer are the paths into the envelope that fill columns, such as source.ts_ms.
	Outer []string
	// Skips, unless nil, says whether a table's events are left out. It is called one at a time.
	Skips func(Table) bool
	Floor schema.Floor
}

// Table is where events come from. Schema is the database, if the source has no schemas.
type Table struct{ Database, Schema, Name string }

func (t Table) String() string {
	name := t.Name
	for _, above := range slices.Compact([]string{t.Schema, t.Database}) {
		if above != "" {
			name = above + "." + name
		}
	}
	return name
}

// Reader is one pass over a file.
type Reader struct {
	input.Reader
	Options
	known *input.Names
	// plan is nil in a survey.
	plan    *input.Plan
	decided question.Decided
	openers []*opener
	doubts  []*question.Question

	// mutex guards skipped, which says for each table so far whether it is.
	mutex   sync.Mutex
	skipped map[Table]bool
}

// Open starts a pass.
func Open(ctx context.Context, source *unpack.Source, known *input.Names, options Options) (input.Reader, error) {
	r := &Reader{Options: options, known: known, decided: source.Learned().Decided, skipped: map[Table]bool{}}
	var err error
	if r.Reader, err = json.OpenEnvelopes(ctx, source, known, r.newOpener); err != nil {
		return nil, err
	}
	return r, nil
}

// Recognise reports whether a file starts with events.
func Recognise(start []byte) bool {
	c := json.NewCursor()
	c.Reset(bytes.TrimLeft(start, " \t\r\n["))
	for e := new(envelope); c.Peek() != 0; c.Pass(",") {
		if e.Scan(c); e.op != nil {
			return e.hasSource && (e.before != nil || e.after != nil)
		}
	}
	return false
}

// mostTables bounds the memory of a file that names a new one in each event.
const mostTables = 100_000

// takes reports whether a table's events are rows. It refuses a second such table.
func (r *Reader) takes(t Table) (bool, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	skips, known := r.skipped[t]
	if !known {
		skips = r.Skips != nil && r.Skips(t)
		if !skips || len(r.skipped) < mostTables {
			r.skipped[t] = skips
		}
	}
	if known || skips {
		return !skips, nil
	}
	tables := r.tables()
	if len(tables) == 1 {
		return true, nil
	}
	pick := "_table <> 'NAME'"
	if tables[0].Name == tables[1].Name {
		pick += " or _schema <> 'NAME'"
	}
	return false, input.Refuse("the file has events of several tables, such as %s and %s, and a flow loads one: give each a flow that picks it, as with skip_when: %s",
		input.Quote(tables[0].String()), input.Quote(tables[1].String()), pick)
}

func (r *Reader) tables() []Table {
	taken := slices.DeleteFunc(slices.Collect(maps.Keys(r.skipped)), func(t Table) bool { return r.skipped[t] })
	return slices.SortedFunc(slices.Values(taken), func(a, b Table) int { return cmp.Compare(a.String(), b.String()) })
}

// NewDecoder implements input.Reader. By the time a parser sees a decimal, it is in base64 no longer.
func (r *Reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	plain := *plan
	plain.Columns, r.plan = slices.Clone(plan.Columns), plan
	for i, c := range plain.Columns {
		if c.Pattern == config.Base64Format {
			plain.Columns[i].Pattern = ""
		}
	}
	return r.Reader.NewDecoder(&plain)
}

// Report implements input.Reader.
func (r *Reader) Report() input.Report {
	report := r.Reader.Report()
	var all schema.Feed
	for _, o := range r.openers {
		all = all.Join(o.log.summary())
	}
	report.Feed, report.Questions = &all, append(report.Questions, r.doubts...)
	return report
}

// Survey takes the types that the file states, and infers the others.
func (r *Reader) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	inferred, err := r.Reader.Survey(ctx, func(name string, index int) bool { return !slices.Contains(r.Outer, name) && wanted(name, index) })
	if err != nil {
		return nil, err
	}
	var found []input.Found
	var stated []*layout
	for _, o := range r.openers {
		stated = slices.AppendSeq(stated, maps.Values(o.layouts))
	}
	// The newest schema has the last word on a type.
	slices.SortFunc(stated, func(a, b *layout) int { return cmp.Compare(a.place, b.place) })
	places := map[string]int{}
	for _, l := range stated {
		for _, f := range l.row.Fields {
			column := input.Found{Name: f.Field, Index: -1, Inferred: value.Inferred{Type: f.columnType()}}
			if at, seen := places[f.Field]; seen {
				found[at] = column
			} else if wanted(f.Field, -1) {
				places[f.Field], found = len(found), append(found, column)
			}
		}
	}
	inferred = slices.DeleteFunc(inferred, func(f input.Found) bool { _, seen := places[f.Name]; return seen })
	r.doubt(inferred)
	if found = append(found, inferred...); len(found) == 0 && r.known.Len() == 0 {
		return r.withoutRows()
	}
	return found, nil
}

// withoutRows stands in for the columns of a file such as one of tombstones, which is no reject, and makes no table.
func (r *Reader) withoutRows() (found []input.Found, _ error) {
	for _, name := range r.Vital {
		found = append(found, input.Found{Name: name, Index: -1, Inferred: value.Inferred{Type: schema.Type{Kind: schema.String}, Empty: true}})
	}
	if len(found) == 0 {
		return nil, input.Refuse("the file has no change event with a row in it")
	}
	return found, nil
}
