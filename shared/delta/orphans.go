package delta

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/delta/internal/merge"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// youngestOrphan holds under any retention: a file that is being loaded or rewritten is in no record yet.
const youngestOrphan = 24 * time.Hour

// ownName matches the names of lakedrop's data files. Spark's and delta-rs's have -c000 or .c000 after the UUID.
var ownName = lazy.Compile(`^part-\d{5,}-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(\.snappy|\.zstd|\.gz)?\.parquet$`)

// needed is the files that a vacuum must leave, as hashes: a collision only spares a file.
type needed map[uint64]struct{}

// add goes by the name alone where that is unique, or where the folder may be ours in another spelling.
func (n needed) add(f File, keys []string) {
	if f.Outside {
		n[xxh3.HashString("/"+path.Base(unescape(f.Key)))] = struct{}{}
	}
	for _, key := range keys {
		if key = path.Clean(key); ownName.MatchString(path.Base(key)) {
			key = "/" + path.Base(key)
		}
		n[xxh3.HashString(key)] = struct{}{}
	}
}

func (n needed) has(key string) bool {
	_, byKey := n[xxh3.HashString(key)]
	_, byName := n[xxh3.HashString("/"+path.Base(key))]
	return byKey || byName
}

// deleteOrphans deletes what crashes have left: files of ours that no entry names and no record waits for.
func (v *vacuum) deleteOrphans(ctx context.Context) error {
	if v.on.Registered() || v.Registers || v.Waiting == nil {
		return nil
	}
	const lookEvery = 1000
	var orphans []string
	var informed bool
	flush := func(upTo string) (err error) {
		if len(orphans) > 0 && !informed {
			informed, err = true, v.spareWaiting(ctx)
		}
		if err == nil {
			err = v.deleteAll(ctx, orphans)
		}
		orphans = nil
		if err == nil {
			v.Progress.After = upTo
		}
		return err
	}
	partitions, listed := v.on.partitionFields(), 0
	foreign := func(dir string) bool { return !isDataFolder(dir, partitions) && dir != merge.MarksFolder }
	for object, err := range v.on.log.table.List(ctx, store.ListOptions{Recursive: true, After: v.Progress.After, Skip: foreign}) {
		if err != nil {
			return err
		}
		old := object.Modified.Before(v.cutoff) && v.now.Sub(object.Modified) > youngestOrphan
		if old && ownName.MatchString(path.Base(object.Key)) && !v.needed.has(object.Key) && !v.seen[object.Key] {
			orphans = append(orphans, object.Key)
		}
		if listed++; listed%lookEvery == 0 {
			if err := flush(object.Key); err != nil {
				return err
			}
			if err := v.stopped(); err != nil {
				return err
			}
		}
	}
	// No key sorts after this one, so a later step goes straight on to the log.
	return flush("\U0010FFFF")
}

// spareWaiting looks at the log again after the records, so that a file which goes from one to the other is seen.
func (v *vacuum) spareWaiting(ctx context.Context) error {
	waiting, err := v.Waiting(ctx)
	if err == nil {
		_, err = v.look(ctx)
	}
	v.needed.add(File{}, waiting)
	return err
}

// isDataFolder reports whether lakedrop may write data or change files in a folder, which ends in a slash.
func isDataFolder(dir string, partitions []schema.Field) bool {
	for folder := range strings.SplitSeq(strings.TrimPrefix(dir, "_change_data/"), "/") {
		name, _, isPair := strings.Cut(folder, "=")
		if folder != "" && (!isPair || !slices.ContainsFunc(partitions, func(f schema.Field) bool { return f.Name == unescape(name) })) {
			return false
		}
	}
	return true
}

// inOwnFolder reports whether a key lies below the table, outside its log and in no other table.
func (v *vacuum) inOwnFolder(ctx context.Context, key string) (bool, error) {
	if !fs.ValidPath(key) || key == "." || slices.Contains(strings.Split(key, "/"), logFolder) {
		return false, nil
	}
	dir := path.Dir(key)
	if dir == "." {
		return true, nil
	}
	ours, known := v.ours[dir]
	if known {
		return ours, nil
	}
	ours, err := v.inOwnFolder(ctx, dir)
	if err != nil {
		return false, err
	}
	for _, err := range v.on.log.table.Sub(dir+"/"+logFolder).List(ctx, store.ListOptions{}) {
		ours = false
		if err != nil {
			return false, err
		}
		break
	}
	v.ours[dir] = ours
	return ours, nil
}

// behindLink reports whether a key, or a folder on the way to it, is a link. The table's own folder may be one.
func behindLink(ctx context.Context, table store.Folder, key string) (bool, error) {
	root, err := table.Trace(ctx, "")
	if errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	file, err := table.Trace(ctx, key)
	return err == nil && file.Key != path.Join(root.Key, key), err
}
