package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/local/internal/runner"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const sparksCommit = `{"commitInfo":{"operation":"WRITE","engineInfo":"Apache-Spark"}}` + "\n"

func removeDataFileOf(t *testing.T, version int) {
	t.Helper()
	if err := os.Remove("lake/" + regexp.MustCompile(`part-[^"]*parquet`).FindString(fileText(t, logEntry(version)))); err != nil {
		t.Fatal(err)
	}
}

func pointAtNewTable(t *testing.T) {
	t.Helper()
	putFile(t, "lakedrop.yaml", strings.Replace(fileText(t, "lakedrop.yaml"), "url: lake", "url: rebuilt", 1))
}

func TestVerifyHasAMergeWithASequenceRebuiltAfterALostDataFile(t *testing.T) {
	for _, mode := range []string{"merge", "history"} {
		t.Run(mode, func(t *testing.T) {
			t.Chdir(t.TempDir())
			archivingFlow(t, "mode: "+mode+", keys: [note], sequence_by: id", "")
			loadOrders(t, 0, 1)
			removeDataFileOf(t, 0)
			found := verified(t, 1).Failures
			wantText(t, found[0].Fix, "a new table")
			pointAtNewTable(t)
			followFix(t, found[0])
			verified(t, 0)
			wantRowCount(t, 2)
		})
	}
}

func TestVerifyFindsAnOverwrittenUndo(t *testing.T) {
	for name, c := range map[string]struct {
		keys string
		rows int
	}{"append": {"", 1}, "replace": {"mode: replace", 1}, "merge": {"mode: merge, keys: [id]", 1}} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			archivingFlow(t, c.keys, "")
			loadOrders(t, 0, 1)
			out, _ := runHere(t, 0, "history", "--name", "b.csv")
			runHere(t, 0, "undo", regexp.MustCompile(`\d{8}-[0-9a-f]{20}`).FindString(out))
			putFile(t, logEntry(3), sparksCommit)
			verified(t, 0)
			putFile(t, logEntry(2), sparksCommit)
			found := verified(t, 1).Failures
			wantFindings(t, found, "commit_gone b.csv")
			followFix(t, found[0])
			verified(t, 0)
			wantRowCount(t, c.rows)
		})
	}
}

func TestVerifyFindsRowsThatAnOverwrittenSnapshotHadReplaced(t *testing.T) {
	for _, way := range []string{"snapshot", "rebuild"} {
		t.Run(way, func(t *testing.T) {
			t.Chdir(t.TempDir())
			archivingFlow(t, "mode: replace", "")
			loadOrders(t, 0, 1, 2)
			putFile(t, logEntry(1), sparksCommit)
			wantRowCount(t, 2)
			found := verified(t, 1).Failures
			wantFindings(t, found, "commit_gone b.csv")
			wantText(t, found[0].Detail, "still has 1 row")
			if way == "snapshot" {
				loadOrders(t, 3)
			} else {
				pointAtNewTable(t)
				followFix(t, found[0])
			}
			verified(t, 0)
			wantRowCount(t, 1)
		})
	}
}

func TestVerifyGivesNoAdviceThatNeedsAnExpiredCopy(t *testing.T) {
	expired := func(t *testing.T, keys string) {
		t.Helper()
		t.Chdir(t.TempDir())
		archivingFlow(t, keys, "")
		loadOrders(t, 0, 1)
		archivingFlow(t, keys, "retention: 1ns")
		runHere(t, 0, "run")
	}
	t.Run("append", func(t *testing.T) {
		expired(t, "")
		removeDataFileOf(t, 0)
		wantText(t, verified(t, 1).Failures[0].Fix, "cannot be written again")
	})
	t.Run("merge", func(t *testing.T) {
		expired(t, "mode: merge, keys: [id]")
		removeDataFileOf(t, 0)
		wantText(t, verified(t, 1).Failures[0].Fix, "first try lakedrop reload --since 1970-01-01 --dry-run")
		_, notes := runHere(t, 1, "reload", "--since", "1970-01-01", "--dry-run")
		wantText(t, notes, "the archive no longer has")
		putFile(t, logEntry(1), sparksCommit)
		found := verified(t, 1).Failures
		wantText(t, found[len(found)-1].Fix, "today's values")
	})
	t.Run("doubled", func(t *testing.T) {
		expired(t, "")
		runHere(t, 0, "compact", "orders")
		entry := fileText(t, logEntry(2))
		name := regexp.MustCompile(`part-[^"]*parquet`).FindString(regexp.MustCompile(`\{"add".*`).FindString(entry))
		putFile(t, "lake/copy-"+name, fileText(t, "lake/"+name))
		again := strings.Join(regexp.MustCompile(`\{"(add|remove)".*\n`).FindAllString(entry, -1), "")
		putFile(t, logEntry(3), regexp.MustCompile(`,"tags":\{[^}]*\}`).ReplaceAllString(strings.Replace(again, name, "copy-"+name, 1), ""))
		loadOrders(t, 2)
		wantText(t, verified(t, 1).Failures[0].Fix, "a RESTORE would lose")
	})
}

func TestTheTimerFindsAnOverwrittenUndo(t *testing.T) {
	t.Chdir(t.TempDir())
	archivingFlow(t, "", "")
	loadOrders(t, 0, 1)
	out, _ := runHere(t, 0, "history", "--name", "b.csv")
	runHere(t, 0, "undo", regexp.MustCompile(`\d{8}-[0-9a-f]{20}`).FindString(out))

	// This process goes on remembering the undo.
	cfg, err := config.Load("lakedrop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	r, err := runner.New(t.Context(), cfg, flow.Options{Openers: openers()})
	if err != nil {
		t.Fatal(err)
	}
	f := r.Set.Flows[0]
	damageAnHourLater := func() *ledger.Alert {
		note, err := f.Ledger.Verified(t.Context(), f.Table.URL)
		note.Due = time.Now().Add(-time.Second)
		err = errors.Join(err, f.Ledger.SaveVerified(t.Context(), note))
		verify.Recent(t.Context(), f)
		damage, unread := f.Damage(t.Context())
		if err = errors.Join(err, unread); err != nil {
			t.Fatal(err)
		}
		return damage
	}
	putFile(t, logEntry(3), sparksCommit)
	if damage := damageAnHourLater(); damage != nil {
		t.Fatalf("it has found %+v", damage)
	}
	putFile(t, logEntry(2), sparksCommit)
	wantText(t, fmt.Sprint(damageAnHourLater()), "it was undone in version 2")
}
