package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// holding lists the files below some folders that have a text.
func holding(t *testing.T, text string, dirs ...string) (paths []string) {
	t.Helper()
	for _, dir := range dirs {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.Contains(fileText(t, path), text) {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

func idOfFile(t *testing.T, name string) string {
	t.Helper()
	out, _ := runHere(t, 0, "history", "--json", "--name", name)
	return regexp.MustCompile(`"id":"([^"]*)"`).FindStringSubmatch(out)[1]
}

func TestRetentionLeavesNoValueAndSparesOpenRejects(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "flows: {orders: {source: {url: landing, min_age: 0s}, table: {url: lake, columns: [{name: id, type: long}, {name: note, type: string}]}}}")
	putFile(t, "landing/kept.csv", "id,note\nsecret-kept,x\n")
	runHere(t, 3, "run")
	if err := os.Remove("landing/kept.csv"); err != nil {
		t.Fatal(err)
	}
	archivingFlow(t, "", "retention: 90d")
	putFile(t, "landing/good.csv", "id,note\n1,secret-good\n")
	putFile(t, "landing/partial.csv", "id,note\n2,secret-loaded\nsecret-bad,x\n")
	putFile(t, "landing/open.csv", "id,note\nstays-open,x\n")
	putFile(t, "archive/processed/2001-01-01/stranger.csv", "stays-strange")
	putFile(t, "landing/asked.csv", "id,note,secret-header\n5,x,y\n")
	runHere(t, 3, "run")
	runHere(t, 0, "dismiss", idOfFile(t, "asked.csv"), idOfFile(t, "partial.csv"), idOfFile(t, "kept.csv"))
	runHere(t, 0, "run")
	before := holding(t, "stays-", ".lakedrop", "archive")
	for _, text := range []string{"secret-good", "secret-header", "secret-kept"} {
		if len(holding(t, text, ".lakedrop")) == 0 || len(holding(t, "secret-", "archive")) != 5 {
			t.Fatalf("%s has gone before its time: the archive has %v", text, holding(t, "secret-", "archive"))
		}
	}

	archivingFlow(t, "", "retention: 1ns")
	runHere(t, 0, "run")
	if left := holding(t, "secret-", ".lakedrop", "archive"); left != nil {
		t.Errorf("values are left in %v", left)
	}
	if after := holding(t, "stays-", ".lakedrop", "archive"); !slices.Equal(after, before) || len(after) < 3 {
		t.Errorf("of %v, only %v are left", before, after)
	}
	good := idOfFile(t, "good.csv")
	out, _ := runHere(t, 0, "history", good)
	wantText(t, out, "processed", "under archive.retention")
	wantFindings(t, verified(t, 0).Notices)
	runHere(t, 0, "status", "--html", "page.html")
	runHere(t, 0, "rejects", "--all")

	// The reject has its turn once it is closed.
	runHere(t, 0, "dismiss", idOfFile(t, "open.csv"))
	runHere(t, 0, "run")
	if left := holding(t, "stays-open", ".lakedrop", "archive"); left != nil {
		t.Errorf("values are left in %v", left)
	}

	archivingFlow(t, "", "")
	putFile(t, "landing/good.csv", "id,note\n1,secret-good\n")
	out, _ = runHere(t, 0, "run")
	wantText(t, out, "duplicate")
	loadOrders(t, 7)
	_, notes := runHere(t, 1, "reload", good)
	wantText(t, notes, "archive.retention deleted its copy")
	_, notes = runHere(t, 1, "reload", "--since", "1d")
	wantText(t, notes, "nothing has changed", "2 of the 3 files")
	out, notes = runHere(t, 0, "reload", "--since", "1d", "--force")
	wantText(t, out+notes, "1 file: 1 processed", "left out of the reload")
	runHere(t, 0, "undo", good)
	wantRowCount(t, 2)
}

func TestRetentionDeletesNothingInDoubt(t *testing.T) {
	for name, meddle := range map[string]func(archived string) error{
		"other bytes": func(archived string) error { return os.WriteFile(archived, []byte("id,note\n9,note-of-0\n"), 0o666) },
		"a linked file": func(archived string) error {
			moved, _ := filepath.Abs("elsewhere.csv")
			return errors.Join(os.Rename(archived, moved), os.Symlink(moved, archived))
		},
		"a linked folder": func(archived string) error {
			moved, _ := filepath.Abs("elsewhere")
			return errors.Join(os.Rename(filepath.Dir(archived), moved), os.Symlink(moved, filepath.Dir(archived)))
		},
		"no record": func(string) error { return os.RemoveAll(".lakedrop/v1/records") },
		"a copy of the project": func(string) error {
			copied := filepath.Join(filepath.Dir(os.Getenv("PWD")), "copy")
			return errors.Join(os.CopyFS(copied, os.DirFS(".")), os.RemoveAll(copied+"/archive"), os.Chdir(copied))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			archivingFlow(t, "", "")
			loadOrders(t, 0)
			archived, _ := filepath.Abs(holding(t, "note-of-0", "archive")[0])
			if err := meddle(archived); err != nil {
				t.Fatal(err)
			}
			archivingFlow(t, "", "retention: 1ns")
			runHere(t, 0, "run")
			wantText(t, fileText(t, archived), "note-of-0")
		})
	}
}
