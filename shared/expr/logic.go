package expr

import (
	"fmt"
	"math/big"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file has the terms that decide: AND, OR, comparisons, CASE and coalesce.

// truth is SQL's logic of three values. Each is its own place in booleans.
type truth = int32

const (
	unknown truth = iota - 1
	no
	yes
)

var booleans = &column.Vector{Type: of(schema.Boolean), Storage: column.Ints, MaxDef: 1, Ints: []int64{0, 1}}

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

func (v values) truth(row int32) truth {
	if i := v.at[row]; i >= 0 {
		return truth(v.v.Ints[i])
	}
	return unknown
}

// condition is embedded in the terms that are true, false or null.
type condition struct{}

func (condition) typ() schema.Type { return booleans.Type }

func negation(of term) term {
	return &call{t: booleans.Type, args: []term{of}, kernel: func(c *cell) problem { return c.putBool(c.int(0) == 0) }}
}

// junction is AND if no is decisive, and OR if yes is.
type junction struct {
	condition
	decisive truth
	parts    []term
}

func (j junction) eval(r *run, rows []int32) values {
	return r.join(rows, j.decisive, len(j.parts), func(part int, open []int32, answers *places) {
		v := j.parts[part].eval(r, open)
		for _, row := range open {
			answers[row] = v.truth(row)
		}
	})
}

// join asks each part about the rows that no earlier one has decided.
func (r *run) join(rows []int32, decisive truth, parts int, ask func(part int, open []int32, answers *places)) values {
	truths := r.places()
	ask(0, rows, truths)
	if parts == 1 {
		return values{v: booleans, at: truths}
	}
	open, answers := r.copyOf(rows), r.places()
	for part := 1; part < parts; part++ {
		left := open[:0]
		for _, row := range open {
			if truths[row] != decisive {
				left = append(left, row)
			}
		}
		if open = left; len(open) == 0 {
			break
		}
		ask(part, open, answers)
		for _, row := range open {
			if t := answers[row]; t == decisive || t == unknown {
				truths[row] = t
			}
		}
	}
	return values{v: booleans, at: truths}
}

// operators says whether each holds when the left side is less, equal and greater.
var operators = map[string][3]truth{
	"=": {no, yes, no}, "==": {no, yes, no}, "<=>": {no, yes, no}, "!=": {yes, no, yes}, "<>": {yes, no, yes},
	"<": {yes, no, no}, "<=": {yes, yes, no}, ">": {no, no, yes}, ">=": {no, yes, yes},
}

// comparisons is one comparison, or the several of IN or BETWEEN, joined as in a junction.
type comparisons struct {
	condition
	decisive truth
	nullSafe bool
	subject  term
	all      []comparison
}

type comparison struct {
	right    term
	order    column.Comparison
	outcomes [3]truth
}

// compare binds the first of n's args against each of the others, with the operator of that one's place.
func (b *binder) compare(n *node, decisive truth, operator func(i int) string) (term, error) {
	for _, arg := range n.args[1:] {
		if b.settle(arg).op == opNameOrString {
			return nil, ambiguous(arg)
		}
	}
	args, err := b.bindAll(n.args, false)
	if err != nil {
		return nil, err
	}
	// Numbers are compared as they are, which is exact.
	if subject := args[0].typ(); subject.Numeric() {
		for i, arg := range args {
			if text, quoted := quotedText(arg); quoted {
				args[i], err = b.readLiteral(text, subject)
			} else if c, is := arg.(constant); is && c.written && i > 0 && !isFloat(c.typ()) {
				c.value, err = Number(c.value.Text(0), subject)
				args[i] = c
			}
			if err != nil {
				return nil, err
			}
		}
	} else if _, err := b.unite(args); err != nil {
		return nil, fmt.Errorf("a comparison %w", err)
	}
	c := comparisons{decisive: decisive, subject: args[0], nullSafe: operator(0) == "<=>"}
	for i, right := range args[1:] {
		order, err := column.Comparer(c.subject.typ(), right.typ())
		if err != nil && right.typ().Kind != schema.Void {
			return nil, fmt.Errorf("%w: convert one with cast", err)
		}
		c.all = append(c.all, comparison{right: right, order: order, outcomes: operators[operator(i)]})
	}
	return c, nil
}

func (c comparisons) eval(r *run, rows []int32) values {
	left, known := c.subject.eval(r, rows), r.places()
	return r.join(rows, c.decisive, len(c.all), func(part int, open []int32, answers *places) {
		if !c.nullSafe {
			open = notNull(left, open, known[:0], answers)
		}
		one := &c.all[part]
		right := one.right.eval(r, open)
		for _, row := range open {
			switch i, j := left.at[row], right.at[row]; {
			case i >= 0 && j >= 0:
				order := one.order(left.v, int(i), right.v, int(j))
				answers[row] = one.outcomes[1+order]
				if (left.isRough(row) || right.isRough(row)) && !one.agrees(left, right, row, order) {
					r.fail(row, roundsTwice)
				}
			case c.nullSafe:
				answers[row] = truthOf(i < 0 && j < 0)
			default:
				answers[row] = unknown
			}
		}
	})
}

// agrees reports whether the exact values give the outcome that the rounded ones do.
func (one *comparison) agrees(left, right values, row int32, order int) bool {
	switch {
	case isFloat(left.v.Type) || isFloat(right.v.Type):
		return order != 0 // A float is itself no more than near.
	case order != 0 && !right.isRough(row) && right.v.Type.Scale <= left.rough.scale:
		return true
	}
	return one.outcomes[1+order] == one.outcomes[1+left.exact(row).Cmp(right.exact(row))]
}

// notNull appends the rows that have a value to kept, and makes the others null in out.
func notNull(v values, rows, kept []int32, out *places) []int32 {
	if v.full {
		return rows
	}
	for _, row := range rows {
		if v.at[row] >= 0 {
			kept = append(kept, row)
		} else {
			out[row] = -1
		}
	}
	return kept
}

// choice gives each row the result of the first condition that is true, or else the last result.
// Without conditions it gives the first that is not null.
type choice struct {
	t                   schema.Type
	conditions, results []term
}

// choose takes the args of opCase.
func (b *binder) choose(args []term) (_ term, err error) {
	var c choice
	for ; len(args) > 1; args = args[2:] {
		if err := needBoolean(args[0].typ()); err != nil {
			return nil, err
		}
		c.conditions, c.results = append(c.conditions, args[0]), append(c.results, args[1])
	}
	c.results = append(c.results, args[0])
	if c.t, err = b.unite(c.results); err != nil {
		return nil, fmt.Errorf("a choice of values %w", err)
	}
	return &c, nil
}

func bindCoalesce(b *binder, args []term) (term, error) {
	t, err := b.unite(args)
	return &choice{t: t, results: args}, err
}

func (c *choice) typ() schema.Type { return c.t }

func (c *choice) eval(r *run, rows []int32) values {
	results, chosen, open, taken := make([]values, len(c.results)), r.places(), r.copyOf(rows), r.places()
	for k, result := range c.results {
		var test values
		if k < len(c.conditions) {
			test = c.conditions[k].eval(r, open)
		} else {
			results[k] = result.eval(r, open)
		}
		left, took := open[:0], taken[:0]
		for _, row := range open {
			chosen[row] = int32(k)
			if test.v == nil && results[k].at[row] >= 0 || test.v != nil && test.truth(row) == yes {
				took = append(took, row)
			} else {
				left = append(left, row)
			}
		}
		open = left
		if test.v != nil {
			results[k] = result.eval(r, took)
		}
	}
	out := values{v: r.vector(c.t), at: r.places()}
	for _, row := range rows {
		from := results[chosen[row]]
		if out.at[row] = from.at[row]; out.at[row] < 0 {
			continue
		}
		out.at[row] = int32(out.v.Values())
		out.v.AppendValue(from.v, int(from.at[row]))
		if !from.isRough(row) {
			continue
		}
		if out.rough == nil {
			out.rough = &roughness{scale: from.rough.scale, exact: func(row int32) *big.Rat { return results[chosen[row]].exact(row) }}
		}
		out.rough.rows[row], out.rough.scale = true, min(out.rough.scale, from.rough.scale)
	}
	return out
}
