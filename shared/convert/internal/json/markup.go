package json

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// This file reads the records that XML elements have been translated to. Markup states neither types
// nor shapes: any text may be a number, one child may be an array of one, and an element that has
// no attributes this time is still the struct that others need.

const (
	// TextKey holds the text of an element that has attributes.
	TextKey = "value"
	// OpenLeaf starts the object of an element that has attributes and no children.
	OpenLeaf = "{ "

	repeats     value.Problem = "is an element that repeats, where its column holds one and would have to be an array"
	repeatsPath value.Problem = "is a second value for its column, which would have to be an array if an element on the way repeats"
	hasChildren value.Problem = "is an element with children, where a single value belongs"
	hasText     value.Problem = "is text, where an element with attributes or children belongs"
)

// NeedsArray reports whether a problem is one that an array in its column's place would not have.
func NeedsArray(p value.Problem) bool { return p == repeats || p == repeatsPath }

// Markup has the parts of an input.Reader that deal with translated records. A chunk of those has
// objects one after another, each on the line of its element.
type Markup struct{ reader reader }

// NewMarkup starts a pass.
func NewMarkup(source *unpack.Source, known *input.Names) *Markup {
	return &Markup{reader{stream: &stream{framing: inSequence}, source: source, known: known, markup: true}}
}

// Translator makes JSON of one worker's chunks.
type Translator func(*input.Chunk) (*input.Chunk, error)

// Survey is input.Reader's, for the chunks that next makes.
func (m *Markup) Survey(ctx context.Context, wanted func(string, int) bool, next func(*input.Chunk) error, newTranslator func() Translator) ([]input.Found, error) {
	return m.reader.survey(ctx, wanted, next, func(s *surveyor) func(*input.Chunk) error {
		translate := newTranslator()
		return func(chunk *input.Chunk) error {
			records, err := translate(chunk)
			if err != nil {
				return err
			}
			return s.survey(records)
		}
	})
}

// NewDecoder is input.Reader's, for translated chunks.
func (m *Markup) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	d, err := m.reader.NewDecoder(plan)
	return markupDecoder{d}, err
}

// Report is input.Reader's.
func (m *Markup) Report() input.Report { return m.reader.Report() }

type markupDecoder struct{ input.Decoder }

func (d markupDecoder) Decode(chunk *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	err := d.Decoder.Decode(chunk, batch, rows)
	for i := range rows.Bad {
		switch fault := &rows.Bad[i]; fault.Problem {
		case notSingle:
			fault.Problem = hasChildren
		case notObject:
			fault.Problem = hasText
		case repeatedKey:
			fault.Problem = repeatsPath
		}
	}
	return err
}

func (s *scanner) atLeaf() bool {
	return s.peek() == '{' && bytes.HasPrefix(s.data[s.at:], []byte(OpenLeaf))
}

// reshape reads the value ahead if it has another shape than its target, and reports whether it has.
func (d *decoder) reshape(t *target, rep uint8, depth int) bool {
	switch first := d.peek(); {
	case first == 'n', first == '[' && t.kind == schema.Array:
		return false
	case first == '[':
		d.reject(t, d.skip(depth), repeats)
	case t.kind == schema.Array:
		d.value(t.members[0], rep, depth)
	case !t.textual && d.pass(`""`):
		d.null(t, rep)
	case first == '"' && t.kind == schema.Struct:
		own := t.names.Find(TextKey)
		if own < 0 {
			return false
		}
		for i, member := range t.members {
			if i == own {
				d.value(member, rep, depth)
			} else {
				d.null(member, rep)
			}
		}
	case t.leaf != nil && d.atLeaf():
		d.ownText(t, rep, depth)
	default:
		return false
	}
	return true
}

// ownText gives a single value the text of an element that has attributes.
func (d *decoder) ownText(t *target, rep uint8, depth int) {
	filled := false
	for more := d.open('}', depth); more; more = d.more('}') {
		name, _ := d.key()
		if string(name) == TextKey && !filled {
			filled = true
			d.value(t, rep, depth+1)
			continue
		}
		d.skip(depth + 1)
		if d.picking || t.keys[string(name)] != nil || d.keys == maxKeys {
			continue
		}
		if t.keys == nil {
			t.keys = map[string]*key{}
		}
		k := &key{name: input.Clip(name, maxKeyLength), attribute: true}
		t.keys[string(name)], d.keys = k, d.keys+1
		d.noteStray(t, k)
	}
	if !filled {
		d.null(t, rep)
	}
}

// followMarkup is for paths that meet something other than an object: each of an element's repeats, or its text.
func (d *decoder) followMarkup(f *fork, depth int) {
	start := d.at
	if d.peek() == '[' {
		inside := fork{inner: f.inner, below: f.below}
		for more := d.open(']', depth); more; more = d.more(']') {
			d.follow(&inside, depth)
		}
		return
	}
	for _, route := range f.inner {
		d.root.members[route.Column].named = true
		if rest, own := input.Step(TextKey, route.Path); own && len(rest) == 0 {
			d.at = start
			d.arrive(route, depth+1)
		}
	}
	d.at = start
	d.skip(depth)
}

// gathers adds to an array column what its path finds in a later repeat of an element, and reports whether it has.
func (d *decoder) gathers(t *target, now arrival, depth int) bool {
	switch {
	case t.kind != schema.Array:
		return false
	case d.peek() == 'n':
		t.named = true
		d.skip(depth)
	case t.visit == now.visit && t.arrival == now:
		d.value(t, 1, depth)
	default:
		return false
	}
	return true
}

// siftMarkup is sift for a value that has another shape than its place. done is false for any other.
func (s *Sifter) siftMarkup(through *sieve, depth int) (found, done bool) {
	switch opener := s.peek(); {
	case opener == '[' && (through == nil || through.kind != schema.Array):
		return s.sift(&sieve{kind: schema.Array, inner: []*sieve{through}}, depth), true
	case opener == '{' && through != nil && through.kind == schema.Array:
		return s.sift(through.inner[0], depth), true
	case through == nil && s.atLeaf():
		return s.sift(s.leaf, depth), true
	}
	return false, false
}

// fold gives an outline of markup the one shape that holds all that it has seen.
func (o *outline) fold() {
	hasText := !o.scalars.Result(value.Choice{}).Empty
	switch {
	case o.element != nil:
		single := *o
		single.element, *o = nil, outline{element: o.element}
		o.element.merge(&single)
	case o.members != nil && hasText:
		if o.members[TextKey] == nil {
			o.members[TextKey] = &member{name: TextKey, first: place{record: math.MaxInt64}}
		}
		o.members[TextKey].scalars.Merge(&o.scalars)
		o.scalars = value.Guess{}
	}
	for _, inner := range slices.DeleteFunc([]*outline{o.element, o.entry}, func(inner *outline) bool { return inner == nil }) {
		inner.fold()
	}
	for _, m := range o.members {
		m.fold()
	}
}
