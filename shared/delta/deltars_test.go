package delta

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func footerRows(data []byte) int64 {
	return must(file.NewParquetReader(bytes.NewReader(data))).NumRows()
}

// parquet puts a real data file with one row.
func (l *lake) parquet(key string, columns columns, row map[string]any) schema.DataFile {
	var data bytes.Buffer
	writer := must(datafile.NewStream(&data, columns))
	check(writer.Write(row))
	check(writer.Close())
	l.put(key, data.String())
	return schema.DataFile{Key: key, Size: int64(data.Len()), Rows: 1}
}

func (l *lake) rowWithID(id int) Append {
	f := l.parquet(fmt.Sprintf("%d.parquet", id), ids.Fields, map[string]any{"id": id})
	return Append{AppID: fmt.Sprint(id), Layout: ids, Files: []schema.DataFile{f}, ReadVersion: -1}
}

func python(t *testing.T, dir, script string) string {
	const prelude = `
import sys, pyarrow as pa, pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, write_deltalake
path = sys.argv[1]
def query(sql):
    return [tuple(row.values()) for row in pa.table(QueryBuilder().register("t", DeltaTable(path)).execute(sql).read_all()).to_pylist()]
`
	return strings.TrimSpace(string(testenv.Python(t, prelude+script, dir)))
}

func TestDeltaRSMaintainsTheTableDuringOurCommit(t *testing.T) {
	dir := t.TempDir()
	l := diskLake(t, dir)
	for id := range 4 {
		l.commit(l.rowWithID(id))
	}
	late := l.rowWithID(4)
	l.spy.onPut = func(put func() error) error {
		python(t, dir, `
write_deltalake(path, pa.table({"id": [100]}), mode="append")
DeltaTable(path).delete("id = 1")
DeltaTable(path).optimize.compact()
DeltaTable(path).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)
DeltaTable(path).create_checkpoint()`)
		return put()
	}
	equal(t, "an append whose file was vacuumed", l.commit(late)[0].Status, Superseded)
	l.cleanUp(l.snapshot().Version())

	cold := l.other()
	resent := l.rowWithID(1)
	resent.Version = 2
	equal(t, "afterwards", statuses(cold.commit(resent, l.rowWithID(4))), "[duplicate committed]")
	cold.checkpoint()
	cold.cleanUp(cold.snapshot().Version())
	equal(t, "rows", python(t, dir, `print(query("select id from t order by id"))`), "[(0,), (2,), (3,), (4,), (100,)]")
}

func TestDeltaRSReadsPartitionValuesAndNewColumns(t *testing.T) {
	dir := t.TempDir()
	l := diskLake(t, dir)
	layout := schema.Layout{Fields: fields("id:long,k:string"), PartitionBy: []string{"k"}}
	values := []*string{new("a%20b"), new("ü+ &=#"), new("A/A"), nil}
	for id, folder := range []string{"k=a%2520b", "k=ü+ &=#", "k=A%2FA", "k=__HIVE_DEFAULT_PARTITION__"} {
		f := l.parquet(folder+"/p.parquet", ids.Fields, map[string]any{"id": id})
		f.Partition = map[string]*string{"k": values[id]}
		l.commit(Append{AppID: folder, Layout: layout, Files: []schema.DataFile{f}})
	}
	l.checkpoint()
	f := l.parquet("k=x/p.parquet", fields("id:long,at:timestamp_ntz"), map[string]any{"id": 4, "at": "2026-01-02 03:04:05"})
	f.Partition = map[string]*string{"k": new("x")}
	l.commit(Append{AppID: "wider", Layout: must(l.snapshot().Extend(fields("at:timestamp_ntz"))), AddColumns: true, Files: []schema.DataFile{f}})
	equal(t, "rows", python(t, dir, `print(ascii(query("select k, cast(at as string) from t order by id")))`),
		`[('a%20b', None), ('\xfc+ &=#', None), ('A/A', None), (None, None), ('x', '2026-01-02T03:04:05')]`)
}

func TestTypedStatisticsInACheckpoint(t *testing.T) {
	const bounds = `{"b":-128,"l":9007199254740993,"f":1.5,"d":1e+300,"m":-12345678901234567.89,"s":{"t":"ü"},` +
		`"day":"0001-01-01","at":"9999-12-31T23:59:59.999Z","ntz":"1969-12-31T23:59:59.001"}`
	const stats = `{"numRecords":2,"minValues":` + bounds + `,"maxValues":{"l":1},"nullCount":{"s":{"t":1},"list":0},"tightBounds":false}`
	dir := t.TempDir()
	l := diskLake(t, dir)
	table := metadataLine(fields("k:date,e:int,b:byte,l:long,f:float,d:double,m:decimal(38,2),s:struct<t:string>,day:date,at:timestamp,ntz:timestamp_ntz,list:array<int>"),
		"delta.checkpoint.writeStatsAsStruct=true")
	l.write(0, protocolLine(), strings.Replace(table, `"partitionColumns":[]`, `"partitionColumns":["k","e"]`, 1),
		`{"add":{"path":"p","partitionValues":{"k":"2026-01-02","e":""},"stats":`+jsonOf(stats)+`}}`)
	l.checkpoint()
	l.cleanUp(1)

	// pyarrow reads the typed values, and rewrites the checkpoint with them alone, and with INT96 times.
	equal(t, "typed values", python(t, dir, `
name = path + "/_delta_log/00000000000000000000.checkpoint.parquet"
table = pq.read_table(name)
add = table["add"].drop_null()[0].as_py()
print(*add["partitionValues_parsed"].values(), ascii(", ".join(map(str, add["stats_parsed"]["minValues"].values()))))
kept = pa.struct([f for f in table.schema.field("add").type if f.name != "stats"])
table = table.set_column(table.schema.get_field_index("add"), "add", pa.array(table["add"].to_pylist(), kept))
pq.write_table(table, name)
pq.write_table(table, path + "/int96", use_deprecated_int96_timestamps=True, store_decimal_as_integer=True, data_page_version="2.0", compression="zstd")`),
		`2026-01-02 None "-128, 9007199254740993, 1.5, 1e+300, -12345678901234567.89, {'t': '\xfc'}, 0001-01-01, `+
			`9999-12-31 23:59:59.999000+00:00, 1969-12-31 23:59:59.001000"`)
	equal(t, "statistics that were only typed", l.other().files()[0].Stats, stats)

	check(os.Rename(filepath.Join(dir, "int96"), filepath.Join(dir, checkpointKey(0))))
	var old struct{ MinValues struct{ At string } }
	check(json.Unmarshal([]byte(l.other().files()[0].Stats), &old))
	equal(t, "an INT96 bound", old.MinValues.At, "9999-12-31T23:59:59.999Z")
}
