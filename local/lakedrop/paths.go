package main

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// neighboursSeen bounds the search for what a wrong path may have meant.
const neighboursSeen = 5000

// folderOpener is flow.Set.Folder or store.Resolver.Folder.
type folderOpener func(ctx context.Context, url string) (store.Folder, error)

// split returns the folder that holds at, and its name there.
func split(at store.Location) (parent store.Location, name string) {
	_, name = path.Split(at.Key)
	return at.Parent(), name
}

// findFile looks at a file that the command line names by its path or URL.
func findFile(ctx context.Context, open folderOpener, url string) (ledger.File, error) {
	at, err := store.Parse(url)
	if err != nil {
		return ledger.File{}, usagef("%v", err)
	}
	parent, name := split(at)
	if name == "" || strings.HasSuffix(url, "/") {
		return ledger.File{}, usagef("%s is a folder: name the files in it", url)
	}
	if at.Scheme == store.Disk {
		switch info, err := os.Stat(at.String()); {
		case err != nil:
		case info.IsDir():
			return ledger.File{}, usagef("%s is a folder: name the files in it", url)
		case !info.Mode().IsRegular():
			return ledger.File{}, usagef("%s is a pipe or a device: save its bytes to a file first", url)
		}
	}
	folder, err := open(ctx, parent.String())
	if err != nil {
		return ledger.File{}, err
	}
	object, err := folder.Stat(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		err = missing(ctx, open, url, "there is no file")
	}
	return ledger.File{Folder: folder.URL(""), Object: object}, err
}

// missing refuses a path, naming the nearest one that exists.
func missing(ctx context.Context, open folderOpener, url, problem string) error {
	at, _ := store.Parse(url)
	if nearest, found := nearestPath(ctx, open, at); found && nearest != at {
		return usagef("%s %s: did you mean %s?", problem, url, term.Path(nearest.String()))
	}
	return usagef("%s %s", problem, url)
}

// nearestPath mends the names of a path, from the last one up to the first folder that is there.
func nearestPath(ctx context.Context, open folderOpener, at store.Location) (nearest store.Location, found bool) {
	parent, name := split(at)
	if name == "" {
		return at, false
	}
	names := namesIn(ctx, open, parent)
	if len(names) == 0 {
		mended, found := nearestPath(ctx, open, parent)
		if !found || mended == parent {
			return at, false
		}
		parent, names = mended, namesIn(ctx, open, mended)
	}
	if slices.Contains(names, name) {
		return parent.Join(name), true
	}
	name = config.Nearest(name, names)
	return parent.Join(name), name != ""
}

// namesIn is empty for a folder that cannot be listed: it only serves a suggestion.
func namesIn(ctx context.Context, open folderOpener, at store.Location) []string {
	folder, err := open(ctx, at.String())
	if err != nil {
		return nil
	}
	var names []string
	for object, err := range folder.List(ctx, store.ListOptions{}) {
		if err != nil || len(names) == neighboursSeen {
			break
		}
		names = append(names, strings.TrimSuffix(object.Key, "/"))
	}
	return names
}

// locationOf is for a file that findFile has returned, whose folder is known to parse.
func locationOf(file ledger.File) store.Location {
	folder, _ := store.Parse(file.Folder)
	return folder.Join(file.Key)
}
