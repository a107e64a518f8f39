package datafile

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func fill(v *column.Vector, values ...any) *column.Vector {
	for _, value := range values {
		switch value := value.(type) {
		case nil:
			v.AppendNull(0)
		case int:
			v.Ints = append(v.Ints, int64(value))
		case float64:
			v.Floats = append(v.Floats, value)
		case decimal128.Num:
			v.Wide = append(v.Wide, value)
		case string:
			v.AppendBytes([]byte(value))
		}
	}
	return v
}

const lastMicrosecond = 253402300799_999999

func TestBoundsInTheLog(t *testing.T) {
	long := func(c string) string { return strings.Repeat(c, 200) }
	quoted := func(c string, count int, end string) string { return `"` + strings.Repeat(c, count) + end + `"` }
	for _, c := range []struct {
		typ             string
		values          []any
		least, greatest string
	}{
		{"long", []any{math.MaxInt64, 0, math.MinInt64 + 1}, "-9223372036854775807", "9223372036854775807"},
		{"decimal(5,3)", []any{-5, 12000}, "-0.005", "12.000"},
		{"decimal(38,2)", []any{decimal128.FromI64(1234567890123456789), decimal128.FromI64(-1)}, "-0.01", "12345678901234700.00"},
		{"decimal(18,0)", []any{-1234567890123456, -1000000000000000}, "-1234567890123470", "-999999999999990"},
		{"decimal(18,0)", []any{1234567890123456}, "1234567890123440", "1234567890123470"},
		{"decimal(15,0)", []any{999999999999999}, "999999999999999", "999999999999999"},
		{"decimal(16,0)", []any{0, 9999999999999999}, "", ""},
		{"boolean", []any{1, 0}, "false", "true"},
		{"float", []any{float64(float32(0.1)), 1.0}, "0.10000000149011612", "1.0"},
		{"double", []any{0.0}, "-0.0", "0.0"},
		{"double", []any{math.Copysign(0, -1), -1e300}, "-1e+300", "0.0"},
		{"double", []any{1.0, math.NaN()}, "", ""},
		{"double", []any{math.NaN(), 1.0}, "", ""},
		{"double", []any{1.0, math.Inf(1)}, "", ""},
		{"string", []any{"b", "", `"`}, `""`, `"b"`},
		{"string", []any{strings.Repeat("ü", 32)}, quoted("ü", 32, ""), quoted("ü", 32, "")},
		{"string", []any{long("😀")}, quoted("😀", 32, ""), quoted("😀", 31, "😁")},
		{"string", []any{long("\ud7ff")}, quoted("\ud7ff", 32, ""), quoted("\ud7ff", 31, "\ue000")},
		{"string", []any{"a", "a" + long("\U0010ffff")}, `"a"`, `"b"`},
		{"string", []any{long("\U0010ffff")}, "", ""},
		{"string", []any{"a\xc3"}, "", ""},
		{"date", []any{-719162, 2932896}, `"0001-01-01"`, `"9999-12-31"`},
		{"date", []any{0, 2932897}, "", ""},
		{"timestamp", []any{-1, 1}, `"1969-12-31T23:59:59.999Z"`, `"1970-01-01T00:00:00.001Z"`},
		{"timestamp_ntz", []any{1000}, `"1970-01-01T00:00:00.001"`, `"1970-01-01T00:00:00.001"`},
		{"timestamp", []any{0, lastMicrosecond}, `"1970-01-01T00:00:00.000Z"`, `"9999-12-31T23:59:59.999999Z"`},
		{"timestamp", []any{0, lastMicrosecond + 1}, "", ""},
		{"timestamp", []any{0, math.MaxInt64}, "", ""},
		{"long", nil, "", ""},
	} {
		layout := schema.Layout{Fields: fieldsOf("c:" + c.typ)}
		got := LogStats(layout, 7, []LeafStats{{Nulls: 2, Bounds: fill(column.NewBatch(layout.Fields).Leaves[0], c.values...)}})
		want := `{"numRecords":7,"nullCount":{"c":2}}`
		if c.least != "" {
			want = `{"numRecords":7,"minValues":{"c":` + c.least + `},"maxValues":{"c":` + c.greatest + `},"nullCount":{"c":2}}`
		}
		if got != want {
			t.Errorf("%s %v:\n got %s\nwant %s", c.typ, c.values, got, want)
		}
	}
}

func TestBinaryAndNullColumnsLeaveOthersTheirBounds(t *testing.T) {
	layout := schema.Layout{Fields: fieldsOf("n:long,b:binary,empty:long")}
	leaves := column.NewBatch(layout.Fields).Leaves
	got := LogStats(layout, 1, []LeafStats{{Bounds: fill(leaves[0], 5)}, {Bounds: fill(leaves[1], "a")}, {Nulls: 1}})
	if want := `{"numRecords":1,"minValues":{"n":5},"maxValues":{"n":5},"nullCount":{"n":0,"b":0,"empty":1}}`; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestStatisticsFollowTheSchemaAcrossRowGroups(t *testing.T) {
	layout := schema.Layout{Fields: fieldsOf("day:long,tags:array<long>,who:struct<age:long,score:double>"), PartitionBy: []string{"day"}}
	layout.Fields[2].Metadata = map[string]json.RawMessage{"delta.columnMapping.physicalName": []byte(`"col-1"`)}
	folder, _ := diskFolder(t)
	w := must(New(t.Context(), folder, layout, Options{Memory: 1000}))
	for _, row := range [][]any{{30, 1.5}, {nil, nil}, {7, math.NaN()}, {9, 2.5}} {
		part := w.NewPart()
		fill(part.Batch.Leaves[0], 1)
		part.Batch.Columns[1].AppendNull(0)
		fill(part.Batch.Leaves[2], row[0])
		fill(part.Batch.Leaves[3], row[1])
		part.Batch.EndRow()
		if err := w.Append(part); err != nil {
			t.Fatal(err)
		}
	}
	want := `{"numRecords":4,"minValues":{"col-1":{"age":7}},"maxValues":{"col-1":{"age":30}},"nullCount":{"col-1":{"age":1,"score":1}}}`
	if got := must(w.Publish())[0].Stats; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestWhichColumnsHaveStatistics(t *testing.T) {
	members := "s:struct<a:long,b:long>"
	for i := range 40 {
		members += fmt.Sprintf(",c%d:long", i)
	}
	layout, leaves := schema.Layout{Fields: fieldsOf(members), PartitionBy: []string{"c0"}}, make([]LeafStats, 42)
	if got := LogStats(layout, 1, leaves); strings.Contains(got, `"c0"`) || !strings.HasSuffix(got, `"c30":0}}`) {
		t.Errorf("by default: %s", got)
	}
	leaves[0].Nulls = -1
	for want, paths := range map[string][][]string{`{"s":{"b":0},"c39":0}}`: {{"C39"}, {"s"}}, `{}}`: {}} {
		layout.Stats = paths
		if got := LogStats(layout, 1, leaves); !strings.HasSuffix(got, `"nullCount":`+want) {
			t.Errorf("%v: got %s, want %s", paths, got, want)
		}
	}
}
