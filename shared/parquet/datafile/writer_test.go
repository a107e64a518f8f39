package datafile

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	parquetfile "github.com/apache/arrow-go/v18/parquet/file"

	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

var errInjected = errors.New("injected")

// watched is a store that counts open drafts, and fails one chosen call after carrying it out.
type watched struct {
	store.Backend
	calls, open atomic.Int64
	// unnamed counts the drafts that an object store may hold in memory even when they are sealed.
	unnamed  atomic.Int64
	failAt   int64
	failWith error
}

func (w *watched) outcome(err error) error {
	if w.calls.Add(1) == w.failAt {
		return w.failWith
	}
	return err
}

func (w *watched) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	if err := w.outcome(nil); err != nil {
		return nil, err
	}
	w.open.Add(1)
	if !o.Named {
		w.unnamed.Add(1)
	}
	return &watchedDraft{Draft: must(w.Backend.Create(ctx, key, o)), store: w}, nil
}

type watchedDraft struct {
	store.Draft
	store  *watched
	closed bool
}

func (d *watchedDraft) Write(p []byte) (int, error) {
	n, err := d.Draft.Write(p)
	return n, d.store.outcome(err)
}

func (d *watchedDraft) close() {
	if !d.closed {
		d.store.open.Add(-1)
	}
	d.closed = true
}

func (d *watchedDraft) Seal(ctx context.Context) (string, error) {
	d.close()
	key, err := d.Draft.Seal(ctx)
	return key, d.store.outcome(err)
}

func (d *watchedDraft) Publish(ctx context.Context, when store.Condition) error {
	d.close()
	return d.store.outcome(d.Draft.Publish(ctx, when))
}

func (d *watchedDraft) Discard(ctx context.Context) error {
	d.close()
	return d.Draft.Discard(ctx)
}

func watch(scheme store.Scheme) (*watched, store.Folder) {
	backend := &watched{Backend: memory.New()}
	return backend, store.NewFolder(backend, store.Location{Scheme: scheme, Key: "table"})
}

func keysIn(t *testing.T, folder store.Folder) (keys []string) {
	for object, err := range folder.List(t.Context(), store.ListOptions{Recursive: true}) {
		keys = append(keys, must(object, err).Key)
	}
	return keys
}

var byKey = schema.Layout{Fields: fieldsOf("key:long,noise:long"), PartitionBy: []string{"key"}}

// appendRows adds rows of eight incompressible bytes to each of so many partitions in turn.
func appendRows(w *Writer, r *rand.Rand, rows, partitions int) error {
	part := w.NewPart()
	for row := range rows {
		part.Batch.Leaves[0].Ints = append(part.Batch.Leaves[0].Ints, int64(row%partitions))
		part.Batch.Leaves[1].Ints = append(part.Batch.Leaves[1].Ints, r.Int64())
		part.Batch.EndRow()
	}
	return w.Append(part)
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func TestNothingIsVisibleBeforePublishOrLeftAfterAbort(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	folder, _ := diskFolder(t)
	w := must(New(ctx, folder, byKey, Options{Memory: 64 << 10}))
	if err := appendRows(w, seeded(), 20_000, 200); err != nil {
		t.Fatal(err)
	}
	keys := keysIn(t, folder)
	if len(keys) == 0 || slices.ContainsFunc(keys, func(key string) bool { return !strings.HasPrefix(key, store.TempDir+"/") }) {
		t.Errorf("want drafts only, got %v", keys)
	}
	cancel()
	if err := w.Abort(); err != nil || len(keysIn(t, folder)) > 0 {
		t.Errorf("abort: %v, and left %v", err, keysIn(t, folder))
	}
	if files, err := w.Publish(); err == nil {
		t.Errorf("published %v after an abort", files)
	}
}

func TestAFailedCallLeavesNothing(t *testing.T) {
	t.Run("in row groups", func(t *testing.T) { failEachCall(t, 100) })
	t.Run("spilled", func(t *testing.T) { failEachCall(t, 2) })
}

func failEachCall(t *testing.T, chunks int) {
	for failAt := int64(1); ; failAt++ {
		backend, folder := watch(store.S3)
		backend.failAt, backend.failWith = failAt, errInjected
		w, r := must(New(t.Context(), folder, byKey, Options{Memory: 64 << 10})), seeded()
		w.limits.chunks = chunks
		// A caller who overlooks these errors must still get no files.
		for _, partitions := range []int{1, 3, 8, 1} {
			_ = appendRows(w, r, 8000, partitions)
		}
		files, err := w.Publish()
		if backend.calls.Load() < failAt {
			if err != nil || w.Abort() != nil || len(keysIn(t, folder)) != len(files) || failAt < 20 {
				t.Errorf("with no failure in %d calls: %v, and %v for %d files", failAt, err, keysIn(t, folder), len(files))
			}
			return
		}
		if !errors.Is(err, errInjected) || len(keysIn(t, folder)) > 0 || backend.open.Load() != 0 {
			t.Fatalf("call %d failed: got %v, and %v and %d open drafts are left", failAt, err, keysIn(t, folder), backend.open.Load())
		}
	}
}

func TestAPublishThatMeetsItselfHasSucceeded(t *testing.T) {
	backend, folder := watch(store.S3)
	backend.failAt, backend.failWith = 3, store.ErrExists
	w := must(New(t.Context(), folder, byKey, Options{}))
	if err := appendRows(w, seeded(), 10, 1); err != nil {
		t.Fatal(err)
	}
	if files, err := w.Publish(); err != nil || len(files) != 1 || backend.calls.Load() != 3 {
		t.Errorf("got %v, %v after %d calls", files, err, backend.calls.Load())
	}
}

func TestAThousandPartitionsShareOneBudget(t *testing.T) {
	const partitions, batches, rows = 1000, 40, 10_000
	for _, c := range []struct {
		scheme           store.Scheme
		memory           int64
		drafts, maxFiles int
	}{{store.S3, 8 << 20, 0, partitions}, {store.S3, 3 << 20, 2, 2 * partitions}, {store.Disk, 3 << 20, 256, 2 * partitions}} {
		backend, folder := watch(c.scheme)
		w, r := must(New(t.Context(), folder, byKey, Options{Memory: c.memory})), seeded()
		for range batches {
			if err := appendRows(w, r, rows, partitions); err != nil {
				t.Fatal(err)
			}
			held := int64(w.mixed.Size())
			for _, p := range w.partitions {
				held += p.group.memory()
			}
			if held > c.memory || backend.open.Load() > int64(c.drafts) {
				t.Fatalf("%+v: holds %d bytes and %d drafts", c, held, backend.open.Load())
			}
		}
		files, counts := must(w.Publish()), map[string]int64{}
		for _, f := range files {
			counts[*f.Partition["key"]] += f.Rows
		}
		for key := range partitions {
			if got := counts[fmt.Sprint(key)]; got != batches*rows/partitions || len(files) > c.maxFiles {
				t.Fatalf("%+v: %d files, and %d rows in partition %d", c, len(files), got, key)
			}
		}
	}
}

func TestManyColumnsInManyPartitionsShareOneBudget(t *testing.T) {
	const columns, partitions, batches, memory = 100, 300, 30, 2 << 20
	members := "key:long"
	for i := range columns {
		members += fmt.Sprintf(",c%d:long", i)
	}
	_, folder := watch(store.S3)
	w, r := must(New(t.Context(), folder, schema.Layout{Fields: fieldsOf(members), PartitionBy: []string{"key"}}, Options{Memory: memory})), seeded()
	part := w.NewPart()
	for range batches {
		for row := range partitions {
			fill(part.Batch.Leaves[0], row)
			for _, v := range part.Batch.Leaves[1:] {
				fill(v, r.Int())
			}
			part.Batch.EndRow()
		}
		if err := w.Append(part); err != nil {
			t.Fatal(err)
		}
		var held int64
		for _, p := range w.partitions {
			held += p.group.memory() + int64(cap(p.packed))
		}
		if held > memory {
			t.Fatalf("holds %d bytes", held)
		}
	}
	files := must(w.Publish())
	if len(files) != partitions || len(keysIn(t, folder)) != partitions || slices.ContainsFunc(files, func(f schema.DataFile) bool { return f.Rows != batches }) {
		t.Errorf("%d files, and %d in the store; want one of %d rows for each of %d partitions", len(files), len(keysIn(t, folder)), batches, partitions)
	}
}

func TestFilesThatWaitForTheVerdictHoldNoMemory(t *testing.T) {
	backend, folder := watch(store.S3)
	w, r := must(New(t.Context(), folder, byKey, Options{Memory: 64 << 10})), seeded()
	for _, partitions := range []int{1, 2, 3, 3, 3, 40, 40} {
		if err := appendRows(w, r, 9000, partitions); err != nil {
			t.Fatal(err)
		}
	}
	if files := len(filesOf(w.partitions)); files < 20 || backend.unnamed.Load() > 2 || backend.open.Load() > 2 {
		t.Errorf("of %d files, %d are open and %d have no temporary object", files, backend.open.Load(), backend.unnamed.Load())
	}
}

func TestThePartitionLimitHoldsInADryRunToo(t *testing.T) {
	_, folder := watch(store.S3)
	for _, w := range []*Writer{must(New(t.Context(), folder, byKey, Options{})), must(NewDryRun(byKey, Options{}))} {
		if err := appendRows(w, seeded(), MaxPartitions, MaxPartitions); err != nil {
			t.Errorf("at the limit: %v", err)
		}
		if err := appendRows(w, seeded(), MaxPartitions+1, MaxPartitions+1); !errors.Is(err, ErrTooManyPartitions) || !strings.Contains(err.Error(), "10000") {
			t.Errorf("past the limit: %v", err)
		}
	}
}

func TestFilesRollAndDictionariesAreChosenByColumn(t *testing.T) {
	folder, dir := diskFolder(t)
	w, r := must(New(t.Context(), folder, schema.Layout{Fields: byKey.Fields}, Options{Memory: 400 << 10})), seeded()
	w.limits.file = 300 << 10
	for range 50 {
		if err := appendRows(w, r, 2000, 5); err != nil {
			t.Fatal(err)
		}
	}
	files := must(w.Publish())
	reader := must(parquetfile.OpenParquetFile(filepath.Join(dir, files[0].Key), false))
	defer reader.Close()
	group := reader.MetaData().RowGroup(1)
	key, noise := must(group.ColumnChunk(0)).HasDictionaryPage(), must(group.ColumnChunk(1)).HasDictionaryPage()
	if len(files) != 3 || reader.NumRowGroups() != 3 || !key || noise {
		t.Errorf("%d files, %d row groups, dictionaries %v and %v", len(files), reader.NumRowGroups(), key, noise)
	}
}

func TestADictionaryThatIsUsedAgainLeavesRowGroupsAsLarge(t *testing.T) {
	folder, dir := diskFolder(t)
	w, r := must(New(t.Context(), folder, schema.Layout{Fields: fieldsOf("n:long")}, Options{Memory: 4 << 20})), seeded()
	for range 200 {
		part := w.NewPart()
		for range 1000 {
			part.Batch.Leaves[0].Ints = append(part.Batch.Leaves[0].Ints, r.Int64N(30_000))
			part.Batch.EndRow()
		}
		if err := w.Append(part); err != nil {
			t.Fatal(err)
		}
	}
	reader := must(parquetfile.OpenParquetFile(filepath.Join(dir, must(w.Publish())[0].Key), false))
	defer reader.Close()
	if first, second := reader.MetaData().RowGroup(0).NumRows(), reader.MetaData().RowGroup(1).NumRows(); second < first*3/4 {
		t.Errorf("a row group of %d rows follows one of %d", second, first)
	}
}

func TestPartitionColumnsAreKeptIfTheTableAsks(t *testing.T) {
	folder, dir := diskFolder(t)
	layout := byKey
	layout.KeepPartitionColumns = true
	w := must(New(t.Context(), folder, layout, Options{}))
	if err := appendRows(w, seeded(), 2, 2); err != nil {
		t.Fatal(err)
	}
	if rows := readWithArrow(t, filepath.Join(dir, must(w.Publish())[1].Key)); len(rows) != 1 || !strings.HasPrefix(rows[0], "{1,") {
		t.Errorf("got %v", rows)
	}
}

func TestNoRowsMakeNoFile(t *testing.T) {
	backend, folder := watch(store.S3)
	w := must(New(t.Context(), folder, byKey, Options{}))
	if err := w.Append(w.NewPart()); err != nil || len(must(w.Publish())) > 0 || backend.calls.Load() > 0 {
		t.Errorf("got %v after %d calls", err, backend.calls.Load())
	}
}

func TestMalformedBatchesAreRefused(t *testing.T) {
	fields := fieldsOf("a:long")
	fields[0].Nullable = false
	for want, fill := range map[string]func(*Part){
		"a null reached a": func(p *Part) { p.Batch.Leaves[0].AppendNull(0) },
		"has 0 rows":       func(*Part) {},
	} {
		_, folder := watch(store.S3)
		w := must(New(t.Context(), folder, schema.Layout{Fields: fields}, Options{}))
		part := w.NewPart()
		fill(part)
		part.Batch.EndRow()
		if err := w.Append(part); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLayoutsThatParquetCannotHold(t *testing.T) {
	for want, layout := range map[string]schema.Layout{
		"at least one column":      {Fields: fieldsOf("a:long"), PartitionBy: []string{"a"}},
		"cannot partition by a":    {Fields: fieldsOf("a:array<long>,b:long"), PartitionBy: []string{"a"}},
		"cannot partition by gone": {Fields: fieldsOf("a:long"), PartitionBy: []string{"gone"}},
		"type for variant":         {Fields: []schema.Field{{Name: "v", Type: schema.Type{Kind: "variant"}}}},
		"needs a member":           {Fields: []schema.Field{{Name: "s", Type: schema.Type{Kind: schema.Struct}}}},
	} {
		if _, err := NewDryRun(layout, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
