package e2e

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func (s *site) copyFlow(keys string) { s.flow(fromLanding, toArchive, "copy: {url: @/out, "+keys+"}") }

// holds checks the whole target, temporary files included, against pairs of key and content.
func (s *site) holds(want ...string) {
	s.t.Helper()
	var got []string
	for _, key := range s.files("out") {
		got = append(got, key, s.get("out/"+key))
	}
	equal(s.t, "target", got, want...)
}

func TestCopyFlows(t *testing.T) {
	tests := map[string]func(*testing.T, *site){
		"conflicts": conflicts, "racing copies": racingCopies, "gzip": packed, "empty files": emptyFiles, "names": names,
		"records": records, "command": commandSeesTheDraft, "chained": chained, "faults": copyFaults,
	}
	onEveryStore(t, func(t *testing.T, newSite func(*testing.T) *site) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) { test(t, newSite(t)) })
		}
	})
}

func conflicts(t *testing.T, s *site) {
	s.put("out/a.txt", "old")
	for _, c := range []struct {
		rule, sent string
		outcome    ledger.Outcome
		held       string
	}{
		{"fail", "new 1", ledger.Reject, "old"},
		{"ignore", "new 2", ledger.Skipped, "old"},
		{"fail", "old", ledger.Processed, "old"},
		{"replace", "new 3", ledger.Processed, "new 3"},
	} {
		s.copyFlow("conflict: " + c.rule)
		s.put("landing/a.txt", c.sent)
		e := s.run(c.outcome)[0]
		s.holds("a.txt", c.held)
		equal(t, "archived", []string{s.get(e.ArchivedTo)}, c.sent)
		equal(t, "landing", s.files("landing"))
	}
}

func racingCopies(t *testing.T, s *site) {
	s.copyFlow("name: same.txt")
	for i := range 6 {
		s.put(fmt.Sprintf("landing/%d.txt", i), fmt.Sprint(i))
	}
	var wg sync.WaitGroup
	var ended [2][]ledger.Entry
	var failures [2]error
	for i := range ended {
		wg.Go(func() { ended[i], failures[i] = s.tryRun() })
	}
	wg.Wait()
	must(t, errors.Join(failures[:]...))
	all := slices.Concat(ended[:]...)
	won := slices.DeleteFunc(slices.Clone(all), func(e ledger.Entry) bool { return e.Outcome == ledger.Reject })
	equal(t, "files and winners", []int{len(all), len(won)}, 6, 1)
	s.holds("same.txt", s.get(won[0].ArchivedTo))
}

func packed(t *testing.T, s *site) {
	s.copyFlow("compression: gzip")
	s.put("landing/sub/a.txt", "hello")
	s.run(ledger.Processed)
	equal(t, "target", s.files("out"), "sub/a.txt")
	unpacker, err := gzip.NewReader(strings.NewReader(s.get("out/sub/a.txt")))
	must(t, err)
	plain, err := io.ReadAll(unpacker)
	must(t, err)
	equal(t, "content", []string{string(plain)}, "hello")
}

func emptyFiles(t *testing.T, s *site) {
	// A listing leaves an empty file on ADLS alone, since it may be open, so it is named by hand here.
	for _, c := range []struct {
		setting string
		outcome ledger.Outcome
		held    []string
	}{{"false", ledger.Skipped, nil}, {"true", ledger.Processed, []string{"true.txt", ""}}} {
		s.copyFlow("empty_files: " + c.setting)
		s.put("landing/"+c.setting+".txt", "")
		object, err := s.root.Sub("landing").Stat(t.Context(), c.setting+".txt")
		must(t, err)
		r, _ := s.open()
		entries, err := r.Load(t.Context(), r.Set.Flow("f"), []ledger.File{{Folder: s.root.URL("landing"), Object: object}}, ledger.Given{})
		must(t, err)
		equal(t, "outcome", []ledger.Outcome{entries[0].Outcome}, c.outcome)
		s.holds(c.held...)
	}
}

func names(t *testing.T, s *site) {
	s.flow("source: {url: @/landing, filter: '.*'}", `copy: {url: @/out, name: '{{.Flow}}/{{.Stem}}/{{.Time.Year}}{{.Ext}}'}`)
	s.put("landing/a b.txt", "good")
	s.put("landing/...txt", "climbs")
	entries := s.run(ledger.Reject, ledger.Processed)
	contains(t, entries[0].Reason, "leave the target")
	s.holds(fmt.Sprintf("f/a b/%d.txt", entries[1].Time.Year()), "good")
}

func records(t *testing.T, s *site) {
	s.copyFlow(`input: records, name: '{{.Record.region}}{{.Ext}}'`)
	s.put("landing/a.csv", "region,n\neu,1\nus,\"2\n2\"\neu,3\n")
	s.put("landing/b.jsonl", `{"region":"eu","n":1}`+"\n")
	s.put("landing/c.csv", "region,n\nfine,1\n../up,2\n")
	entries := s.run(ledger.Processed, ledger.Processed, ledger.Reject)
	contains(t, entries[2].Reason, "line 3")
	s.holds("eu.csv", "region,n\neu,1\neu,3\n", "eu.jsonl", `{"region":"eu","n":1}`+"\n", "us.csv", "region,n\nus,\"2\n2\"\n")
}

func commandSeesTheDraft(t *testing.T, s *site) {
	sh, log := testenv.Tool(t, "sh"), filepath.Join(t.TempDir(), "args")
	s.copyFlow(fmt.Sprintf(`temp_dir: wait, command: [%s, -c, 'printf "%%s\n" "$0" "$1" "$2" > %s; case "$2" in *bad.txt) echo infected; exit 4;; esac', own]`, sh, log))
	s.put("landing/$(a); b.txt", "x")
	s.run(ledger.Processed)
	data, err := os.ReadFile(log)
	must(t, err)
	args := strings.Split(string(data), "\n")
	equal(t, "arguments", []string{args[0], args[2]}, "own", s.root.URL("out/$(a); b.txt"))
	contains(t, args[1], s.root.URL("out/wait")+"/")

	s.put("landing/bad.txt", "y")
	contains(t, s.run(ledger.Reject)[0].Reason, "exited with 4", "infected")
	s.holds("$(a); b.txt", "x")
}

func chained(t *testing.T, s *site) {
	s.configure(`flows:
	  first: {source: {url: @/landing}, copy: {url: @/out}, archive: {url: @/archive/first}}
	  second: {source: {url: @/out}, table: {url: @/lake}, archive: {url: @/archive/second}}`)
	s.put("landing/a.csv", "id\n1\n2\n")
	equal(t, "rows loaded", []int64{s.run(ledger.Processed, ledger.Processed)[1].RowsLoaded}, 2)
	s.holds()
	s.run()
}

func copyFaults(t *testing.T, s *site) {
	// With a command there is a real temporary object on every store.
	s.copyFlow("conflict: replace, command: [" + testenv.Tool(t, "true") + "]")
	s.put("out/a.txt", "old")
	s.put("landing/a.txt", "new")
	failing := func(calls ...string) error {
		s.inject(func(call, key string) bool {
			return slices.Contains(calls, call) && strings.HasSuffix(key, "out/a.txt")
		})
		entries, err := s.tryRun()
		if len(entries) > 0 || !errors.Is(err, errInjected) {
			t.Fatalf("with a fault in %v: %v, %v", calls, entries, err)
		}
		equal(t, "source and target", []string{s.get("landing/a.txt"), s.get("out/a.txt")}, "new", "old")
		return err
	}
	for _, call := range []string{"write", "publish"} {
		_ = failing(call)
		s.holds("a.txt", "old")
	}
	contains(t, failing("publish", "discard").Error(), "remove the temporary file")
	equal(t, "files in the target", []int{len(s.files("out"))}, 2)

	s.inject(nil)
	s.run(ledger.Processed)
	equal(t, "target", []string{s.get("out/a.txt")}, "new")
	s.quiet()
}

func TestSweepRemovesOldTemporaryFiles(t *testing.T) {
	s := diskSite(t)
	s.copyFlow("temp_dir: wait")
	s.put("out/wait/old.tmp", "x")
	s.put("out/wait/young.tmp", "y")
	s.age("out/wait/old.tmp", 2*time.Hour)
	s.run()
	s.holds("wait/young.tmp", "y")
}

func TestLateRetryLeavesNewerTarget(t *testing.T) {
	s := diskSite(t)
	s.copyFlow("conflict: replace")
	s.put("landing/a.txt", "ours")
	s.inject(func(call, key string) bool { return call == "put" && strings.Contains(key, "/settled/") })
	if _, err := s.tryRun(); err == nil {
		t.Fatal("settling did not fail")
	}
	s.inject(nil)
	s.put("out/a.txt", "newer")
	s.run(ledger.Skipped)
	s.holds("a.txt", "newer")
}

func TestCommandThatSaysNothingIsNoReject(t *testing.T) {
	s := diskSite(t)
	s.put("landing/a.txt", "x")
	s.copyFlow("command_timeout: 100ms, command: [" + testenv.Tool(t, "sh") + ", -c, 'sleep 60']")
	_, err := s.tryRun()
	contains(t, fmt.Sprint(err), "command_timeout")

	s.copyFlow("command: [no-such-program-anywhere]")
	if _, err = s.tryRun(); !errors.As(err, new(*config.Error)) {
		t.Fatalf("got %v", err)
	}
	s.holds()
	equal(t, "landing", s.files("landing"), "a.txt")
}

func TestMissingDirectoryHoldsTheFileBack(t *testing.T) {
	s := diskSite(t)
	s.copyFlow("create_directory: false")
	s.put("landing/a.txt", "x")
	_, err := s.tryRun()
	contains(t, fmt.Sprint(err), "create_directory")
	must(t, os.Mkdir(s.root.URL("out"), 0o755))
	s.run(ledger.Processed)
}

func TestRecordsForMoreFilesThanCanBeOpen(t *testing.T) {
	s := diskSite(t)
	s.copyFlow(`input: records, name: '{{.Record.k}}'`)
	csv := "k,v\n"
	for i := range 1001 {
		csv += fmt.Sprintf("k%d,%d\n", i, i)
		if i == 299 {
			s.put("landing/a.csv", csv)
		}
	}
	s.put("landing/b.csv", csv)
	contains(t, s.run(ledger.Processed, ledger.Reject)[1].Reason, "more than 1000")
	equal(t, "outputs", []string{fmt.Sprint(len(s.files("out"))), s.get("out/k99")}, "300", "k,v\nk99,99\n")
}
