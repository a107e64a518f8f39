package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/nearest"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file parses what operators work on: literals, columns, calls and the forms with keywords.

var typedLiterals = map[string]schema.Kind{"date": schema.Date, "timestamp": schema.Timestamp, "timestamp_ntz": schema.TimestampNTZ}

func (p *parser) operand() *node {
	if p.accept("(") {
		defer p.expect(")")
		return p.or()
	}
	if kind := p.peek().kind; kind == symbolToken || kind == endToken {
		p.unexpected("a value")
	}
	t, word := p.next(), ""
	if t.kind == wordToken {
		word = strings.ToLower(t.text)
	}
	n, follows := &node{at: t.at, text: t.text, lostBackslash: t.lostBackslash}, p.peek().kind
	switch {
	case t.kind == numberToken:
		n.op = opNumber
	case t.kind == stringToken:
		n.op = opString
	case word == "null", t.kind == endToken:
		n.op = opNull
	case word == "true", word == "false":
		n.op, n.t = opTyped, of(schema.Boolean)
	case typedLiterals[word] != "" && follows == stringToken:
		n.op, n.t, n.text = opTyped, of(typedLiterals[word]), p.next().text
	case word == "interval" && (follows == stringToken || follows == numberToken):
		return p.interval(t.at)
	case word == "case" && (follows != symbolToken && follows != endToken && !p.sees("IS", "IN", "NOT", "AND", "OR", "BETWEEN", "LIKE") || p.sees("(", "-", "+")):
		return p.cases(t.at)
	case word != "" && p.accept("("):
		defer p.expect(")")
		return p.call(t.at, word)
	default:
		p.name(n, t)
	}
	return n
}

func (p *parser) name(n *node, first token) {
	n.op, n.path = opName, []string{first.text}
	if first.kind == doubleQuotedToken {
		n.op = opNameOrString
	}
	for p.accept(".") {
		if kind := p.peek().kind; kind != wordToken && kind != backtickToken && kind != doubleQuotedToken {
			p.unexpected("the name of a field")
		}
		n.path = append(n.path, p.next().text)
	}
}

// interval reads 3 DAYS, '3' DAYS or '3 days'.
func (p *parser) interval(at int) *node {
	amount, unit, whole := strings.Cut(strings.TrimSpace(p.next().text), " ")
	if !whole {
		unit = p.next().text
	}
	unit = strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit)), "s")
	if _, found := intervalUnits[unit]; !found {
		p.fail(at, "an interval is one whole number of years, months, weeks, days, hours, minutes or seconds")
	}
	return &node{op: opInterval, at: at, text: unit, args: []*node{{op: opNumber, at: at, text: amount}}}
}

func (p *parser) cases(at int) *node {
	n := &node{op: opCase, at: at}
	var subject *node
	if !p.sees("WHEN") {
		subject = p.or()
		// It is bound once for each WHEN, so one inside another would multiply.
		if subject.any(func(n *node) bool { return n.op == opCase }) {
			p.fail(subject.at, "what CASE compares cannot hold another CASE: make that a column with store: false")
		}
	}
	for p.expect("WHEN"); len(n.args) == 0 || p.accept("WHEN"); {
		when := p.or()
		if subject != nil {
			when = comparing(when.at, "=", subject, when)
		}
		p.expect("THEN")
		n.args = append(n.args, when, p.or())
	}
	otherwise := &node{op: opNull}
	if p.accept("ELSE") {
		otherwise = p.or()
	}
	p.expect("END")
	n.args = append(n.args, otherwise)
	return n
}

var typeAliases = map[string]string{"varchar": "string", "real": "float", "numeric": "decimal", "dec": "decimal", "timestamp_ltz": "timestamp"}

func (p *parser) typeName() schema.Type {
	first := p.next()
	name, size := strings.ToLower(first.text), ""
	if alias := typeAliases[name]; alias != "" {
		name = alias
	}
	if p.accept("(") {
		for !p.sees(")") && p.peek().kind != endToken {
			size += p.next().text
		}
		p.expect(")")
	}
	if name == "decimal" && size == "" {
		size = "10"
	}
	if name == "decimal" {
		name += "(" + size + ")"
	}
	t, err := schema.ParseType(name)
	if err != nil {
		p.fail(first.at, "%v", err)
	}
	return t
}

var extracted = map[string]string{"dow": "dayofweek", "doy": "dayofyear", "week": "weekofyear"}

// call reads what stands between the brackets of a function.
func (p *parser) call(at int, name string) *node {
	n := callOf(at, name)
	switch {
	case name == "cast", name == "try_cast":
		n.op, n.args = opCast, []*node{p.or()}
		p.expect("AS")
		n.t = p.typeName()
		return n
	case name == "extract", name == "date_part":
		if n.text = strings.ToLower(p.next().text); extracted[n.text] != "" {
			n.text = extracted[n.text]
		}
		if _, found := dateParts[n.text]; !found && n.text != "hour" && n.text != "minute" || !p.accept("FROM", ",") {
			p.fail(at, "%s takes year, quarter, month, week, day, dow, doy, hour or minute, as in extract(year FROM day)", name)
		}
		n.args = []*node{p.or()}
	case name == "trim":
		p.trim(n)
	case name == "position":
		n.args = []*node{p.sum()}
		for p.accept("IN", ",") {
			n.args = append(n.args, p.or())
		}
	case !p.sees(")"):
		for n.args = []*node{p.or()}; p.accept(",") || strings.HasPrefix(name, "substr") && p.accept("FROM", "FOR"); {
			n.args = append(n.args, p.or())
		}
	}
	if t, err := schema.ParseType(name); err == nil && len(n.args) == 1 {
		n.op, n.t = opCast, t
		return n
	}
	switch f, found := functions[n.text]; {
	case !found && slices.Contains(chances, name):
		p.fail(at, "%s gives another value each time, and an expression depends on its row alone", name)
	case !found:
		p.fail(at, "there is no function %s%s", name, didYouMean(name, slices.Sorted(maps.Keys(functions))))
	case len(n.args) < f.least || len(n.args) > f.most:
		p.fail(at, "%s takes %s, and has %d", name, f.arity(), len(n.args))
	}
	return n
}

// trim reads [BOTH|LEADING|TRAILING] [characters] FROM text, or only the text.
func (p *parser) trim(n *node) {
	sided := p.sees("BOTH", "LEADING", "TRAILING")
	if sided {
		n.text = map[string]string{"both": "trim", "leading": "ltrim", "trailing": "rtrim"}[strings.ToLower(p.next().text)]
	}
	if !sided || !p.sees("FROM") {
		n.args = []*node{p.or()}
	}
	if p.accept("FROM") {
		n.args = append(n.args, p.or())
	}
}

func didYouMean(name string, names []string) string {
	if near := nearest.Of(name, names); near != "" {
		return ": did you mean " + near + "?"
	}
	return ""
}
