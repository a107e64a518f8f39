// Package expr is the SQL of constraints and of delete_when, in three steps. Parse makes a tree of
// the text, Bind gives each node its type for the columns of a table, and Eval works on whole batches.
package expr

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// maxNesting bounds brackets and NOTs within each other.
const maxNesting = 200

// op says what a node of the syntax tree is.
type op uint8

const (
	// These have a path. opNameOrString was in double quotes.
	opName op = iota
	opNameOrString
	// These have a text. A number or a string takes its type from what it is compared with, and opTyped has a kind.
	opNumber
	opString
	opTyped
	opNull
	// These have args. The text of opCompare is its operator.
	opCompare
	opIn
	opBetween
	opIsNull
	opNot
	opAnd
	opOr
)

// Node is an expression as it was written. It knows no columns and no types.
type Node struct {
	op   op
	text string
	kind schema.Kind
	path []string
	args []*Node
}

// Parse reads one expression.
func Parse(sql string) (*Node, error) {
	tokens, err := tokenize(sql)
	if err != nil {
		return nil, err
	}
	p := &parser{tokens: tokens}
	n, err := p.or()
	if err == nil && p.peek().kind != endToken {
		err = unsupported(p.peek().text)
	}
	return n, err
}

// Names reports whether SQL names a column. What cannot be read names none, and is refused where it is bound.
func Names(sql, column string) bool {
	n, err := Parse(sql)
	return err == nil && n.names(column)
}

func (n *Node) names(column string) bool {
	return len(n.path) > 0 && strings.EqualFold(n.path[0], column) || slices.ContainsFunc(n.args, func(arg *Node) bool { return arg.names(column) })
}

// parser has a method for each level of precedence, from the loosest to the tightest.
type parser struct {
	tokens []token
	depth  int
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

// into adds what part reads to n's args. With a separator, it goes on for as long as that follows.
func (p *parser) into(n *Node, part func() (*Node, error), separator string) error {
	for more := true; more; more = p.accept(separator) {
		arg, err := part()
		if err != nil {
			return err
		}
		n.args = append(n.args, arg)
	}
	return nil
}

func (p *parser) or() (*Node, error) { return p.chain(opOr, p.and, "OR") }

func (p *parser) and() (*Node, error) { return p.chain(opAnd, p.not, "AND") }

func (p *parser) chain(joined op, part func() (*Node, error), word string) (*Node, error) {
	n := &Node{op: joined}
	if err := p.into(n, part, word); err != nil || len(n.args) > 1 {
		return n, err
	}
	return n.args[0], nil
}

func (p *parser) not() (*Node, error) {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		return nil, errors.New("it is nested too deeply")
	case p.accept("NOT"):
		n := &Node{op: opNot}
		return n, p.into(n, p.not, "")
	}
	return p.predicate()
}

func (p *parser) predicate() (*Node, error) {
	subject, err := p.operand()
	if err != nil {
		return nil, err
	}
	n := &Node{args: []*Node{subject}}
	if _, found := operators[p.peek().text]; found && p.peek().kind == symbolToken {
		n.op, n.text = opCompare, p.next().text
		return n, p.into(n, p.operand, "")
	}
	is, negated := p.accept("IS"), p.accept("NOT")
	switch {
	case is:
		n.op, err = opIsNull, p.expect("NULL")
	case p.accept("IN"):
		n.op, err = opIn, cmp.Or(p.expect("("), p.into(n, p.operand, ","), p.expect(")"))
	case p.accept("BETWEEN"):
		n.op, err = opBetween, cmp.Or(p.into(n, p.operand, ""), p.expect("AND"), p.into(n, p.operand, ""))
	case negated:
		err = unsupported(p.peek().text)
	default:
		n = subject
	}
	if negated {
		n = &Node{op: opNot, args: []*Node{n}}
	}
	return n, err
}

var typedLiterals = map[string]schema.Kind{"DATE": schema.Date, "TIMESTAMP": schema.Timestamp, "TIMESTAMP_NTZ": schema.TimestampNTZ}

// operand reads a literal, a column, or an expression in brackets.
func (p *parser) operand() (*Node, error) {
	if p.accept("(") {
		inner, err := p.or()
		return inner, cmp.Or(err, p.expect(")"))
	}
	t, word := p.next(), ""
	if t.kind == wordToken {
		word = strings.ToUpper(t.text)
	}
	switch {
	case t.kind == symbolToken && (t.text == "-" || t.text == "+") && p.peek().kind == numberToken:
		return number(t.text + p.next().text), nil
	case t.kind == numberToken:
		return number(t.text), nil
	case t.kind == stringToken:
		return &Node{op: opString, text: t.text}, nil
	case t.kind == doubleQuotedToken:
		return p.name(opNameOrString, t.text)
	case word == "NULL":
		return &Node{op: opNull}, nil
	case word == "TRUE", word == "FALSE":
		return &Node{op: opTyped, kind: schema.Boolean, text: word}, nil
	case typedLiterals[word] != "" && p.peek().kind == stringToken:
		return &Node{op: opTyped, kind: typedLiterals[word], text: p.next().text}, nil
	case t.kind != wordToken && t.kind != backtickToken, p.peek() == token{kind: symbolToken, text: "("}:
		return nil, unsupported(t.text)
	}
	return p.name(opName, t.text)
}

// number drops the suffix by which Spark gives an exact number its type.
func number(text string) *Node {
	for _, suffix := range []string{"BD", "L", "S", "Y"} {
		if digits, found := strings.CutSuffix(strings.ToUpper(text), suffix); found {
			return &Node{op: opNumber, text: digits}
		}
	}
	return &Node{op: opNumber, text: text}
}

func (p *parser) name(as op, first string) (*Node, error) {
	n := &Node{op: as, path: []string{first}}
	for p.accept(".") {
		t := p.next()
		if t.kind != wordToken && t.kind != backtickToken && t.kind != doubleQuotedToken {
			return nil, unsupported(t.text)
		}
		n.path = append(n.path, t.text)
	}
	return n, nil
}
