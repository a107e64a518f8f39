package rules

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// addNotNull covers a node and all inside it. first is the place of its first leaf in a batch.
func (s *Set) addNotNull(node *column.Node, name string, first int) {
	if !node.Nullable && len(node.Leaves) > 0 {
		s.addRequired(name, first, node.Def)
	}
	for _, child := range node.Children {
		s.addNotNull(child, name+"."+child.Name, first)
		first += len(child.Leaves)
	}
}

// addRequired rejects a null at a node, but not the null or empty thing that may hold it.
func (s *Set) addRequired(name string, leaf int, def uint8) {
	cause := name + " is required, and has no value"
	s.rules = append(s.rules, func(b *column.Batch, found *findings) {
		v, row := b.Leaves[leaf], -1
		for entry, reached := range v.Def {
			if v.MaxRep == 0 || v.Rep[entry] == 0 {
				row++
			}
			if reached == def-1 && !found.has(row) {
				found.add(Violation{Row: row, Column: name, Reason: cause, Cause: cause})
			}
		}
	})
}

// addValues adds a rule on each value of a column. fault returns what is wrong with one, in words
// that follow it, or "".
func (s *Set) addValues(of *expr.Column, fault func(v *column.Vector, i int) string) {
	s.rules = append(s.rules, func(b *column.Batch, found *findings) {
		v, i := b.Leaves[of.Leaf], -1
		for row := range b.Rows {
			if v.DefAt(row) < v.MaxDef {
				continue
			}
			i++
			if problem := fault(v, i); problem != "" && !found.has(row) {
				found.add(badValue(row, of.Name, v.Text(i), problem))
			}
		}
	})
}

func badValue(row int, name, text, problem string) Violation {
	return Violation{Row: row, Column: name, Value: text, Reason: name + ": " + input.Quote(text) + " " + problem, Cause: name + " " + problem}
}

func (s *Set) addPartition(by *expr.Column) {
	switch by.Type.Kind {
	case schema.String, schema.Binary, schema.Date, schema.Timestamp, schema.TimestampNTZ:
		s.addValues(by, func(v *column.Vector, i int) string {
			if fault := datafile.PartitionFault(v, i); fault != "" {
				return "cannot be a partition value, since " + fault
			}
			return ""
		})
	}
}

func (s *Set) addDeclared(shape *column.Batch, c Column) error {
	onValues := c.Min != "" || c.Max != "" || len(c.Allowed) > 0 || c.Pattern != ""
	if !c.Required && !onValues {
		return nil
	}
	of, err := expr.Find(shape, c.Name)
	if err != nil {
		return err
	}
	if c.Required {
		s.addRequired(of.Name, of.Leaf, of.Def)
	}
	if onValues && column.StorageOf(of.Type) == column.None {
		return fmt.Errorf("min, max, allowed and pattern do not apply to the table's type %s", of.Type)
	}
	return errors.Join(
		s.addLimit(of, "min", c.Min, -1, "is below the minimum of "),
		s.addLimit(of, "max", c.Max, +1, "is above the maximum of "),
		s.addAllowed(of, c.Allowed),
		s.addPattern(of, c.Pattern),
	)
}

// addLimit rejects values that lie on the given side of a limit, and NaN, which is in no range.
func (s *Set) addLimit(of *expr.Column, key, text string, side int, problem string) error {
	if text == "" {
		return nil
	}
	limit, err := expr.Constant(of.Type, text)
	if err != nil && of.Type.Numeric() {
		limit, err = expr.Number(text, of.Type)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	compare, err := column.Comparer(of.Type, limit.Type)
	problem += text
	s.addValues(of, func(v *column.Vector, i int) string {
		switch {
		case v.Storage == column.Floats && math.IsNaN(v.Floats[i]):
			return "is not a number, so it cannot meet " + key
		case compare(v, i, limit, 0) == side:
			return problem
		}
		return ""
	})
	return err
}

func (s *Set) addAllowed(of *expr.Column, texts []string) error {
	if len(texts) == 0 {
		return nil
	}
	compare, err := column.Comparer(of.Type, of.Type)
	if err != nil {
		return err
	}
	allowed := make([]*column.Vector, len(texts))
	for i, text := range texts {
		parsed, err := expr.Constant(of.Type, text)
		if err != nil {
			return fmt.Errorf("allowed: %w", err)
		}
		allowed[i] = parsed
	}
	slices.SortFunc(allowed, func(a, b *column.Vector) int { return compare(a, 0, b, 0) })
	problem := "is not one of the allowed values " + input.QuoteAll(texts)
	s.addValues(of, func(v *column.Vector, i int) string {
		if _, found := slices.BinarySearchFunc(allowed, i, func(a *column.Vector, i int) int { return compare(a, 0, v, i) }); !found {
			return problem
		}
		return ""
	})
	return nil
}

func (s *Set) addPattern(of *expr.Column, pattern string) error {
	if pattern == "" {
		return nil
	}
	// On its own first, or a pattern such as a)|(b would escape the anchors.
	_, err := regexp.Compile(pattern)
	whole, wholeErr := regexp.Compile(`\A(?:` + pattern + `)\z`)
	if err := cmp.Or(err, wholeErr); err != nil {
		return fmt.Errorf("pattern: %w", err)
	}
	problem := "does not match the pattern " + pattern
	s.addValues(of, func(v *column.Vector, i int) string {
		if v.Storage == column.Bytes && whole.Match(v.BytesAt(i)) || v.Storage != column.Bytes && whole.MatchString(v.Text(i)) {
			return ""
		}
		return problem
	})
	return nil
}
