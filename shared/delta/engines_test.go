package delta

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func unpack(archive, dir string) {
	f := must(os.Open(archive))
	defer f.Close()
	for members := tar.NewReader(must(gzip.NewReader(f))); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		if check(err); header.Typeflag == tar.TypeReg {
			path := filepath.Join(dir, header.Name)
			check(os.MkdirAll(filepath.Dir(path), 0o755))
			check(os.WriteFile(path, must(io.ReadAll(members)), 0o644))
		}
	}
}

// readTables has delta-rs read each table from its log, and again from our checkpoint alone, which
// waits beside the log. It prints what it saw both times.
const readTables = `
import hashlib, json, os, shutil, sys
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

def look(path):
    table = DeltaTable(path)
    seen = {"Version": table.version(), "Txn": table.transaction_version("ours"), "Rows": -1}
    adds = pa.table(table.get_add_actions(flatten=True)).to_pylist()
    seen["Adds"] = {add["path"]: {k: str(v) for k, v in add.items() if v is not None} for add in adds}
    if table.metadata().configuration.get("delta.columnMapping.mode") != "id":
        rows = pa.table(QueryBuilder().register("t", table).execute("select * from t").read_all()).to_pylist()
        seen.update(Rows=len(rows), Digest=hashlib.sha256(repr(sorted(map(repr, rows))).encode()).hexdigest())
    return seen

out = {}
for path in sys.argv[1:]:
    try:
        first = look(path)
        shutil.rmtree(path + "/_delta_log")
        os.rename(path + "/_ours", path + "/_delta_log")
        out[os.path.basename(path)] = [first, look(path)]
    except Exception as error:
        out[os.path.basename(path)] = [{"Error": str(error)}] * 2
print(json.dumps(out))
`

type seenByDeltaRS struct {
	Version, Txn, Rows int64
	Adds               map[string]map[string]string
	Digest, Error      string
}

// setCheckpointAside writes a checkpoint and moves it out of the log, for readTables.
func (l *lake) setCheckpointAside(dir string) {
	l.checkpoint()
	aside := filepath.Join(dir, "_ours")
	check(os.Mkdir(aside, 0o755))
	for _, key := range []string{checkpointKey(l.snapshot().Version()), logFolder + "/" + lastCheckpointName} {
		check(os.Rename(filepath.Join(dir, key), filepath.Join(aside, filepath.Base(key))))
	}
}

func TestTablesOfOtherEngines(t *testing.T) {
	var expected map[string]struct {
		Version   int64
		Files     int      `json:"live_files"`
		Partition []string `json:"partition_columns"`
		Columns   []string
		Txn       map[string]int64
		Replay    struct{ Rows int64 } `json:"log_replay"`
	}
	check(json.Unmarshal(must(os.ReadFile(testenv.Data(t, "delta/expected.json"))), &expected))
	equal(t, "tables", len(expected), 25)
	root := t.TempDir()
	unpack(testenv.Data(t, "delta/tables.tar.gz"), root)
	refusals := map[string]string{"identity_test_written_by_version_5": "identityColumns"}

	var appended []string
	wantRows := map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		want, dir := expected[name], filepath.Join(root, name)
		t.Run(name, func(t *testing.T) {
			l := diskLake(t, dir)
			s := l.snapshot()
			columns, partitionBy := s.Schema()
			equal(t, "version and schema", []any{s.Version(), len(columns), partitionBy}, []any{want.Version, len(want.Columns), want.Partition})
			for appID, version := range want.Txn {
				got, _ := s.Txn(appID)
				equal(t, "txn of "+appID, got, version)
			}
			live, rows, sample := l.survey()
			equal(t, "files and rows", []any{live, rows}, []any{want.Files, want.Replay.Rows})

			if feature, refused := refusals[name]; refused {
				_, err := l.table.commitAppends(t.Context(), []Append{{AppID: "ours", Layout: schema.Layout{Fields: columns}}})
				failsWith(t, err, feature)
				equal(t, "written", l.exists(entryKey(want.Version+1)), false)
				return
			}

			if sample.Key == "" {
				must(s.Layout()) // It has no file to copy, and is appended to by a flow's test.
				return
			}
			// A copy of one of its own files fits any table.
			l.put("ours + 100%.parquet", string(must(l.folder.Get(t.Context(), sample.Key))))
			sample.Key = "ours + 100%.parquet"
			layout := must(s.Layout())
			results, err := l.table.commitAppends(t.Context(), []Append{{AppID: "ours", Version: 7, Layout: layout, Files: []schema.DataFile{sample}}})
			equal(t, "append", []any{results, err}, []any{[]Result{{Committed, want.Version + 1, ""}}, nil})
			l.setCheckpointAside(dir)
			appended, wantRows[name] = append(appended, dir), rows+sample.Rows
		})
	}
	equal(t, "tables that took an append", len(appended), 23)

	t.Run("delta-rs", func(t *testing.T) {
		var seen map[string][2]seenByDeltaRS
		check(json.Unmarshal(testenv.Python(t, readTables, appended...), &seen))
		for name, rows := range wantRows {
			if strings.HasSuffix(name, "mode-id") {
				rows = -1 // delta-rs cannot scan it, but it lists its files.
			}
			got, want := seen[name][0], expected[name]
			equal(t, name, []any{got.Error, got.Version, got.Txn, len(got.Adds), got.Rows}, []any{"", want.Version + 1, 7, want.Files + 1, rows})
			alone := seen[name][1]
			for path, add := range alone.Adds {
				// delta-rs overlooks statistics that are only typed, and our checkpoint has them as JSON.
				if strings.Contains(name, "struct-stats") && got.Adds[path]["num_records"] == "" {
					equal(t, name+": rows of "+path, add["num_records"], 1)
					equal(t, name+": has bounds", add["min.id"] != "" || add["max.decimal"] == "-5.67800", true)
					maps.DeleteFunc(add, func(key, _ string) bool { return got.Adds[path][key] == "" })
				}
			}
			equal(t, name+" from our checkpoint alone", alone, got)
			live, _, _ := diskLake(t, filepath.Join(root, name)).survey()
			equal(t, name+": files that we read from it", live, want.Files+1)
		}
	})
}

// survey counts the live files and rows, by their footers, and picks a file that is there.
func (l *lake) survey() (live int, rows int64, sample schema.DataFile) {
	for _, f := range l.files() {
		if f.Removed && (sample.Key != "" || !l.exists(f.Key)) {
			continue
		}
		footer := footerRows(must(l.folder.Get(l.Context(), f.Key)))
		if f.Rows >= 0 {
			equal(l, "rows of "+f.Key, f.Rows, footer)
		}
		if !f.Removed {
			live, rows = live+1, rows+footer-f.DeletedRows
		}
		if !f.Removed || live == 0 {
			sample = f.DataFile
			sample.Rows, sample.Size = footer, must(l.folder.Stat(l.Context(), f.Key)).Size
		}
	}
	return live, rows, sample
}
