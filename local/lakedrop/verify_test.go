package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

// archivingFlow makes a folder with one flow, whose table and archive take more keys.
func archivingFlow(t *testing.T, table, archive string) {
	t.Helper()
	putFile(t, "lakedrop.yaml", fmt.Sprintf("flows:\n  orders:\n    source: {url: landing, min_age: 0s}\n    archive: {url: archive, %s}\n"+
		"    table: {url: lake, columns: [{name: id, type: long}, {name: note, type: string}], %s}\n", archive, table))
}

// loadOrders runs one file for each id, so that each has its own commit.
func loadOrders(t *testing.T, ids ...int) {
	t.Helper()
	for _, id := range ids {
		putFile(t, fmt.Sprintf("landing/%c.csv", 'a'+id), fmt.Sprintf("id,note\n%d,note-of-%[1]d\n", id))
		runHere(t, 0, "run")
	}
}

func verified(t *testing.T, code int, args ...string) (r verify.Report) {
	t.Helper()
	out, _ := runHere(t, code, append([]string{"verify", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(out), &r); err != nil || r.OK != (code == 0) {
		t.Fatalf("%v: %s", err, out)
	}
	return r
}

// wantFindings takes each as its kind and its file's name.
func wantFindings(t *testing.T, found []verify.Finding, want ...string) {
	t.Helper()
	got := map[string]bool{}
	for _, f := range found {
		got[string(f.Kind)+" "+filepath.Base(f.Source)] = true
	}
	for _, each := range want {
		if !got[each] {
			t.Fatalf("got %+v, want %v", found, want)
		}
	}
	if len(found) != len(want) {
		t.Fatalf("got %+v, want %v", found, want)
	}
}

func followFix(t *testing.T, f verify.Finding) {
	t.Helper()
	_, command, found := strings.Cut(f.Fix, "with lakedrop ")
	if !found {
		t.Fatalf("no command in %q", f.Fix)
	}
	runHere(t, 0, strings.Fields(strings.ReplaceAll(command, "'", ""))...)
}

func wantRowCount(t *testing.T, rows int) {
	t.Helper()
	out, _ := runHere(t, 0, "show", "orders", "--json")
	wantText(t, out, fmt.Sprintf(`"rows":%d,`, rows))
}

func logEntry(version int) string { return fmt.Sprintf("lake/_delta_log/%020d.json", version) }

func TestVerifyFindsAnOverwrittenCommitAndItsFixMendsIt(t *testing.T) {
	for name, keys := range map[string]string{
		"append": "", "corrections": "resend: replace", "merge": "mode: merge, keys: [id]", "partitions": "mode: replace_partitions, partition_by: [id]",
		"history": "mode: history, keys: [note], sequence_by: id",
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			archivingFlow(t, keys, "")
			loadOrders(t, 0, 1, 2)
			if r := verified(t, 0); r.Files != 3 || r.Commits != 3 || r.DataFiles != 3 {
				t.Errorf("got %+v", r)
			}
			putFile(t, logEntry(1), `{"commitInfo":{"operation":"WRITE","engineInfo":"Apache-Spark"}}`+"\n")
			out, _ := runHere(t, 1, "verify")
			wantText(t, out, "orders: 1 failure", "b.csv", "version 1, which now holds another writer's WRITE")
			found := verified(t, 1).Failures
			wantFindings(t, found, "commit_gone b.csv")
			if strings.Contains(found[0].Fix, "a new table") {
				putFile(t, "lakedrop.yaml", strings.Replace(fileText(t, "lakedrop.yaml"), "url: lake", "url: rebuilt", 1))
			}
			followFix(t, found[0])
			verified(t, 0)
			wantRowCount(t, 3)
		})
	}
}

func TestVerifyFindsALostTableAndALostDataFile(t *testing.T) {
	t.Chdir(t.TempDir())
	archivingFlow(t, "", "")
	loadOrders(t, 0, 1)
	file := regexp.MustCompile(`part-[^"]*parquet`).FindString(fileText(t, logEntry(1)))
	for _, damage := range []func(string) error{func(name string) error { return os.Truncate(name, 4) }, os.Remove} {
		if err := damage("lake/" + file); err != nil {
			t.Fatal(err)
		}
		wantFindings(t, verified(t, 1).Failures, "data_file_missing b.csv")
	}
	followFix(t, verified(t, 1).Failures[0])
	verified(t, 0)
	wantRowCount(t, 2)

	if err := os.RemoveAll("lake"); err != nil {
		t.Fatal(err)
	}
	wantFindings(t, verified(t, 1).Failures, "commit_gone a.csv", "commit_gone b.csv")
	loadOrders(t, 2)
	found := verified(t, 1).Failures
	wantFindings(t, found, "commit_gone a.csv", "commit_gone b.csv")
	followFix(t, found[0])
	followFix(t, found[1])
	verified(t, 0)
	wantRowCount(t, 3)

	if err := os.RemoveAll("archive"); err != nil {
		t.Fatal(err)
	}
	wantFindings(t, verified(t, 0).Notices, "not_in_archive a.csv", "not_in_archive b.csv", "not_in_archive c.csv")
	_, notes := runHere(t, 1, "reload", "--since", "1d")
	wantText(t, notes, "nothing has changed", "3 of the 3 files")
}

func TestVerifyFindsTheDoublingOptimizeOfDeltaRs(t *testing.T) {
	t.Chdir(t.TempDir())
	archivingFlow(t, "", "")
	lake, _ := filepath.Abs("lake")
	// Older releases see the conflict.
	python := testenv.Installed(t, "peer/bin/python3")
	deltaRS := func(version int, statement string) {
		t.Helper()
		script := fmt.Sprintf("import os, sys, deltalake\nt = deltalake.DeltaTable(sys.argv[1], version=%d)\n%s\nos._exit(0)", version, statement)
		if out, err := exec.CommandContext(t.Context(), python, "-c", script, lake).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	loadOrders(t, 0, 1)
	runHere(t, 0, "compact", "orders")
	verified(t, 0)
	// It has read the table before that compaction, and commits after it.
	deltaRS(1, "t.optimize.compact()")
	wantRowCount(t, 4)
	loadOrders(t, 2)
	runHere(t, 0, "compact", "orders")
	found := verified(t, 1).Failures
	wantFindings(t, found, "rows_twice a.csv", "rows_twice b.csv")
	wantText(t, found[0].Fix, "RESTORE it to version 2")

	deltaRS(5, "t.restore(2)")
	followFix(t, found[0])
	wantRowCount(t, 3)
	wantFindings(t, verified(t, 0).Notices, "changed_by_another_engine .")

	deltaRS(7, "t.optimize.compact()\nt.delete('id = 1')")
	wantRowCount(t, 2)
	out, _ := runHere(t, 0, "verify")
	wantText(t, out, "orders: verified", "RESTORE has returned the table", "DELETE has taken out")
}

func TestVerifyFindsAFileThatIsAddedTwice(t *testing.T) {
	t.Chdir(t.TempDir())
	archivingFlow(t, "", "")
	loadOrders(t, 0, 1)
	add := regexp.MustCompile(`\{"add".*`).FindString(fileText(t, logEntry(1)))
	name := regexp.MustCompile(`part-[^"]*parquet`).FindString(add)
	putFile(t, "lake/copy-"+name, fileText(t, "lake/"+name))
	putFile(t, logEntry(2), strings.Replace(add, name, "copy-"+name, 1)+"\n")
	found := verified(t, 1).Failures
	wantFindings(t, found, "rows_twice b.csv")
	followFix(t, found[0])
	verified(t, 0)
	wantRowCount(t, 2)
}
