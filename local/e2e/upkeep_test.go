package e2e

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/upkeep"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func customersWith(keys string) string {
	return strings.TrimSuffix(toCustomers, "}") + ", " + keys + "}"
}

// putCustomers drops a file of one row for each id.
func (s *site) putCustomers(first, count int) (rows []string, outcomes []ledger.Outcome) {
	for id := first; id < first+count; id++ {
		csv, good := customers(id, 1, 0)
		s.put(fmt.Sprintf("landing/%d.csv", id), csv)
		rows, outcomes = append(rows, good...), append(outcomes, ledger.Processed)
	}
	return rows, outcomes
}

func (s *site) liveFiles() (live int) {
	snapshot, err := delta.Open(s.root.Sub("lake")).Snapshot(s.t.Context())
	must(s.t, err)
	for f, err := range snapshot.Files(s.t.Context()) {
		if must(s.t, err); !f.Removed {
			live++
		}
	}
	return live
}

func (s *site) dataFiles() []string {
	return slices.DeleteFunc(s.files("lake"), func(key string) bool { return strings.HasPrefix(key, "_") })
}

func (s *site) flows() *flow.Set {
	set, err := flow.Open(s.t.Context(), s.config(), s.options)
	must(s.t, err)
	return set
}

func (s *site) upkeep() *upkeep.Table {
	table, err := upkeep.Open(s.t.Context(), s.flows(), s.root.URL("lake"))
	must(s.t, err)
	return table
}

// ageTable dates the table's files back.
func (s *site) ageTable(by time.Duration) {
	must(s.t, filepath.WalkDir(s.root.URL("lake"), func(path string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(path, time.Now().Add(-by), time.Now().Add(-by))
	}))
}

func TestRunCompactsWhenItPaysAndVacuumDeletesTheOldFiles(t *testing.T) {
	onEveryStore(t, func(t *testing.T, newSite func(*testing.T) *site) {
		s := newSite(t)
		s.flow(fromLanding, toArchive, customersWith(`resend: replace, compact: true, properties: {delta.deletedFileRetentionDuration: interval 0 seconds}`))
		want, outcomes := s.putCustomers(0, 9)
		s.run(outcomes...)
		equal(t, "live files below the threshold", []int{s.liveFiles()}, 9)
		more, outcomes := s.putCustomers(9, 3)
		s.run(outcomes...)
		equal(t, "live files", []int{s.liveFiles()}, 1)

		s.put("landing/0.csv", "id,name\n0,corrected\n")
		s.run(ledger.Processed)
		want[0] = "0|corrected"
		time.Sleep(5 * time.Millisecond)
		done, _, err := s.upkeep().Vacuum(t.Context(), delta.VacuumOptions{Force: true})
		must(t, err)
		equal(t, "deleted, and left", []int{done.Files, len(s.dataFiles())}, 13, 2)
		equal(t, "rows", s.copyOf("lake").customers(), append(want, more...)...)
	})
}

func TestTheTimerVacuumsDailyAndSparesAFileThatWaits(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toArchive, toCustomers)
	want, outcomes := s.putCustomers(0, 1)
	s.run(outcomes...)
	more, _ := s.putCustomers(1, 1)
	s.inject(func(_, key string) bool { return strings.Contains(key, "_delta_log/") })
	if _, err := s.tryRun(); err == nil {
		t.Fatal("the commit did not fail")
	}
	s.inject(nil)
	before := s.dataFiles()
	const orphan = "lake/part-00000-00000000-0000-4000-8000-000000000000.snappy.parquet"
	s.put(orphan, "left by a crash")
	s.ageTable(8 * 24 * time.Hour)

	// The file waits in the work area of a flow that has since been renamed.
	s.configure("flows:\n  g:\n    source: {url: @/other}\n    " + customersWith("vacuum: true"))
	tick := func() {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		must(t, dispatch.Handle(ctx, s.flows(), dispatch.List, event.Event{Kind: event.Timer}))
	}
	tick()
	equal(t, "data files", s.dataFiles(), before...)
	s.put(orphan, "left by a crash")
	s.ageTable(8 * 24 * time.Hour)
	tick()
	equal(t, "data files on the same day", []int{len(s.dataFiles())}, 3)

	s.flow(fromLanding, toArchive, toCustomers)
	equal(t, "attempt", []int{s.run(ledger.Processed)[0].Attempt}, 1)
	equal(t, "rows", s.customers(), append(want, more...)...)
}

func TestSparkAndTrinoReadOnAfterOurUpkeepOfSparksTable(t *testing.T) {
	spark, trino, s := testenv.Spark(t), testenv.Trino(t), diskSite(t)
	table := spark.Table(s.root.URL("lake"))
	spark.SQL("CREATE TABLE "+table+" USING delta PARTITIONED BY (name) TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true) "+
		"AS SELECT /*+ COALESCE(1) */ id, 'n' || id % 2 AS name FROM range(100, 104)",
		"DELETE FROM "+table+" WHERE id < 102")
	s.flow(fromLanding, toArchive, "table: {url: @/lake, properties: {owner.team: sales, delta.checkpointInterval: 2, "+
		"delta.deletedFileRetentionDuration: interval 0 seconds, delta.logRetentionDuration: interval 0 seconds}}")
	s.put("landing/a.csv", "id,name\n0,n0\n")
	s.run(ledger.Processed)
	joined, err := s.upkeep().Compact(t.Context(), false)
	must(t, err)
	equal(t, "removed and added", []int{joined.Removed, joined.Added}, 2, 1)
	s.put("landing/b.csv", "id,name\n1,n1\n")
	s.run(ledger.Processed)
	s.ageTable(time.Hour)
	done, _, err := s.upkeep().Vacuum(t.Context(), delta.VacuumOptions{Force: true})
	must(t, err)
	if done.Files != 2 || done.LogFiles == 0 {
		t.Errorf("vacuum: %+v", done)
	}
	want := []string{"0|n0", "1|n1", "102|n0", "103|n1"}
	equal(t, "Spark", spark.SQL("SELECT id, name FROM "+spark.Table(s.copyOf("lake").root.URL("lake"))+" ORDER BY id"), want...)

	// Trino 434 fails on a deletion vector in a partitioned table, and the last one goes now.
	_, err = s.upkeep().Compact(t.Context(), false)
	must(t, err)
	s.ageTable(time.Hour)
	_, _, err = s.upkeep().Vacuum(t.Context(), delta.VacuumOptions{Force: true})
	must(t, err)
	equal(t, "vectors", slices.DeleteFunc(s.dataFiles(), func(key string) bool { return !strings.HasSuffix(key, ".bin") }))
	equal(t, "Trino", trino.SQL("SELECT id, name FROM "+trino.Table(s.root.URL("lake"))+" ORDER BY id"), want...)
	equal(t, "property", spark.SQL("SHOW TBLPROPERTIES "+table+" ('owner.team')"), "owner.team|sales")
}
