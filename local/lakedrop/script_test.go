package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this binary on PATH as lakedrop.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"lakedrop": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "capture": capture, "tree": tree, "await": await, "unescape": unescape,
		},
	})
}

// exits CODE ARG... runs lakedrop, which must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("lakedrop", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in the last stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// unescape FROM TO writes the bytes that a line spells as a Go string does, for those that a script cannot hold.
func unescape(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + strings.TrimSpace(ts.ReadFile(args[0])) + `"`)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(text), 0o666))
}

// tree DIR prints every folder and file below DIR, with each file's size and time.
func tree(ts *testscript.TestScript, _ bool, args []string) {
	root := ts.MkAbs(args[0])
	var out strings.Builder
	ts.Check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		out.WriteString(filepath.ToSlash(strings.TrimPrefix(path, root)))
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			out.WriteString(" " + strconv.FormatInt(info.Size(), 10) + " " + info.ModTime().String())
		}
		return out.WriteByte('\n')
	}))
	_, err := ts.Stdout().Write([]byte(out.String()))
	ts.Check(err)
}

// await PATTERN waits for a file whose path matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if found, _ := filepath.Glob(ts.MkAbs(args[0])); len(found) > 0 {
			return
		}
	}
	ts.Fatalf("nothing matches %s", args[0])
}

// runHere runs a command line in this process, in the current folder.
func runHere(t *testing.T, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	t.Setenv("LAKEDROP_CONFIG", "")
	var out, notes strings.Builder
	if code := execute(t.Context(), args, &out, &notes); code != wantCode {
		t.Fatalf("lakedrop %q: exit code %d, want %d\n%s%s", args, code, wantCode, &out, &notes)
	}
	return out.String(), notes.String()
}

func putFile(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in\n%s", part, got)
		}
	}
}
