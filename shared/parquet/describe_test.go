package parquet_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

func describe(t *testing.T, data []byte, layout *schema.Layout) convert.Footer {
	return lt.Must(convert.Describe(t.Context(), lt.Put(t, memory.New(), "a.parquet", data), layout))
}

func table(columns string, partitionBy ...string) *schema.Layout {
	return &schema.Layout{Fields: lt.Fields(columns), PartitionBy: partitionBy}
}

// mapped is a table whose column amount is stored as v, with the field id 7.
func mapped(columns string, partitionBy ...string) *schema.Layout {
	layout := table(columns, partitionBy...)
	layout.Fields[0].Metadata = map[string]json.RawMessage{"delta.columnMapping.physicalName": []byte(`"v"`), "delta.columnMapping.id": []byte("7")}
	return layout
}

// noted is a table whose last column has that metadata.
func noted(columns, key, text string) *schema.Layout {
	layout := table(columns)
	layout.Fields[len(layout.Fields)-1].Metadata = map[string]json.RawMessage{key: lt.Must(json.Marshal(text))}
	return layout
}

func numbered(name string, id int32) []byte {
	return write([]pqschema.Node{pqschema.NewInt64Node(name, required, id)}, []chunk{{values: []int64{5}}})
}

func TestDescribeGivesFieldsAndRows(t *testing.T) {
	footer := describe(t, people(), nil)
	if got := (schema.Type{Kind: schema.Struct, Fields: footer.Fields}).String(); got != "struct<"+peopleColumns+">" || footer.Rows != 3 || footer.Misfit != "" {
		t.Errorf("got %s and %+v", got, footer)
	}
	if footer = describe(t, people(), table("id:long,name:string")); len(footer.Extra) != 1 || footer.Extra[0].Name != "pets" || footer.Misfit != "" {
		t.Errorf("got %+v", footer)
	}
}

func TestDescribeGivesTrueBoundsOrNone(t *testing.T) {
	words := single(types.ByteArray, text, []string{"a", "ü"})
	for name, c := range map[string]struct {
		data   []byte
		layout *schema.Layout
		want   string
	}{
		"row groups, one all null": {write([]pqschema.Node{leaf("v", optional, types.Int64, bare)}, []chunk{
			{values: []int64{4, math.MaxInt64}, defs: []int16{1, 1}}, {values: []int64{}, defs: []int16{0}}, {values: []int64{-3}, defs: []int16{0, 1}},
		}), nil, `"minValues":{"v":-3},"maxValues":{"v":9223372036854775807},"nullCount":{"v":2}}`},
		"text":            {words, nil, `"minValues":{"v":"a"},"maxValues":{"v":"ü"},"nullCount":{"v":0}}`},
		"an old writer":   {refoot(words, func(m *metadata.FileMetaData) { m.CreatedBy = new("parquet-mr version 1.8.1 (build x)") }), nil, `"nullCount":{"v":0}}`},
		"no stated order": {refoot(words, func(m *metadata.FileMetaData) { m.ColumnOrders = nil }), nil, `"nullCount":{"v":0}}`},
		"NaN":             {single(types.Double, bare, []float64{1, math.NaN()}), nil, `"nullCount":{"v":0}}`},
		"INT96":           {single(types.Int96, bare, []parquet.Int96{int96(2440588, 0)}), nil, `"nullCount":{"v":0}}`},
		"milliseconds": {single(types.Int64, pqschema.NewTimestampLogicalType(true, pqschema.TimeUnitMillis), []int64{1500}), nil,
			`"minValues":{"v":"1970-01-01T00:00:01.500Z"},"maxValues":{"v":"1970-01-01T00:00:01.500Z"},"nullCount":{"v":0}}`},
		"decimals": {single(types.FixedLenByteArray, pqschema.NewDecimalLogicalType(20, 2), []string{strings.Repeat("\xff", 12), strings.Repeat("\x00", 11) + "\x7f"}), nil,
			`"minValues":{"v":-0.01},"maxValues":{"v":1.27},"nullCount":{"v":0}}`},
		"no statistics":  {people(parquet.WithStats(false)), nil, `"nullCount":{"id":0}}`},
		"mapped, absent": {numbered("v", 7), mapped("amount:long,day:date,k:long", "k"), `"minValues":{"v":5},"maxValues":{"v":5},"nullCount":{"v":0,"day":1}}`},
	} {
		if footer := describe(t, c.data, c.layout); footer.Stats != fmt.Sprintf(`{"numRecords":%d,%s`, footer.Rows, c.want) {
			t.Errorf("%s: got %s%s", name, footer.Stats, footer.Misfit)
		}
	}
}

func TestDescribeSaysWhyAFileCannotJoin(t *testing.T) {
	checked, keeping := table(peopleColumns), table(peopleColumns+",k:long", "k")
	checked.Checks, keeping.KeepPartitionColumns = map[string]string{"positive": "id > 0"}, true
	full := write([]pqschema.Node{leaf("v", optional, types.Int64, bare)}, []chunk{{values: []int64{1}, defs: []int16{1}}})
	for _, c := range []struct {
		data   []byte
		layout *schema.Layout
		want   string
	}{
		{people(), table(peopleColumns+",k!:long", "k"), ""},
		{people(), table(peopleColumns, "name"), ""},
		{full, table("v!:long"), ""},
		{refoot(full, func(m *metadata.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.Statistics = nil }), table("v!:long"), "free of nulls"},
		{people(), table("name!:string"), "free of nulls"},
		{people(), table("id:long,day!:date"), `lacks column "day"`},
		{people(), keeping, `lacks column "k"`},
		{people(), table("id:integer"), "long in the file, and of type integer"},
		{people(), table("id:long,Name:string"), `is spelled "name"`},
		{people(), table("day:date"), "none of the table's columns"},
		{people(), checked, "CHECK"},
		{people(), noted("id:long,name:string", "__CHAR_VARCHAR_TYPE_STRING", "varchar(2)"), "varchar(2)"},
		{people(), noted("id:long,day:date", "CURRENT_DEFAULT", "current_date()"), "the table's default"},
		{people(), noted("id:long,name:string", "CURRENT_DEFAULT", "'x'"), ""},
		{people()[:100], nil, "cut short"},
		{numbered("v", 8), mapped("amount:long"), "maps its columns"},
		{numbered("amount", -1), mapped("amount:long"), "maps its columns"},
		{single(types.Int64, pqschema.NewTimestampLogicalType(true, pqschema.TimeUnitNanos), []int64{1}), nil, "nanoseconds"},
		{single(types.Int32, pqschema.NewIntLogicalType(32, false), []int32{1}), nil, "UINT32"},
	} {
		footer := describe(t, c.data, c.layout)
		if !strings.Contains(footer.Misfit, c.want) || (footer.Misfit == "") != (c.want == "") || (footer.Stats == "") == (c.want == "") {
			t.Errorf("got %+v, want the misfit %q", footer, c.want)
		}
	}
	if footer := describe(t, people(), table("id:long,name:string,pets:array<struct<age:integer>>")); footer.Misfit != "" || len(footer.Extra) != 1 || footer.Extra[0].Name != "pets" {
		t.Errorf("got %+v, want a new nested field to count as a new column does", footer)
	}
}

func TestDescribeAndPreviewReadLittle(t *testing.T) {
	backend := &watched{Backend: memory.New()}
	file := lt.Put(t, backend, "a.parquet", noise(1, 500_000))
	if footer := lt.Must(convert.Describe(t.Context(), file, nil)); footer.Rows != 500_000 || backend.reads != 1 {
		t.Errorf("%+v took %d requests", footer, backend.reads)
	}
	rows := lt.Must(convert.Preview(t.Context(), file.Folder, *table("a:long,b:long"), schema.DataFile{Key: "a.parquet", Size: file.Object.Size}, 10))
	if len(rows) != 10 || backend.bytes > 512<<10 {
		t.Errorf("%d rows took %d bytes", len(rows), backend.bytes)
	}
	backend.fail, backend.with = backend.reads+1, store.ErrDenied
	if footer, err := convert.Describe(t.Context(), file, nil); !errors.Is(err, store.ErrDenied) || footer.Misfit != "" {
		t.Errorf("a failed read gave %v and %+v", err, footer)
	}
}

func TestPreviewReadsAsTheTableSays(t *testing.T) {
	for want, c := range map[string]struct {
		data   []byte
		layout *schema.Layout
	}{
		"5|a/b|∅":                          {numbered("other", 7), mapped("amount:long,k:string,added:date", "k")},
		"5.00":                             {numbered("v", -1), table("v:decimal(22,2)")},
		"a/b":                              {numbered("v", -1), table("k:string", "k")},
		"0xff":                             {single(types.ByteArray, text, []string{"\xff"}), table("v:string")},
		strings.Join(peopleRows[:2], "\n"): {people(), table(peopleColumns)},
	} {
		file := lt.Put(t, memory.New(), "a.parquet", c.data)
		stored := schema.DataFile{Key: "a.parquet", Size: file.Object.Size, Partition: map[string]*string{"k": new("a/b")}}
		if got := lt.Spell(lt.Must(convert.Preview(t.Context(), file.Folder, *c.layout, stored, 2))); !slices.Equal(got, strings.Split(want, "\n")) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
