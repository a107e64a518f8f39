package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

func (u *unityServer) externalTable(t *testing.T) {
	at := func(folder string) string {
		return fmt.Sprintf("url: %q, new_columns: add", filepath.Join(u.dir, "ext", folder))
	}
	s := u.site(t, "plain", at("plain"))
	s.load("1.jsonl", `{"id":1,"tags":["a"]}`+"\n")
	s.load("2.jsonl", `{"id":2,"tags":["b"],"note":"new"}`+"\n")
	runHere(t, 0, "run") // A busy server may have missed its time after the commit.
	wantText(t, s.entry(), `"table-type":"EXTERNAL"`, `"element-type":"string"`, `"name":"note"`)
	s.wantRows("id, tags[1], note", "1 a None", "2 b new")
	entered := s.entry()
	wantText(t, printed(t, 0, "doctor"), "main.raw.plain is this table")
	runHere(t, 0, "run")
	runHere(t, 0, "status", "--check")

	s.through(func(e *exchange) {
		if e.refuse(http.StatusForbidden, "PermissionDeniedException"); e.method == http.MethodGet {
			u.pass(e)
		}
	})
	wantText(t, s.fails("doctor"), "PermissionDeniedException")
	s.through(u.pass)
	t.Setenv("UC_TOKEN", "wrong")
	s.load("3.jsonl", `{"id":3}`+"\n")
	wantText(t, s.fails("doctor"), "401", "token")
	wantText(t, s.fails("status", "--check"), "401")
	s.wantNowhere(unityToken)

	rival := u.site(t, "plain", at("other place"))
	rival.load("1.csv", "n\n1\n")
	runHere(t, 0, "run")
	wantText(t, rival.fails("doctor"), "the name is taken")
	wantText(t, rival.fails("status", "--check"), "the name is taken")
	mendConfig(t, "schema: main.raw", `schema: main.other, name: "a-b_c"`)
	runHere(t, 0, "run")
	runHere(t, 0, "status", "--check")
	wantText(t, printed(t, 0, "doctor"), "is this table")
	rival.configure("managed: true")
	rival.send("2.csv", "n\n2\n")
	wantText(t, rival.fails("doctor"), "the name is taken")
	wantText(t, rival.fails("run"), "the name is taken")
	if now := s.entry(); now != entered {
		t.Errorf("the entry was\n%s\nand is\n%s", entered, now)
	}
}

func (u *unityServer) everyMode(t *testing.T) {
	for _, c := range []struct {
		name, table, columns string
		want                 []string
	}{
		{"appended", `partition_by: [shop], properties: {delta.checkpointInterval: "2"}`, "id, qty", []string{"1 10", "2 20", "2 21", "3 31"}},
		{"replaced", "mode: replace", "id, qty", []string{"2 21", "3 31"}},
		{"parted", "mode: replace_partitions, partition_by: [shop]", "id, qty", []string{"1 10", "2 21", "3 31"}},
		{"merged", "mode: merge, keys: [id]", "id, qty", []string{"1 10", "2 21", "3 31"}},
		{"historic", "mode: history, keys: [id], sequence_by: qty", "id, qty", []string{"1 10", "2 20", "2 21", "3 31"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := u.site(t, c.name, "managed: true, new_columns: add, "+c.table)
			s.load("1.csv", "id,shop,qty\n1,a,10\n2,b,20\n")
			s.load("2.csv", "id,shop,qty,note\n2,b,21,x\n3,b,31,y\n")
			s.wantRows(c.columns, c.want...)
			wantText(t, s.entry(), `"table-type":"MANAGED"`, `"name":"note"`)
			runHere(t, 0, "undo", idOfFile(t, "2.csv"))
			s.wantRows(c.columns, "1 10", "2 20")
			runHere(t, 0, "verify")
			wantText(t, printed(t, 0, "show", c.name, "--json"), `"rows":2`)
			wantText(t, printed(t, 0, "doctor"), "is a managed table at")
			if left := filesBelow("work/v1/lobby"); len(left) > 0 {
				t.Errorf("the work area still has %q", left)
			}
			if checkpoints, _ := filepath.Glob(s.folder() + "/_delta_log/*.checkpoint.parquet"); c.name == "appended" && len(checkpoints) == 0 {
				t.Error("there is no checkpoint")
			}
		})
	}
}

func (u *unityServer) refusals(t *testing.T) {
	s := u.site(t, "guarded", "managed: true")
	s.load("1.csv", "id\n1\n")
	s.load("2.csv", "id\n2\n")
	folder := s.folder()
	before := filesBelow(folder)
	wantText(t, s.fails("compact", "guarded"), "OPTIMIZE")
	wantText(t, s.fails("vacuum", "guarded"), "VACUUM")
	wantText(t, s.fails("sql", "--for", "spark", "--flow", "guarded"), "only through its catalog")
	putFile(t, "3.csv", "id\n3\n")
	for _, args := range [][]string{{"load", "3.csv", "--table", folder}, {"show", folder}, {"compact", folder}, {"vacuum", folder}} {
		wantText(t, s.fails(args...), "catalogManaged")
	}

	s.send("3.csv", "id\n3\n")
	t.Setenv("UC_TOKEN", "wrong")
	wantText(t, s.fails("doctor"), "401", "token")
	wantText(t, s.fails("run"), "401")
	wantText(t, s.fails("status", "--check"), "401")
	t.Setenv("UC_TOKEN", unityToken)

	t.Run("by its folder", func(t *testing.T) {
		other := u.site(t, "past", fmt.Sprintf("url: %q", folder))
		mendConfig(t, "    catalog:", "    #")
		other.send("4.csv", "id\n4\n")
		wantText(t, other.fails("doctor"), "managed: true")
		wantText(t, other.fails("run"), "managed: true")
	})
	if after := filesBelow(folder); !slices.Equal(after, before) {
		t.Errorf("the table's folder had %q, and has %q", before, after)
	}

	s.through(func(e *exchange) {
		if e.refuse(http.StatusForbidden, "PermissionDeniedException"); e.method == http.MethodGet {
			u.pass(e)
		}
	})
	wantText(t, s.fails("doctor"), "PermissionDeniedException")
	wantText(t, s.fails("run"), "PermissionDeniedException")
	wantText(t, s.fails("status", "--check"), "PermissionDeniedException")
	s.through(u.pass)
	runHere(t, 0, "run")
	s.wantRows("id", "1", "2", "3")
	runHere(t, 0, "alter", "guarded", "--type", "id=string", "--rename", "id=code")
	s.wantRows("code || 'x'", "1x", "2x", "3x")
	s.wantNowhere(unityToken)
}

func (u *unityServer) unknownOutcomes(t *testing.T) {
	s := u.site(t, "unsure", "managed: true")
	var proposed sync.Map
	var faults atomic.Int64
	// Each proposal is lost once on its way, and then its answer is. No entry can be published.
	s.through(func(e *exchange) {
		if strings.Contains(e.body, "set-latest-backfilled-version") {
			e.refuse(http.StatusServiceUnavailable, "")
			return
		}
		if !strings.Contains(e.body, "add-commit") && !strings.Contains(e.body, `"table-type"`) {
			u.pass(e)
			return
		}
		if _, again := proposed.LoadOrStore(e.body, true); again {
			u.pass(e)
		}
		faults.Add(1)
		e.refuse(http.StatusInternalServerError, "CommitStateUnknownException")
	})
	for id := range 3 {
		s.load(fmt.Sprint(id, ".csv"), fmt.Sprintf("id\n%d\n", id+5))
	}
	if staged := filesBelow(s.folder() + "/_delta_log/_staged_commits"); faults.Load() != 6 || len(staged) != 2 {
		t.Errorf("three commits took %d requests, and the staged entries %q", faults.Load(), staged)
	}
	// Two entries are known to the catalog alone, and one that it knows nothing of is in the log's folder.
	putFile(t, s.folder()+"/_delta_log/00000000000000000009.json", "{}\n")
	wantText(t, printed(t, 0, "show", "unsure", "--json"), `"rows":3`)
	if err := os.Remove(s.folder() + "/_delta_log/00000000000000000009.json"); err != nil {
		t.Fatal(err)
	}
	s.through(u.pass)
	s.load("3.csv", "id\n8\n")
	s.wantRows("id", "5", "6", "7", "8")
	if published, _ := filepath.Glob(s.folder() + "/_delta_log/*.json"); len(published) != 4 {
		t.Errorf("published are %q", published)
	}
}

// credentials has the front move the table to MinIO, and hand out keys that are due for renewal at once.
func (u *unityServer) credentials(t *testing.T) {
	minio, keys := testenv.MinIO(t), map[string]string{}
	for _, pair := range minio.Env() {
		name, value, _ := strings.Cut(pair, "=")
		keys[name] = value
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "not-these")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "nor-this")
	s := u.site(t, "vended", "managed: true")
	mendConfig(t, "flows:", fmt.Sprintf("stores: [{url: %q, endpoint: %q, region: %s}]\nflows:", minio.URL(""), minio.Endpoint, minio.Settings().Region))
	onDisk, inBucket := "file://"+u.dir+"/managed", minio.URL("managed")
	var grants, toWrite atomic.Int64
	s.through(func(e *exchange) {
		if !strings.Contains(e.uri, "/credentials") {
			e.body = strings.ReplaceAll(e.body, inBucket, onDisk)
			u.pass(e)
			e.answer = strings.ReplaceAll(e.answer, onDisk, inBucket)
			return
		}
		if grants.Add(1); !strings.HasSuffix(e.uri, "=READ") {
			toWrite.Add(1)
		}
		e.status, e.answer = http.StatusOK, fmt.Sprintf(`{"storage-credentials":[{"prefix":%q,"expiration-time-ms":1,"config":{"s3.access-key-id":%q,"s3.secret-access-key":%q}}]}`,
			inBucket, keys["AWS_ACCESS_KEY_ID"], keys["AWS_SECRET_ACCESS_KEY"])
	})
	s.load("1.csv", "id\n1\n")
	s.load("2.csv", "id\n2\n")
	grants.Store(0)
	toWrite.Store(0)
	wantText(t, printed(t, 0, "show", "vended", "--json"), `"rows":2`)
	runHere(t, 0, "verify")
	if grants.Load() < 4 || toWrite.Load() > 0 {
		t.Errorf("reading took %d grants, %d of them to write", grants.Load(), toWrite.Load())
	}
	s.wantNowhere(keys["AWS_SECRET_ACCESS_KEY"])
}

// race loads LAKEDROP_UNITY_FILES files, in rounds of 8 runners that are killed, while DuckDB inserts.
func (u *unityServer) race(t *testing.T) {
	const runners = 8
	files, err := strconv.Atoi(os.Getenv("LAKEDROP_UNITY_FILES"))
	if err != nil {
		files = 40
	}
	s := u.site(t, "raced", "managed: true, columns: [{name: id, type: long}]")
	// A runner is killed at a request to the catalog, before or after the server has it, or some milliseconds later.
	var mu sync.Mutex
	random, alive, lost := rand.New(rand.NewPCG(1, 2)), map[int]*os.Process{}, atomic.Int64{}
	maybeKill := func(runner int, e *exchange) {
		mu.Lock()
		defer mu.Unlock()
		odds := 60
		if e.method == http.MethodPost {
			odds = 8
		}
		if process := alive[runner]; process != nil && random.IntN(odds) == 0 {
			time.AfterFunc(time.Duration(random.IntN(2)*random.IntN(50))*time.Millisecond, func() { _ = process.Kill() })
		}
	}
	s.meddle = func(e *exchange) {
		runner := -1
		if match := regexp.MustCompile(`^/(\d)(/.*)`).FindStringSubmatch(e.uri); match != nil {
			runner, e.uri = int(match[1][0]-'0'), match[2]
		}
		maybeKill(runner, e)
		if u.pass(e); strings.Contains(e.body, "add-commit") && e.status == http.StatusConflict {
			lost.Add(1)
		}
		maybeKill(runner, e)
	}
	for runner := range runners {
		putFile(t, fmt.Sprint(runner, ".yaml"), strings.Replace(fileText(t, "lakedrop.yaml"), s.front, fmt.Sprint(s.front, "/", runner), 1))
	}
	var want []string
	var killed atomic.Int64
	inserted, failed := 0, []string{"NULL"}
	for sent := 0; sent < files; {
		for range min(max(10, files/20), files-sent) {
			s.send(fmt.Sprint(sent, ".csv"), fmt.Sprintf("id\n%d\n%d\n", 2*sent, 2*sent+1))
			want, sent = append(want, fmt.Sprint(2*sent), fmt.Sprint(2*sent+1)), sent+1
		}
		var running sync.WaitGroup
		for runner := range runners {
			cmd := exec.CommandContext(t.Context(), "lakedrop", "-c", fmt.Sprint(runner, ".yaml"), "run")
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			mu.Lock()
			alive[runner] = cmd.Process
			mu.Unlock()
			running.Go(func() {
				if _ = cmd.Wait(); !cmd.ProcessState.Exited() {
					killed.Add(1)
				}
			})
		}
		ended := make(chan struct{})
		go func() { running.Wait(); close(ended) }()
		for over := false; !over; {
			// An insert fails if it loses its race, or if there is no table yet.
			id := fmt.Sprint(-inserted - len(failed))
			if _, err := s.duck("INSERT INTO uc.raw.raced VALUES (" + id + ")"); err == nil {
				want, inserted = append(want, id), inserted+1
			} else {
				failed = append(failed, id)
			}
			select {
			case <-ended:
				over = true
			case <-time.After(300 * time.Millisecond):
			}
		}
	}
	runHere(t, 0, "run")
	if _, err := s.duck("INSERT INTO uc.raw.raced VALUES (-1000000)"); err != nil {
		t.Fatal(err)
	}
	s.load("last.csv", "id\n1000000\n")
	t.Logf("%d files, %d kills, %d commits lost to a rival, %d commits of DuckDB's meanwhile", files, killed.Load(), lost.Load(), inserted)
	// An insert that a busy server has not answered in time may have landed.
	unsure, err := s.duck("SELECT DISTINCT id FROM uc.raw.raced WHERE id IN (" + strings.Join(failed, ",") + ")")
	if err != nil {
		t.Fatal(err)
	}
	s.wantRows("id", slices.Concat(want, unsure, []string{"-1000000", "1000000"})...)
	runHere(t, 0, "verify")
	if left := filesBelow("landing"); len(left) > 0 || killed.Load() == 0 {
		t.Errorf("after %d kills, the source still has %q", killed.Load(), left)
	}
}
