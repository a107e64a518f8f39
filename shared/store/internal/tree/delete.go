package tree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
)

// A file is checked and deleted under a name that no sender writes to:
//
//	.lakedrop-held-<uuid>_<version>_<name>
//	.lakedrop-held-<uuid>_<version>_/<name>    when the first would be too long
//
// The name is all that Recover needs after a crash. Versions hold no underscore.
const (
	heldPrefix = ".lakedrop-held-"
	maxName    = 255
)

type held struct {
	dir, name, version string
	// stem is the held name up to the original name, and nested says that it is a directory.
	stem   string
	nested bool
}

func (h held) key() string {
	if h.nested {
		return h.dir + h.stem + "/" + h.name
	}
	return h.dir + h.stem + h.name
}

// Delete is [store.Backend.Delete].
func Delete(fsys FS, key, version string) error {
	if version == "" {
		return unlessGone(fsys.Unlink(key))
	}
	h := held{version: version, stem: heldPrefix + uuid.NewString() + "_" + version + "_"}
	h.dir, h.name = Split(key)
	h.nested = len(h.stem)+len(h.name) > maxName
	if present, err := check(fsys, key, version); !present || err != nil {
		return err
	}
	if isOpen(fsys, key) {
		return store.ErrOpen
	}
	err := h.take(fsys)
	if err == nil {
		err = h.finish(fsys)
	}
	if h.nested {
		_ = fsys.Rmdir(h.dir + h.stem) // It stays while it holds the file; Recover tries again.
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return Denied(err)
	}
	// Another Delete or a Recover came between, so what is under the name now is the answer.
	present, lookErr := check(fsys, key, version)
	if present && lookErr == nil {
		return err
	}
	return lookErr
}

func check(fsys FS, key, version string) (present bool, err error) {
	object, err := Stat(fsys, key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return false, nil
	case err == nil && object.Version != version:
		return true, store.ErrChanged
	}
	return err == nil, err
}

func (h held) take(fsys FS) error {
	if h.nested {
		if err := fsys.Mkdir(h.dir + h.stem); err != nil {
			return err
		}
	}
	return fsys.Rename(h.dir+h.name, h.key())
}

// finish deletes the held file if it is the expected version, and closed. Any other goes back to its
// name, or stays held while that name is taken, and the error is ErrChanged or ErrOpen.
func (h held) finish(fsys FS) error {
	// No writer can open it under this name, so one that is closed now has its last version.
	open := isOpen(fsys, h.key())
	object, err := h.stat(fsys)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if err == nil && object.Version == h.version && !open {
		return fsys.Unlink(h.key())
	}
	err = fsys.RenameNew(h.key(), h.dir+h.name)
	if errors.Is(err, fs.ErrExist) {
		err = nil
		// Where RenameNew is a link and an unlink, a crash between them leaves both names.
		if Holds(fsys, h.dir+h.name, object.Version) == nil {
			err = unlessGone(fsys.Unlink(h.key()))
		}
	}
	if err != nil {
		return err
	}
	if object.Version == h.version {
		return store.ErrOpen
	}
	return store.ErrChanged
}

func (h held) stat(fsys FS) (store.Object, error) {
	if h.nested {
		// A relative link means what it meant in its own directory.
		if target, err := fsys.Readlink(h.key()); err == nil && !path.IsAbs(target) {
			return Stat(fsys, h.dir+target)
		}
	}
	return Stat(fsys, h.key())
}

// Recover is [store.Backend.Recover]. Each of its steps is one that a live Delete would take too.
// What the walk cannot read is left for List to report.
func Recover(ctx context.Context, fsys FS, dir string) error {
	if err := errors.Join(ctx.Err(), CheckKey(dir)); err != nil {
		return err
	}
	var failures []error
	w := walk{ctx: ctx, fsys: fsys, ListOptions: store.ListOptions{Recursive: true}}
	w.held = func(dir string, entry fs.DirEntry) {
		failures = append(failures, unlessGone(recoverOne(fsys, dir, entry.Name())))
	}
	w.yield = func(object store.Object, err error) bool {
		if object.Key == dir {
			failures = append(failures, err)
		}
		return true
	}
	w.visit([]string{dir})
	return errors.Join(append(failures, ctx.Err())...)
}

func recoverOne(fsys FS, dir, heldName string) error {
	parts := strings.SplitN(heldName, "_", 3)
	if len(parts) < 3 {
		return nil
	}
	h := held{dir: dir, name: parts[2], version: parts[1], stem: parts[0] + "_" + parts[1] + "_", nested: parts[2] == ""}
	if h.nested {
		defer func() { _ = fsys.Rmdir(dir + h.stem) }() // It stays while it holds the file.
		entries, err := fsys.ReadDir(dir + h.stem + "/")
		if len(entries) == 0 {
			return err
		}
		h.name = entries[0].Name()
	}
	if err := h.finish(fsys); !errors.Is(err, store.ErrChanged) {
		return err
	}
	return nil
}
