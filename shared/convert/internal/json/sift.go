package json

import (
	"strconv"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Sifter finds, in sound JSON, what a table has no place for. It belongs to one goroutine.
type Sifter struct {
	surveyor
	row *sieve
	// learns says that the types of what it finds inside columns are to be inferred.
	learns bool
	out    []byte
	// leaf lets only the text of an XML element through.
	leaf *sieve
}

// sieve is the places of one type. It is nil where nothing can be left over.
type sieve struct {
	kind schema.Kind
	// inner has a struct's members, or else one for an array's elements or a map's values.
	inner []*sieve
	names *input.Names
	// routes stand in place of names in an object that paths under from only lead through.
	routes []input.Route
	// places remembers what each key has led to.
	places map[string]outlet
	// strays outlines the keys that a struct lacks, and unnamed is one of them that makes no name.
	strays  outline
	unnamed string
}

// outlet is where a key leads.
type outlet struct {
	to    *sieve
	stray bool
}

// HasStruct reports whether a value of the type can have keys that it lacks.
func HasStruct(t schema.Type) bool {
	return t.Kind == schema.Struct || t.Elem != nil && HasStruct(*t.Elem)
}

func newSieve(t schema.Type) *sieve {
	switch {
	case !HasStruct(t):
		return nil
	case t.Elem != nil:
		return &sieve{kind: t.Kind, inner: []*sieve{newSieve(*t.Elem)}}
	}
	s := &sieve{kind: t.Kind, names: input.NamesOf(t.Fields), places: map[string]outlet{}, strays: outline{members: map[string]*member{}}}
	for _, f := range t.Fields {
		s.inner = append(s.inner, newSieve(f.Type))
	}
	return s
}

// NewSifter makes one that looks inside the first columns of a plan. With a spelling it also learns, for Newcomers.
func NewSifter(plan *input.Plan, columns int, dialect *value.Dialect, spelling *value.Spelling) *Sifter {
	s := &Sifter{row: &sieve{kind: schema.Struct, names: plan.Names, places: map[string]outlet{}}, learns: spelling != nil}
	s.row.inner = make([]*sieve, len(plan.Columns))
	for i, c := range plan.Columns[:columns] {
		s.row.inner[i] = newSieve(c.Field.Type)
	}
	if s.markup = plan.Markup; s.markup {
		s.leaf = newSieve(schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: TextKey}}})
	}
	if s.learns {
		s.dialect, s.guesser = dialect, value.NewGuesser(dialect, spelling)
	}
	return s
}

// Record gives a record with only what is left over, as the sender spelled it, or nil. It lasts until the next call.
func (s *Sifter) Record(row input.Row) []byte { return s.run(s.row, row, row.Raw) }

// Column is Record for the value of one column.
func (s *Sifter) Column(index int, row input.Row, text []byte) []byte {
	return s.run(s.row.inner[index], row, text)
}

// Named is Record for the value under a header.
func (s *Sifter) Named(header string, row input.Row, text []byte) []byte {
	return s.run(s.outletOf(s.row, []byte(header), false).to, row, text)
}

func (s *Sifter) run(through *sieve, row input.Row, text []byte) []byte {
	s.reset(text, 0)
	s.out, s.line = s.out[:0], row.ID
	if s.learns {
		s.guesser.Record, s.guesser.Line = row.ID, row.Line
	}
	if !s.sift(through, 0) {
		return nil
	}
	return s.out
}

// sift passes the value ahead, and reports whether it has added anything of it to out.
func (s *Sifter) sift(through *sieve, depth int) (found bool) {
	if s.markup {
		if found, done := s.siftMarkup(through, depth); done {
			return found
		}
	}
	start, opener := len(s.out), s.peek()
	switch {
	case through == nil, opener != '{' && opener != '[', (opener == '[') != (through.kind == schema.Array):
		s.skip(depth)
	case opener == '[':
		s.out = append(s.out, '[')
		for more := s.open(']', depth); more; more = s.more(']') {
			if s.sift(through.inner[0], depth+1) {
				found = true
			} else {
				s.out = append(s.out, "null"...) // The others keep their places.
			}
			s.out = append(s.out, ',')
		}
	default:
		s.out = append(s.out, '{')
		for more := s.open('}', depth); more; more = s.more('}') {
			found = s.siftMember(through, depth+1) || found
		}
	}
	if !found {
		s.out = s.out[:start]
		return false
	}
	s.out[len(s.out)-1] = opener + ']' - '[' // A closer stands as far from its opener in both pairs.
	return true
}

func (s *Sifter) siftMember(of *sieve, depth int) (found bool) {
	start := len(s.out)
	raw, escaped := s.key()
	s.out = append(append(append(s.out, '"'), raw...), '"', ':')
	switch next := s.outletOf(of, raw, escaped); {
	case !next.stray:
		found = s.sift(next.to, depth)
	case s.peek() == 'n':
		s.bare()
	default:
		at := s.at
		if s.learns && of != s.row && of != s.leaf && of.routes == nil && s.err == nil {
			s.learn(of, raw, escaped, depth)
		}
		s.at = at
		s.out, found = append(s.out, s.skip(depth)...), true
	}
	s.out = append(s.out, ',')
	if !found {
		s.out = s.out[:start]
	}
	return found
}

func (s *Sifter) outletOf(of *sieve, raw []byte, escaped bool) outlet {
	if of.kind == schema.Map {
		return outlet{to: of.inner[0]}
	}
	found, known := of.places[string(raw)]
	if !known {
		name, _ := s.unescape(raw, escaped)
		found = s.find(of, string(name))
		if len(of.places) < maxKeys && len(raw) <= maxKeyLength {
			of.places[string(raw)] = found
		}
	}
	return found
}

func (s *Sifter) find(of *sieve, name string) outlet {
	var routes []input.Route
	inner := s.row.inner
	if of.names != nil {
		routes, inner = of.names.Routes(name), of.inner
	}
	for _, route := range of.routes {
		if rest, ok := input.Step(name, route.Path); ok {
			route.Path = rest
			routes = append(routes, route)
		}
	}
	for _, route := range routes {
		if len(route.Path) == 0 {
			return outlet{to: inner[route.Column]}
		}
	}
	if len(routes) == 0 {
		return outlet{stray: true}
	}
	return outlet{to: &sieve{kind: schema.Struct, routes: routes, places: map[string]outlet{}}}
}

func (s *Sifter) learn(of *sieve, raw []byte, escaped bool, depth int) {
	if m := s.findMember(&of.strays, raw, escaped); m != nil {
		s.value(&m.outline, depth)
	} else if of.unnamed == "" {
		of.unnamed = strconv.Quote(input.Clip(raw, maxKeyLength))
	}
}

// Newcomer is a member that a struct lacks.
type Newcomer struct {
	// Parent is the struct's path.
	Parent string
	input.Found
}

// Newcomers infers what the sifters of one pass have learned, and uses them up. A key that never has a value is left out.
func Newcomers(sifters []*Sifter, plan *input.Plan, spelling *value.Spelling) ([]Newcomer, error) {
	var parents []string
	outlines := map[string]*outline{}
	var gather func(path string, t schema.Type, s *sieve) error
	gather = func(path string, t schema.Type, s *sieve) error {
		switch {
		case s == nil:
			return nil
		case s.unnamed != "":
			return input.Refuse("column %s has the key %s, which makes no name for a field: declare that part as a map", path, s.unnamed)
		case t.Kind == schema.Array:
			return gather(path+".element", *t.Elem, s.inner[0])
		case t.Kind == schema.Map:
			return gather(path+".value", *t.Elem, s.inner[0])
		}
		if outlines[path] == nil {
			parents, outlines[path] = append(parents, path), &outline{}
		}
		outlines[path].mergeMembers(&s.strays)
		for i, f := range t.Fields {
			if err := gather(path+"."+f.Name, f.Type, s.inner[i]); err != nil {
				return err
			}
		}
		return nil
	}
	for _, s := range sifters {
		if s.err != nil {
			return nil, s.err
		}
		for i, column := range s.row.inner {
			if err := gather(plan.Columns[i].Field.Name, plan.Columns[i].Field.Type, column); err != nil {
				return nil, err
			}
		}
	}
	var members []*member
	var all []Newcomer
	for _, path := range parents {
		for _, m := range outlines[path].inOrder() {
			if plan.Markup {
				m.fold()
			}
			m.testify(spelling)
			members, all = append(members, m), append(all, Newcomer{Parent: path, Found: input.Found{Name: m.name}})
		}
	}
	if len(all) == 0 {
		return nil, nil
	}
	choice, kept := spelling.AfterSurvey(false), all[:0]
	for i, n := range all {
		n.Inferred = members[i].infer(choice)
		if !n.Empty {
			kept = append(kept, n)
		}
	}
	return kept, nil
}
