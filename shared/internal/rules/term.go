package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// term is one side of a comparison. A number or a string takes its type from the other side.
type term struct {
	operand
	// untyped is set for those, and the operand is then not.
	untyped token
}

var typedLiterals = map[string]schema.Kind{"DATE": schema.Date, "TIMESTAMP": schema.Timestamp, "TIMESTAMP_NTZ": schema.TimestampNTZ}

// term reads a column or a literal. subject says that it begins a predicate.
func (p *parser) term(subject bool) (term, error) {
	t := p.next()
	word := ""
	if t.kind == wordToken {
		word = strings.ToUpper(t.text)
	}
	switch {
	case t.kind == symbolToken && (t.text == "-" || t.text == "+") && p.peek().kind == numberToken:
		return numberTerm(t.text + p.next().text), nil
	case t.kind == numberToken:
		return numberTerm(t.text), nil
	case t.kind == stringToken:
		return term{untyped: t}, nil
	case t.kind == doubleQuotedToken:
		if _, err := find(p.shape, []string{t.text}); err != nil {
			return term{untyped: token{kind: stringToken, text: t.text}}, nil //nolint:nilerr // It names no column, so it is a string.
		}
		if !subject {
			return term{}, fmt.Errorf("%q may be a string or a column", t.text)
		}
	case word == "NULL":
		return term{operand: operand{t: schema.Type{Kind: schema.Void}, value: &column.Vector{}}}, nil
	case word == "TRUE", word == "FALSE":
		return typedTerm(schema.Boolean, word)
	case typedLiterals[word] != "" && p.peek().kind == stringToken:
		return typedTerm(typedLiterals[word], p.next().text)
	case t.kind != wordToken && t.kind != backtickToken, p.peek() == token{kind: symbolToken, text: "("}:
		return term{}, unsupported(t.text)
	}
	return p.column(t.text)
}

// numberTerm drops the suffix by which Spark gives an exact number its type.
func numberTerm(text string) term {
	for _, suffix := range []string{"BD", "L", "S", "Y"} {
		if digits, found := strings.CutSuffix(strings.ToUpper(text), suffix); found {
			return term{untyped: token{kind: numberToken, text: digits}}
		}
	}
	return term{untyped: token{kind: numberToken, text: text}}
}

func typedTerm(kind schema.Kind, text string) (term, error) {
	parsed, err := constant(schema.Type{Kind: kind}, text)
	return term{operand: parsed}, err
}

func (p *parser) column(name string) (term, error) {
	path := []string{name}
	for p.accept(".") {
		t := p.next()
		if t.kind != wordToken && t.kind != backtickToken && t.kind != doubleQuotedToken {
			return term{}, unsupported(t.text)
		}
		path = append(path, t.text)
	}
	found, err := find(p.shape, path)
	if err == nil && !slices.ContainsFunc(p.columns, func(o operand) bool { return o.name == found.name }) {
		p.columns = append(p.columns, found)
	}
	return term{operand: found}, err
}

// beside gives a term the type that suits the other side, which is the zero Type if that has none.
func (t term) beside(other schema.Type) (operand, error) {
	switch {
	case t.untyped.kind == numberToken:
		return number(t.untyped.text, other)
	case t.untyped.kind == stringToken && column.StorageOf(other) == column.None:
		return constant(schema.Type{Kind: schema.String}, t.untyped.text)
	case t.untyped.kind == stringToken:
		return constant(other, t.untyped.text)
	}
	return t.operand, nil
}
