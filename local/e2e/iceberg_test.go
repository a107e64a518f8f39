package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/internal/report"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const storyColumns = `{name: id, type: long}, {name: region, type: string}, {name: day, type: date}, {name: name, type: string}, ` +
	`{name: amount, type: "decimal(12,2)"}, {name: big, type: "decimal(30,4)"}, {name: score, type: float}, {name: at, type: timestamp}, {name: ok, type: boolean}, ` +
	`{name: info, type: "struct<n:long>"}, {name: tags, type: "array<string>"}, {name: attrs, type: "map<string,long>"}, {name: seq, type: long}, {name: small, type: %s}`

// icebergStory is a table that goes through steps, with rows that a seed decides.
type icebergStory struct {
	*site
	random *rand.Rand
	spark  testenv.SparkEngine
	keys   string
	// These change with the story: whether it is mirrored, its columns, and its last file.
	mirrored, noted bool
	name, small     string
	files           int
	last            ledger.Entry
	unread          []icebergStep
}

func (s *icebergStory) configure() {
	s.flow(fromLanding, toArchive, "accept: [max_shrink]",
		fmt.Sprintf("table: {url: @/lake, iceberg: %t, new_columns: add, missing_columns: warn, %s, columns: ["+storyColumns+"]}", s.mirrored, s.keys, s.small))
}

func (s *icebergStory) row(id int) string {
	pick := func(texts ...string) string { return texts[s.random.IntN(len(texts))] }
	n, member, note := s.random.IntN(10), "", ""
	if s.noted {
		member, note = `,"extra":"e"`, `,"note":"n"`
	}
	return fmt.Sprintf(`{"id":%d,"region":%s,"day":"2026-01-0%d","name":"%s%d","amount":%s,"big":"12345678901234567890.000%d","score":%d.1,`+
		`"at":"2026-01-01T00:00:00.000%d01Z","ok":%t,"info":%s,"tags":%s,"attrs":{"k":%d},"small":%d,"seq":%d%s}`+"\n",
		id, pick(`"eu"`, `"a/b c%é+"`, "null"), 1+n%2, pick("", "é", strings.Repeat("z", 40)), n, pick("-1.50", "10.25", "null"), n, n,
		n, n > 2, pick(fmt.Sprintf(`{"n":%d%s}`, n, member), `{"n":4}`, "null"), pick(`["x",null]`, "null"), n, n, s.files, note)
}

func (s *icebergStory) load() {
	var text string
	for _, id := range s.random.Perm(8)[:4] {
		text += s.row(id)
	}
	s.files++
	s.last = s.sends(ledger.Processed, fmt.Sprintf("%c.jsonl", 'a'+s.files%2), s.files, text)
}

// do takes a step, of which another engine's are mirrored by the next run.
func (s *icebergStory) do(step string) {
	table := s.spark.Table(s.root.URL("lake"))
	switch step {
	case "a load":
		s.load()
	case "turning it on":
		s.mirrored = true
		s.configure()
		s.run()
	case "a new column":
		s.noted = true
		s.load()
	case "an undo":
		s.load()
		s.ask(ledger.Undone, s.last.ID, undo)
	case "a compaction":
		s.load()
		_, err := s.upkeep().Compact(s.t.Context(), false)
		must(s.t, err)
	case "an alteration, and an undo across it":
		s.load()
		s.alter("name>title", "small=string")
		s.name, s.small = "title", "string"
		s.configure()
		s.record("an alteration")
		s.ask(ledger.Undone, s.last.ID, undo)
	case "Spark's update":
		// Trino 434 reads no INT96 through Iceberg. The table of Spark's own, below, has those.
		s.spark.SQL("SET spark.sql.parquet.outputTimestampType = TIMESTAMP_MICROS", "UPDATE "+table+" SET ok = true WHERE id < 6")
		s.run()
	case "delta-rs's append":
		s.deltaRS("deltalake.write_deltalake(t, t.to_pyarrow_table().slice(0, 2), mode='append')")
		s.run()
	case "a vacuum":
		s.deltaRS("t.alter.set_table_properties({'delta.deletedFileRetentionDuration': 'interval 0 seconds'})")
		done, _, err := s.upkeep().Vacuum(s.t.Context(), delta.VacuumOptions{Force: true})
		must(s.t, err)
		equal(s.t, "files were deleted", []bool{done.Files > 0}, true)
	}
}

func (s *icebergStory) record(what string) {
	filters := []string{
		"id >= 5", "region = 'a/b c%é+'", "region IS NULL", "day > '2026-01-01'", "amount < 0.00", "big >= 12345678901234567890.0009", "score > 8.0",
		"`at` >= '2026-01-01T00:00:00.000901+00:00'", "`at` <= '2026-01-01T00:00:00.000101+00:00'", "info.n > 6", "amount IS NULL",
		s.name + " >= '" + strings.Repeat("z", 40) + "5'", s.name + " < '5'",
	}
	s.random.Shuffle(len(filters), func(i, j int) { filters[i], filters[j] = filters[j], filters[i] })
	if filters = filters[:4]; s.noted {
		filters[0] = "note IS NULL"
	}
	if s.mirrored {
		s.unread = append(s.unread, s.step(what, filters...))
	}
}

func TestEnginesReadThroughIcebergWhatSparkReadsThroughDelta(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("LAKEDROP_ICEBERG_SEEDS"))
	const altered = "an alteration, and an undo across it"
	stories := []struct {
		keys string
		// The steps come in any order between those that are first and last.
		first, steps, last []string
	}{
		{"resend: replace, partition_by: [region]", []string{"a load", "a load", "turning it on"}, []string{"a new column", "a compaction", altered}, []string{"Spark's update", "a vacuum"}},
		{"mode: merge, keys: [id], partition_by: [day]", []string{"turning it on", "a load"}, []string{"a new column", "an undo"}, []string{"delta-rs's append"}},
		{"mode: history, keys: [id], sequence_by: seq", []string{"turning it on", "a load"}, []string{"an undo"}, nil},
		{"mode: replace_partitions, partition_by: [day, region]", []string{"turning it on", "a load"}, []string{"an undo"}, nil},
		{"mode: replace", []string{"turning it on", "a load"}, []string{"an undo"}, nil},
	}
	for seed := range uint64(cmp.Or(seeds, 1)) {
		for i, story := range stories {
			t.Run(fmt.Sprintf("%s, seed %d", strings.Split(story.keys, ",")[0], seed), func(t *testing.T) {
				s := &icebergStory{site: diskSite(t), random: rand.New(rand.NewPCG(seed, uint64(i))), spark: testenv.Spark4(t), keys: story.keys, name: "name", small: "short"}
				steps := slices.Clone(story.steps)
				if seed > 0 {
					steps = slices.Clone(stories[0].steps)
				}
				s.random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
				s.configure()
				for _, step := range slices.Concat(story.first, steps, story.last) {
					// A vacuum takes away what earlier steps had.
					if step == "a vacuum" {
						allRead(t, s.spark, s.unread)
						s.unread = nil
					}
					if s.do(step); s.files > 0 {
						s.record(step)
					}
				}
				want := allRead(t, s.spark, s.unread)
				last := len(want) - 1
				equal(t, "the table has rows", []bool{len(want[last][0]) > 0}, true)
				trinoReads(t, testenv.Trino(t), s.unread[last], want[last])
			})
		}
	}
}

func (s *site) status() *report.Status {
	s.t.Helper()
	statuses, err := report.Look{Now: time.Now(), Since: time.Now()}.Statuses(s.t.Context(), s.flows().Flows)
	must(s.t, err)
	return statuses[0]
}

func TestATableOfSparksWithMappedColumnsAndDeletionVectors(t *testing.T) {
	s, spark := diskSite(t), testenv.Spark4(t)
	table := spark.Table(s.root.URL("lake"))
	spark.SQL("CREATE TABLE " + table + " USING DELTA PARTITIONED BY (`p-1`, d, ts) TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableDeletionVectors = true) AS " +
		"SELECT id, timestamp'2026-01-01 00:00:00.000901' AS `at`, 'x' AS gone, true AS `p-1`, -1.50 AS d, timestamp'1969-12-31 23:59:59.999999' AS ts FROM range(0, 3, 1, 1)")
	s.flow(fromLanding, toArchive, "table: {url: @/lake, iceberg: true, missing_columns: warn}")
	s.sends(ledger.Processed, "a.csv", 1, "id,at,d\n7,2026-01-02T00:00:00Z,2.25\n")
	before := s.step("a load", "d < 0.00", "`at` > '2026-01-01T00:00:00.000900+00:00'")

	spark.SQL("DELETE FROM " + table + " WHERE id = 1")
	s.sends(ledger.Processed, "b.csv", 2, "id\n8\n")
	equal(t, "the metadata", []string{s.step("").Metadata}, before.Metadata)
	contains(t, s.status().Alarm(), "Iceberg metadata is behind")
	contains(t, s.status().Unpublished[0].Error, "deletion vector", "PURGE")
	contains(t, s.doctor("iceberg").Detail, "deletion vector")
	_, _, err := s.upkeep().Vacuum(t.Context(), delta.VacuumOptions{})
	contains(t, fmt.Sprint(err), "no file is deleted")

	spark.SQL("REORG TABLE "+table+" APPLY (PURGE)", "ALTER TABLE "+table+" DROP COLUMN gone")
	s.alter("d>e")
	s.run()
	equal(t, "the alarm", []string{s.status().Alarm()}, "")
	after := s.step("a purge", "e < 0.00")
	// Readers are also given the folder, in which they find the newest version themselves.
	after.Metadata = s.root.URL("lake/" + iceberg.Home)
	equal(t, "rows", []int{len(allRead(t, spark, []icebergStep{before, after})[1][0])}, 4)

	metadata := s.files("lake/" + iceberg.Home)
	s.put("lake/stray/stray.parquet", "")
	s.ageTable(30 * 24 * time.Hour)
	spark.SQL("VACUUM " + table)
	equal(t, "what Spark's vacuum leaves", slices.Concat(s.files("lake/stray"), s.files("lake/"+iceberg.Home)), metadata...)
}

func TestIcebergFollowsLoadsOnEveryStore(t *testing.T) {
	onEveryStore(t, func(t *testing.T, newSite func(*testing.T) *site) {
		s := newSite(t)
		s.flow(fromLanding, toArchive, customersWith("iceberg: true"))
		for i := range 2 {
			_, outcomes := s.putCustomers(i, 1)
			s.run(outcomes...)
		}
		shown := s.step("")
		contains(t, s.get("lake/_iceberg/metadata/v2.metadata.json"), `"lakedrop.delta-version":"1"`, `"total-records":"2"`)
		if scheme, _, _ := strings.Cut(shown.Metadata, "://"); !slices.Contains([]string{"file", "s3", "abfss"}, scheme) {
			t.Errorf("no engine reads %s", shown.Metadata)
		}
	})
}

func TestFilesOfAMirroredTableHaveFieldIDsAndOutlastDeltaRSsVacuum(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, "table: {url: @/lake, iceberg: true}")
	s.put("landing/.keep", "")
	// Such a file is otherwise copied in, with the ids that it has.
	testenv.Python(t, `
import sys, pyarrow as pa, pyarrow.parquet as pq
pq.write_table(pa.table([[1]], schema=pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "7"})])), sys.argv[1])`, s.root.URL("landing/a.parquet"))
	s.run(ledger.Processed)
	// Nothing but the table then says that it is mirrored.
	s.flow(fromLanding, toArchive, "table: {url: @/lake}")
	s.sends(ledger.Processed, "b.csv", 1, "id\n2\n")
	_, err := s.upkeep().Compact(t.Context(), false)
	must(t, err)
	s.put("lake/stray.parquet", "")
	s.ageTable(30 * 24 * time.Hour)
	metadata := s.files("lake/" + iceberg.Home)
	s.deltaRS(`
import json, os, pyarrow.parquet as pq
[field] = json.load(open(sys.argv[1] + "/_iceberg/metadata/v3.metadata.json"))["schemas"][0]["fields"]
ids = [int(pq.read_schema(sys.argv[1] + "/" + name)[0].metadata[b"PARQUET:field_id"]) for name in os.listdir(sys.argv[1]) if name.startswith("part-")]
assert ids == [field["id"]] * 3, ids
assert "stray.parquet" in t.vacuum(retention_hours=168, dry_run=False, full=True)`)
	equal(t, "metadata", s.files("lake/"+iceberg.Home), metadata...)
}
