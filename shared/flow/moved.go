package flow

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Moved returns the paths that one from a record may have today, if it has moved along with the flow's source.
func (o *Origins) Moved(ctx context.Context, path string) ([]string, error) {
	if !filepath.IsAbs(path) || o.flow.Source == nil {
		return nil, nil
	}
	_, earlier, err := o.SourcePaths(ctx)
	var paths []string
	for _, was := range earlier {
		// What the two paths end with lies inside the folder that has moved.
		now := o.flow.Source.URL
		for filepath.Base(was) == filepath.Base(now) && was != filepath.Dir(was) {
			was, now = filepath.Dir(was), filepath.Dir(now)
		}
		if way := wayFrom(was, path); filepath.IsLocal(way) {
			paths = append(paths, filepath.Join(now, way))
		}
	}
	return paths, err
}

// CopiedFrom reports whether the flow's source is another directory than the one that it first met at a path.
func (o *Origins) CopiedFrom(ctx context.Context, path string) (bool, error) {
	places, err := o.sourcePlaces(ctx, false)
	if err != nil {
		return false, err
	}
	today, err := o.directoryAt(ctx, o.flow.Source.URL)
	return slices.ContainsFunc(places, func(p ledger.Place) bool { return p.Folder == path && p.Directory != today }), err
}

// Locate returns where a file or folder that a record names is today. In doubt that is where it was.
func (o *Origins) Locate(ctx context.Context, path string) string {
	moved, err := o.Moved(ctx, path)
	if err != nil || len(moved) == 0 {
		return path
	}
	for _, candidate := range append([]string{path}, moved...) {
		if _, err := os.Stat(candidate); !errors.Is(err, fs.ErrNotExist) {
			return candidate
		}
	}
	return path
}
