package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/disk"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// spy is a store that counts requests and lets a test step into puts.
type spy struct {
	store.Backend
	requests, listings atomic.Int64
	// onPut, if set, takes the place of the next put, and may call it or set onPut again.
	onPut func(put func() error) error
}

func (s *spy) Stat(ctx context.Context, key string) (store.Object, error) {
	s.requests.Add(1)
	return s.Backend.Stat(ctx, key)
}

func (s *spy) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	s.requests.Add(1)
	return s.Backend.Read(ctx, key, o)
}

func (s *spy) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	s.requests.Add(1)
	s.listings.Add(1)
	return s.Backend.List(ctx, dir, o)
}

func (s *spy) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	s.requests.Add(1)
	put := func() error { return s.Backend.Put(ctx, key, data, when) }
	if hook := s.onPut; hook != nil {
		s.onPut = nil
		return hook(put)
	}
	return put()
}

// lake is a table's folder. Its own table goes through the spy; other processes do not.
type lake struct {
	testing.TB
	folder store.Folder
	spy    *spy
	table  *Table
}

func newLake(t testing.TB) *lake {
	return lakeAt(t, memory.New(), store.Location{Scheme: store.S3, Bucket: "lake", Key: "my table"})
}

func diskLake(t testing.TB, dir string) *lake {
	at := must(store.Parse(dir))
	return lakeAt(t, must(disk.Open(t.Context(), at, store.Settings{})), at)
}

func lakeAt(t testing.TB, backend store.Backend, at store.Location) *lake {
	watched := &spy{Backend: backend}
	return &lake{TB: t, folder: store.NewFolder(backend, at), spy: watched, table: Open(store.NewFolder(watched, at))}
}

// other is the same table in another process, which starts cold.
func (l *lake) other() *lake { return lakeAt(l.TB, l.spy.Backend, l.folder.Location()) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if g, w := fmt.Sprint(got), fmt.Sprint(want); g != w {
		t.Errorf("%s:\n got %s\nwant %s", what, g, w)
	}
}

func failsWith(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func fields(text string) columns { return must(schema.ParseType("struct<" + text + ">")).Fields }

func layoutOf(text string) schema.Layout { return schema.Layout{Fields: fields(text)} }

func jsonOf(v any) string { return string(must(json.Marshal(v))) }

func (l *lake) put(key, text string) {
	check(l.folder.Put(l.Context(), key, []byte(text), store.Condition{}))
}

func (l *lake) remove(key string) { check(l.folder.Delete(l.Context(), key, "")) }

func entryKey(version int64) string { return logFolder + "/" + entryName(version) }

func checkpointKey(version int64) string {
	return fmt.Sprintf("%s/%020d.checkpoint.parquet", logFolder, version)
}

// write commits as another engine would.
func (l *lake) write(version int64, lines ...string) {
	l.put(entryKey(version), strings.Join(lines, "\n")+"\n")
}

func (l *lake) entry(version int64) string {
	return string(must(l.folder.Get(l.Context(), entryKey(version))))
}

// cleanUp removes the entries before a version.
func (l *lake) cleanUp(before int64) {
	for version := range before {
		l.remove(entryKey(version))
	}
}

// protocolLine lists features if there are any.
func protocolLine(features ...string) string {
	p := protocol{Reader: 1, Writer: 2}
	if features != nil {
		p.Writer, p.WriterFeatures = listingWriter, features
	}
	return jsonOf(tableAction{Protocol: &p})
}

// metadataLine takes properties as key=value.
func metadataLine(columns columns, properties ...string) string {
	m := metadata{
		ID: "b7d9c1de-0000-4000-8000-000000000001", Name: new("orders"), Description: new("From partners"), CreatedTime: new(int64(7)),
		Format: format{Provider: "parquet", Options: map[string]string{}}, PartitionBy: []string{},
		Schema: jsonOf(schema.Type{Kind: schema.Struct, Fields: columns}), Configuration: map[string]string{},
	}
	for _, property := range properties {
		key, value, _ := strings.Cut(property, "=")
		m.Configuration[key] = value
	}
	return jsonOf(tableAction{Metadata: &m})
}

// stage puts a stand-in for a data file of three rows. The log never opens one.
func (l *lake) stage(name string, layout schema.Layout) Append {
	key := name + ".parquet"
	l.put(key, "rows")
	return Append{AppID: name, Version: 1, Layout: layout, ReadVersion: -1, Files: []schema.DataFile{{Key: key, Size: 4, Rows: 3}}}
}

func (l *lake) commit(appends ...Append) []Result {
	return must(l.table.commitAppends(l.Context(), appends))
}

// load commits each name by itself, to a table with one column.
func (l *lake) load(names ...string) {
	for _, name := range names {
		equal(l, "status of "+name, l.commit(l.stage(name, layoutOf("id:long")))[0].Status, Committed)
	}
}

func (l *lake) snapshot() *Snapshot { return must(l.table.Snapshot(l.Context())) }

func (l *lake) files() (files []File) {
	for f, err := range l.snapshot().Files(l.Context()) {
		check(err)
		files = append(files, f)
	}
	return files
}

// live lists the files that a cold reader finds.
func (l *lake) live() (names []string) {
	for _, f := range l.other().files() {
		if !f.Removed {
			names = append(names, strings.TrimSuffix(f.Key, ".parquet"))
		}
	}
	slices.Sort(names)
	return names
}

// checkpoint writes one whether or not it is due.
func (l *lake) checkpoint() {
	s := l.snapshot()
	check(s.writeCheckpoint(l.Context(), must(s.segment(l.Context()))))
}

func (l *lake) exists(key string) bool {
	_, err := l.folder.Stat(l.Context(), key)
	return err == nil
}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

// commitAppends settles every append, in one log entry at most, and returns their results in order.
// After an error the entry may or may not have landed; calling again finds out.
func (t *Table) commitAppends(ctx context.Context, appends []Append) ([]Result, error) {
	var results []Result
	_, err := t.Change(ctx, func(c *Change) (err error) {
		results, err = c.Append(ctx, appends)
		return err
	})
	return results, err
}
