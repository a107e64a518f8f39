// Package expr is Spark's SQL under ANSI rules, for expr, skip_when, delete_when, constraints, generated
// columns and defaults. The text is parsed into a tree, bound to the columns of a table, and evaluated on batches.
package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// The limits on an expression: its bytes, its operators and calls, and how deeply those lie within each other.
const maxLength, maxOperations, maxNesting = 100_000, 2000, 200

// op says what a node of the syntax tree is.
type op uint8

const (
	// These have a path. opNameOrString was in double quotes.
	opName op = iota
	opNameOrString
	// These have a text. A string takes its type from what stands beside it, and opTyped has one.
	opNumber
	opString
	opTyped
	opNull
	// These have args. The text of opCompare is its operator, and that of opCall a key of functions.
	opCompare
	opIn
	opBetween
	opNot
	opAnd
	opOr
	opCall
	// opCase has pairs of a condition and a value, and then the value for all other rows.
	opCase
	// opCast has a type, and the text try_cast if it gives null for an error. opInterval has its unit as text.
	opCast
	opInterval
)

// node is an expression as it was written. It knows no columns.
type node struct {
	op            op
	at            int
	text          string
	t             schema.Type
	path          []string
	args          []*node
	lostBackslash bool
}

func parse(sql string) (*node, error) {
	if len(sql) > maxLength {
		return nil, errorAt(1, "the expression is past the limit of %d bytes", maxLength)
	}
	tokens, err := tokenize(sql)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	n := p.or()
	if p.peek().kind != endToken {
		p.unexpected("an operator")
	}
	return n, p.err
}

// Check finds what is wrong with SQL whatever its columns are.
func Check(sql string) error {
	_, err := parse(sql)
	return err
}

// Inputs lists the columns that SQL names. What cannot be read names none, and is refused where it is bound.
func Inputs(sql string) (names []string) {
	if sql == "" {
		return nil
	}
	if n, err := parse(sql); err == nil {
		names = n.inputs()
	}
	return names
}

func (n *node) inputs() (names []string) {
	n.any(func(n *node) bool {
		if len(n.path) > 0 && !hasName(names, n.path[0]) {
			names = append(names, n.path[0])
		}
		return false
	})
	return names
}

// Names reports whether SQL names a column.
func Names(sql, column string) bool { return hasName(Inputs(sql), column) }

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// any reports whether the node, or one below it, passes a test.
func (n *node) any(test func(*node) bool) bool {
	return test(n) || slices.ContainsFunc(n.args, func(arg *node) bool { return arg.any(test) })
}

// parser has a method for each level of precedence, from the loosest to the tightest. After its
// first error it has only the end left to read.
type parser struct {
	tokens []token
	depth  int
	err    error
}

func (p *parser) fail(at int, format string, args ...any) {
	p.err, p.tokens = cmp.Or(p.err, error(errorAt(at, format, args...))), p.tokens[len(p.tokens)-1:]
}

func (p *parser) unexpected(wanted string) {
	if t := p.peek(); t.kind == endToken {
		p.fail(t.at, "it ends where %s has to follow", wanted)
	} else {
		p.fail(t.at, "%s stands where %s has to be", input.Quote(t.text), wanted)
	}
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

// sees reports whether one of those keywords or symbols comes next.
func (p *parser) sees(texts ...string) bool {
	t := p.peek()
	return (t.kind == wordToken || t.kind == symbolToken) && hasName(texts, t.text)
}

func (p *parser) accept(texts ...string) bool {
	found := p.sees(texts...)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(text)
	}
}

func (p *parser) list(part func() *node, separator string) []*node {
	all := []*node{part()}
	for p.accept(separator) {
		all = append(all, part())
	}
	return all
}

// within reads a part one level further down.
func (p *parser) within(part func() *node) *node {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxNesting {
		p.fail(p.peek().at, "it is past the limit of %d levels within each other", maxNesting)
		return &node{op: opNull}
	}
	return part()
}

func (p *parser) or() *node {
	return p.within(func() *node { return p.chain(opOr, p.and, "OR") })
}

func (p *parser) and() *node { return p.chain(opAnd, p.not, "AND") }

func (p *parser) chain(joined op, part func() *node, word string) *node {
	args := p.list(part, word)
	if len(args) == 1 {
		return args[0]
	}
	return &node{op: joined, at: args[0].at, args: args}
}

func (p *parser) not() *node {
	if at := p.peek().at; p.accept("NOT", "!") {
		return &node{op: opNot, at: at, args: []*node{p.within(p.not)}}
	}
	return p.predicate()
}

func callOf(at int, name string, args ...*node) *node {
	return &node{op: opCall, at: at, text: name, args: args}
}

func comparing(at int, operator string, left, right *node) *node {
	return &node{op: opCompare, at: at, text: operator, args: []*node{left, right}}
}

func (p *parser) predicate() *node {
	n := p.sum()
	at := p.peek().at
	if _, found := operators[p.peek().text]; found && p.peek().kind == symbolToken {
		return comparing(at, p.next().text, n, p.sum())
	}
	is, negated := p.accept("IS"), p.accept("NOT")
	switch {
	case is && p.accept("DISTINCT"):
		p.expect("FROM")
		n, negated = comparing(at, "<=>", n, p.sum()), !negated
	case is && p.sees("TRUE", "FALSE"):
		n = comparing(at, "<=>", n, p.operand())
	case is:
		p.expect("NULL")
		n = callOf(at, "isnull", n)
	case p.accept("IN"):
		p.expect("(")
		n = &node{op: opIn, at: at, args: append([]*node{n}, p.list(p.or, ",")...)}
		p.expect(")")
	case p.accept("BETWEEN"):
		least := p.sum()
		p.expect("AND")
		n = &node{op: opBetween, at: at, args: []*node{n, least, p.sum()}}
	case p.sees("LIKE", "ILIKE", "RLIKE", "REGEXP"):
		n = callOf(at, strings.ToLower(p.next().text), n, p.sum())
		if strings.HasSuffix(n.text, "like") && n.text != "rlike" && p.accept("ESCAPE") {
			n.args = append(n.args, p.operand())
		}
	case negated:
		p.unexpected("IN, BETWEEN or LIKE")
	}
	if negated {
		n = &node{op: opNot, at: at, args: []*node{n}}
	}
	return n
}

func (p *parser) sum() *node { return p.binary(p.product, "+", "-", "||") }

func (p *parser) product() *node { return p.binary(p.signed, "*", "/", "%", "DIV") }

func (p *parser) binary(part func() *node, symbols ...string) *node {
	n := part()
	for p.sees(symbols...) {
		t := p.next()
		n = callOf(t.at, strings.ToLower(t.text), n, part())
	}
	return n
}

func (p *parser) signed() *node {
	var n *node
	switch sign := p.peek(); {
	case !p.accept("-", "+"):
		n = p.operand()
	case p.peek().kind == numberToken:
		n = &node{op: opNumber, at: sign.at, text: sign.text + p.next().text}
	case sign.text == "-":
		return callOf(sign.at, "negative", p.within(p.signed))
	default:
		return p.within(p.signed)
	}
	for at := p.peek().at; p.accept("::"); {
		n = &node{op: opCast, at: at, t: p.typeName(), args: []*node{n}}
	}
	return n
}
