package report

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/list"
	"github.com/lakedrop/lakedrop/local/internal/runner"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/disk"
)

const ordersConfig = `
flows:
  orders:
    source: {url: ./landing}
    table: {url: ./table, columns: [{name: id, type: long}, {name: qty, type: long}]}
    archive: {url: ./archive}
`

// site is a configuration at work in a temporary folder.
type site struct {
	*runner.Runner
	t   *testing.T
	dir string
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t *testing.T, yaml string) *site {
	s := &site{t: t, dir: t.TempDir()}
	cfg, err := config.Parse([]byte(yaml), s.dir)
	noError(t, err)
	unreachable := func(context.Context, store.Location, store.Settings) (store.Backend, error) {
		return nil, errors.New("the server does not answer")
	}
	s.Runner, err = runner.New(t.Context(), cfg, flow.Options{Openers: store.Openers{store.Disk: disk.Open, store.SFTP: unreachable}})
	noError(t, errors.Join(err, os.Mkdir(filepath.Join(s.dir, "landing"), 0o777)))
	return s
}

func (s *site) flow() *flow.Flow { return s.Set.Flows[0] }

func (s *site) drop(name, content string) ledger.File {
	s.t.Helper()
	landing, err := s.Set.Folder(s.t.Context(), filepath.Join(s.dir, "landing"))
	noError(s.t, errors.Join(err, os.WriteFile(landing.URL(name), []byte(content), 0o666)))
	object, err := landing.Stat(s.t.Context(), name)
	noError(s.t, err)
	return ledger.File{Folder: landing.URL(""), Object: object}
}

func (s *site) mark(stage ledger.Stage, file ledger.File, tries int) {
	ref := ledger.Ref{Stage: stage, Key: ledger.Key{ID: file.ID(), Attempt: 1}}
	noError(s.t, s.flow().Ledger.PutMarker(s.t.Context(), ref, ledger.Marker{Source: file, Since: time.Now().Add(-3 * time.Hour), Tries: tries}))
}

func (s *site) fail(step string, file ledger.File) {
	_ = s.flow().Fail(s.t.Context(), step, file.ID(), file.URL(), errors.New("the disk is full")) // It returns that error.
}

type speller struct{}

func (speller) Command(args ...string) string {
	return "lakedrop " + strings.Join(args, " ") + " -c feeds.yaml"
}

func (s speller) On(e ledger.Entry, verb string, flags ...string) string {
	return s.Command(append([]string{verb, string(e.ID)}, flags...)...)
}

func (s speller) Answer(answer question.Answer, files []ledger.Entry) []term.Step {
	return []term.Step{{Text: fmt.Sprint("take ", answer.Settings), Lines: []string{s.On(files[0], "replay")}}}
}

func look() Look {
	return Look{Since: time.Now().AddDate(0, 0, -29), Now: time.Now(), Spell: speller{}}
}

func (s *site) statuses() []*Status {
	s.t.Helper()
	all, err := look().Statuses(s.t.Context(), s.Set.Flows)
	noError(s.t, err)
	return all
}

func wantPrinted(t *testing.T, s *Status, parts ...string) {
	t.Helper()
	var out strings.Builder
	s.Print(term.NewPrinter(&out), time.Now())
	for _, part := range parts {
		if !strings.Contains(out.String(), part) {
			t.Errorf("%q is not in\n%s", part, &out)
		}
	}
}

func TestWhatIsBlocked(t *testing.T) {
	for name, c := range map[string]struct {
		stage        ledger.Stage
		tries        int
		failedAt     string
		step, reason string
	}{
		"not listed yet":             {step: "list"},
		"put again once":             {stage: ledger.Staged, tries: 1, step: "deltalog"},
		"put again twice":            {stage: ledger.Settled, tries: 2, step: "archive", reason: "its events are lost"},
		"failed":                     {stage: ledger.Staged, tries: 3, failedAt: "deltalog", step: "deltalog", reason: "the disk is full"},
		"failed on its own event":    {failedAt: "upload", step: "upload", reason: "the disk is full"},
		"has gone on from a failure": {stage: ledger.Staged, failedAt: "upload", step: "deltalog"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, ordersConfig)
			file := s.drop("a.csv", "id,qty\n1,1\n")
			if c.stage != "" {
				s.mark(c.stage, file, c.tries)
			}
			if c.failedAt != "" {
				s.fail(c.failedAt, file)
			}
			got := s.statuses()[0]
			if got.Waiting != 1 || (got.Blocked == 1) != (c.reason != "") {
				t.Fatalf("got %+v", got)
			}
			if p := got.Backlog[0]; string(p.Step) != c.step || p.ID != file.ID() || (p.Remedy != "") != p.Blocked {
				t.Errorf("got %+v", p)
			}
			wantPrinted(t, got, "a.csv", c.step, c.reason)
		})
	}
}

func TestAFileThatIsBlockedAfterItsCommitIsSaidToBeLoaded(t *testing.T) {
	for obstacle, loaded := range map[string]bool{"table": false, "archive": true} {
		s := newSite(t, ordersConfig)
		noError(t, os.WriteFile(filepath.Join(s.dir, obstacle), nil, 0o600))
		s.drop("a.csv", "id,qty\n1,1\n")
		if s.Run(t.Context()) == nil {
			t.Fatalf("a file in place of the %s has blocked nothing", obstacle)
		}
		if got := s.statuses()[0].Backlog; len(got) != 1 || !got[0].Blocked || strings.Contains(got[0].Remedy, "loaded already") != loaded {
			t.Errorf("with a file in place of the %s, the backlog is %+v", obstacle, got)
		}
	}
}

func TestAFailureEndsWithItsFile(t *testing.T) {
	s := newSite(t, ordersConfig)
	file := s.drop("a.csv", "id,qty\n1,1\n")
	noError(t, s.Run(t.Context()))
	s.fail("upload", file)
	wantPrinted(t, s.statuses()[0], "orders: up to date", "waiting    none", "a.csv: processed", "1 loaded, 0 rejected")
}

func TestTheNextTryIsTheSweeps(t *testing.T) {
	s := newSite(t, ordersConfig)
	file := s.drop("a.csv", "id,qty\n1,1\n")
	marker := s.Set.Work().URL("v1/listed/orders/" + string(file.ID()) + ".1.json")
	for tries, wait := range map[int]time.Duration{0: 5 * time.Minute, 3: 40 * time.Minute, 50: day} {
		for _, over := range []time.Duration{-time.Minute, time.Minute} {
			s.mark(ledger.Listed, file, tries)
			put := time.Now().Add(-wait - over)
			noError(t, os.Chtimes(marker, put, put))
			due := s.statuses()[0].Backlog[0].NextTry.Before(time.Now())
			_, err := list.Run(t.Context(), s.flow(), list.Options{})
			noError(t, err)
			if tried := s.statuses()[0].Backlog[0].Tries > tries; due != tried || due != (over > 0) {
				t.Errorf("%v after %d tries: status says %v, and the sweep %v", wait+over, tries, due, tried)
			}
		}
	}
}

func TestASourceThatCannotBeReadHidesNothingElse(t *testing.T) {
	for url, cause := range map[string]string{"sftp://me@127.0.0.1/out": "the server does not answer", "./nowhere": "nowhere does not exist"} {
		s := newSite(t, strings.Replace(ordersConfig, "./landing", `"`+url+`"`, 1))
		file := s.drop("a.csv", "")
		s.fail("upload", file)
		_ = s.flow().Fail(t.Context(), "list", "", "", errors.New("no listing")) // It returns that error.
		noError(t, s.flow().Ledger.Postpone(t.Context(), ledger.Entry{ID: file.ID(), Attempt: 1}))
		wantPrinted(t, s.statuses()[0], cause, "a.csv: blocked at upload", "list step failed", "no listing", "1 notification")
	}
}

func TestAFlowThatCannotBeReadHidesNoOther(t *testing.T) {
	s := newSite(t, ordersConfig+"  other: {source: {url: ./out}, copy: {url: ./copies}}\n")
	noError(t, s.Set.Work().Put(t.Context(), "v1/failures/orders/flow.json", []byte("{"), store.Condition{}))
	all, err := look().Statuses(t.Context(), s.Set.Flows)
	if len(all) != 1 || all[0].Flow != "other" || err == nil || !strings.Contains(err.Error(), "flow orders") {
		t.Errorf("got %v, %v", all, err)
	}
}
