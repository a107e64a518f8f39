package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const registering = "table: {url: @/lake, register: true}"

// parquetFiles returns files that pyarrow wrote: one, two and three hold that id; wide has a further
// column, and text has an id of another type.
func parquetFiles(t *testing.T) map[string]string {
	dir := t.TempDir()
	testenv.Python(t, `
import sys, pyarrow, pyarrow.parquet
for name, columns in {"one": {"id": [1]}, "two": {"id": [2]}, "three": {"id": [3]}, "wide": {"id": [4], "note": ["n"]}, "text": {"id": ["x"]}}.items():
    pyarrow.parquet.write_table(pyarrow.table(columns), f"{sys.argv[1]}/{name}")
`, dir)
	files := map[string]string{}
	for _, name := range []string{"one", "two", "three", "wide", "text"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		files[name] = string(data)
	}
	return files
}

func TestRegisterOnEveryStore(t *testing.T) {
	files := parquetFiles(t)
	onEveryStore(t, func(t *testing.T, newSite func(*testing.T) *site) {
		s := newSite(t)
		s.flow(registering)
		s.put("lake/k=a%2Fb/1.parquet", files["one"])
		s.put("lake/k=__HIVE_DEFAULT_PARTITION__/2.parquet", files["two"])
		s.put("lake/_temporary/k=c/3.parquet", files["three"])
		s.run(ledger.Processed, ledger.Processed)
		s.run()
		s.put("lake/k=c/3.parquet", files["three"])
		s.put("lake/k=c/cut.parquet", files["one"][:40])
		s.put("lake/k=c/text.parquet", files["text"])
		s.put("lake/nowhere.parquet", files["one"])
		entries := s.run(ledger.Processed, ledger.Reject, ledger.Reject, ledger.Reject)
		contains(t, entries[3].Reason, `partitioned by "k"`)
		s.run()
		equal(t, "rows", query(t, s.copyOf("lake").root.URL("lake"), "select id, k from t order by id"), "1|a/b", "2|None", "3|c")
	})
}

func TestRegisterTakesTypesFromTheSchemaFile(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.put("schema.json", `{"type":"struct","fields":[{"name":"id","type":"long","nullable":true},{"name":"day","type":"date","nullable":true}]}`)
	s.flow("table: {url: @/lake, register: true, schema_file: @/schema.json, new_columns: reject}")
	s.put("lake/day=2026-01-31/a.parquet", files["one"])
	s.put("lake/day=2026-01-31/b.parquet", files["wide"])
	s.put("lake/day=soon/c.parquet", files["two"])
	s.run(ledger.Processed, ledger.Reject, ledger.Reject)

	s.flow("table: {url: @/lake, register: true, schema_file: @/schema.json, new_columns: add}")
	s.run(ledger.Processed)
	equal(t, "rows", query(t, s.root.URL("lake"), "select id, note from t where day < date '2026-02-01' order by id"), "1|None", "4|n")
}

func TestRegisterTakesFilesWithoutAnExtension(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.flow(registering)
	s.put("lake/k=1.5/20260131_101500_00012_abcde_bucket-00000", files["one"])
	s.put("lake/k=1.5/data.0.parq", files["two"])
	s.put("lake/k=1.5/next.parquet.filepart", files["three"])
	s.put("lake/k=a_$folder$", "")
	s.run(ledger.Processed, ledger.Processed)
	equal(t, "rows", query(t, s.root.URL("lake"), "select id, k from t order by id"), "1|1.5", "2|1.5")
}

func TestRegisterTakesALinkedFileOnce(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.flow(registering)
	s.put("lake/k=b/real.parquet", files["one"])
	s.put("lake/k=c/other.parquet", files["two"])
	must(t, os.Symlink("k=b", s.root.URL("lake/k=a")))
	must(t, os.Link(s.root.URL("lake/k=b/real.parquet"), s.root.URL("lake/k=c/same.parquet")))
	entries := s.run(ledger.Reject, ledger.Processed, ledger.Processed, ledger.Processed)
	contains(t, entries[0].Reason, `another name for "k=b/real.parquet"`)

	// These sort before the names that the log has.
	must(t, os.Link(s.root.URL("lake/k=c/other.parquet"), s.root.URL("lake/k=c/hard.parquet")))
	must(t, os.Symlink("other.parquet", s.root.URL("lake/k=c/link.parquet")))
	s.run(ledger.Reject, ledger.Reject)
	equal(t, "rows", query(t, s.root.URL("lake"), "select id, k from t order by id, k"), "1|b", "1|c", "2|c")
}

func TestRegisterLetsNoFolderReplaceAValue(t *testing.T) {
	s := diskSite(t)
	s.flow(registering)
	testenv.Python(t, `
import datetime, os, sys, pyarrow, pyarrow.parquet
folder = sys.argv[1] + "/k=01/day=2026-01-31/s=__HIVE_DEFAULT_PARTITION__"
os.makedirs(folder)
for id, (k, s) in enumerate([([1, 1], [None, None]), ([1, 2], [None, None]), ([1, None], [None, None]), ([1, 1], [None, "x"])]):
    columns = {"id": [id, id], "k": k, "day": [datetime.date(2026, 1, 31)] * 2, "s": pyarrow.array(s, pyarrow.string())}
    pyarrow.parquet.write_table(pyarrow.table(columns), f"{folder}/{id}.parquet")
`, s.root.URL("lake"))
	entries := s.run(ledger.Processed, ledger.Reject, ledger.Reject, ledger.Reject)
	for i, want := range []string{`"k" is "2"`, `"k" is "null"`, `"s" is "x"`} {
		contains(t, entries[i+1].Reason, want)
	}
	equal(t, "rows", query(t, s.root.URL("lake"), "select distinct id, k, day, s from t"), "0|1|2026-01-31|None")
}

func TestRegisterReportsAnOverwrittenPartition(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.flow(registering)
	s.put("lake/k=a/old.parquet", files["one"])
	s.put("lake/k=b/kept.parquet", files["two"])
	s.run(ledger.Processed, ledger.Processed)
	must(t, os.Remove(s.root.URL("lake/k=a/old.parquet")))
	s.put("lake/k=a/new.parquet", files["three"])
	_, err := s.tryRun()
	contains(t, fmt.Sprint(err), "old.parquet was deleted")

	must(t, os.RemoveAll(s.root.URL("lake/_delta_log")))
	s.run()
	equal(t, "rows", query(t, s.root.URL("lake"), "select id, k from t order by id"), "2|b", "3|a")
}

func TestRegisterWritesHistoryAfterACrash(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.flow(registering)
	s.put("lake/a.parquet", files["one"])
	s.inject(func(_, key string) bool { return strings.Contains(key, "/history/") })
	if _, err := s.tryRun(); err == nil {
		t.Fatal("history did not fail")
	}
	s.inject(nil)
	equal(t, "rows loaded", []int64{s.run(ledger.Processed)[0].RowsLoaded}, 1)
	equal(t, "log", s.files("lake/_delta_log"), "00000000000000000000.json")
}

func TestRegisterLeavesOtherWritersFilesAlone(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.flow(registering)
	s.put("lake/a.parquet", files["one"])
	s.run(ledger.Processed)
	testenv.Python(t, `
import sys, pyarrow, deltalake
deltalake.write_deltalake(sys.argv[1], pyarrow.table({"id": [9]}), mode="append")
`, s.root.URL("lake"))
	s.put("lake/b.parquet", files["two"])
	s.put("lake/part-00000-1b4e28ba-2fa1-41d2-883f-0016d3cca427-c000.snappy.parquet", files["three"])
	contains(t, s.run(ledger.Processed, ledger.Reject)[1].Reason, "uncommitted")

	testenv.Python(t, `
import sys, deltalake
deltalake.DeltaTable(sys.argv[1]).delete("id = 1")
`, s.root.URL("lake"))
	s.run()
	s.put("lake/c.parquet", files["three"])
	_, err := s.tryRun()
	contains(t, fmt.Sprint(err), "removed or rewrote")
	equal(t, "rows", query(t, s.root.URL("lake"), "select id from t order by id"), "2", "9")
}

func TestCopyFeedsRegister(t *testing.T) {
	files, s := parquetFiles(t), diskSite(t)
	s.configure(`flows:
	  first: {source: {url: @/in}, copy: {url: @/lake}}
	  second: {table: {url: @/lake, register: true}}`)
	s.put("in/a.parquet", files["one"])
	s.run(ledger.Processed, ledger.Processed)
	equal(t, "rows", query(t, s.root.URL("lake"), "select id from t"), "1")
}
