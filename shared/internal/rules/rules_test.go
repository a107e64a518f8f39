package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const null = "\x00"

func fieldsOf(t testing.TB, members string) []schema.Field {
	t.Helper()
	root, err := schema.ParseType("struct<" + members + ">")
	if err != nil {
		t.Fatal(err)
	}
	return root.Fields
}

// batchOf takes one text for each leaf. There may be structs, which are never null, but no arrays.
func batchOf(t testing.TB, fields []schema.Field, rows ...[]string) *column.Batch {
	t.Helper()
	b := column.NewBatch(fields)
	for _, row := range rows {
		for i, text := range row {
			v := b.Leaves[i]
			if text == null {
				v.AppendNull(v.MaxDef - 1)
				continue
			}
			parsed, err := expr.Constant(v.Type, text)
			if err != nil {
				t.Fatal(err)
			}
			v.AppendValue(parsed, 0)
		}
		b.EndRow()
	}
	return b
}

func check(t *testing.T, layout schema.Layout, declared []Column, b *column.Batch) ([]int, []Violation) {
	t.Helper()
	set, err := Compile(layout, declared)
	if err != nil {
		t.Fatal(err)
	}
	var rows []int
	violations := set.Check(b)
	for _, v := range violations {
		rows = append(rows, v.Row)
	}
	return rows, violations
}

func TestDeclaredRules(t *testing.T) {
	for _, c := range []struct {
		typ       string
		rule      Column
		good, bad []string
	}{
		{"long", Column{Required: true}, []string{"0"}, []string{null}},
		{"long", Column{Min: "-1", Max: "9007199254740992"}, []string{"-1", null, "9007199254740992"}, []string{"-2", "9007199254740993"}},
		{"byte", Column{Min: "0.5", Max: "1000"}, []string{"1", "127"}, []string{"0"}},
		{"decimal(12,2)", Column{Min: "0", Max: "99.995"}, []string{"0", "99.99"}, []string{"-0.01", "100"}},
		{"decimal(38,2)", Column{Max: "12345678901234567.89"}, []string{"12345678901234567.89"}, []string{"12345678901234567.90"}},
		{"float", Column{Max: "0.1"}, []string{"0.1", "-Infinity"}, []string{"0.10000001", "NaN"}},
		{"double", Column{Min: "0"}, []string{"-0.0", "Infinity"}, []string{"-1e-300", "NaN"}},
		{"date", Column{Min: "2026-01-01"}, []string{"2026-01-01"}, []string{"2025-12-31"}},
		{"timestamp", Column{Max: "2026-01-01T01:00:00+01:00"}, []string{"2026-01-01 00:00:00"}, []string{"2026-01-01 00:00:00.000001"}},
		{"string", Column{Allowed: []string{"paid", "open", ""}}, []string{"paid", "open", "", null}, []string{"Paid", "pai", "zzz"}},
		{"decimal(5,2)", Column{Allowed: []string{"1.5", "-2"}}, []string{"1.50", "-2"}, []string{"2"}},
		{"boolean", Column{Allowed: []string{"true"}}, []string{"yes"}, []string{"no"}},
		{"string", Column{Pattern: "a|ab"}, []string{"a", "ab", null}, []string{"abc", "cab", "a\n", ""}},
	} {
		layout := schema.Layout{Fields: fieldsOf(t, "Col:"+c.typ)}
		var rows [][]string
		var want []int
		for i, text := range slices.Concat(c.good, c.bad) {
			if rows = append(rows, []string{text}); i >= len(c.good) {
				want = append(want, i)
			}
		}
		c.rule.Name = "col"
		if got, _ := check(t, layout, []Column{c.rule}, batchOf(t, layout.Fields, rows...)); !slices.Equal(got, want) {
			t.Errorf("%s %+v: rejected rows %v of %q, want %v", c.typ, c.rule, got, rows, want)
		}
	}
}

func TestARowHasOneViolationThatNamesItsValue(t *testing.T) {
	layout := schema.Layout{Fields: fieldsOf(t, "a:long,b:long"), Checks: map[string]string{"order": "a < b"}}
	b := batchOf(t, layout.Fields, []string{"3", null}, []string{"1", "2"}, []string{"-5", "-7"})
	_, got := check(t, layout, []Column{{Name: "a", Min: "0"}, {Name: "b", Min: "0"}}, b)
	broken := "the row breaks the table's constraint order (a < b)"
	want := []Violation{
		{Row: 0, Column: "a, b", Value: "3, ", Reason: broken + `; a is "3"; b is null`, Cause: broken},
		{Row: 2, Column: "a", Value: "-5", Reason: `a: "-5" is below the minimum of 0`, Cause: "a is below the minimum of 0"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestNotNullInsideArraysAndMaps(t *testing.T) {
	fields := fieldsOf(t, "tags:array<long>,attributes:map<long,long>")
	fields[0].Type.ElemNullable = false
	b := column.NewBatch(fields)
	tags, attributes := b.Columns[0], b.Columns[1]
	tags.AppendNull(0)
	attributes.AppendEmpty(0)
	b.EndRow()
	tags.Leaves[0].AppendRep(0)
	tags.Leaves[0].Ints = append(tags.Leaves[0].Ints, 1)
	tags.Children[0].AppendNull(1)
	attributes.AppendNull(0)
	b.EndRow()
	tags.AppendEmpty(0)
	attributes.Children[0].AppendNull(0)
	attributes.Children[1].AppendNull(0)
	b.EndRow()
	rows, got := check(t, schema.Layout{Fields: fields}, nil, b)
	if !slices.Equal(rows, []int{1, 2}) || got[0].Column != "tags.element" || got[1].Column != "attributes.key" {
		t.Errorf("got %+v", got)
	}
}

func TestPartitionValuesThatWouldBeAltered(t *testing.T) {
	layout := schema.Layout{Fields: fieldsOf(t, "s:string,b:binary"), PartitionBy: []string{"s", "b"}}
	b := batchOf(t, layout.Fields, []string{" ", "ü"}, []string{"", "x"}, []string{null, null}, []string{"x", "\xff"}, []string{schema.NullPartition, "x"})
	if rows, _ := check(t, layout, nil, b); !slices.Equal(rows, []int{1, 3, 4}) {
		t.Errorf("rejected rows %v", rows)
	}
}

func TestNoRules(t *testing.T) {
	set, err := Compile(schema.Layout{Fields: fieldsOf(t, "a:long,s:struct<b:string>"), PartitionBy: []string{"a"}}, []Column{{Name: "a"}})
	if err != nil || !set.Empty() {
		t.Errorf("got %v, %v", set, err)
	}
}

func TestDeclaredRulesThatCannotBeChecked(t *testing.T) {
	layout := schema.Layout{Fields: fieldsOf(t, "a:long,s:string,list:array<long>")}
	for want, c := range map[string]Column{
		"column a: min":     {Name: "a", Min: "low"},
		"column a: allowed": {Name: "a", Allowed: []string{"1.5"}},
		"column s: pattern": {Name: "s", Pattern: "a)|(b"},
		"array<long>":       {Name: "list", Max: "1"},
		"no column gone":    {Name: "gone", Required: true},
	} {
		if _, err := Compile(layout, []Column{c}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", c, err, want)
		}
	}
}

func TestAConstraintRejectsWhereItIsFalseOrNull(t *testing.T) {
	layout := schema.Layout{Fields: fieldsOf(t, "n:long"), Checks: map[string]string{"c": "n > 0"}}
	if rows, _ := check(t, layout, nil, batchOf(t, layout.Fields, []string{"0"}, []string{"1"}, []string{null})); !slices.Equal(rows, []int{0, 2}) {
		t.Errorf("rejected rows %v", rows)
	}
	layout.Checks = map[string]string{"house_rule": "xxhash64(n) > 2"}
	if err := CanEnforce(layout); err == nil || !strings.Contains(err.Error(), "house_rule") {
		t.Errorf("got %v", err)
	}
}
