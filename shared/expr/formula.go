package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file binds the SQL that fills a column.

// ownName is that of the column which holds another's value in the file. No table can have it.
func ownName(name string) string { return name + "\x00in the file" }

// Value binds SQL whose result has to be one that a column can hold. Where the SQL names that column,
// the scope's shape has to have its OwnField.
func (s Scope) Value(sql string, to schema.Field) (*Expr, error) {
	s.own = to.Name
	return s.bind(sql, func(b *binder, t term) (term, error) {
		from := t.typ()
		switch _, quoted := quotedText(t); {
		case from.Nested() || to.Type.Nested():
			return nil, fmt.Errorf("it gives a value of type %s to a column of type %s, and no expression fills or gives a struct, array or map", from, to.Type)
		case from.Temporal() && to.Type.Kind == schema.Date && from.Kind != schema.Date && !s.OfTable:
			return nil, fmt.Errorf("it gives a %s, whose time a date cannot hold: put date() round it", from)
		case quoted, s.OfTable, from.Kind == schema.Void, from.Kind == to.Type.Kind, to.Type.Kind == schema.String,
			from.Numeric() && to.Type.Numeric(), from.Temporal() && to.Type.Temporal():
			return b.convert(t, to.Type)
		}
		return nil, fmt.Errorf("it gives a value of type %s, and the column is of type %s: change the type, or convert the value with cast", from, to.Type)
	})
}

var rounders = []string{"round", "bround", "floor", "ceil", "ceiling"}

// OwnField checks the SQL of a column, and gives the column into which the file's value is read if the SQL
// names it. That has the column's type, unless the SQL shows the file to have more: decimals that it rounds,
// a time that it takes the date of, or text that it works on.
func (s Scope) OwnField(sql string, to schema.Field) (schema.Field, error) {
	n, err := parse(sql)
	if err != nil {
		return to, err
	}
	isOwn := func(n *node) bool { return len(n.path) > 0 && strings.EqualFold(n.path[0], to.Name) }
	likely := to.Type
	switch {
	case to.Type.Numeric() && !isFloat(to.Type) && n.any(func(n *node) bool {
		return n.op == opCall && slices.Contains(rounders, n.text) && isOwn(n.args[0])
	}):
		likely = decimalOf(schema.MaxPrecision, max(to.Type.Scale, 18))
	case to.Type.Kind == schema.Date && n.any(func(n *node) bool {
		return (n.op == opCast && n.t.Kind == schema.Date || n.op == opCall && n.text == "to_date" && len(n.args) == 1) && isOwn(n.args[0])
	}):
		likely = of(schema.Timestamp)
	case to.Type.Kind == schema.Boolean && n.any(func(n *node) bool {
		return slices.ContainsFunc(n.args, isOwn) && slices.ContainsFunc(n.args, func(n *node) bool { return n.op == opString })
	}):
		likely = of(schema.String)
	}
	try := func(t schema.Type) (schema.Field, error) {
		own, with := schema.Field{Name: ownName(to.Name), Type: t, Nullable: true}, s
		with.Shape = s.Shape.With([]schema.Field{own})
		_, err := with.Value(sql, to)
		return own, err
	}
	own, err := try(likely)
	if err == nil {
		return own, nil
	}
	text, textErr := try(of(schema.String))
	if textErr == nil || strings.Contains(err.Error(), "takes text, and column") {
		return text, textErr
	}
	return own, err
}

// Default gives the value that a table's column gets from its default, as a vector of one entry.
func (s Scope) Default(f schema.Field) (*column.Vector, error) {
	s.Shape, s.OfTable = &column.Batch{Rows: 1}, true
	e, err := s.Value(f.Default(), f)
	if err != nil {
		return nil, err
	}
	v := vectorOf(f.Type)
	if faults := e.Fill(s.Shape, v); len(faults) > 0 {
		return nil, fmt.Errorf("it %s", faults[0].Problem)
	}
	return v, nil
}

// Formula is a column and the SQL that fills it.
type Formula struct{ Column, SQL string }

// Circle is formulas of which each needs the next, and the last the first.
type Circle []string

func (c Circle) Error() string {
	return "the columns " + strings.Join(c, ", ") + " are made from each other in a circle"
}

// Order puts each formula after those whose columns it names. Its error is a Circle.
func Order(formulas []Formula) (ordered []Formula, err error) {
	waiting := map[string]Formula{}
	for _, f := range formulas {
		waiting[strings.ToLower(f.Column)] = f
	}
	var visit func(name string, path []string)
	visit = func(name string, path []string) {
		f, found := waiting[strings.ToLower(name)]
		if !found || err != nil {
			return
		}
		if at := slices.Index(path, f.Column); at >= 0 {
			err = Circle(path[at:])
			return
		}
		for _, input := range Inputs(f.SQL) {
			if !strings.EqualFold(input, name) {
				visit(input, append(path, f.Column))
			}
		}
		delete(waiting, strings.ToLower(name))
		ordered = append(ordered, f)
	}
	for _, f := range formulas {
		visit(f.Column, nil)
	}
	return ordered, err
}
