package mirror

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"path"
	"slices"
	"strconv"

	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/store"
)

// A commit writes its files to a new manifest. Once seven manifests are of one order of size, that takes them in too,
// so an entry is written again a few times in all, and a snapshot has few manifests besides the large ones.
const (
	joinedAtOnce = 7
	// A manifest with largeEntries is never joined, and none has more than mostEntries, which bounds what a removal costs.
	largeEntries, mostEntries = 512, 1024
	// What is left of one with settledEntries stays apart from new files, which are the likeliest to go next.
	settledEntries = 64
	// keptBytes bounds each of the small manifests that a process keeps, to join them without a request.
	keptBytes = 256 << 10
)

// manifest is one of a snapshot's, with what is known of it.
type manifest struct {
	ice.ManifestFile
	// paths has a hash for each live file, in order. It is nil until it has been read.
	paths []uint64
	data  []byte
}

func (m *manifest) live() int { return int(m.AddedDataFiles() + m.ExistingDataFiles()) }

// order is 0 for under 8 files, 1 for under 64, and so on.
func (m *manifest) order() int { return (bits.Len(uint(m.live())) - 1) / 3 }

func (m *manifest) note(data []byte, paths []uint64) {
	slices.Sort(paths)
	if m.paths = paths; len(data) <= keptBytes && m.live() < largeEntries {
		m.data = data
	}
}

// writer writes the manifests of one snapshot.
type writer struct {
	*pass
	shape    *shape
	schema   *ice.Schema
	spec     ice.PartitionSpec
	snapshot *iceberg.Snapshot
	// root starts the path of each data file.
	root string
	// entries wait for the next manifest, and manifests are the snapshot's so far.
	entries        []ice.ManifestEntry
	manifests      []*manifest
	added, deleted tally
}

type tally struct{ files, rows, bytes int64 }

func (t *tally) add(f ice.DataFile) {
	t.files, t.rows, t.bytes = t.files+1, t.rows+f.Count(), t.bytes+f.FileSizeBytes()
}

func (w *writer) pathOf(key string) string { return w.root + key }

// write also gives the snapshot its list and its summary. Without a change it takes all live files.
func (w *writer) write(ctx context.Context, snapshot *iceberg.Snapshot, schema iceberg.Schema, changed *change) (_ []*manifest, err error) {
	w.snapshot, w.root, w.schema = snapshot, w.table.Portable()+"/", &ice.Schema{}
	text, err := json.Marshal(schema)
	if err == nil {
		err = json.Unmarshal(text, w.schema)
	}
	if err != nil {
		return nil, stopped("Iceberg refuses the table's columns: %v", err)
	}
	var partitions []ice.PartitionField
	for _, f := range w.shape.spec.Fields {
		partitions = append(partitions, ice.PartitionField{SourceIDs: []int{int(f.SourceID)}, FieldID: f.ID, Name: f.Name, Transform: ice.IdentityTransform{}})
	}
	w.spec = ice.NewPartitionSpec(partitions...)
	if changed == nil {
		err = w.addLive(ctx)
	} else {
		err = w.applyChange(ctx, changed)
	}
	if err == nil {
		err = w.flush(ctx)
	}
	if err == nil {
		err = w.writeList(ctx)
	}
	w.summarize(changed)
	return w.manifests, err
}

func (w *writer) addLive(ctx context.Context) error {
	var files []delta.File
	for f, err := range w.on.Files(ctx) {
		if err == nil && !f.Removed {
			files = append(files, f)
		}
		if len(files) == mostEntries {
			err, files = w.add(ctx, files), nil
		}
		if err != nil {
			return err
		}
	}
	return w.add(ctx, files)
}

func (w *writer) add(ctx context.Context, files []delta.File) error {
	described := make([]ice.DataFile, len(files))
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(parallelRequests)
	for i, f := range files {
		group.Go(func() error {
			rows, err := w.shape.admit(reading, w.table, f)
			if err == nil {
				described[i], err = w.describe(f, rows)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, f := range described {
		w.added.add(f)
		if err := w.append(ctx, ice.NewManifestEntry(ice.EntryStatusADDED, &w.snapshot.ID, nil, nil, f)); err != nil {
			return err
		}
	}
	return nil
}

// applyChange looks at the new files first, so that a mirror which they stop writes next to nothing.
func (w *writer) applyChange(ctx context.Context, c *change) error {
	var adds []delta.File
	for _, key := range slices.Sorted(maps.Keys(c.adds)) {
		adds = append(adds, c.adds[key])
	}
	for files := range slices.Chunk(adds, mostEntries) {
		if err := w.add(ctx, files); err != nil {
			return err
		}
	}
	drops := map[string]bool{}
	for key := range c.drops {
		drops[w.pathOf(key)] = true
	}
	joined, settled, err := w.choose(ctx, drops)
	if err == nil {
		err = w.carry(ctx, joined, drops)
	}
	if err == nil && len(settled) > 0 {
		err = errors.Join(w.flush(ctx), w.carry(ctx, settled, drops))
	}
	return err
}

// choose keeps the head's manifests that can stay as they are, and returns the others.
func (w *writer) choose(ctx context.Context, drops map[string]bool) (joined, settled []*manifest, err error) {
	if w.head.manifests == nil {
		if w.head.manifests, err = readList(ctx, w.table, w.head.Current()); err != nil {
			return nil, nil, err
		}
	}
	had := slices.DeleteFunc(slices.Clone(w.head.manifests), func(m *manifest) bool { return m.live() == 0 })
	hashes, alike := map[uint64]bool{}, map[int]int{}
	for dropped := range drops {
		hashes[xxh3.HashString(dropped)] = true
	}
	var reads errgroup.Group
	reads.SetLimit(parallelRequests / 4)
	for _, m := range had {
		if alike[m.order()]++; m.paths == nil && len(drops) > 0 {
			reads.Go(func() error { _, err := w.read(ctx, m); return err })
		}
	}
	if err := reads.Wait(); err != nil {
		return nil, nil, err
	}
	for _, m := range had {
		switch hit := m.hasAny(hashes); {
		case m.live() < largeEntries && alike[m.order()] >= joinedAtOnce, hit && m.live() < settledEntries:
			joined = append(joined, m)
		case hit:
			settled = append(settled, m)
		default:
			w.manifests = append(w.manifests, m)
		}
	}
	return joined, settled, nil
}

func (m *manifest) hasAny(hashes map[uint64]bool) bool {
	if len(hashes) > len(m.paths) {
		return slices.ContainsFunc(m.paths, func(hash uint64) bool { return hashes[hash] })
	}
	for hash := range hashes {
		if _, found := slices.BinarySearch(m.paths, hash); found {
			return true
		}
	}
	return false
}

// carry takes over the live entries of some manifests, as deleted or as existing.
func (w *writer) carry(ctx context.Context, manifests []*manifest, drops map[string]bool) error {
	for _, m := range manifests {
		entries, err := w.read(ctx, m)
		if err != nil {
			return err
		}
		for _, e := range entries {
			status, snapshot := ice.EntryStatusEXISTING, e.SnapshotID()
			if drops[e.DataFile().FilePath()] {
				status, snapshot = ice.EntryStatusDELETED, w.snapshot.ID
				w.deleted.add(e.DataFile())
			}
			if err := w.append(ctx, ice.NewManifestEntry(status, &snapshot, new(e.SequenceNum()), e.FileSequenceNum(), e.DataFile())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) read(ctx context.Context, m *manifest) (_ []ice.ManifestEntry, err error) {
	name, data := path.Base(m.FilePath()), m.data
	if data == nil {
		if data, err = fetch(ctx, w.table, name); err != nil {
			return nil, err
		}
	}
	entries, err := ice.ReadManifest(m.ManifestFile, bytes.NewReader(data), true)
	if err != nil {
		return nil, damaged(w.table, name, err)
	}
	m.note(data, livePaths(entries))
	return entries, nil
}

func livePaths(entries []ice.ManifestEntry) []uint64 {
	paths := make([]uint64, 0, len(entries))
	for _, e := range entries {
		if e.Status() != ice.EntryStatusDELETED {
			paths = append(paths, xxh3.HashString(e.DataFile().FilePath()))
		}
	}
	return paths
}

func fetch(ctx context.Context, table store.Folder, name string) ([]byte, error) {
	data, err := table.Sub(iceberg.Dir).Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		err = damaged(table, name, store.ErrNotFound)
	}
	return data, err
}

func readList(ctx context.Context, table store.Folder, s iceberg.Snapshot) ([]*manifest, error) {
	name := path.Base(s.ManifestList)
	data, err := fetch(ctx, table, name)
	if err != nil {
		return nil, err
	}
	files, err := ice.ReadManifestList(bytes.NewReader(data))
	if err != nil {
		return nil, damaged(table, name, err)
	}
	manifests := make([]*manifest, len(files))
	for i, file := range files {
		manifests[i] = &manifest{ManifestFile: file}
	}
	return manifests, nil
}

func (w *writer) append(ctx context.Context, e ice.ManifestEntry) error {
	if w.entries = append(w.entries, e); len(w.entries) < mostEntries {
		return nil
	}
	return w.flush(ctx)
}

func (w *writer) flush(ctx context.Context) error {
	if len(w.entries) == 0 {
		return nil
	}
	var data bytes.Buffer
	name := manifestPrefix + uuid.NewString() + ".avro"
	file, err := ice.WriteManifest(iceberg.URL(w.table, name), &data, 2, w.spec, w.schema, w.snapshot.ID, w.entries)
	if err != nil {
		return stopped("Iceberg refuses a manifest: %v", err)
	}
	m := &manifest{ManifestFile: file}
	m.note(data.Bytes(), livePaths(w.entries))
	w.manifests, w.entries = append(w.manifests, m), nil
	return w.put(ctx, name, data.Bytes())
}

func (w *writer) put(ctx context.Context, name string, data []byte) error {
	if w.DryRun {
		return nil
	}
	return w.dir.Put(ctx, name, data, store.Condition{})
}

func (w *writer) writeList(ctx context.Context) error {
	files := make([]ice.ManifestFile, len(w.manifests))
	for i, m := range w.manifests {
		files[i] = m.ManifestFile
	}
	var parent *int64
	if w.snapshot.ParentID != 0 {
		parent = &w.snapshot.ParentID
	}
	var data bytes.Buffer
	err := ice.WriteManifestList(2, &data, w.snapshot.ID, parent, &w.snapshot.SequenceNumber, 0, files)
	if err == nil {
		// The new manifests have their sequence numbers only in the list.
		files, err = ice.ReadManifestList(bytes.NewReader(data.Bytes()))
	}
	if err != nil {
		return err
	}
	for i, m := range w.manifests {
		w.manifests[i] = &manifest{files[i], m.paths, m.data}
	}
	name := fmt.Sprintf("%s%d.avro", listPrefix, w.snapshot.ID)
	w.snapshot.ManifestList = iceberg.URL(w.table, name)
	return w.put(ctx, name, data.Bytes())
}

func (w *writer) summarize(c *change) {
	total := tally{bytes: w.added.bytes - w.deleted.bytes}
	for _, m := range w.manifests {
		total.files, total.rows = total.files+int64(m.live()), total.rows+m.AddedRows()+m.ExistingRows()
	}
	if c != nil {
		before, _ := strconv.ParseInt(w.head.Current().Summary["total-files-size"], 10, 64) // It only helps planners.
		total.bytes += before
	}
	counts := map[string]int64{
		"added-data-files": w.added.files, "added-records": w.added.rows,
		"total-data-files": total.files, "total-records": total.rows, "total-files-size": total.bytes,
		"total-delete-files": 0, "total-position-deletes": 0, "total-equality-deletes": 0,
	}
	operation := "append"
	switch {
	case c == nil && w.head != nil:
		operation = "overwrite"
	case w.deleted.files == 0:
	case !c.dataChange:
		operation = "replace"
	case w.added.files == 0:
		operation = "delete"
	default:
		operation = "overwrite"
	}
	if w.deleted.files > 0 {
		counts["deleted-data-files"], counts["deleted-records"], counts[removedAtKey] = w.deleted.files, w.deleted.rows, c.removedAt
	}
	w.snapshot.Summary = map[string]string{"operation": operation}
	for name, count := range counts {
		w.snapshot.Summary[name] = strconv.FormatInt(count, 10)
	}
}
