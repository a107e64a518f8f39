package register

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/lakedrop/lakedrop/shared/store"
)

// name is a listed key, and where it leads.
type name struct {
	key   string
	trace store.Trace
	// rank is least for the name that a file keeps: the one in the log, or else its own.
	rank int
}

const inLog, ownName, linkName = 0, 1, 2

// secondNames maps each key that is a link to another listed file to that file's key. Both in the log would double its rows.
func secondNames(ctx context.Context, folder store.Folder, files []store.Object, logged func(key string) bool) (map[string]string, error) {
	root, err := folder.Trace(ctx, "")
	if errors.Is(err, errors.ErrUnsupported) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// All names of one file show one size and time, so few have to be followed.
	alike := map[[2]int64][]string{}
	for _, object := range files {
		look := [2]int64{object.Size, object.Modified.UnixNano()}
		alike[look] = append(alike[look], object.Key)
	}
	firsts := map[string]string{}
	for _, keys := range alike {
		if len(keys) < 2 || !slices.ContainsFunc(keys, func(key string) bool { return !logged(key) }) {
			continue
		}
		var names []name
		for _, key := range keys {
			trace, err := folder.Trace(ctx, key)
			switch {
			case errors.Is(err, store.ErrNotFound):
			case err != nil:
				return nil, err
			case logged(key):
				names = append(names, name{key, trace, inLog})
			case trace.Key == path.Join(root.Key, key):
				names = append(names, name{key, trace, ownName})
			default:
				names = append(names, name{key, trace, linkName})
			}
		}
		noteFirsts(firsts, names)
	}
	return firsts, nil
}

func noteFirsts(firsts map[string]string, names []name) {
	slices.SortStableFunc(names, func(a, b name) int { return a.rank - b.rank })
	byPath, byFile := map[string]string{}, map[string]string{}
	for _, n := range names {
		// A hard link in another partition has other rows, since its folders give values.
		file := fmt.Sprint(n.trace.File, foldersOf(n.key))
		if first, found := byPath[n.trace.Key]; found {
			firsts[n.key] = first
		} else if first, found := byFile[file]; found && n.trace.File != "" {
			firsts[n.key], byPath[n.trace.Key] = first, first
		} else {
			byPath[n.trace.Key], byFile[file] = n.key, n.key
		}
	}
}
