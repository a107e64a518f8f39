package convert

import (
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file says what other types would do to a flow's expressions.

// Upset is that effect. Its zero value is none.
type Upset struct {
	// Respelled names an expression that would make another text of the same value, as 5.00 for 5.
	Respelled string
	// Broken is the error of one that could no longer be used.
	Broken error
	// Matched has the changes to columns by which the flow finds the rows that a file replaces.
	Matched []schema.Retype
}

// Foresee gives the effect on a flow of changes to its table's columns.
func Foresee(settings config.Loading, fields []schema.Field, changes []schema.Retype, partitionBy []string) Upset {
	r := &Recipe{Settings: settings}
	_ = r.followNames(fields) // A flow that is at odds with its table may be about to be mended.
	upset, made := r.upsetBy(fields, changes), formulas{}
	for _, c := range r.Settings.Columns {
		made[strings.ToLower(c.Name)] = c.Expr
	}
	by := r.Settings.Keys
	if r.Settings.Mode == config.ReplacePartitions {
		by = partitionBy
	}
	matched := made.needs(by...)
	for _, change := range changes {
		if place, found := schema.Locate(fields, change.Path); found && matched[strings.ToLower(place.Column.Name)] {
			upset.Matched = append(upset.Matched, change)
		}
	}
	return upset
}

func (r *Recipe) upsetBy(fields []schema.Field, changes []schema.Retype) (u Upset) {
	before, err := r.spellings(fields, nil)
	if err != nil {
		return u // It is broken as it is.
	}
	_, u.Broken = r.spellings(fields, changes)
	// A string has the sender's text, whatever lakedrop made of it before.
	after, _ := r.spellings(fields, slices.DeleteFunc(slices.Clone(changes), func(c schema.Retype) bool { return c.To.Kind == schema.String }))
	for _, what := range slices.Sorted(maps.Keys(after)) {
		if !slices.Equal(before[what], after[what]) {
			u.Respelled = what
		}
	}
	return u
}

// spellings binds each expression of the flow to the columns as they would be, and gives how it spells values, by its name in a sentence.
func (r *Recipe) spellings(fields []schema.Field, changes []schema.Retype) (map[string][]string, error) {
	fields = schema.Clone(schema.Extended(fields, schema.Lacking(fields, slices.Concat(r.Settings.Fields, r.Settings.AddedFields()))))
	for _, c := range r.Settings.Columns {
		if t, err := schema.ParseType(c.Type); err == nil && schema.Index(fields, c.Name) < 0 {
			fields = append(fields, schema.Field{Name: c.Name, Type: t, Nullable: true})
		}
	}
	for _, change := range changes {
		if place, found := schema.Locate(fields, change.Path); found {
			*place.Type = change.To
		}
	}
	shape, all := column.NewBatch(fields), map[string][]string{}
	for _, c := range r.Settings.Columns {
		at := schema.Index(fields, c.Name)
		if c.Expr == "" || at < 0 {
			continue
		}
		what := "the expr of column " + c.Name
		own, err := r.scope(shape).OwnField(c.Expr, fields[at])
		var e *expr.Expr
		if err == nil {
			e, err = r.scope(shape.With([]schema.Field{own})).Value(c.Expr, fields[at])
		}
		if err != nil {
			return nil, config.SQLError(c.ExprLine, what, err)
		}
		all[what] = e.Spellings
	}
	for _, c := range []struct {
		what, sql string
		line      int
	}{{"skip_when", r.Settings.SkipWhen, r.Settings.SkipLine}, {"delete_when", r.Settings.DeleteWhen, 0}} {
		if c.sql == "" {
			continue
		}
		e, err := r.scope(shape).Condition(c.sql)
		if err != nil {
			return nil, config.SQLError(c.line, c.what, err)
		}
		all[c.what] = e.Spellings
	}
	return all, nil
}

// suits reports whether the flow would make the same of the same rows after a change, beside those that are settled.
func (l *load) suits(change schema.Retype) bool {
	u := l.upsetBy(l.layout.Fields, append(slices.Clone(l.learned.evolution.widened), change))
	return u.Respelled == "" && u.Broken == nil
}
