package mirror

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// These start the names of the mirror's own Avro files.
	manifestPrefix = "lakedrop-manifest-"
	listPrefix     = "lakedrop-snapshot-"
	// grace is longer than a query or a mirror goes on from a version that it has read.
	grace = 24 * time.Hour
)

// Clean implements [iceberg.Mirror]. It keeps the version that was the newest a day ago, and all that is younger.
func (Mirror) Clean(ctx context.Context, table store.Folder, o delta.VacuumOptions) (bool, error) {
	dir := table.Sub(iceberg.Dir)
	var versions, others []store.Object
	var newest int64
	for object, err := range dir.List(ctx, store.ListOptions{}) {
		if err != nil {
			return false, err
		}
		number := iceberg.NumberOf(object.Key)
		switch newest = max(newest, number); {
		case time.Since(object.Modified) < grace:
		case number > 0:
			versions = append(versions, object)
		case strings.HasPrefix(object.Key, manifestPrefix), strings.HasPrefix(object.Key, listPrefix):
			others = append(others, object)
		}
	}
	if len(versions) == 0 {
		return true, nil
	}
	slices.SortFunc(versions, func(a, b store.Object) int { return cmp.Compare(iceberg.NumberOf(a.Key), iceberg.NumberOf(b.Key)) })
	base := iceberg.NumberOf(versions[len(versions)-1].Key)
	// The one after it may have written its files before the day began.
	needed, err := namedBy(ctx, table, base, min(base+1, newest), newest)
	if err != nil {
		return false, err
	}
	others = slices.DeleteFunc(others, func(object store.Object) bool { return needed[object.Key] })
	// Versions go one at a time and the oldest first, on which a mirror relies.
	batches := slices.AppendSeq(slices.Collect(slices.Chunk(versions[:len(versions)-1], 1)), slices.Chunk(others, parallelRequests))
	for i, batch := range batches {
		if i > 0 && o.Stop != nil && o.Stop() {
			return false, nil
		}
		if err := deleteAll(ctx, dir, batch, o); err != nil {
			return false, err
		}
	}
	return true, nil
}

// namedBy gives the lists and manifests of all snapshots of some versions.
func namedBy(ctx context.Context, table store.Folder, numbers ...int64) (map[string]bool, error) {
	names := map[string]bool{}
	for _, number := range slices.Compact(numbers) {
		h, err := readHead(ctx, table, number)
		if err != nil {
			return nil, err
		}
		for _, s := range h.Snapshots {
			if names[path.Base(s.ManifestList)] {
				continue
			}
			manifests, err := readList(ctx, table, s)
			if err != nil {
				return nil, err
			}
			names[path.Base(s.ManifestList)] = true
			for _, m := range manifests {
				names[path.Base(m.FilePath())] = true
			}
		}
	}
	return names, nil
}

func deleteAll(ctx context.Context, dir store.Folder, objects []store.Object, o delta.VacuumOptions) error {
	var deletes errgroup.Group
	for _, object := range objects {
		if !o.DryRun {
			deletes.Go(func() error { return dir.Delete(ctx, object.Key, "") })
		}
	}
	if err := deletes.Wait(); err != nil || o.Deleted == nil {
		return err
	}
	for _, object := range objects {
		object.Key = iceberg.Dir + "/" + object.Key
		o.Deleted(object)
	}
	return nil
}
