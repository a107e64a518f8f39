package json

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/convert/internal/input"
	"github.com/lakedrop/lakedrop/shared/convert/internal/value"
)

// maxOutlines bounds the memory of one surveyor. It is far above the limit on columns, since
// many outlines may yet merge into one map.
const maxOutlines = 20 * input.MaxColumns

var errTooWide = input.Refuse("the file is past the limit of %d columns, counting nested ones: declare the columns, with a map for objects whose keys are data", input.MaxColumns)

// surveyor outlines the records of one worker's chunks.
type surveyor struct {
	records
	root     outline
	wanted   func(name string, index int) bool
	dialect  *value.Dialect
	guesser  *value.Guesser
	outlines int
}

func (r *reader) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	dialect, err := value.NewDialect(r.source.Format)
	if err != nil {
		return nil, err
	}
	var surveyors []*surveyor
	next := func(chunk *input.Chunk) error { return r.next(chunk, r.surveySize) }
	err = input.Each(ctx, r.source.Workers, next, func() (input.Worker, error) {
		s := &surveyor{records: records{framing: r.framing}, wanted: wanted, dialect: dialect, guesser: value.NewGuesser(dialect)}
		surveyors = append(surveyors, s)
		return input.Worker{Work: s.survey}, nil
	})
	if err != nil {
		return nil, err
	}
	var all outline
	for _, s := range surveyors {
		all.mergeMembers(&s.root)
	}
	var found []input.Found
	leaves := 0
	for _, m := range all.inOrder() {
		column := input.Found{Name: m.name, Index: -1, Inferred: m.infer()}
		if found, leaves = append(found, column), leaves+countLeaves(column.Type); leaves > input.MaxColumns {
			return nil, errTooWide
		}
	}
	return found, nil
}

func (s *surveyor) survey(chunk *input.Chunk) error {
	for s.start(s.framing, chunk); s.next(); {
		// A line that will be rejected as broken must have no say in the types.
		isObject := s.peek() == '{'
		start := s.at
		if s.skip(0); s.end() && isObject {
			s.at = start
			s.object(&s.root, 0)
		}
	}
	return s.err
}

// value observes the value ahead, which is known to be sound.
func (s *surveyor) value(o *outline, depth int) {
	switch s.peek() {
	case '{':
		s.object(o, depth)
	case '[':
		if o.element == nil {
			o.element = s.newOutline()
		}
		for more := s.open(']', depth); more; more = s.more(']') {
			s.value(o.element, depth+1)
		}
	case '"':
		if text, whole := s.unescape(s.str()); whole && !s.dialect.IsNull(text) {
			s.guesser.String(&o.scalars, text)
		}
	default:
		switch text := s.bare(); {
		case len(text) == 0 || text[0] == 'n' || s.dialect.IsNull(text):
		case text[0] == 't' || text[0] == 'f':
			o.scalars.Boolean()
		case text[len(text)-1] > '9':
			s.guesser.Text(&o.scalars, text) // NaN or an infinity
		default:
			s.guesser.Number(&o.scalars, text)
		}
	}
}

func (s *surveyor) newOutline() *outline {
	s.grow()
	return &outline{}
}

func (s *surveyor) grow() {
	if s.outlines++; s.outlines > maxOutlines {
		s.refuse(errTooWide)
	}
}

func (s *surveyor) object(o *outline, depth int) {
	if o.visits++; o.members == nil && o.entry == nil {
		o.members = map[string]*member{}
	}
	for more := s.open('}', depth); more; more = s.more('}') {
		raw, escaped := s.key()
		if o.entry != nil {
			s.value(o.entry, depth+1)
			continue
		}
		m, known := o.spellings[string(raw)]
		if !known {
			m = s.findMember(o, raw, escaped)
		}
		// Keys that a struct could not tell apart, or name, are safe in a map.
		if o != &s.root && (m == nil || m.visit == o.visits || len(o.members) > maxMembers) {
			o.becomeMap()
			s.value(o.entry, depth+1)
		} else if m == nil {
			s.skip(depth + 1)
		} else {
			m.visit = o.visits
			s.value(&m.outline, depth+1)
		}
	}
}

// findMember returns nil for a column that is not wanted, and for a nested key that is no name.
func (s *surveyor) findMember(o *outline, raw []byte, escaped bool) (m *member) {
	text, _ := s.unescape(raw, escaped)
	name := string(text)
	loose, isRoot := input.Key(name), o == &s.root
	if isRoot && s.wanted(name, -1) || !isRoot && loose != "" && len(name) <= maxKeyLength {
		if m = o.members[loose]; m == nil {
			m = &member{name: name, first: s.place()}
			o.members[loose] = m
			s.grow()
		}
	}
	if m != nil && len(name) > maxKeyLength {
		s.refuse(input.Refuse("a key on line %d is past the limit of %d bytes on a column's name", s.line, maxKeyLength))
	} else if len(o.members) > input.MaxColumns {
		s.refuse(errTooWide)
	}
	if o.spellings == nil {
		o.spellings = map[string]*member{}
	}
	if len(o.spellings) < maxKeys && len(raw) <= maxKeyLength {
		o.spellings[string(raw)] = m
	}
	return m
}
