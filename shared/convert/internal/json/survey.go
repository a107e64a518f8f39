package json

import (
	"context"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/value"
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
	// sound counts the records that are not broken.
	sound int64
	// first.next is the key that the last record began with.
	first     heading
	headings  map[string]*heading
	sightings []sighting
	// markup is the reader's.
	markup bool
}

func (r *reader) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	next := func(chunk *input.Chunk) error { return r.next(chunk, r.surveySize) }
	if r.newOpener != nil {
		return r.survey(ctx, wanted, next, r.surveyOpened)
	}
	return r.survey(ctx, wanted, next, func(s *surveyor) func(*input.Chunk) error { return s.survey })
}

// survey has work say how a surveyor takes the chunks that next makes.
func (r *reader) survey(ctx context.Context, wanted func(string, int) bool, next func(*input.Chunk) error, work func(*surveyor) func(*input.Chunk) error) ([]input.Found, error) {
	dialect, err := value.NewDialect(r.source.Format.Values())
	if err != nil {
		return nil, err
	}
	var surveyors []*surveyor
	spelling := r.source.Learned().Spelling
	err = r.source.Learned().Opening.Each(ctx, r.source.Workers, next, func() (input.Worker, error) {
		s := &surveyor{records: records{framing: r.framing}, wanted: wanted, dialect: dialect, guesser: value.NewGuesser(dialect, spelling), markup: r.markup}
		s.root.members, s.headings = map[string]*member{}, map[string]*heading{}
		surveyors = append(surveyors, s)
		return input.Worker{Work: work(s)}, nil
	})
	if err != nil {
		return nil, err
	}
	var all outline
	var sound int64
	for _, s := range surveyors {
		all.mergeMembers(&s.root)
		sound += s.sound
	}
	if r.markup {
		all.fold()
	}
	all.testify(spelling)
	choice := spelling.AfterSurvey(r.known.Len() == 0)
	var found []input.Found
	leaves := 0
	for _, m := range all.inOrder() {
		column := input.Found{Name: m.name, Index: -1, Sparse: m.records < sound, Inferred: m.infer(choice)}
		if found, leaves = append(found, column), leaves+countLeaves(column.Type); leaves > input.MaxColumns {
			return nil, errTooWide
		}
	}
	return found, nil
}

// heading is one spelling of a top-level key.
type heading struct {
	// spelled and next predict keys as in a decoder.
	spelled string
	next    *heading
	name    string
	wanted  bool
	// column is nil until a sound record has the key.
	column *member
}

// sighting is a wanted key in the current record, and where its value is. That has no end unless it is a
// plain scalar, which need not be scanned again.
type sighting struct {
	*heading
	at, end int
}

// survey goes over each record twice, since a line that proves broken must have no say in the types.
func (s *surveyor) survey(chunk *input.Chunk) error {
	for s.start(s.framing, chunk); s.next(); {
		s.sightings = s.sightings[:0]
		if s.peek() == '{' {
			s.sight()
		} else {
			s.skip(0)
		}
		if !s.end() {
			continue
		}
		end := s.at
		s.sound++
		s.guesser.Record, s.guesser.Line = s.id(), s.line
		for _, seen := range s.sightings {
			s.at = seen.at
			if seen.column == nil {
				seen.column = s.member(&s.root, seen.name)
			}
			seen.column.records++
			switch o := &seen.column.outline; {
			case s.err != nil || !s.markup && o.scalars.Settled():
			case seen.end == 0:
				s.value(o, 1)
			case s.data[seen.at] == '"':
				s.text(o, s.data[seen.at+1:seen.end-1])
			default:
				s.literal(o, s.data[seen.at:seen.end])
			}
		}
		s.at = end
	}
	return s.err
}

// sight passes a record, and notes where the wanted values are.
func (s *surveyor) sight() {
	last := &s.first
	for more := s.open('}', 0); more; more = s.more('}') {
		h := last.next
		if h == nil || !s.pass(h.spelled) {
			if h = s.findHeading(last); h == nil {
				return
			}
		}
		last = h
		s.peek()
		seen := sighting{heading: h, at: s.at}
		// As in gatherMembers, a value may be looked at past its line's end, which it cannot include.
		if s.at < len(s.data) && s.at+quickKeySize <= len(s.chunk.Data) {
			seen.end = plainEnd(s.chunk.Data, s.at)
		}
		if h.wanted {
			s.sightings = append(s.sightings, seen)
		}
		if seen.end > 0 {
			s.at = seen.end
		} else {
			s.skip(1)
		}
	}
}

// findHeading reads a key that was not the expected one. It returns nil if the text is broken there.
func (s *surveyor) findHeading(last *heading) *heading {
	s.peek()
	start := s.at
	raw, escaped := s.key()
	if s.broken() {
		return nil
	}
	spelled := s.data[start:s.at]
	h := s.headings[string(spelled)]
	if h == nil {
		name, _ := s.unescape(raw, escaped)
		h = &heading{name: string(name), wanted: len(name) <= maxKeyLength && s.wanted(string(name), -1)}
		if len(s.headings) == maxKeys || len(spelled) > maxKeyLength {
			return h
		}
		h.spelled = string(spelled)
		s.headings[h.spelled] = h
	}
	last.next = h
	return h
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
		if text, whole := s.unescape(s.str()); whole {
			s.text(o, text)
		}
	default:
		s.literal(o, s.bare())
	}
}

func (s *surveyor) text(o *outline, text []byte) {
	switch {
	case s.dialect.IsNull(text):
	case !s.markup:
		s.guesser.String(&o.scalars, text)
	case len(text) > 0:
		s.guesser.Text(&o.scalars, text)
	}
}

// literal observes a number, or one of the words.
func (s *surveyor) literal(o *outline, text []byte) {
	switch {
	case len(text) == 0 || text[0] == 'n' || s.dialect.IsNull(text):
	case text[0] == 't' || text[0] == 'f':
		s.guesser.Boolean(&o.scalars, text)
	case text[len(text)-1] > '9':
		s.guesser.Text(&o.scalars, text) // NaN or an infinity
	default:
		s.guesser.Number(&o.scalars, text)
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
	o.visits++
	if o.members == nil && o.entry == nil {
		o.members = map[string]*member{}
	}
	for more := s.open('}', depth); more; more = s.more('}') {
		raw, escaped := s.key()
		if o.entry == nil {
			// Keys that a struct could not name, or tell apart, are safe in a map.
			if m := s.findMember(o, raw, escaped); m != nil && m.visit != o.visits && len(o.members) <= maxMembers {
				m.visit = o.visits
				s.value(&m.outline, depth+1)
				continue
			}
			o.becomeMap()
		}
		s.value(o.entry, depth+1)
	}
}

// findMember returns nil for a key that makes no name.
func (s *surveyor) findMember(o *outline, raw []byte, escaped bool) *member {
	if m := o.spellings[string(raw)]; m != nil {
		return m
	}
	name, whole := s.unescape(raw, escaped)
	if !whole || len(name) > maxKeyLength || input.Key(string(name)) == "" {
		return nil
	}
	if o.spellings == nil {
		o.spellings = map[string]*member{}
	}
	m := s.member(o, string(name))
	if len(o.spellings) < 4*maxMembers {
		o.spellings[string(raw)] = m
	}
	return m
}

func (s *surveyor) member(o *outline, name string) *member {
	loose := input.Key(name)
	if o == &s.root {
		loose += input.Symbols(name) // Price and Price % are two columns.
	}
	if o.members[loose] == nil {
		o.members[loose] = &member{name: name, first: s.place()}
		s.grow()
		if len(o.members) > input.MaxColumns {
			s.refuse(errTooWide)
		}
	}
	return o.members[loose]
}
