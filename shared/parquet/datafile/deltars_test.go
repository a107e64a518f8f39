package datafile_test

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

var awkwardValues = map[string][]any{
	"string":        {"R&D", "A/A", "13:00", "a%20b", "ü+", "..", "../../up", " ", "a=b", "null", "a\\b\n", strings.Repeat("é", 3000), nil},
	"binary":        {"ab", nil},
	"boolean":       {0, 1, nil},
	"byte":          {-128, 127},
	"long":          {math.MinInt64, 1<<53 + 1, math.MaxInt64},
	"float":         {float64(float32(0.1)), float64(math.MaxFloat32)},
	"double":        {-1.5, 5e-324, 1e300, 0.30000000000000004, math.Inf(-1), math.Float64frombits(0x7ff8 << 48)},
	"decimal(12,2)": {-5, -150, 0, 999999999999},
	"decimal(38,2)": {decimal128.FromI64(1234567890123456789), decimal128.GetMaxValue(38)},
	"date":          {-719162, 0, 2932896},
	"timestamp":     {-1, 1767323045123456, datafile.LastMicrosecond},
	"timestamp_ntz": {-1, 1767323045123456, nil},
}

// Each row is a file of its own, with one value as both its partition and its data.
const readWithDeltaRS = `
import sys
import pyarrow as pa, pyarrow.compute as pc
from deltalake import DeltaTable, QueryBuilder

for path, count in zip(sys.argv[1::2], sys.argv[2::2]):
    table = DeltaTable(path)
    query = lambda sql: pa.table(QueryBuilder().register("t", table).execute(sql).read_all())
    rows = query("select * from t")
    assert rows.num_rows == int(count), (rows.schema, rows.num_rows)
    assert repr(rows["_key"].to_pylist()) == repr(rows["value"].to_pylist()), rows
    kind = rows.schema.field("value").type
    # On its way to pyarrow, delta-rs spells a negative decimal partition again, wrongly, and fails.
    dataset = None if kind == pa.decimal128(12, 2) else table.to_pyarrow_dataset()
    for value in rows["value"].drop_null().to_pylist():
        for field in pc.field("value"), pc.field("inside", "value"):
            assert value != value or not dataset or dataset.to_table(filter=field == pa.scalar(value, dataset.schema.field("value").type)).num_rows == 1, (field, value)
        # DataFusion has no literal for these.
        if isinstance(value, bytes) or pa.types.is_timestamp(kind) and value.year > 2262: continue
        text = str(value).replace("inf", "Infinity").replace("nan", "NaN")
        exact = f"decimal({kind.precision},{kind.scale})" if pa.types.is_decimal(kind) else isinstance(value, float) and kind
        literal = f"cast('{text}' as {exact})" if exact else text if isinstance(value, bool) else f"'{text}'"
        assert query(f"select * from t where value = {literal}").num_rows == 1, (kind, value)
`

func TestDeltaRSReadsPartitionValuesAndFindsExtremes(t *testing.T) {
	testenv.Python(t, "")
	safeKey := regexp.MustCompile(`^(%5Fkey=[\w%.-]*[^./]/)?part-[\w.-]+$`)
	var args []string
	for typ, values := range awkwardValues {
		folder, dir := datafile.DiskFolder(t)
		layout := schema.Layout{Fields: datafile.FieldsOf("_key:" + typ + ",value:" + typ + ",inside:struct<value:" + typ + ">,other:long"), PartitionBy: []string{"_key"}}
		w := must(datafile.New(t.Context(), folder, layout, datafile.Options{}))
		part := w.NewPart()
		for _, v := range part.Batch.Leaves[:3] {
			datafile.Fill(v, values...)
		}
		part.Batch.Leaves[3].Ints = make([]int64, len(values))
		part.Batch.Rows = len(values)
		if err := w.Append(part); err != nil {
			t.Fatal(err)
		}
		files := must(w.Publish())
		for _, f := range files {
			if !safeKey.MatchString(f.Key) {
				t.Errorf("unsafe key %q", f.Key)
			}
			// What register makes of our spelling must be our spelling.
			if text := f.Partition["_key"]; text != nil && *must(value.PartitionValue(layout.Fields[0].Type, *text)) != *text {
				t.Errorf("%s %q is spelled otherwise when it is read from a folder", typ, *text)
			}
		}
		must(delta.Open(folder).Change(t.Context(), func(c *delta.Change) error {
			_, err := c.Append(t.Context(), []delta.Append{{AppID: "test", Layout: layout, Files: files, ReadVersion: -1}})
			return err
		}))
		args = append(args, dir, fmt.Sprint(len(values)))
	}
	testenv.Python(t, readWithDeltaRS, args...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
