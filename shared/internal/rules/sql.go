package rules

import (
	"cmp"
	"errors"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// maxNesting bounds brackets and NOTs within each other.
const maxNesting = 200

// parser turns a constraint's SQL straight into a condition on a batch of its shape.
type parser struct {
	shape  *column.Batch
	tokens []token
	depth  int
	// columns are those that the constraint names.
	columns []operand
}

func parse(shape *column.Batch, sql string) (condition, []operand, error) {
	tokens, err := tokenize(sql)
	if err != nil {
		return nil, nil, err
	}
	p := &parser{shape: shape, tokens: tokens}
	holds, err := p.or()
	if err == nil && p.peek().kind != endToken {
		err = unsupported(p.peek().text)
	}
	return holds, p.columns, err
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

// accept passes over that keyword or symbol, if it comes next.
func (p *parser) accept(text string) bool {
	t := p.peek()
	found := (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) error {
	if !p.accept(text) {
		return unsupported(p.peek().text)
	}
	return nil
}

// list reads parts with a separator between them, and joins them.
func (p *parser) list(separator string, decisive truth, part func() (condition, error)) (condition, error) {
	var parts []condition
	for more := true; more; more = p.accept(separator) {
		next, err := part()
		if err != nil {
			return nil, err
		}
		parts = append(parts, next)
	}
	return join(decisive, parts...), nil
}

func (p *parser) or() (condition, error) { return p.list("OR", yes, p.and) }

func (p *parser) and() (condition, error) { return p.list("AND", no, p.factor) }

func (p *parser) factor() (condition, error) {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		return nil, errors.New("it is nested too deeply")
	case p.accept("NOT"):
		inner, err := p.factor()
		return not(inner), err
	case p.accept("("):
		inner, err := p.or()
		return inner, cmp.Or(err, p.expect(")"))
	}
	subject, err := p.term(true)
	if err != nil {
		return nil, err
	}
	return p.predicate(subject)
}

func (p *parser) predicate(subject term) (condition, error) {
	if _, found := operators[p.peek().text]; found && p.peek().kind == symbolToken {
		return p.relation(subject, p.next().text)
	}
	is, negated := p.accept("IS"), p.accept("NOT")
	var holds condition
	var err error
	switch {
	case is:
		tested, typeErr := subject.beside(schema.Type{})
		holds, err = isNull(tested), cmp.Or(typeErr, p.expect("NULL"))
	case p.accept("IN"):
		holds, err = p.in(subject)
	case p.accept("BETWEEN"):
		holds, err = p.between(subject)
	case !negated && subject.t.Kind == schema.Boolean:
		right, err := typedTerm(schema.Boolean, "true")
		if err != nil {
			return nil, err
		}
		return relation(subject, "=", right)
	default:
		err = unsupported(p.peek().text)
	}
	if negated {
		holds = not(holds)
	}
	return holds, err
}

// relation reads the right side of a comparison.
func (p *parser) relation(left term, operator string) (condition, error) {
	right, err := p.term(false)
	if err != nil {
		return nil, err
	}
	return relation(left, operator, right)
}

func (p *parser) in(subject term) (condition, error) {
	if err := p.expect("("); err != nil {
		return nil, err
	}
	holds, err := p.list(",", yes, func() (condition, error) { return p.relation(subject, "=") })
	return holds, cmp.Or(err, p.expect(")"))
}

func (p *parser) between(subject term) (condition, error) {
	from, err := p.relation(subject, ">=")
	if err := cmp.Or(err, p.expect("AND")); err != nil {
		return nil, err
	}
	to, err := p.relation(subject, "<=")
	return join(no, from, to), err
}
