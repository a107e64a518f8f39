//go:build unix

package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// modesBelow returns the permissions of the files below the folders, each once.
func modesBelow(t *testing.T, dirs ...string) (modes []fs.FileMode) {
	t.Helper()
	for _, dir := range dirs {
		files := 0
		err := filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				files, modes = files+1, append(modes, info.Mode().Perm())
			}
			return err
		})
		if err != nil || files == 0 {
			t.Fatalf("%s has %d files: %v", dir, files, err)
		}
	}
	slices.Sort(modes)
	return slices.Compact(modes)
}

func TestNothingThatAFileLeavesHasMorePermissions(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o022))
	for _, c := range []struct {
		source, want fs.FileMode
		setting      string
	}{{0o600, 0o600, ""}, {0o440, 0o440, ""}, {0o644, 0o644, ""}, {0o600, 0o664, "file_mode: 0664"}, {0o644, 0o600, "file_mode: 600"}} {
		t.Chdir(t.TempDir())
		putFile(t, "lakedrop.yaml", `
x-table: &table {url: "lake/{flow}", columns: [{name: id, type: long}]}
defaults: {source: {url: "in/{flow}", min_age: 0s}, archive: {url: "archive/{flow}"}, `+c.setting+`}
flows:
  moved: {table: *table}
  linked: {table: *table}
  kept: {table: *table, archive: none}
  copied: {copy: {url: out/copied}}
  split: {copy: {url: out/split, input: records, name: "{{.Stem}}-{{.Record.id}}"}}
  swapped: {copy: {url: out/swapped, command: [sh, -c, 'cat "$0" >"$0.new" && mv "$0.new" "$0"']}}`)
		for _, flow := range []string{"moved", "linked", "kept", "copied", "split", "swapped"} {
			for name, text := range map[string]string{"partial.csv": "id\n1\nx\n", "whole.csv": "other\n1\n"} {
				path := filepath.Join("in", flow, name)
				putFile(t, path, text)
				err := os.Chmod(path, c.source)
				if flow == "linked" {
					// A file with a second name is archived by copying its bytes.
					err = errors.Join(err, os.Link(path, name))
				}
				if err != nil {
					t.Fatal(err)
				}
			}
		}
		runHere(t, exitRejected, "run")
		if got := modesBelow(t, "archive", "out/copied", "out/split", "out/swapped", ".lakedrop/v1/rejects"); !slices.Equal(got, []fs.FileMode{c.want}) {
			t.Errorf("from %v with %q: %v", c.source, c.setting, got)
		}
		if got := modesBelow(t, ".lakedrop/v1/kept"); !slices.Equal(got, []fs.FileMode{c.want}) {
			t.Errorf("kept from %v with %q: %v", c.source, c.setting, got)
		}
	}
}

func TestInitsCopyIsReadyAndAsPrivateAsTheSample(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("orders.csv", []byte("id\n1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	runHere(t, exitDone, "init", "orders.csv")
	if info, err := os.Stat("landing/orders/orders.csv"); err != nil || info.Mode().Perm() != 0o600 || time.Since(info.ModTime()) < time.Minute {
		t.Errorf("the copy is %+v: %v", info, err)
	}
}
