package value

import (
	"testing"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestRecastKeepsAValueOrRefusesIt(t *testing.T) {
	const refused = "refused"
	node := func(kind string) *column.Node {
		parsed, err := schema.ParseType(kind)
		if err != nil {
			t.Fatal(err)
		}
		return column.NewBatch([]schema.Field{{Name: "c", Type: parsed}}).Columns[0]
	}
	for _, c := range [][4]string{
		{"long", "-9223372036854775808", "decimal(38,19)", "-9223372036854775808.0000000000000000000"},
		{"long", "1000", "decimal(5,2)", refused}, {"long", "999", "decimal(5,2)", "999.00"}, {"long", "128", "byte", refused},
		{"long", "9007199254740992", "double", "9007199254740992"}, {"long", "9007199254740993", "double", refused},
		{"long", "1234567890123456800", "double", refused}, {"long", "16777217", "float", refused},
		{"decimal(9,2)", "5.00", "integer", "5"}, {"decimal(9,2)", "5.10", "decimal(3,1)", "5.1"}, {"decimal(9,2)", "5.11", "decimal(9,1)", refused},
		{"decimal(38,20)", "0.1", "double", "0.1"}, {"decimal(38,20)", "0.10000000000000000001", "double", refused},
		{"double", "0.1", "decimal(9,2)", "0.10"}, {"double", "0.1", "float", refused}, {"double", "NaN", "long", refused},
		{"float", "0.5", "double", "0.5"}, {"double", "1e300", "string", "1e+300"}, {"boolean", "true", "string", "true"},
		{"string", "12.5", "decimal(9,2)", "12.50"}, {"string", "007", "long", refused}, {"string", "12E3", "long", refused},
		{"string", " 1", "long", refused}, {"string", "", "long", refused}, {"string", "NO", "boolean", refused}, {"string", "20260403", "date", refused},
		{"string", "2026-04-03", "date", "2026-04-03"}, {"string", "2026-04-03 10:00:00+02:00", "timestamp", "2026-04-03T08:00:00Z"},
		{"date", "2026-04-03", "timestamp", "2026-04-03T00:00:00Z"}, {"timestamp", "2026-04-03 00:00:00", "date", "2026-04-03"},
		{"timestamp", "2026-04-03 00:00:01", "date", refused},
	} {
		from, to := node(c[0]), node(c[2])
		v, problem := Parse(from.Type, c[1])
		if problem != "" {
			t.Fatal(c, problem)
		}
		from.AppendNull(0)
		from.Leaves[0].AppendValue(v, 0)
		got := refused
		if Recast(to, from, func(row int) bool { return row != 1 }) == nil && to.IsNull(0) {
			got, _ = to.Text(1)
		}
		if got != c[3] {
			t.Errorf("the %s %q as a %s: got %s, want %s", c[0], c[1], c[2], got, c[3])
		}
	}
}
