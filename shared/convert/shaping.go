package convert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file plans what is worked out for each row: the flow's expr and skip_when, and the table's generated columns and defaults.

// shaping is that plan. Its zero value does nothing.
type shaping struct {
	// steps are in the order of their needs. skip needs the first early of them.
	steps []step
	early int
	skip  *expr.Expr
	// skipDeletion is the part of it that holds for a deletion in a change feed, or nil.
	skipDeletion *expr.Expr
	// Expressions see the first width columns of a batch, and then own: the file's values for the columns at ownAt.
	width int
	own   []schema.Field
	ownAt []int
	// defaulted are the columns that a header leaves to their default.
	defaulted []int
}

// step fills one column.
type step struct {
	place int
	value *expr.Expr
	// what names the expression in a sentence.
	what string
	// given is the column whose values a generated one's have to equal, or -1. If it is place, the step only checks.
	given int
	// vital means that even a row which deletes needs the column.
	vital bool
}

// filled gives the places of the columns that steps fill.
func (s *shaping) filled() (places []int) {
	for _, step := range s.steps {
		places = append(places, step.place)
	}
	return places
}

// scope is that of the flow's own SQL.
func (r *Recipe) scope(shape *column.Batch) expr.Scope {
	zone, err := time.LoadLocation(r.Format.Timezone)
	if err != nil {
		zone = nil // The dialect has refused it.
	}
	return expr.Scope{Shape: shape, Zone: zone}
}

// formulas has the SQL of each column that is worked out, by its name in lower case.
type formulas map[string]string

func (l *load) findFormulas() formulas {
	all := formulas{}
	for _, f := range l.layout.Fields {
		if sql := f.Generated(); sql != "" && !l.supplied.has(f.Name) {
			all[strings.ToLower(f.Name)] = sql
		}
	}
	for _, c := range l.Settings.Columns {
		if c.Expr != "" {
			all[strings.ToLower(c.Name)] = c.Expr
		}
	}
	return all
}

// needs gives the columns, and all that they are made from, by their names in lower case.
func (f formulas) needs(names ...string) map[string]bool {
	all := map[string]bool{}
	for names = slices.Clone(names); len(names) > 0; names = names[1:] {
		if name := strings.ToLower(names[0]); !all[name] {
			all[name], names = true, append(names, expr.Inputs(f[name])...)
		}
	}
	return all
}

// planShaping follows the plan's columns, of which it gives some another type to be read as.
func (l *load) planShaping(fields []schema.Field) error {
	s := &l.shaping
	*s = shaping{width: len(fields)}
	l.planDefaults()
	if len(l.formulas) == 0 && l.Settings.SkipWhen == "" && !slices.ContainsFunc(fields, isGenerated) {
		return nil
	}
	var listed []expr.Formula
	for _, f := range fields {
		if sql := l.formulas[strings.ToLower(f.Name)]; sql != "" {
			listed = append(listed, expr.Formula{Column: f.Name, SQL: sql})
		}
	}
	ordered, err := expr.Order(listed)
	if err != nil {
		return misconfigured("%v", err)
	}
	shape, deciding := column.NewBatch(fields), l.formulas.needs(expr.Inputs(l.Settings.SkipWhen)...)
	vital := l.formulas.needs(slices.Concat(l.Settings.Keys, l.Settings.Sequence(), expr.Inputs(l.Settings.DeleteWhen))...)
	for _, formula := range ordered {
		name := strings.ToLower(formula.Column)
		made, err := l.planStep(shape, schema.Index(fields, name))
		if err != nil {
			return err
		}
		made.vital = vital[name]
		if deciding[name] {
			s.steps, s.early = slices.Insert(s.steps, s.early, made), s.early+1
		} else {
			s.steps = append(s.steps, made)
		}
	}
	for place, f := range fields {
		l.plan.Columns[place].Deciding = deciding[strings.ToLower(f.Name)]
		if !isGenerated(f) || l.Settings.Declared(f.Name).Expr == "" && !l.supplied.has(f.Name) {
			continue
		}
		// The flow fills it in its own way, and in its own zone.
		check, err := l.planGenerated(l.scope(shape), place)
		if err != nil {
			return err
		}
		s.steps = append(s.steps, check)
	}
	if l.Settings.SkipWhen != "" {
		if s.skip, err = l.scope(shape).Condition(l.Settings.SkipWhen); err != nil {
			return config.SQLError(l.Settings.SkipLine, "skip_when", err)
		}
	}
	return l.planFeed(shape)
}

func isGenerated(f schema.Field) bool { return f.Generated() != "" }

func (l *load) planStep(shape *column.Batch, place int) (made step, err error) {
	s, field := &l.shaping, shape.Columns[place].Field
	c := l.Settings.Declared(field.Name)
	if c.Expr == "" {
		// A table does not say in which zone it is written, and the senders' is not the engines'.
		made, err = l.planGenerated(expr.Scope{Shape: shape}, place)
		made.given = s.width + len(s.own)
		s.own, s.ownAt = append(s.own, field), append(s.ownAt, place)
		return made, err
	}
	made = step{place: place, given: -1, what: "the expr of column " + field.Name}
	if c.InFile() {
		var own schema.Field
		own, err = l.scope(shape).OwnField(c.Expr, field)
		s.own, s.ownAt = append(s.own, own), append(s.ownAt, place)
		read := &l.plan.Columns[place].Field
		read.Type, read.Nullable = own.Type, true
	}
	if err == nil {
		made.value, err = l.scope(shape.With(s.own)).Value(c.Expr, field)
	}
	if err != nil {
		return made, config.SQLError(c.ExprLine, made.what, err)
	}
	return made, nil
}

func (l *load) planGenerated(scope expr.Scope, place int) (made step, err error) {
	field := scope.Shape.Columns[place].Field
	sql := field.Generated()
	made = step{place: place, given: place, what: fmt.Sprintf("the table's expression for column %s (%s)", field.Name, sql)}
	for _, name := range append(expr.Inputs(sql), field.Name) {
		if l.Settings.Declared(name).Masked() {
			return made, misconfigured("column %s has a hash_key or store: false, which %s would contradict or give away: load into a table without that generated column", name, made.what)
		}
	}
	scope.OfTable = true
	if made.value, err = scope.Value(sql, field); err != nil {
		return made, misconfigured("%s cannot be evaluated: %v", made.what, err)
	}
	return made, nil
}

// planDefaults passes over a default that cannot be evaluated, for which only a file that needs it is refused.
func (l *load) planDefaults() {
	for place := range l.plan.Columns {
		target := &l.plan.Columns[place]
		if target.Ours || target.Field.Default() == "" || l.Settings.Declared(target.Field.Name).Expr != "" {
			continue
		}
		if target.Default, _ = (expr.Scope{Now: l.Now}).Default(target.Field); target.Default != nil && l.match.named && target.Source < 0 {
			l.shaping.defaulted = append(l.shaping.defaulted, place)
		}
	}
}

// among turns a test of the plan's columns by their place into one by their name.
func (l *load) among(test func(place int) bool) func(name string) bool {
	passed := map[string]bool{}
	for place, target := range l.plan.Columns {
		passed[strings.ToLower(target.Field.Name)] = test(place)
	}
	return func(name string) bool { return passed[strings.ToLower(name)] }
}

// partitionNeeds gives the columns without which a file cannot say which partitions it replaces. Records
// may leave out some of what a partition column is made from.
func (l *load) partitionNeeds(present func(place int) bool) map[string]bool {
	if l.Settings.Mode != config.ReplacePartitions {
		return nil
	}
	return l.formulas.needs(slices.DeleteFunc(slices.Clone(l.layout.PartitionBy), func(name string) bool {
		given, _ := l.origin(name, l.among(present))
		return given && !l.match.named
	})...)
}

// origin says of a column whether the file has anything that it is made from, and which stored columns of those it lacks.
func (l *load) origin(name string, inFile func(name string) bool) (given bool, lacking []string) {
	if l.formulas[strings.ToLower(name)] == "" {
		return l.supplied.has(name) || inFile(name), nil
	}
	sources := 0
	for source := range l.formulas.needs(name) {
		c := l.Settings.Declared(source)
		if l.formulas[source] != "" && (c.Expr == "" || !c.InFile()) {
			continue
		}
		sources++
		if l.supplied.has(source) || inFile(source) {
			given = true
		} else if c.Stored() {
			lacking = append(lacking, source)
		}
	}
	slices.Sort(lacking)
	return given || sources == 0, lacking
}

// refuseMixed is for a merge's column that would be made of new values, and of old ones that are not at hand.
func refuseMixed(name string, lacking []string) error {
	return input.Refuse("column %s is made from columns that the file has, and from others (%s) that it lacks and updated rows would keep: send those too, as null if they have no value",
		name, input.QuoteAll(lacking))
}
