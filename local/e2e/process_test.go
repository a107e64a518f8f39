package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

var binaryDir string

var buildOnce = sync.OnceValue(func() error {
	if out, err := exec.Command("go", "build", "-o", binaryDir, "../lakedrop").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

func TestMain(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "lakedrop-e2e"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binaryDir) }()
	m.Run()
}

// commandLine returns the start of a command that runs the real binary on the site's configuration.
func (s *site) commandLine() []string {
	must(s.t, buildOnce())
	file := filepath.Join(s.t.TempDir(), "lakedrop.yaml")
	must(s.t, os.WriteFile(file, []byte(s.yaml), 0o600))
	return []string{filepath.Join(binaryDir, "lakedrop"), "-c", file}
}

func command(line []string, more ...string) *exec.Cmd {
	return exec.Command(line[0], slices.Concat(line[1:], more)...)
}

// execute runs a command to its end. Exit code 3, for a rejected file, is no failure.
func execute(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && cmd.ProcessState.ExitCode() != 3 {
		return nil, fmt.Errorf("%w: %s", err, &stderr)
	}
	return out, nil
}

// startDoomed starts runners, and kills each at a random moment within span. wait counts those that had not ended by then.
func startDoomed(t *testing.T, count int, line []string, random *rand.Rand, span time.Duration) (wait func() int64) {
	var killed atomic.Int64
	var runners sync.WaitGroup
	for range count {
		cmd := command(line, "run")
		must(t, cmd.Start())
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(span))), func() { _ = cmd.Process.Kill() })
		runners.Go(func() {
			defer timer.Stop()
			if _ = cmd.Wait(); !cmd.ProcessState.Exited() {
				killed.Add(1)
			}
		})
	}
	return func() int64 {
		runners.Wait()
		return killed.Load()
	}
}

// kills is how often a test kills on that store. LAKEDROP_KILLS sets it for all.
func kills(t *testing.T) int64 {
	if n, err := strconv.ParseInt(os.Getenv("LAKEDROP_KILLS"), 10, 64); err == nil {
		return n
	}
	if strings.HasSuffix(t.Name(), "/disk") {
		return 200
	}
	return 25
}

func TestKilledRunners(t *testing.T) {
	test := func(t *testing.T, s *site, readAt string) {
		s.flow(fromLanding, toCustomers, toArchive)
		line, sent := s.commandLine(), map[string]string{}
		var rows []string
		send := func() {
			// Of every four files one is partial and one a reject.
			n := len(sent)
			csv, good := customers(n*10, 10, []int{0, 0, 1, 10}[n%4])
			name := fmt.Sprintf("%d.csv", n)
			s.put("landing/"+name, csv)
			sent[s.root.URL("landing/"+name)], rows = csv, append(rows, good...)
		}
		send()
		began := time.Now()
		_, err := execute(command(line, "run"))
		must(t, err)
		// Three runners share the cores, and the kills should fall anywhere in a run.
		span := 3 * time.Since(began)

		var killed int64
		for random := rand.New(rand.NewPCG(1, 2)); killed < kills(t); {
			send()
			send()
			killed += startDoomed(t, 3, line, random, span)()
		}
		t.Logf("%d kills, %d files, of which %d were left for the last run", killed, len(sent), len(s.files("landing")))
		_, err = execute(command(line, "run"))
		must(t, err)

		equal(t, "rows", query(t, readAt, "select id, name from t order by id"), rows...)
		equal(t, "landing", s.files("landing"))
		s.quiet()
		// Temporary files of killed runners stay for an hour.
		only := func(extension, dir string) []string {
			return slices.DeleteFunc(s.files(dir), func(key string) bool { return !strings.HasSuffix(key, extension) })
		}
		history := only(".json", "work/v1/history")
		equal(t, "archived files and lines of history", []int{len(only(".csv", "archive")), len(history)}, len(sent), len(sent))
		for _, key := range history {
			var fact struct{ Data ledger.Entry }
			must(t, json.Unmarshal([]byte(s.get("work/v1/history/"+key)), &fact))
			equal(t, fact.Data.Source, []string{s.get(fact.Data.ArchivedTo)}, sent[fact.Data.Source])
			delete(sent, fact.Data.Source)
		}
	}
	t.Run("disk", func(t *testing.T) {
		s := diskSite(t)
		test(t, s, s.root.URL("lake"))
	})
	t.Run("MinIO", func(t *testing.T) {
		s := sitesOn(testenv.MinIO(t))(t)
		test(t, s, s.root.URL("lake"))
	})
	t.Run("Azurite", func(t *testing.T) {
		azurite := testenv.Azurite(t)
		s := sitesOn(azurite)(t)
		test(t, s, azurite.DeltaURL(s.root.Sub("lake").Location().Key))
	})
}

func TestSixteenWritersOnMinIO(t *testing.T) {
	const writers, rounds, filesEach = 16, 5, 25
	table := testenv.MinIO(t).URL("shared-table")
	var want []string
	var running sync.WaitGroup
	failures := make([]error, writers)
	for w := range writers {
		s := diskSite(t)
		s.flow(fromLanding, toArchive, strings.Replace(toCustomers, "@/lake", table, 1))
		for i := range rounds * filesEach {
			csv, good := customers(len(want), 2, 0)
			s.put(fmt.Sprintf("%d/%d.csv", i/filesEach, i), csv)
			want = append(want, good...)
		}
		line := s.commandLine()
		must(t, os.Mkdir(s.root.URL("landing"), 0o755))
		running.Go(func() {
			for round := 0; round < rounds && failures[w] == nil; round++ {
				if failures[w] = os.Rename(s.root.URL(fmt.Sprint(round)), s.root.URL(fmt.Sprint("landing/", round))); failures[w] == nil {
					_, failures[w] = execute(command(line, "run"))
				}
			}
		})
	}
	running.Wait()
	must(t, errors.Join(failures...))
	equal(t, "rows", query(t, table, "select id, name from t order by id"), want...)
}
