// Package rules finds the rows of a batch that a table or a flow does not allow: by NOT NULL, by a
// string's length, by a column's declared rules, by a CHECK constraint, or because a partition value would be altered.
package rules

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Violation says why a row is rejected.
type Violation struct {
	// Row counts from 0 in the batch.
	Row                   int
	Column, Value, Reason string
	// Cause is the reason without the value, to group by.
	Cause string
}

// rule reports each row that breaks it and that found does not have yet.
type rule func(b *column.Batch, found *findings)

// findings keeps the first violation of each row.
type findings struct {
	rows       int
	failed     []bool
	violations []Violation
	excused    Excuse
}

// Excuse says of a violation that it does not count. A nil one excuses none.
type Excuse func(Violation) bool

func (f *findings) has(row int) bool { return f.failed != nil && f.failed[row] }

func (f *findings) add(v Violation) {
	if f.excused != nil && f.excused(v) {
		return
	}
	if f.failed == nil {
		f.failed = make([]bool, f.rows)
	}
	f.failed[v.Row], f.violations = true, append(f.violations, v)
}

// Column is what a flow declares of one column's values. Min, Max and Allowed are spelled plainly.
type Column struct {
	Name              string
	Required          bool
	Min, Max, Pattern string
	Allowed           []string
}

// Set is a table's compiled rules. It is safe for concurrent use.
type Set struct{ rules []rule }

// Compile joins a table's own rules with those that a flow declares. Its error names the rule that
// cannot be checked.
func Compile(layout schema.Layout, declared []Column) (*Set, error) {
	s, shape := &Set{}, column.NewBatch(layout.Fields)
	first := 0
	for _, node := range shape.Columns {
		s.addNotNull(node, node.Name, first)
		if err := s.addLengths(node, node.Name, first); err != nil {
			return nil, err
		}
		first += len(node.Leaves)
	}
	for _, c := range declared {
		if err := s.addDeclared(shape, c); err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	for _, name := range layout.PartitionBy {
		// The writer refuses a partition column that is missing or nested.
		if by, err := expr.Find(shape, name); err == nil {
			s.addPartition(by)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(layout.Checks)) {
		if err := s.addCheck(shape, name, layout.Checks[name]); err != nil {
			return nil, fmt.Errorf("the table's constraint %s (%s) cannot be checked: %w", name, layout.Checks[name], err)
		}
	}
	return s, nil
}

// Empty reports whether every row passes, whatever it holds.
func (s *Set) Empty() bool { return len(s.rules) == 0 }

// Check returns one violation for each row that breaks a rule, in the order of the rows.
func (s *Set) Check(b *column.Batch) []Violation { return s.CheckBut(b, nil) }

// CheckBut passes over some violations.
func (s *Set) CheckBut(b *column.Batch, excused Excuse) []Violation {
	if s.Empty() {
		return nil
	}
	found := findings{rows: b.Rows, excused: excused}
	for _, apply := range s.rules {
		apply(b, &found)
	}
	slices.SortFunc(found.violations, func(a, b Violation) int { return a.Row - b.Row })
	return found.violations
}

// CanEnforce returns nil, or an error that names the table's rule against which rows cannot be tested, or its column that cannot be generated.
func CanEnforce(layout schema.Layout) error {
	scope := expr.Scope{Shape: column.NewBatch(layout.Fields), OfTable: true}
	for _, f := range layout.Fields {
		if sql := f.Generated(); sql != "" {
			if _, err := scope.Value(sql, f); err != nil {
				return fmt.Errorf("the table's generated column %s (%s) cannot be worked out: %w", f.Name, sql, err)
			}
		}
	}
	_, err := Compile(layout, nil)
	return err
}

// Enforce returns a test of a batch of the layout's fields. It gives the cause, without any value,
// for which the first bad row breaks the table's rules, or "".
func Enforce(layout schema.Layout) (func(*column.Batch) string, error) {
	set, err := Compile(layout, nil)
	return func(b *column.Batch) string {
		if violations := set.Check(b); len(violations) > 0 {
			return violations[0].Cause
		}
		return ""
	}, err
}
