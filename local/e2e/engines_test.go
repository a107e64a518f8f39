package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// samples gives each Delta type one value, as JSON spells it and as pyarrow returns it.
const samples = `
import datetime, decimal, json, os, sys, pyarrow
from deltalake import DeltaTable, QueryBuilder
moment = datetime.datetime(2026, 1, 31, 13, 0, 59, 123456)
PLAIN = {"string": ("ü/a b", "ü/a b"), "binary": ("abc", b"abc"), "boolean": (True, True), "float": (1.5, 1.5), "double": (2.25, 2.25),
    "date": ("2026-01-31", moment.date()), "timestamp_ntz": (moment.isoformat(), moment), "void": (None, None),
    "timestamp": (moment.isoformat() + "Z", moment.replace(tzinfo=datetime.timezone.utc))}
def sample(kind, read):
    if isinstance(kind, str):
        return PLAIN.get(kind, (7, 7))[read]
    if kind["type"] == "struct":
        return {f["name"]: cell(f, read) for f in kind["fields"]}
    if kind["type"] == "array":
        return [sample(kind["elementType"], read)]
    if not isinstance(kind["keyType"], str):
        return [] if read else {}  # a JSON key cannot be an array
    key, value = sample(kind["keyType"], read), sample(kind["valueType"], read)
    return [(key, value)] if read else {key: value}
def cell(field, read):
    if field["metadata"].get("delta.generationExpression") == "c1 + 1":
        return 8 if read else None
    return sample(field["type"], read)
def schema_of(table):
    return json.loads(table.schema().to_json())
def rows_of(table):
    return pyarrow.table(QueryBuilder().register("t", table).execute("select * from t").read_all()).to_pylist()
`

func TestOtherEnginesTablesTakeAnAppend(t *testing.T) {
	var expected map[string]struct {
		Version int64
		Rows    *int64
	}
	data, err := os.ReadFile(testenv.Data(t, "delta/expected.json"))
	must(t, err)
	must(t, json.Unmarshal(data, &expected))
	s := diskSite(t)
	testenv.Python(t, samples+`
import tarfile, glob, shutil
tarfile.open(sys.argv[1]).extractall(sys.argv[2] + "/unpacked", filter="data")
for log in glob.glob(sys.argv[2] + "/unpacked/**/_delta_log", recursive=True):
    name = os.path.basename(os.path.dirname(log))
    table = shutil.move(os.path.dirname(log), f"{sys.argv[2]}/lake/{name}")
    os.makedirs(f"{sys.argv[2]}/landing/{name}")
    with open(f"{sys.argv[2]}/landing/{name}/row.jsonl", "w") as out:
        json.dump(sample(schema_of(DeltaTable(table)), False), out)
`, testenv.Data(t, "delta/tables.tar.gz"), s.root.URL(""))

	refusals := map[string]string{"identity_test_written_by_version_5": "identityColumns"}
	var scannable []string
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		s.flow("source: {url: @/landing/"+name+"}", "table: {url: @/lake/"+name+"}")
		before := s.files("lake/" + name)
		entries, err := s.tryRun()
		if feature, refused := refusals[name]; refused {
			contains(t, fmt.Sprint(err), feature)
			equal(t, name, s.files("lake/"+name), before...)
			must(t, os.RemoveAll(s.root.URL("work")))
			continue
		}
		if err != nil || entries[0].RowsLoaded != 1 || *entries[0].TableVersion != expected[name].Version+1 {
			t.Fatalf("%s: %+v, %v", name, entries, err)
		}
		if expected[name].Rows != nil {
			scannable = append(scannable, name)
		}
	}
	equal(t, "tables, and those that delta-rs can scan after the append", []int{len(expected), len(scannable)}, 25, 23)
	faults := testenv.Python(t, samples+`
for name in sys.argv[2:]:
    table = DeltaTable(f"{sys.argv[1]}/{name}")
    rows = rows_of(table)
    for old in rows_of(DeltaTable(f"{sys.argv[1]}/{name}", version=table.version() - 1)):
        rows.remove(old)
    if rows != [sample(schema_of(table), True)]:
        print(name, rows)
`, append([]string{s.root.URL("lake")}, scannable...)...)
	if len(faults) > 0 {
		t.Fatalf("the new rows are not what was sent:\n%s", faults)
	}
}

func TestFilteredReadsFindExtremesFromTheCheckpointAlone(t *testing.T) {
	columns := []struct{ kind, sql, low, high string }{
		{"byte", "tinyint", "-128", "127"},
		{"short", "smallint", "-32768", "32767"},
		{"integer", "int", "-2147483648", "2147483647"},
		{"long", "bigint", "-9223372036854775808", "9223372036854775807"},
		{"float", "float", "-3.4028235e38", "0.1"},
		{"double", "double", "5e-324", "NaN"},
		{"double", "double", "-1.7976931348623157e308", "1.7976931348623157e308"},
		{"decimal(19,2)", "decimal(19,2)", "-12345678901234567.89", "12345678901234567.89"},
		{"decimal(38,0)", "decimal(38,0)", "-" + strings.Repeat("9", 38), strings.Repeat("9", 38)},
		{"boolean", "boolean", "false", "true"},
		{"string", "varchar", strings.Repeat("a", 70) + "b", strings.Repeat("ü", 70) + "😀"},
		{"date", "date", "0001-01-01", "9999-12-31"},
		{"timestamp", "Timestamp(Microsecond, Some(\"UTC\"))", "1699-12-31T23:59:59.999999Z", "2226-01-31T10:00:00.000999Z"},
		{"timestamp_ntz", "Timestamp(Microsecond, None)", "1969-12-31T23:59:59.999999", "2226-01-31T10:00:00.123456"},
	}
	var fields, filters []string
	lines := make([]string, 3)
	for i, c := range columns {
		fields = append(fields, fmt.Sprintf("{name: c%d, type: %q}", i, c.kind))
		for row, cell := range []string{fmt.Sprint("c", i), c.low, c.high} {
			lines[row] += cell + ","
		}
		for _, value := range []string{c.low, c.high} {
			literal := fmt.Sprintf("cast('%s' as %s)", value, c.sql)
			if strings.HasPrefix(c.kind, "timestamp") {
				literal = fmt.Sprintf("arrow_cast('%s', '%s')", value, c.sql)
			}
			filters = append(filters, fmt.Sprintf("c%d = %s", i, literal))
		}
	}
	s := diskSite(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake, columns: ["+strings.Join(fields, ", ")+"]}")
	s.put("landing/a.csv", strings.Join(lines, "\n"))
	s.run(ledger.Processed)
	testenv.Python(t, samples+`DeltaTable(sys.argv[1]).alter.set_table_properties({"delta.checkpointInterval": "2"})`, s.root.URL("lake"))
	s.put("landing/b.csv", lines[0])
	s.run(ledger.Processed)

	for _, key := range s.files("lake/_delta_log") {
		if strings.HasSuffix(key, ".json") {
			must(t, os.Remove(s.root.URL("lake/_delta_log/"+key)))
		}
	}
	missed := testenv.Python(t, samples+`
engine = QueryBuilder().register("t", DeltaTable(sys.argv[1]))
for condition in sys.argv[2:]:
    if pyarrow.table(engine.execute("select * from t where " + condition).read_all()).num_rows != 1:
        print(condition)
`, append([]string{s.root.URL("lake")}, filters...)...)
	if len(missed) > 0 {
		t.Fatalf("no row found for:\n%s", missed)
	}
	s.put("landing/a.csv", strings.Join(lines, "\n"))
	s.run(ledger.Duplicate)
}

func TestPartitionValuesReadBackEqual(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, "table: {url: @/lake, partition_by: [k], columns: [{name: n, type: long}, {name: k, type: string}]}")
	csv, want := "n,k\n0,\n", []string{"0|None"}
	for i, value := range []string{"R&D", "A/A", "13:00", "a%20b", "ü+", "..", "../../x", "a=b", "_hidden", "null", "a b#?", strings.Repeat("é", 300)} {
		csv, want = csv+fmt.Sprintf("%d,%s\n", i+1, value), append(want, fmt.Sprintf("%d|%s", i+1, value))
	}
	s.put("landing/a.csv", csv)
	s.run(ledger.Processed)
	equal(t, "rows", query(t, s.root.URL("lake"), "select n, k from t order by n"), want...)
	top, err := filepath.Glob(s.root.URL("*"))
	must(t, err)
	equal(t, "folders of the site", top, s.root.URL("lake"), s.root.URL("landing"), s.root.URL("work"))
}

func TestDeltaRsWorksOnTheTableMeanwhile(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive)
	first, _ := customers(0, 10, 0)
	s.put("landing/first.csv", first)
	s.run(ledger.Processed)
	testenv.Python(t, samples+`DeltaTable(sys.argv[1]).alter.set_table_properties({"delta.checkpointInterval": "4"})`, s.root.URL("lake"))

	// We go on loading for as long as delta-rs is at work.
	var want []string
	var failure error
	var loader sync.WaitGroup
	done := make(chan struct{})
	stop := sync.OnceFunc(func() { close(done); loader.Wait() })
	defer stop()
	loader.Go(func() {
		for id := 100; id < 140 && failure == nil; id++ {
			csv, good := customers(id, 1, 0)
			failure = os.WriteFile(s.root.URL(fmt.Sprintf("landing/%d.csv", id)), []byte(csv), 0o600)
			if failure == nil {
				_, failure = s.tryRun()
			}
			want = append(want, good...)
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
	testenv.Python(t, samples+`
from deltalake import write_deltalake
from deltalake.exceptions import CommitFailedError
def insist(change):
    for _ in range(50):
        try:
            return change(DeltaTable(sys.argv[1]))
        except CommitFailedError:
            pass
    raise SystemExit("delta-rs lost every race")
for i in range(5):
    insist(lambda t: write_deltalake(t, pyarrow.table({"id": [1000 + i], "name": ["theirs"]}, pyarrow.schema(t.schema().to_arrow())), mode="append"))
    insist(lambda t: t.delete(f"id = {2 * i} or id = {2 * i + 1}"))
    insist(lambda t: t.optimize.compact())
    insist(lambda t: t.vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False))
    insist(lambda t: t.create_checkpoint())
`, s.root.URL("lake"))
	stop()
	must(t, failure)
	testenv.Python(t, samples+`DeltaTable(sys.argv[1]).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False, full=True)`, s.root.URL("lake"))

	s.put("landing/first.csv", first)
	s.run(ledger.Duplicate)
	equal(t, "rows", s.customers(), append(want, "1000|theirs", "1001|theirs", "1002|theirs", "1003|theirs", "1004|theirs")...)
}

func TestRacingWritersAddColumns(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, "table: {url: @/lake}")
	s.put("landing/a.csv", "id\n0\n")
	s.run(ledger.Processed)

	var writers sync.WaitGroup
	failures := make([]error, 3)
	for i, csv := range []string{"id,x\n1,a\n", "id,Y\n2,b\n", "id,X,y\n3,c,d\n"} {
		other := diskSite(t)
		other.flow(fromLanding, "table: {url: "+s.root.URL("lake")+", new_columns: add}")
		other.put("landing/b.csv", csv)
		writers.Go(func() { _, failures[i] = other.tryRun() })
	}
	writers.Wait()
	must(t, errors.Join(failures...))
	equal(t, "rows", query(t, s.root.URL("lake"), "select id, x, y from t order by id"), "0|None|None", "1|a|None", "2|None|b", "3|c|d")
}

func TestDamagedLogStopsOnlyItsFlow(t *testing.T) {
	s := diskSite(t)
	s.configure(`flows:
	  hurt: {source: {url: @/landing}, table: {url: @/lake}, archive: {url: @/archive}}
	  well: {source: {url: @/other}, table: {url: @/other-lake}}`)
	for i := range 3 {
		s.put("landing/a.csv", fmt.Sprintf("id\n%d\n", i))
		s.run(ledger.Processed)
	}
	must(t, os.Remove(s.root.URL("lake/_delta_log/00000000000000000001.json")))
	s.put("landing/a.csv", "id\n9\n")
	s.put("other/b.csv", "id\n9\n")
	entries, err := s.tryRun()
	contains(t, fmt.Sprint(err), "version 1")
	equal(t, "the flow that ended a file", []string{fmt.Sprint(len(entries)), entries[0].Flow}, "1", "well")
	equal(t, "landing", s.files("landing"), "a.csv")
}
