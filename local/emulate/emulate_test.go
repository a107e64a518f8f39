package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/internal/doctor"
	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const moreFlows = `  forward:
    source: {url: ROOT/landing/forward}
    copy: {url: ROOT/delivered}
    archive: {url: ROOT/archive/forward}
  parquet:
    table: {url: ROOT/tables/parquet, register: true}
retry_after: 0s
`

const (
	writeParquet = `
import sys, pyarrow, pyarrow.parquet
for i, path in enumerate(sys.argv[1:]):
    pyarrow.parquet.write_table(pyarrow.table({"id": [2 * i + 1, 2 * i + 2]}), path)
`
	readIDs = `
import sys, deltalake
for url in sys.argv[1:]:
    print(sorted(deltalake.DeltaTable(url).to_pyarrow_table()["id"].to_pylist()))
`
	oddName = "a b+c%20é"
)

func TestTheLambdaBinaryOnMinIO(t *testing.T) {
	testenv.Tool(t, "minio")
	testenv.Tool(t, lambdaEmulator)
	exercise(t, &awsCloud{}, "s3://lake/")
}

func TestTheCustomHandlerOnAzurite(t *testing.T) {
	testenv.Tool(t, "azurite")
	exercise(t, &azureCloud{}, "abfs://lake/")
}

// logBuffer can be read while the functions write to it.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// exercise plays two rounds on one stack, as packing the functions takes most of the time.
func exercise(t *testing.T, c cloud, deltaRoot string) {
	parquet := []string{filepath.Join(t.TempDir(), "1"), filepath.Join(t.TempDir(), "2")}
	testenv.Python(t, writeParquet, parquet...)
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute) // A cold build cache may need most of it.
	defer cancel()
	var logs logBuffer
	silent, wantOneAlert := silentFlow(t)
	keys := withKeys{c, newKey(t, "ours"), newKey(t, "bank")}
	s, err := start(ctx, keys, configuration+snapshotFlow+deliveryFlows+encryptedFlow+silent+moreFlows, &logs)
	if err != nil {
		t.Fatalf("%v\n%s", err, &logs)
	}
	defer func() {
		if err := s.stop(); err != nil {
			t.Error(err)
		}
		if t.Failed() {
			t.Log(&logs)
		}
	}()

	twice := round{T: t, s: s, logs: &logs, number: 1, folder: "twice"}
	s.events.copies.Store(2)
	twice.drop(parquet[0])
	twice.await(func() {})
	twice.check()

	twice.dropSnapshots()
	twice.dropEncrypted(keys)
	// Of a cost report's two manifests, the one that loses the race for the parts waits for the timer.
	twice.dropDeliveries(func() {
		if s.events.pending.Load() == 0 && len(twice.keys("landing")) == 1 {
			twice.must(c.tick(ctx))
		}
	})

	lost := round{T: t, s: s, logs: &logs, number: 2, folder: "lost"}
	s.events.copies.Store(0)
	lost.drop(parquet[1])
	lost.await(func() { lost.must(c.tick(ctx)) })
	lost.check()
	lost.dropDeliveries(func() { lost.must(c.tick(ctx)) })
	lost.checkDeliveries(deltaRoot)
	wantOneAlert(ctx, c)

	s.events.copies.Store(1)
	cfg, err := config.Load(filepath.Join(s.dir, configName))
	lost.must(err)
	findings := slices.Collect(doctor.Deployed(ctx, cfg, store.Openers{store.S3: c.open, store.Blob: c.open}, time.Minute))
	if len(findings) != 4+len(cfg.OwnFlows()) || slices.ContainsFunc(findings, func(f doctor.Finding) bool { return !f.OK || strings.Contains(f.Detail, "timer finds") }) {
		t.Errorf("doctor found %+v", findings)
	}

	got := strings.Fields(strings.ReplaceAll(string(testenv.Python(t, readIDs, deltaRoot+"tables/orders", deltaRoot+"tables/parquet", deltaRoot+"tables/snapshots", deltaRoot+"tables/encrypted")), ", ", ","))
	if want := []string{"[11,12,13,15,21,22,23,25]", "[1,2,3,4]", "[28]", "[7]"}; !slices.Equal(got, want) {
		t.Errorf("delta-rs read %s, want %s", got, want)
	}
}

// round is a clean, a partly bad and a bad file, a file to copy and one to register.
type round struct {
	*testing.T
	s      *stack
	logs   *logBuffer
	number int
	folder string
}

func (r round) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// orders are the files of the table flow, by the outcome that each must have.
func (r round) orders() map[ledger.Outcome][]byte {
	rows := func(text string) []byte {
		return []byte("id,amount\n" + strings.ReplaceAll(text, "#", fmt.Sprint(r.number)))
	}
	return map[ledger.Outcome][]byte{
		ledger.Processed: rows("#1,9.50\n#2,120.00\n"),
		ledger.Partial:   rows("#3,15.00\n#4,twelve\n#5,7.25\n"),
		ledger.Reject:    rows("#6,1.00\n#7,\"2.00\n"),
	}
}

func (r round) name(outcome ledger.Outcome) string {
	return r.folder + "/" + oddName + " " + string(outcome)
}

func (r round) drop(parquet string) {
	for outcome, data := range r.orders() {
		r.must(r.s.drop(r.Context(), "landing/orders/"+r.name(outcome)+".csv", data))
	}
	r.must(r.s.drop(r.Context(), "landing/forward/"+r.name("copy"), []byte(r.folder)))
	data, err := os.ReadFile(parquet)
	r.must(err)
	r.must(r.s.drop(r.Context(), "tables/parquet/"+r.name("register")+".parquet", data))
}

func (r round) keys(folder string) (keys []string) {
	for object, err := range r.s.bucket.Sub(folder).List(r.Context(), store.ListOptions{Recursive: true}) {
		r.must(err)
		keys = append(keys, object.Key)
	}
	return keys
}

// await repeats step until nothing is left to do. No event may fail on the way.
func (r round) await(step func()) {
	for began := time.Now(); ; time.Sleep(pollEvery) {
		step()
		if text := r.logs.String(); strings.Contains(text, `"level":"ERROR"`) || strings.Contains(text, "cannot be read\",") || strings.Contains(text, "emulate: ") {
			r.Fatalf("%s: something failed", r.folder)
		}
		if time.Since(began) > 2*time.Minute {
			r.Fatalf("%s: still unfinished: %q %q", r.folder, r.keys("landing"), r.keys("work"))
		}
		if r.s.events.pending.Load() > 0 || len(r.keys("landing")) > 0 || len(r.keys("tables/parquet/_delta_log")) < r.number {
			continue
		}
		if !slices.ContainsFunc(r.keys("work"), func(key string) bool { _, _, marker := ledger.Locate(key); return marker }) {
			return
		}
	}
}

func (r round) get(key string) []byte {
	data, err := r.s.bucket.Get(r.Context(), key)
	r.must(err)
	return data
}

func (r round) check() {
	history, err := r.s.history(r.Context(), "orders")
	r.must(err)
	archived := r.keys("archive/orders")
	// Reasons lie beside the partial and the rejected file.
	if len(history) != 3*r.number || len(archived) != 5*r.number {
		r.Fatalf("%s: history %+v, archive %q", r.folder, history, archived)
	}
	for outcome, data := range r.orders() {
		i := slices.IndexFunc(history, func(e ledger.Entry) bool { return e.Source == r.s.bucket.URL("landing/orders/"+r.name(outcome)+".csv") })
		if i < 0 || history[i].Outcome != outcome {
			r.Fatalf("%s: no %s file in %+v", r.folder, outcome, history)
		}
		key := strings.TrimPrefix(history[i].ArchivedTo, r.s.bucket.URL(""))
		if placed, _ := path.Match("archive/orders/"+string(outcome)+"/*/"+r.name(outcome)+"*.csv", key); !placed || !bytes.Equal(r.get(key), data) {
			r.Errorf("%s: the %s file is not whole at %s", r.folder, outcome, key)
		}
		if outcome == ledger.Partial && !bytes.Contains(r.get(key+".rejects.jsonl"), []byte("twelve")) {
			r.Errorf("%s: the rejected row is not beside %s", r.folder, key)
		}
		for _, step := range []string{"upload", "deltalog", "archive"} {
			if line := fmt.Sprintf(`"msg":%q,"flow":"orders","id":%q`, step, history[i].ID); !strings.Contains(r.logs.String(), line) {
				r.Errorf("%s: the log has no line with %s", r.folder, line)
			}
		}
	}
	if got := r.keys("delivered"); len(got) != r.number || string(r.get("delivered/"+r.name("copy"))) != r.folder || len(r.keys("archive/forward")) != r.number {
		r.Errorf("%s: delivered %q, archived %q", r.folder, got, r.keys("archive/forward"))
	}
}

func TestAMissingServerComesWithHowToInstallIt(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, name := range slices.Sorted(maps.Keys(clouds)) {
		if err := run(t.Context(), clouds[name](), nil, false); !errors.Is(err, emulator.ErrNotInstalled) || !strings.Contains(err.Error(), "install it with") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFileThatNoFlowWouldTakeIsRefused(t *testing.T) {
	for _, name := range []string{".hidden.csv", "a.csv.part"} {
		if _, err := readFiles([]string{name}); err == nil || !strings.Contains(err.Error(), "leaves alone") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
