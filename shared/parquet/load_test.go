package parquet_test

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
)

func int96(julianDay uint32, nanos uint64) (v parquet.Int96) {
	binary.LittleEndian.PutUint64(v[:], nanos)
	binary.LittleEndian.PutUint32(v[8:], julianDay)
	return v
}

func TestConversionsAreExactOrRejected(t *testing.T) {
	longs := func(v ...int64) []byte { return single(types.Int64, bare, v) }
	doubles := func(v ...float64) []byte { return single(types.Double, bare, v) }
	cents := func(v ...int64) []byte { return single(types.Int64, schema.NewDecimalLogicalType(18, 2), v) }
	times := func(utc bool, unit schema.TimeUnitType, v ...int64) []byte {
		return single(types.Int64, schema.NewTimestampLogicalType(utc, unit), v)
	}
	for _, c := range []struct {
		to   string
		data []byte
		want []string
	}{
		{"integer", longs(math.MinInt32, 1<<31), []string{"-2147483648", `line 2: *"2147483648" is outside the range*`}},
		{"byte", single(types.Int32, schema.NewIntLogicalType(8, true), []int32{300, -128}), []string{"-128", "line 1: *outside the range*"}},
		{"long", single(types.Int32, schema.NewIntLogicalType(32, false), []int32{-1}), []string{"4294967295"}},
		{"long", single(types.Int64, schema.NewIntLogicalType(64, false), []int64{7, -1}), []string{"7", `line 2: *"18446744073709551615" is outside*`}},
		{"double", longs(1<<53+1, 1<<60, 100), []string{"1152921504606847000", "100", "line 1: *more digits than a double*"}},
		{"float", longs(1<<24, 1<<24+1), []string{"16777216", "line 2: *more digits than a float*"}},
		{"decimal(4,1)", longs(-999, 1000), []string{"-999.0", "line 2: *3 digits before*"}},
		{"string", longs(-5), []string{"-5"}},
		{"boolean", longs(1, 2), []string{"true", "line 2: *"}},
		{"long", doubles(12, 1.9, math.NaN(), 1<<62), []string{"12", "4611686018427387904", "line 2: *not a whole number", "line 3: *"}},
		{"float", doubles(0.5, 0.1, math.Inf(-1), math.NaN()), []string{"0.5", "-Infinity", "NaN", "line 2: *more digits than a float*"}},
		{"decimal(12,2)", doubles(0.1, 1.239), []string{"0.10", "line 2: *2 decimal places*"}},
		{"decimal(3,2)", cents(-999, 1000, -1000), []string{"-9.99", "line 2: *", "line 3: *"}},
		{"decimal(30,1)", cents(-10, 5), []string{"-0.1", `line 2: *"0.05" has more than the 1 decimal places*`}},
		{"double", cents(1230, 0, 1234567890123456789), []string{"12.3", "0", "line 3: *more digits than a double*"}},
		{"long", cents(1200, 1201), []string{"12", "line 2: *not a whole number"}},
		{"string", single(types.ByteArray, bare, []string{"ü", "\xfc", ""}), []string{"ü", "", `line 2: *"0xfc" is not UTF-8*`}},
		{"string", single(types.ByteArray, schema.EnumLogicalType{}, []string{"RED"}), []string{"RED"}},
		{"date", single(types.ByteArray, text, []string{"31 Jan 2026", "", "03/04/2026"}), []string{"2026-01-31", "∅", "line 3: *date_order*"}},
		{"timestamp", times(true, schema.TimeUnitNanos, -1000, 1), []string{"1969-12-31T23:59:59.999999Z", "line 2: *00.000000001Z\" is finer*"}},
		{"timestamp", times(true, schema.TimeUnitMillis, -1, math.MaxInt64), []string{"1969-12-31T23:59:59.999Z", "line 2: *outside the years*"}},
		{"timestamp", times(false, schema.TimeUnitMicros, 1), []string{"1970-01-01T00:00:00.000001Z"}},
		{"timestamp_ntz", times(true, schema.TimeUnitMicros, 1), []string{"line 1: *offset*"}},
		{"date", times(false, schema.TimeUnitMillis, 86_400_000, 1), []string{"1970-01-02", "line 2: *time of day*"}},
		{"timestamp", single(types.Int96, bare, []parquet.Int96{int96(5373484, 86399e9), int96(1721426, 0), int96(2440588, 1)}),
			[]string{"9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z", "line 3: *finer*"}},
		{"string", single(types.Int32, schema.NewTimeLogicalType(true, schema.TimeUnitMillis), []int32{1500, -1}), []string{"00:00:01.5", `line 2: *"-1" is not a time of day`}},
		{"binary", longs(1), []string{`refused: column "v" is of type long in the file, and of type binary in the table`}},
		{"array<long>", longs(1), []string{`refused: *long in the file, and of type array<long> in the table`}},
	} {
		t.Run(c.to, func(t *testing.T) { lt.Run(t, lt.Job(t, "a.parquet", c.data, "v:"+c.to)).Expect(c.want...) })
	}
}

func TestTheFlowsFormatAppliesToTextAndLocalTimesOnly(t *testing.T) {
	data := write([]schema.Node{
		leaf("a", required, types.ByteArray, text), leaf("b", required, types.Double, bare),
		leaf("c", required, types.Int64, schema.NewTimestampLogicalType(false, schema.TimeUnitMicros)),
	}, []chunk{{values: []string{"1.234,5"}}, {values: []float64{1.234}}, {values: []int64{1767225600e6}}})
	job := lt.Job(t, "a.parquet", data, "a:decimal(9,3),b:decimal(9,3),c:timestamp")
	job.Format.DecimalMark, job.Format.ThousandsMark, job.Format.Timezone = ",", ".", "Europe/Berlin"
	lt.Run(t, job).Expect("1234.500|1.234|2025-12-31T23:00:00Z")
}

func TestColumnsAreInferredWithoutReadingRows(t *testing.T) {
	job := lt.Job(t, "a.parquet", single(types.Int64, bare, []int64{1}), "")
	got := lt.Must(convert.Infer(t.Context(), job.File, job.Name, job.Format, nil))
	if len(got.Columns) != 1 || got.Columns[0].Field.Type.String() != "long" {
		t.Errorf("got %+v", got)
	}
}

func TestFileIsHeldAgainstTheTable(t *testing.T) {
	for name, c := range map[string]struct {
		columns string
		change  func(*convert.Job)
		want    []string
	}{
		"loose names, any order, absent column": {"NAME:string,extra:array<long>,I_D:integer", nil,
			[]string{"Ann|∅|1", "∅|∅|2", "Cy|∅|3", `warning: *"extra"`, `warning: *"pets"*`}},
		"members added, left out and reordered": {"id:long,name:string,pets:array<struct<kind:map<string,long>,AGE:long>>", nil,
			[]string{`1|Ann|[{"kind":null,"AGE":4},null,{"kind":null,"AGE":300}]`, "2|∅|∅", "3|Cy|[]", `warning: *"pets.element.toys"*`}},
		"a nested value that does not fit": {strings.Replace(peopleColumns, "integer", "byte", 1), nil,
			[]string{"2|∅|∅", "3|Cy|[]", `line 1: *pets.element.age*"300" is outside*`}},
		"required":            {strings.Replace(peopleColumns, "name", "name!", 1), nil, []string{peopleRows[0], peopleRows[2], "line 2: *name*"}},
		"required and absent": {peopleColumns + ",day!:date", nil, []string{`refused: *"day"*`}},
		"no known column":     {"day:date", nil, []string{"refused: *"}},
		"a rule": {peopleColumns, func(j *convert.Job) { j.Settings.Columns = []config.Column{{Name: "id", Type: "long", Max: "2"}} },
			[]string{peopleRows[0], peopleRows[1], "line 3: *"}},
		"new columns added":   {"id:long", func(j *convert.Job) { j.Settings.NewColumns = config.AddNewColumns }, append(slices.Clone(peopleRows), "warning: new*")},
		"new columns refused": {"id:long", func(j *convert.Job) { j.Settings.NewColumns = config.RejectNewColumns }, []string{`refused: *"name"*`}},
		"new members refused": {"id:long,name:string,pets:array<struct<age:long>>", func(j *convert.Job) { j.Settings.NewColumns = config.RejectNewColumns },
			[]string{`refused: *"pets.element.toys"*`}},
		"lineage": {peopleColumns, func(j *convert.Job) { j.Settings.Lineage = true },
			[]string{peopleRows[0] + "|a.parquet|1|*", peopleRows[1] + "|a.parquet|2|*", peopleRows[2] + "|a.parquet|3|*"}},
	} {
		t.Run(name, func(t *testing.T) {
			job := lt.Job(t, "a.parquet", people(), c.columns)
			if c.change != nil {
				c.change(&job)
			}
			lt.Run(t, job).Expect(c.want...)
		})
	}
}

func TestAFileIsSplitIntoPartitions(t *testing.T) {
	job := lt.Job(t, "a.parquet", people(), peopleColumns)
	job.Layout.PartitionBy = []string{"id"}
	load := lt.Run(t, job)
	// Partitions come in no particular order.
	if got := slices.Sorted(strings.SplitSeq(load.Outcome(), "\n")); len(load.Files) != len(peopleRows) || !slices.Equal(got, peopleRows) {
		t.Errorf("%d files hold %q", len(load.Files), got)
	}
}

func TestARejectedRowIsSpelledAsTheFileHasIt(t *testing.T) {
	load := lt.Run(t, lt.Job(t, "a.parquet", people(), "id:long,name:long,pets:array<struct<toys:array<long>,age:byte>>"))
	const want = `{"id":1,"name":"Ann","pets":[{"toys":["ball","rope"],"age":4},null,{"toys":null,"age":300}]}`
	if r := load.Rejects[0]; r.Raw != want || r.Value != "Ann" || r.Column != "name" || load.RowsRejected != 2 {
		t.Errorf("%d rejected, the first as %+v", load.RowsRejected, r)
	}
}

func TestAnUnsupportedTypeMattersOnlyIfTheTableWantsIt(t *testing.T) {
	blob := chunk{values: []string{"x"}}
	for name, shape := range map[string]struct {
		node   schema.Node
		leaves int
	}{
		"GEOMETRY": {leaf("v", required, types.ByteArray, schema.GeometryLogicalType{}), 1},
		"VARIANT":  {group("v", required, schema.VariantLogicalType{}, leaf("metadata", required, types.ByteArray, bare), leaf("value", required, types.ByteArray, bare)), 2},
	} {
		data := write([]schema.Node{leaf("id", required, types.ByteArray, schema.BSONLogicalType{}), shape.node}, slices.Repeat([]chunk{blob}, 1+shape.leaves))
		for _, columns := range []string{"", "id:binary,v:binary"} {
			lt.Run(t, lt.Job(t, "a.parquet", data, columns)).Expect(`refused: column "v" has the Parquet type ` + name + ",*")
		}
		lt.Run(t, lt.Job(t, "a.parquet", data, "id:binary")).Expect("x", `warning: *"v"*`)
	}
}

func TestLegacyListsAndMaps(t *testing.T) {
	list := func(entry schema.Node) schema.Node { return group("v", required, schema.ListLogicalType{}, entry) }
	number := func(name string, r parquet.Repetition) schema.Node { return leaf(name, r, types.Int32, bare) }
	two := chunk{values: []int32{1, 2}, defs: []int16{1, 1, 0}, reps: []int16{0, 1, 0}}
	pairs := lt.Must(schema.NewGroupNodeConverted("map", repeated, []schema.Node{number("k", required), number("v", required)}, schema.ConvertedTypes.MapKeyValue, -1))
	for _, c := range []struct {
		shape  schema.Node
		leaves int
		want   []string
	}{
		{number("v", repeated), 1, []string{"[1,2]", "[]"}},
		{list(number("array", repeated)), 1, []string{"[1,2]", "[]"}},
		{list(group("bag", repeated, bare, number("array_element", required))), 1, []string{"[1,2]", "[]"}},
		{list(group("array", repeated, bare, number("a", required))), 1, []string{`[{"a":1},{"a":2}]`, "[]"}},
		{list(group("v_tuple", repeated, bare, number("a", required))), 1, []string{`[{"a":1},{"a":2}]`, "[]"}},
		{list(group("element", repeated, bare, number("a", required), number("b", required))), 2, []string{`[{"a":1,"b":1},{"a":2,"b":2}]`, "[]"}},
		{group("v", repeated, bare, number("a", required)), 1, []string{`[{"a":1},{"a":2}]`, "[]"}},
		{group("v", required, schema.MapLogicalType{}, pairs), 2, []string{`{"1":1,"2":2}`, "{}"}},
		{group("v", required, schema.MapLogicalType{}, group("key_value", repeated, bare, number("key", required))), 1, []string{"[1,2]", "[]"}},
	} {
		lt.Run(t, lt.Job(t, "a.parquet", write([]schema.Node{c.shape}, slices.Repeat([]chunk{two}, c.leaves)), "")).Expect(c.want...)
	}
}

// Spark's version 2 files store decimals in this way. arrow-go cannot write it,
// so the column is written as variable-length, and its footer then changed.
func TestFixedLengthValuesThatSharePrefixes(t *testing.T) {
	fixed := func(values ...string) []byte {
		data := single(types.ByteArray, bare, values, parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.DeltaByteArray))
		return refoot(data, func(m *metadata.FileMetaData) {
			*m.FileMetaData.Schema[1].Type, m.RowGroups[0].Columns[0].MetaData.Type, m.FileMetaData.Schema[1].TypeLength = 7, 7, new(int32(3))
		})
	}
	lt.Run(t, lt.Job(t, "a.parquet", fixed("abc", "abd"), "")).Expect("abc", "abd")
	lt.Run(t, lt.Job(t, "a.parquet", fixed("abc", "ab"), "")).Expect("refused: *length is impossible*")
}

func TestOnlyAFileThatFitsIsCopied(t *testing.T) {
	load := lt.Run(t, lt.Job(t, "a.parquet", people(), peopleColumns))
	load.Expect(peopleRows...)
	const stats = `{"numRecords":3,"minValues":{"id":1,"name":"Ann"},"maxValues":{"id":3,"name":"Cy"},"nullCount":{"id":0,"name":1`
	if !bytes.Equal(load.Bytes(0), people()) || !strings.HasPrefix(load.Files[0].Stats, stats) || load.Hash == "" {
		t.Errorf("not copied, or with the hash %q and the statistics %s", load.Hash, load.Files[0].Stats)
	}
	plain := single(types.Int64, bare, []int64{1, 2}, parquet.WithDictionaryDefault(false))
	for name, c := range map[string]struct {
		data    []byte
		columns string
	}{
		"another type":                   {people(), strings.Replace(peopleColumns, "integer", "long", 1)},
		"another spelling":               {people(), strings.Replace(peopleColumns, "age", "Age", 1)},
		"an extra column":                {people(), "id:long,name:string"},
		"a rejected row":                 {people(), strings.Replace(peopleColumns, "name", "name!", 1)},
		"a rare codec":                   {people(parquet.WithCompression(compress.Codecs.Brotli)), peopleColumns},
		"NaN":                            {single(types.Double, bare, []float64{1, math.NaN()}), "v:double"},
		"a page header without its type": {bytes.Replace(plain, []byte("PAR1\x15\x00"), []byte("PAR1\x14\x00"), 1), "v:long"},
		"a footer with bytes to spare":   {slices.Concat(plain[:len(plain)-8], []byte{0}, binary.LittleEndian.AppendUint32(nil, binary.LittleEndian.Uint32(plain[len(plain)-8:])+1), []byte("PAR1")), "v:long"},
		"a damaged Arrow schema": {refoot(plain, func(m *metadata.FileMetaData) {
			notes := metadata.NewKeyValueMetadata()
			m.FileMetaData.KeyValueMetadata = *lt.Must(&notes, notes.Append("ARROW:schema", "?"))
		}), "v:long"},
		"a false bound":      {refoot(people(), func(m *metadata.FileMetaData) { m.RowGroups[0].Columns[1].MetaData.Statistics.MaxValue = []byte("Bo") }), peopleColumns},
		"a false null count": {refoot(people(), func(m *metadata.FileMetaData) { *m.RowGroups[0].Columns[1].MetaData.Statistics.NullCount = 0 }), peopleColumns},
	} {
		if bytes.Equal(lt.Run(t, lt.Job(t, "a.parquet", c.data, c.columns)).Bytes(0), c.data) {
			t.Errorf("a file with %s was copied", name)
		}
	}
}
