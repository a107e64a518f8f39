package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// outcomes runs a command with --json, and returns its files.
func outcomes(t *testing.T, wantCode int, args ...string) []ledger.Entry {
	t.Helper()
	out, _ := runHere(t, wantCode, append(args, "--json")...)
	return entriesIn(t, out)
}

func entriesIn(t *testing.T, out string) (entries []ledger.Entry) {
	t.Helper()
	for line := range strings.Lines(out) {
		var e ledger.Entry
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		entries = append(entries, e)
	}
	return entries
}

func TestAFormatFlagOfReplayHoldsForThatFileAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	configure := func(rule string) {
		putFile(t, "lakedrop.yaml", "flows: {f: {source: {url: in, min_age: 0s}, archive: {url: done}, "+
			"table: {url: lake, columns: [{name: id, type: long"+rule+"}, {name: word, type: string}]}}}")
	}
	wantWords := func(words ...string) {
		t.Helper()
		out, _ := runHere(t, exitDone, "show", "f")
		wantText(t, out, words...)
	}
	configure(", max: 5")
	putFile(t, "in/monday.csv", "id,word\n1,Gr\xfc\xdfe\n9,Ma\xdf\n")
	id := string(outcomes(t, exitRejected, "run")[0].ID)
	runHere(t, exitUsage, "replay", id, "--encoding", "klingon")
	runHere(t, exitUsage, "replay", id, "--accept", "anything")
	runHere(t, exitUsage, "replay", id, "--mode", "replace")
	if e := outcomes(t, exitDone, "replay", id, "--encoding", "windows-1252")[0]; e.Outcome != ledger.Partial || len(e.Given.Format) != 1 {
		t.Fatalf("the replay came to %+v", e)
	}
	putFile(t, "in/tuesday.csv", "id,word\n2,Süß\n")
	runHere(t, exitDone, "run")
	wantWords("2 rows", "Grüße", "Süß")

	configure("")
	runHere(t, exitDone, "replay", id)
	wantWords("3 rows", "Grüße", "Maß", "Süß")
	if reloaded := outcomes(t, exitDone, "reload", "--since", "1d"); len(reloaded) != 2 {
		t.Fatalf("reloaded %+v", reloaded)
	}
	wantWords("3 rows", "Grüße", "Maß", "Süß")
}
