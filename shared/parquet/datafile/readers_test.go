package datafile

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	parquetfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func spellArrow(values arrow.Array, i int) string {
	if values.IsNull(i) {
		return "null"
	}
	var parts []string
	switch a := values.(type) {
	case *array.Struct:
		for member := range a.NumField() {
			parts = append(parts, spellArrow(a.Field(member), i))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case array.ListLike:
		for at, end := a.ValueOffsets(i); at < end; at++ {
			parts = append(parts, spellArrow(a.ListValues(), int(at)))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case *array.Boolean:
		return map[bool]string{false: "0", true: "1"}[a.Value(i)]
	case *array.Float32:
		return fmt.Sprint(math.Float64bits(float64(a.Value(i))))
	case *array.Float64:
		return fmt.Sprint(math.Float64bits(a.Value(i)))
	case *array.String:
		return fmt.Sprintf("x%x", a.Value(i))
	case *array.Binary:
		return fmt.Sprintf("x%x", a.Value(i))
	case *array.Decimal128:
		return a.Value(i).BigInt().String()
	case *array.Date32:
		return fmt.Sprint(int32(a.Value(i)))
	case *array.Timestamp:
		return fmt.Sprint(int64(a.Value(i)))
	}
	return values.ValueStr(i)
}

func readWithArrow(t *testing.T, path string) (rows []string) {
	reader := must(parquetfile.OpenParquetFile(path, false))
	defer reader.Close()
	table := must(must(pqarrow.NewFileReader(reader, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)).ReadTable(t.Context()))
	for records := array.NewTableReader(table, -1); records.Next(); {
		whole := array.RecordToStructArray(records.RecordBatch())
		for i := range whole.Len() {
			rows = append(rows, spellArrow(whole, i))
		}
	}
	return rows
}

func TestArrowReadsWhatWasWritten(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := writeSample(t, seed)
			s.expect(t, func(f schema.DataFile) []string {
				path := filepath.Join(s.dir, f.Key)
				if size := must(os.Stat(path)).Size(); size != f.Size {
					t.Errorf("%s has %d bytes, and claims %d", f.Key, size, f.Size)
				}
				return readWithArrow(t, path)
			})
		})
	}
}

// readWithPyarrow prints each file's rows, after checking its schema and the footer's statistics.
const readWithPyarrow = `
import json, math, struct, sys
import pyarrow as pa, pyarrow.parquet as pq

def spell(s):
    t = s.type
    if not s.is_valid: return "null"
    if pa.types.is_struct(t): return "{" + ",".join(spell(s[i]) for i in range(t.num_fields)) + "}"
    if pa.types.is_map(t) or pa.types.is_list(t): return "[" + ",".join(map(spell, s.values)) + "]"
    if pa.types.is_temporal(t): return str(s.value)
    v = s.as_py()
    if pa.types.is_decimal(t): return str(int(format(v, "f").replace(".", "")))
    if isinstance(v, float): return str(struct.unpack("Q", struct.pack("d", v))[0])
    if isinstance(v, (str, bytes)): return "x" + (v.encode() if isinstance(v, str) else v).hex()
    return str(int(v))

names = {"boolean": "bool", "byte": "int8", "short": "int16", "integer": "int32", "long": "int64", "date": "date32[day]",
         "timestamp": "timestamp[us, tz=UTC]", "timestamp_ntz": "timestamp[us]"}

def check_type(got, want):
    if isinstance(want, str):
        assert str(got) == names.get(want, want.replace("decimal", "decimal128").replace(",", ", ")), (got, want)
    elif want["type"] == "array":
        assert got.value_field.nullable == want["containsNull"]
        check_type(got.value_type, want["elementType"])
    elif want["type"] == "map":
        assert got.item_field.nullable == want["valueContainsNull"]
        check_type(got.key_type, want["keyType"])
        check_type(got.item_type, want["valueType"])
    else:
        for g, w in zip(got, [f for f in want["fields"] if f["type"] != "void" and f["name"] != "Part"], strict=True):
            mapping = w["metadata"]
            assert (g.name, g.nullable) == (mapping.get("delta.columnMapping.physicalName", w["name"]), w["nullable"])
            assert int((g.metadata or {}).get(b"PARQUET:field_id", 0)) == mapping.get("delta.columnMapping.id", 0)
            check_type(g.type, w["type"])

def check_statistics(file):
    for g in range(file.num_row_groups):
        group, table = file.metadata.row_group(g), file.read_row_group(g)
        for c in map(group.column, range(group.num_columns)):
            if c.path_in_schema not in table.column_names: continue
            values, s = table[c.path_in_schema], c.statistics
            assert s.null_count == values.null_count
            temporal = pa.types.is_temporal(values.type)
            present = [v.value if temporal else v.as_py() for v in values.drop_null()]
            if not s.has_min_max:
                assert not present or any(v != v or isinstance(v, (str, bytes)) and len(v) > 32 for v in present), c
                continue
            low, high = (s.min_raw, s.max_raw) if temporal else (s.min, s.max)
            assert all(low <= v <= high for v in present), c

rows = {}
for path, want in json.load(open(sys.argv[1])).items():
    file = pq.ParquetFile(path)
    check_type(file.schema_arrow, want)
    check_statistics(file)
    rows[path] = [spell(row) for row in file.read().to_struct_array()]
print(json.dumps(rows))
`

func TestPyarrowReadsWhatWasWritten(t *testing.T) {
	testenv.Python(t, "")
	var samples []sample
	schemas := map[string]schema.Type{}
	for seed := range uint64(30) {
		s := writeSample(t, 100+seed)
		samples = append(samples, s)
		for _, f := range s.files {
			schemas[filepath.Join(s.dir, f.Key)] = schema.Type{Kind: schema.Struct, Fields: s.layout.Fields}
		}
	}
	list := filepath.Join(t.TempDir(), "files.json")
	if err := os.WriteFile(list, must(json.Marshal(schemas)), 0o600); err != nil {
		t.Fatal(err)
	}
	var rows map[string][]string
	if err := json.Unmarshal(testenv.Python(t, readWithPyarrow, list), &rows); err != nil {
		t.Fatal(err)
	}
	for _, s := range samples {
		s.expect(t, func(f schema.DataFile) []string { return rows[filepath.Join(s.dir, f.Key)] })
	}
}
