package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lakedrop/lakedrop/local/internal/doctor"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// asked returns doctor's questions as "flow key", and the lines that it gives each flow.
func asked(t *testing.T) (questions []string, lines map[string][]string) {
	t.Helper()
	out, _ := runHere(t, exitDone, "doctor", "--json")
	lines = map[string][]string{}
	for line := range strings.Lines(out) {
		var finding doctor.Finding
		if err := json.Unmarshal([]byte(line), &finding); err != nil {
			t.Fatal(err)
		}
		if _, keep, _ := strings.Cut(finding.Fix, "that result with "); finding.Question != "" {
			questions, lines[finding.Flow] = append(questions, finding.Flow+" "+string(finding.Question)), append(lines[finding.Flow], keep)
		}
	}
	return questions, lines
}

func TestDoctorListsTheQuestionsThatAnEarlierReleasesHistoryShows(t *testing.T) {
	stored, err := txtar.ParseFile("testdata/format2-history.txtar")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	t.Chdir(dir)
	for _, file := range stored.Files {
		putFile(t, file.Name, strings.ReplaceAll(string(file.Data), "ROOT", filepath.ToSlash(dir)))
		if flow, archived := strings.CutPrefix(file.Name, "archive/"); archived {
			putFile(t, "in/"+flow[:strings.IndexByte(flow, '/')]+"/.keep", "")
		}
	}
	want := []string{
		"copied duplicates", "corrected resend", "drifted missing_columns", "drifted new_columns", "dumped escape", "late order_by",
		"merged duplicates", "merged sequence_by", "merged threshold", "parts manifest", "shrunk max_shrink", "zoned timezone",
	}
	before := textBelow(t, ".")
	got, lines := asked(t)
	if !slices.Equal(got, want) || textBelow(t, ".") != before {
		t.Fatalf("doctor lists %q, or has written something", got)
	}
	out, _ := runHere(t, exitDone, "doctor")
	wantText(t, out, "ask   corrected: resend", "repeats 1 of the 2 rows", "12 questions to decide")

	// Without the bytes, a name that came again is in doubt, and what left no warning is not seen.
	if err := os.Rename("archive", "expired"); err != nil {
		t.Fatal(err)
	}
	if got, _ := asked(t); !slices.Equal(got, slices.Insert(slices.Clone(want[:len(want)-1]), 2, "daily resend")) {
		t.Errorf("without the archive it lists %q", got)
	}
	if err := os.Rename("expired", "archive"); err != nil {
		t.Fatal(err)
	}

	addLines(t, lines)
	if got, _ := asked(t); len(got) > 0 {
		t.Errorf("with its own lines it lists %q", got)
	}
	sendAgain(t, stored)
}

// addLines writes lines such as "table: {resend: add}" into their flows.
func addLines(t *testing.T, lines map[string][]string) {
	var settings struct {
		Defaults any
		Flows    map[string]map[string]any
	}
	err := yaml.Unmarshal([]byte(fileText(t, "lakedrop.yaml")), &settings)
	for flow, added := range lines {
		for _, line := range added {
			var sections map[string]any
			err = errors.Join(err, yaml.Unmarshal([]byte(line), &sections))
			for name, section := range sections {
				if had, is := settings.Flows[flow][name].(map[string]any); is {
					maps.Copy(section.(map[string]any), had)
				}
				settings.Flows[flow][name] = section
			}
		}
	}
	text, marshalErr := yaml.Marshal(settings)
	if err := errors.Join(err, marshalErr); err != nil {
		t.Fatal(err)
	}
	putFile(t, "lakedrop.yaml", string(text))
}

// sendAgain gives an empty project the stored files, in their order, and wants each to end as it did.
func sendAgain(t *testing.T, stored *txtar.Archive) {
	var history []ledger.Entry
	content := map[string]string{}
	for _, file := range stored.Files {
		var line struct{ Data ledger.Entry }
		if content["ROOT/"+file.Name] = string(file.Data); strings.Contains(file.Name, "/history/") && json.Unmarshal(file.Data, &line) == nil {
			history = append(history, line.Data)
		}
	}
	slices.SortFunc(history, func(a, b ledger.Entry) int { return a.Time.Compare(b.Time) })
	if err := os.RemoveAll(".lakedrop"); err != nil || len(history) == 0 {
		t.Fatal(err)
	}
	for i, e := range history {
		path := strings.TrimPrefix(e.Source, "ROOT/")
		putFile(t, path, content[e.ArchivedTo])
		age(t, path, time.Duration(len(history)-i)*time.Minute)
		out, _ := runHere(t, exitDone, "run", "--json", "--flow", e.Flow)
		wantText(t, out, fmt.Sprintf(`"outcome":%q,"rows_read":%d,"rows_loaded":%d,`, e.Outcome, e.RowsRead, e.RowsLoaded))
	}
}
