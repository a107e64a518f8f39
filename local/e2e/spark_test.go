package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// reader is Spark or Trino.
type reader interface {
	SQL(statements ...string) []string
	Table(dir string) string
}

// typeSample is a column with two values as a file spells them, and its type in each engine.
type typeSample struct{ kind, spark, trino, low, high string }

var typeSamples = []typeSample{
	{"byte", "tinyint", "tinyint", "-128", "127"},
	{"short", "smallint", "smallint", "-32768", "32767"},
	{"integer", "int", "integer", "-2147483648", "2147483647"},
	{"long", "bigint", "bigint", "-9223372036854775808", "9223372036854775807"},
	{"float", "float", "real", "-3.4028235e38", "0.1"},
	{"double", "double", "double", "5e-324", "1.7976931348623157e308"},
	{"decimal(9,2)", "decimal(9,2)", "decimal(9,2)", "-9999999.99", "0.01"},
	{"decimal(18,6)", "decimal(18,6)", "decimal(18,6)", "-123456789012.345677", "123456789012.345679"},
	{"decimal(38,2)", "decimal(38,2)", "decimal(38,2)", "12345678901234567.89", "200000000000000000000000.00"},
	{"boolean", "boolean", "boolean", "false", "true"},
	{"string", "string", "varchar", strings.Repeat("a", 70) + "b", strings.Repeat("ü", 70) + "😀"},
	{"binary", "binary", "varbinary", "a", "é"},
	{"date", "date", "date", "0001-01-01", "9999-12-31"},
	// Trino 434 reads a timestamp to the millisecond.
	{"timestamp", "timestamp", "timestamp(3) with time zone", "1899-12-30 00:00:00.001", "2226-01-31 10:00:00.999"},
	{"timestamp_ntz", "timestamp_ntz", "timestamp(6)", "1969-12-31 23:59:59.999999", "2226-01-31 10:00:00.123456"},
}

// findEach has an engine look for each value by a filter of its own, which lets it skip files.
func findEach(t *testing.T, engine reader, table string, samples []typeSample, sqlType func(typeSample) string) {
	t.Helper()
	var queries, want []string
	for i, c := range samples {
		for id, value := range []string{c.low, c.high} {
			name := fmt.Sprintf("%s %d", c.kind, id)
			queries = append(queries, fmt.Sprintf("SELECT '%s', id FROM %s WHERE c%d = cast('%s' AS %s)", name, table, i, value, sqlType(c)))
			want = append(want, fmt.Sprintf("%s|%d", name, id))
		}
	}
	slices.Sort(want)
	equal(t, "rows found", slices.Sorted(slices.Values(engine.SQL(strings.Join(queries, " UNION ALL ")))), want...)
}

func inSpark(c typeSample) string { return c.spark }
func inTrino(c typeSample) string { return c.trino }

// putSamples drops a file for the low values, with the id 0, and one for the high ones. It returns their columns.
func (s *site) putSamples(samples []typeSample, more string) (columns string) {
	columns = "{name: id, type: long}"
	var low, high string
	for i, c := range samples {
		columns += fmt.Sprintf(", {name: c%d, type: %q}", i, c.kind)
		low, high = low+fmt.Sprintf(`,"c%d":"%s"`, i, c.low), high+fmt.Sprintf(`,"c%d":"%s"`, i, c.high)
	}
	s.put("landing/0.jsonl", `{"id":0`+low+more+"}\n")
	s.put("landing/1.jsonl", `{"id":1`+high+"}\n")
	return columns
}

// fromCheckpoint copies the table with no entry before its newest checkpoint.
func (s *site) fromCheckpoint() string {
	copied := s.copyOf("lake")
	keys := copied.files("lake/_delta_log")
	last := len(keys) - 1
	for !strings.HasSuffix(keys[last], ".checkpoint.parquet") {
		last--
	}
	for _, key := range keys[:last] {
		must(s.t, os.Remove(copied.root.URL("lake/_delta_log/"+key)))
	}
	return copied.root.URL("lake")
}

func TestSparkAndTrinoReadEveryType(t *testing.T) {
	spark, trino, s := testenv.Spark(t), testenv.Trino(t), diskSite(t)
	columns := s.putSamples(typeSamples, `,"a":[1,null],"m":{"k":"1500-03-01"},"r":{"x":[{"y":1.5}],"n":7}`)
	s.flow(fromLanding, toArchive, "table: {url: @/lake, columns: ["+columns+
		`, {name: a, type: "array<long>"}, {name: m, type: "map<string,date>"}, {name: r, type: "struct<x:array<struct<y:double>>,n:long>"}]}`)
	var warnings []string
	for _, e := range s.run(ledger.Processed, ledger.Processed) {
		warnings = append(warnings, e.Warnings...)
	}
	contains(t, strings.Join(warnings, "\n"), `"c14"`, "timestamp_ntz", "Fabric")
	read := func(dir string) {
		t.Helper()
		table := trino.Table(dir)
		findEach(t, spark, spark.Table(dir), typeSamples, inSpark)
		findEach(t, trino, table, typeSamples, inTrino)
		equal(t, "Spark", spark.SQL("SELECT a, m, r FROM "+spark.Table(dir)+" WHERE r.n = 7"), "[1, null]|{k -> 1500-03-01}|{[{1.5}], 7}")
		equal(t, "Trino", trino.SQL("SELECT a, m, r FROM "+table+" WHERE r.n = 7"), `[1,null]|{"k":"1500-03-01"}|[[[1.5]],7]`)
	}
	read(s.root.URL("lake"))

	spark.SQL("ALTER TABLE " + spark.Table(s.root.URL("lake")) + " SET TBLPROPERTIES ('delta.checkpointInterval' = '2', 'delta.checkpoint.writeStatsAsStruct' = 'true')")
	for id := 2; id < 4; id++ {
		s.put("landing/nulls.jsonl", fmt.Sprintf(`{"id":%d}`, id))
		s.run(ledger.Processed)
	}
	dir := s.fromCheckpoint()
	contains(t, string(testenv.Python(t, `
import glob, sys, pyarrow.parquet
print(pyarrow.parquet.read_metadata(glob.glob(sys.argv[1] + "/_delta_log/*.parquet")[0]).created_by)`, dir)), "lakedrop")
	read(dir)
}

func TestSparkAndTrinoReadEveryTypeOfPartition(t *testing.T) {
	spark, trino := testenv.Spark(t), testenv.Trino(t)
	partitioned := func(samples []typeSample) (dir, warnings string) {
		s := diskSite(t)
		var names []string
		for i := range samples {
			names = append(names, fmt.Sprint("c", i))
		}
		s.flow(fromLanding, "table: {url: @/lake, partition_by: ["+strings.Join(names, ", ")+"], columns: ["+s.putSamples(samples, "")+"]}")
		entries := s.run(ledger.Processed, ledger.Processed)
		return s.root.URL("lake"), strings.Join(append(entries[0].Warnings, entries[1].Warnings...), "\n")
	}
	plain := slices.DeleteFunc(slices.Clone(typeSamples), func(c typeSample) bool {
		return slices.Contains([]string{"timestamp", "timestamp_ntz", "binary", "string", "byte", "short", "decimal(9,2)"}, c.kind)
	})
	plain = append(plain, typeSample{"string", "string", "varchar", "a/b=50% ü+", "_x:#?."})
	dir, warnings := partitioned(plain)
	equal(t, "warnings", []string{warnings}, "")
	findEach(t, spark, spark.Table(dir), plain, inSpark)
	findEach(t, trino, trino.Table(dir), plain, inTrino)

	times := typeSamples[len(typeSamples)-2:]
	dir, warnings = partitioned(times)
	contains(t, warnings, `partitioned by the timestamp "c0"`, "Trino")
	findEach(t, spark, spark.Table(dir), times, inSpark)
	if rows, err := trino.Try("SELECT * FROM " + trino.Table(dir)); err == nil {
		t.Errorf("Trino read %q, so the warning is out of date", rows)
	}
}

func TestSparkReadsOldDaysAlsoFromAFileThatCouldBeCopied(t *testing.T) {
	spark, s := testenv.Spark(t), diskSite(t)
	s.flow(fromLanding, "table: {url: @/lake}")
	s.put("landing/.keep", "")
	testenv.Python(t, `
import datetime as dt, sys, pyarrow as pa, pyarrow.parquet as pq
for id, day, time in (1, dt.date(1, 1, 1), dt.datetime(2026, 1, 1)), (2, dt.date(2026, 1, 1), dt.datetime(1899, 12, 30)):
    pq.write_table(pa.table({"id": [id], "days": [[day]], "time": pa.array([time], pa.timestamp("us", "UTC"))}), f"{sys.argv[1]}/{id}.parquet")
`, s.root.URL("landing"))
	s.run(ledger.Processed, ledger.Processed)
	for _, mode := range []string{"EXCEPTION", "LEGACY"} {
		equal(t, mode, spark.SQL("SET spark.sql.parquet.datetimeRebaseModeInRead="+mode, "SELECT * FROM "+spark.Table(s.root.URL("lake"))+" ORDER BY id"),
			"1|[0001-01-01]|2026-01-01 00:00:00", "2|[2026-01-01]|1899-12-30 00:00:00")
	}
}

func TestSparkWorksOnTheTableMeanwhile(t *testing.T) {
	spark, trino, s := testenv.Spark(t), testenv.Trino(t), diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive)
	first, want := customers(0, 10, 0)
	s.put("landing/first.csv", first)
	s.run(ledger.Processed)
	table := spark.Table(s.root.URL("lake"))
	spark.SQL("SET spark.databricks.delta.retentionDurationCheck.enabled=false", "ALTER TABLE "+table+" SET TBLPROPERTIES ('delta.checkpointInterval' = '7')")

	next := 100
	load := func() error {
		csv, good := customers(next, 1, 0)
		next, want = next+1, append(want, good...)
		if err := os.WriteFile(s.root.URL(fmt.Sprintf("landing/%d.csv", next)), []byte(csv), 0o600); err != nil {
			return err
		}
		_, err := s.tryRun()
		return err
	}
	// meanwhile loads files before and while Spark works. Spark gives up on some races, and is then asked again.
	meanwhile := func(statement string) {
		t.Helper()
		var work sync.WaitGroup
		var failure error
		done := make(chan struct{})
		work.Go(func() {
			defer close(done)
			for {
				if _, failure = spark.Try(statement); failure == nil || !strings.Contains(failure.Error(), "Concurrent") {
					return
				}
			}
		})
		defer work.Wait()
		for range 8 {
			must(t, load())
			select {
			case <-done:
			case <-time.After(200 * time.Millisecond):
			}
		}
		work.Wait()
		must(t, failure)
	}
	meanwhile("INSERT INTO " + table + " VALUES (1000, 'theirs'), (1001, 'theirs')")
	meanwhile("DELETE FROM " + table + " WHERE id < 5")
	meanwhile("MERGE INTO " + table + " t USING (VALUES (1001, 'merged'), (1002, 'merged') AS v(id, name)) v ON t.id = v.id " +
		"WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *")
	meanwhile("OPTIMIZE " + table)
	meanwhile("VACUUM " + table + " RETAIN 1 HOURS")
	spark.SQL("VACUUM " + table + " RETAIN 0 HOURS")
	spark.Checkpoint(s.root.URL("lake"))
	s.put("landing/first.csv", first)
	s.run(ledger.Duplicate)
	for range 7 {
		must(t, load())
	}

	want = append(want[5:], "1000|theirs", "1001|merged", "1002|merged")
	dir := s.fromCheckpoint()
	equal(t, "delta-rs", s.customers(), want...)
	for name, engine := range map[string]reader{"Spark": spark, "Trino": trino} {
		equal(t, name, engine.SQL("SELECT * FROM "+engine.Table(dir)+" ORDER BY id"), want...)
	}
}

func TestRegisterWarnsOfWhatEnginesCannotRead(t *testing.T) {
	s := diskSite(t)
	s.flow("table: {url: @/lake, register: true}")
	s.put("lake/.keep", "")
	testenv.Python(t, `
import datetime, sys, pyarrow, pyarrow.parquet
for name in "ab":
    pyarrow.parquet.write_table(pyarrow.table({"at": [datetime.datetime(2026, 1, 1)]}), f"{sys.argv[1]}/{name}.parquet")
`, s.root.URL("lake"))
	entries := s.run(ledger.Processed, ledger.Processed)
	contains(t, strings.Join(entries[0].Warnings, "\n"), "timestamp_ntz", "Fabric")
	equal(t, "warnings of the second file", entries[1].Warnings)
}
