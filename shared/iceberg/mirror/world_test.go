package mirror_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/iceberg/mirror"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

var (
	place      = store.Location{Scheme: store.S3, Bucket: "lake", Key: "t"}
	errCrashed = errors.New("crashed")
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is one table, and a judge of its metadata that shares no code with the mirror.
type world struct {
	t       testing.TB
	backend store.Backend
	folder  store.Folder
	layout  schema.Layout
	// age is added to that of every listed file.
	age time.Duration

	mu    sync.Mutex
	lists map[string][]ice.DataFile
}

func newWorld(t testing.TB, columns ...string) *world {
	w := &world{t: t, backend: memory.New(), lists: map[string][]ice.DataFile{}, layout: schema.Layout{FieldIDs: true}}
	w.folder = store.NewFolder(w.backend, place)
	for _, column := range append([]string{"id long"}, columns...) {
		name, spelled, _ := strings.Cut(column, " ")
		kind, err := schema.ParseType(spelled)
		must(t, err)
		w.layout.Fields = append(w.layout.Fields, schema.Field{Name: name, Type: kind, Nullable: true})
	}
	return w
}

// process has its own view of the table. From its call crashAt on, all fail; that one after its effect if lands is set.
type process struct {
	store.Backend
	w       *world
	folder  store.Folder
	table   *delta.Table
	calls   atomic.Int64
	crashAt int64
	lands   bool
}

func (w *world) start() *process {
	p := &process{Backend: w.backend, w: w}
	p.folder = store.NewFolder(p, place)
	p.table = delta.Open(p.folder)
	return p
}

func (p *process) call(do func() error) error {
	runtime.Gosched()
	switch n := p.calls.Add(1); {
	case p.crashAt == 0 || n < p.crashAt:
		return do()
	case n == p.crashAt && p.lands:
		_ = do()
	}
	return errCrashed
}

func (p *process) Stat(ctx context.Context, key string) (o store.Object, err error) {
	err = p.call(func() (err error) { o, err = p.Backend.Stat(ctx, key); return err })
	return o, err
}

func (p *process) Read(ctx context.Context, key string, o store.ReadOptions) (body io.ReadCloser, err error) {
	err = p.call(func() (err error) { body, err = p.Backend.Read(ctx, key, o); return err })
	return body, err
}

func (p *process) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	return p.call(func() error { return p.Backend.Put(ctx, key, data, when) })
}

func (p *process) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		if err := p.call(func() error { return nil }); err != nil {
			yield(store.Object{}, err)
			return
		}
		for object, err := range p.Backend.List(ctx, dir, o) {
			if object.Modified = object.Modified.Add(-p.w.age); !yield(object, err) {
				return
			}
		}
	}
}

// Delete is where a snapshot would come to name a deleted file.
func (p *process) Delete(ctx context.Context, key, version string) error {
	return p.call(func() error {
		if m := p.w.newest(); m != nil {
			for _, s := range m.Snapshots {
				if slices.Contains(p.w.keys(s), strings.TrimPrefix(key, place.Prefix())) {
					p.w.t.Errorf("%s is deleted, although the snapshot of version %d names it", key, s.DeltaVersion())
				}
			}
		}
		return p.Backend.Delete(ctx, key, version)
	})
}

// commit adds some files, and removes the newest of those that are live.
func (p *process) commit(adds, removes int) error {
	files := make([]schema.DataFile, adds)
	for i := range files {
		files[i] = schema.DataFile{Key: uuid.NewString() + ".parquet", Size: 1, Rows: 2, FieldIDs: true}
	}
	return p.commitFiles(files, removes)
}

func (p *process) commitFiles(files []schema.DataFile, removes int) error {
	ctx := p.w.t.Context()
	for _, f := range files {
		must(p.w.t, p.w.folder.Put(ctx, f.Key, []byte("x"), store.Condition{}))
	}
	_, err := p.table.Change(ctx, func(c *delta.Change) error {
		if reason, err := c.Admit(p.w.layout, true); reason != "" || err != nil {
			return errors.Join(err, errors.New(reason))
		}
		if removes > 0 && c.Snapshot() != nil {
			live, err := c.Snapshot().Live(ctx, func(delta.File) bool { return true })
			if err != nil {
				return err
			}
			for _, f := range live[:min(removes, len(live))] {
				c.Remove(f)
			}
		}
		c.Add(files, "")
		return c.SetProperties(map[string]string{"delta.deletedFileRetentionDuration": "interval 0 seconds"})
	})
	return err
}

func (p *process) follow(thorough bool) error {
	s, err := p.table.Known(), error(nil)
	if thorough || s == nil {
		s, err = p.table.Snapshot(p.w.t.Context())
	}
	if err == nil {
		_, err = mirror.Mirror{}.Follow(p.w.t.Context(), p.folder, s, iceberg.Options{Create: true, Thorough: thorough})
	}
	return err
}

func (p *process) step(adds, removes int) error {
	if err := p.commit(adds, removes); err != nil {
		return err
	}
	return p.follow(false)
}

func (p *process) vacuum() (deleted int, _ error) {
	time.Sleep(2 * time.Millisecond) // Removals are dated to the millisecond.
	done, err := p.table.Vacuum(p.w.t.Context(), delta.VacuumOptions{Force: true, Before: func(ctx context.Context, s *delta.Snapshot) error {
		_, err := mirror.Mirror{}.Follow(ctx, p.folder, s, iceberg.Options{Create: true, Thorough: true})
		return err
	}})
	return done.Files, err
}

func (w *world) get(name string) []byte {
	data, err := w.folder.Get(w.t.Context(), iceberg.Dir+"/"+path.Base(name))
	if err != nil {
		w.t.Error(err)
	}
	return data
}

func (w *world) names(prefix string) (names []string) {
	for object := range w.folder.Sub(iceberg.Dir).List(w.t.Context(), store.ListOptions{}) {
		if strings.HasPrefix(object.Key, prefix) {
			names = append(names, object.Key)
		}
	}
	return names
}

func (w *world) numbers() (numbers []int) {
	for _, name := range w.names("v") {
		var number int
		if _, err := fmt.Sscanf(name, "v%d.metadata.json", &number); err == nil {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

func (w *world) metadata(number int) (m *iceberg.Metadata) {
	if err := json.Unmarshal(w.get(fmt.Sprintf("v%d.metadata.json", number)), &m); err != nil {
		w.t.Error(err)
	}
	return m
}

func (w *world) newest() *iceberg.Metadata {
	if numbers := w.numbers(); numbers != nil {
		return w.metadata(numbers[len(numbers)-1])
	}
	return nil
}

// files are a snapshot's live ones.
func (w *world) files(s iceberg.Snapshot) []ice.DataFile {
	w.mu.Lock()
	defer w.mu.Unlock()
	if files, known := w.lists[s.ManifestList]; known {
		return files
	}
	manifests, err := ice.ReadManifestList(bytes.NewReader(w.get(s.ManifestList)))
	var files []ice.DataFile
	for _, m := range manifests {
		if _, known := w.lists[m.FilePath()]; !known {
			entries, failure := ice.ReadManifest(m, bytes.NewReader(w.get(m.FilePath())), true)
			err, w.lists[m.FilePath()] = errors.Join(err, failure), nil
			for _, e := range entries {
				w.lists[m.FilePath()] = append(w.lists[m.FilePath()], e.DataFile())
			}
		}
		files = append(files, w.lists[m.FilePath()]...)
	}
	if err != nil {
		w.t.Error(err)
	}
	w.lists[s.ManifestList] = files
	return files
}

func (w *world) keys(s iceberg.Snapshot) (keys []string) {
	for _, f := range w.files(s) {
		keys = append(keys, strings.TrimPrefix(f.FilePath(), "s3://lake/t/"))
	}
	slices.Sort(keys)
	return keys
}

// versions replays the log's text, and gives the live files of each version.
func (w *world) versions() (all [][]string) {
	for live := map[string]bool{}; ; all = append(all, slices.Sorted(maps.Keys(live))) {
		text, err := w.folder.Get(w.t.Context(), fmt.Sprintf("_delta_log/%020d.json", len(all)))
		if err != nil {
			return all
		}
		for line := range bytes.Lines(text) {
			var action struct{ Add, Remove struct{ Path string } }
			must(w.t, json.Unmarshal(line, &action))
			live[action.Add.Path] = true
			delete(live, action.Remove.Path)
			delete(live, "")
		}
	}
}

// judge holds every snapshot of every metadata file against its version of the log.
func (w *world) judge() {
	w.t.Helper()
	versions, last, judged := w.versions(), int64(-1), map[int64]bool{}
	for _, number := range w.numbers() {
		m := w.metadata(number)
		for _, s := range m.Snapshots {
			if judged[s.ID] {
				continue
			}
			judged[s.ID] = true
			if got, want := w.keys(s), versions[s.DeltaVersion()]; !slices.Equal(got, want) || s.Summary["total-data-files"] != fmt.Sprint(len(want)) {
				w.t.Fatalf("version %d in metadata file %d (%v):\n got %v\nwant %v", s.DeltaVersion(), number, s.Summary, got, want)
			}
		}
		if m.Current().DeltaVersion() < last {
			w.t.Fatalf("metadata file %d goes back from version %d", number, last)
		}
		last = m.Current().DeltaVersion()
	}
}

// current checks that readers are led to the log's newest version.
func (w *world) current() {
	w.t.Helper()
	numbers := w.numbers()
	if got, want := w.newest().Current().DeltaVersion(), int64(len(w.versions())-1); got != want || string(w.get("version-hint.text")) != fmt.Sprint(slices.Max(numbers)) {
		w.t.Fatalf("the metadata is at version %d of %d, and the hint %s among %v", got, want, w.get("version-hint.text"), numbers)
	}
}

// write puts an entry of another engine's in the log.
func (w *world) write(lines ...string) {
	name := fmt.Sprintf("_delta_log/%020d.json", len(w.versions()))
	must(w.t, w.folder.Put(w.t.Context(), name, []byte(strings.Join(lines, "\n")+"\n"), store.IfAbsent()))
}
