package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func age(t *testing.T, path string, by time.Duration) {
	t.Helper()
	if err := os.Chtimes(path, time.Time{}, time.Now().Add(-by)); err != nil {
		t.Fatal(err)
	}
}

// wantRows holds a table against its rows with bars between their values, in sorted order.
func wantRows(t *testing.T, table string, want ...string) {
	t.Helper()
	out, _ := runHere(t, exitDone, "show", table, "--json", "--limit", "100")
	var shown struct {
		Rows [][]string `json:"first_rows"`
	}
	if err := json.Unmarshal([]byte(out), &shown); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range shown.Rows {
		got = append(got, strings.Join(row, "|"))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the table has %s, want %s", got, want)
	}
}

// idOf returns the id in the last line of a command's JSON.
func idOf(t *testing.T, out string) string {
	t.Helper()
	var line struct{ ID string }
	lines := strings.Split(strings.TrimSpace(out), "\n")
	if err := json.Unmarshal([]byte(lines[len(lines)-1]), &line); err != nil {
		t.Fatal(err)
	}
	return line.ID
}

// watching is a run --watch in this process, and what it has printed.
type watching struct {
	t     *testing.T
	ended chan struct{}
	mu    sync.Mutex
	said  strings.Builder
}

func startWatch(t *testing.T, flags ...string) *watching {
	t.Setenv("LAKEDROP_CONFIG", "")
	w := &watching{t: t, ended: make(chan struct{})}
	go func() {
		defer close(w.ended)
		execute(t.Context(), append([]string{"run", "--watch"}, flags...), w, w)
	}()
	t.Cleanup(func() { <-w.ended })
	return w
}

func (w *watching) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.said.Write(p)
}

func (w *watching) await(text string) {
	w.t.Helper()
	for limit, over := time.After(time.Minute), false; ; {
		w.mu.Lock()
		said := w.said.String()
		w.mu.Unlock()
		if strings.Contains(said, text) {
			return
		} else if over {
			w.t.Fatalf("the watch has not said %q:\n%s", text, said)
		}
		select {
		case <-w.ended:
			over = true
		case <-limit:
			over = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func TestAWatchWaitsForItsWorkArea(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "work: mount/work\nflows: {f: {source: {url: in, min_age: 0s}, table: {url: lake}}}")
	putFile(t, "in/a.csv", "id\n1\n")
	putFile(t, "mount", "no folder yet")
	w := startWatch(t, "--interval", "100ms")
	w.await("will be tried again")
	if err := os.Remove("mount"); err != nil {
		t.Fatal(err)
	}
	w.await("a.csv: processed")
}

func TestARejectOutlastsItsNameInAFlowWithoutAnArchive(t *testing.T) {
	const settings = "flows: {f: {source: {url: in, min_age: 0s}, table: {url: lake, resend: add, columns: [{name: id, type: long, max: %d}]}}}"
	for name, c := range map[string]struct {
		monday  string
		code    int
		closing string
		rows    []string
	}{
		"rejected, and replayed": {"id\n11\n", exitRejected, "replay", []string{"11", "2"}},
		"partial, and replayed":  {"id\n1\n11\n", exitDone, "replay", []string{"1", "11", "2"}},
		"partial, and undone":    {"id\n1\n11\n", exitDone, "undo", []string{"2"}},
		"dismissed":              {"id\n11\n", exitRejected, "dismiss", []string{"2"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			putFile(t, "lakedrop.yaml", fmt.Sprintf(settings, 9))
			putFile(t, "in/export.csv", c.monday)
			out, _ := runHere(t, c.code, "run", "--json")
			// In place, as cp does it.
			putFile(t, "in/export.csv", "id\n2\n")
			runHere(t, exitDone, "run")
			putFile(t, "lakedrop.yaml", fmt.Sprintf(settings, 99))
			runHere(t, exitDone, c.closing, idOf(t, out))
			wantRows(t, "f", c.rows...)
			if left, _ := filepath.Glob(".lakedrop/v1/kept/f/*"); len(left) > 0 {
				t.Errorf("the work area still has %q", left)
			}
		})
	}
}

func TestTheCopyOfARejectGoesWhenALaterFileReplacesIt(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "flows: {f: {source: {url: in, min_age: 0s}, table: {url: lake, mode: replace, columns: [{name: id, type: long}]}}}")
	copies := func(want int) {
		t.Helper()
		if kept, _ := filepath.Glob(".lakedrop/v1/kept/f/*"); len(kept) != want {
			t.Fatalf("the work area has %q", kept)
		}
	}
	putFile(t, "in/monday.csv", "id\nx\n")
	age(t, "in/monday.csv", time.Hour)
	runHere(t, exitRejected, "run")
	runHere(t, exitDone, "run")
	runHere(t, exitFailed, "status", "--check")
	copies(1)
	putFile(t, "in/tuesday.csv", "id\n1\n")
	runHere(t, exitDone, "run")
	runHere(t, exitDone, "run")
	runHere(t, exitDone, "status", "--check")
	copies(0)
}

func TestFilesThatAnotherJobMayHaveLoadedAreBlocked(t *testing.T) {
	const settings = "flows: {f: {source: {url: in, min_age: 0s%s}, table: {url: lake}, archive: {url: archive}}}"
	lastRun := time.Now().Add(-time.Hour)
	for operation, c := range map[string]struct {
		named, answer string
		rows          []string
	}{
		"COPY INTO":        {"COPY INTO", lastRun.Format(time.RFC3339), []string{"1", "3"}},
		"STREAMING UPDATE": {"Auto Loader", "beginning", []string{"1", "2", "3"}},
	} {
		t.Run(operation, func(t *testing.T) {
			t.Chdir(t.TempDir())
			putFile(t, "first.csv", "id\n1\n")
			runHere(t, exitDone, "load", "first.csv", "--table", "lake")
			putFile(t, "lake/_delta_log/00000000000000000001.json", fmt.Sprintf(`{"commitInfo":{"timestamp":%d,"operation":%q}}`, lastRun.UnixMilli(), operation))
			putFile(t, "lakedrop.yaml", fmt.Sprintf(settings, ""))
			putFile(t, "in/old.csv", "id\n2\n")
			age(t, "in/old.csv", 2*time.Hour)
			out, _ := runHere(t, exitFailed, "doctor")
			wantText(t, out, c.named, "source.start_after")
			putFile(t, "in/new.csv", "id\n3\n")
			// That a newer file has loaded makes the old one no safer.
			for range 2 {
				_, notes := runHere(t, exitFailed, "run")
				wantText(t, notes, "old.csv", c.named, "source.start_after")
			}
			wantRows(t, "f", "1", "3")
			out, _ = runHere(t, exitFailed, "status", "--check")
			wantText(t, out, "blocked", "source.start_after")

			putFile(t, "lakedrop.yaml", fmt.Sprintf(settings, ", start_after: '"+c.answer+"'"))
			runHere(t, exitDone, "run")
			wantRows(t, "f", c.rows...)
			out, _ = runHere(t, exitDone, "status", "--check")
			wantText(t, out, "up to date")
		})
	}
}

func TestAStreamThatBeginsAfterTheFlowBlocksNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", "flows: {f: {source: {url: in, min_age: 0s}, table: {url: lake}}}")
	putFile(t, "in/a.csv", "id\n1\n")
	runHere(t, exitDone, "run")
	putFile(t, "in/b.csv", "id\n2\n")
	putFile(t, "lake/_delta_log/00000000000000000001.json", fmt.Sprintf(`{"commitInfo":{"timestamp":%d,"operation":"STREAMING UPDATE"}}`, time.Now().Add(time.Second).UnixMilli()))
	runHere(t, exitDone, "run")
	wantRows(t, "f", "1", "2")
}

func TestNoValueOfAFlagIsLost(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "lakedrop.yaml", `{defaults: {source: {url: "in/{flow}", min_age: 0s}, table: {url: "lake/{flow}"}}, flows: {p: {}, q: {}, r: {}}}`)
	for _, flow := range []string{"p", "q", "r"} {
		putFile(t, "in/"+flow+"/a.csv", "id\n1\n")
	}
	for _, command := range []string{"run", "status", "history", "sql --for spark"} {
		out, _ := runHere(t, exitDone, strings.Fields(command+" --json --flow p --flow q")...)
		if wantText(t, out, `"flow":"p"`, `"flow":"q"`); strings.Contains(out, `"flow":"r"`) {
			t.Errorf("%s printed %s", command, out)
		}
	}
	for _, line := range []string{
		"list --flow p --flow q", "check in/p/a.csv --flow p --flow q", "reload --since 1d --flow p --flow q",
		"load in/p/a.csv --table t --table u", "history --name a --name b", "run -c lakedrop.yaml -c other.yaml",
	} {
		_, notes := runHere(t, exitUsage, strings.Fields(line)...)
		wantText(t, notes, "is given twice")
	}
	runHere(t, exitDone, "list", "--flow", "p", "--flow", "p")
}

func TestDoctorFailsTheDeleteWhenThatARunRefuses(t *testing.T) {
	for name, c := range map[string]struct{ columns, waiting string }{
		"inferred":  {waiting: "id,kind\n1,D\n"},
		"from_path": {columns: ", columns: [{name: id, type: long}, {name: day, type: long, from_path: day}]"},
		"renamed":   {columns: ", columns: [{name: id, type: long, from: [key]}]"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			putFile(t, "lakedrop.yaml", `flows: {f: {source: {url: in, min_age: 0s}, table: {url: lake, mode: merge, keys: [id], delete_when: "op = 'D'"`+c.columns+"}}}")
			if putFile(t, "in/.keep", ""); c.waiting != "" {
				putFile(t, "in/a.csv", c.waiting)
			}
			out, _ := runHere(t, exitFailed, "doctor")
			wantText(t, out, "delete_when", "1 problem to fix")
		})
	}
}
