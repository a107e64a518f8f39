// Package tree has what the stores with real directories share: listing in key order, and a
// conditional delete made of renames.
package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
)

// FS is a file system addressed by keys. Its errors match fs.ErrNotExist, fs.ErrExist and
// fs.ErrPermission.
type FS interface {
	// ReadDir lists in any order, and does not follow links.
	ReadDir(dir string) ([]fs.DirEntry, error)
	// Stat follows links.
	Stat(key string) (fs.FileInfo, error)
	Describe(key string, info fs.FileInfo) store.Object
	Readlink(key string) (string, error)
	// RealPath gives the absolute, slash-separated path that key has once links are resolved.
	RealPath(key string) (string, error)
	// Rename replaces what is at to, and RenameNew refuses to.
	Rename(from, to string) error
	RenameNew(from, to string) error
	// Unlink never removes a directory, and Rmdir only an empty one.
	Unlink(key string) error
	Mkdir(dir string) error
	Rmdir(dir string) error
}

// Guarded is an FS that can tell, at no cost of a request, that a writer has a file open.
type Guarded interface {
	IsOpen(key string) bool
}

func isOpen(fsys FS, key string) bool {
	guarded, able := fsys.(Guarded)
	return able && guarded.IsOpen(key)
}

// CheckKey refuses a key that could reach outside the folder that it was joined to.
func CheckKey(key string) error {
	if strings.ContainsRune(key, 0) ||
		strings.Contains(key, "..") && slices.Contains(strings.Split(key, "/"), "..") {
		return fmt.Errorf("the name %q may hold neither a .. segment nor a NUL", key)
	}
	return nil
}

// Split cuts a key after its last slash.
func Split(key string) (dir, name string) {
	cut := strings.LastIndexByte(key, '/') + 1
	return key[:cut], key[cut:]
}

// TempBeside names the temporary file of a Put or a Copy.
func TempBeside(key string) string {
	dir, _ := Split(key)
	return dir + ".lakedrop-" + uuid.NewString() + ".tmp"
}

// Denied adds the store's class to a permission error.
func Denied(err error) error {
	if errors.Is(err, fs.ErrPermission) && !errors.Is(err, store.ErrDenied) {
		return deniedError{err}
	}
	return err
}

type deniedError struct{ error }

func (e deniedError) Unwrap() []error { return []error{e.error, store.ErrDenied} }

// Missing classifies the error of a look at a file. It is not for writes, where a missing
// temporary file or folder says nothing about the key.
func Missing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return store.ErrNotFound
	}
	return Denied(err)
}

// Stat is [store.Backend.Stat].
func Stat(fsys FS, key string) (store.Object, error) {
	info, err := fsys.Stat(key)
	_, name := Split(key)
	switch {
	case err != nil:
		return store.Object{}, Missing(err)
	case name == "" && !info.IsDir(), name != "" && !info.Mode().IsRegular():
		return store.Object{}, store.ErrNotFound
	}
	return fsys.Describe(key, info), nil
}

// Holds returns ErrChanged unless key exists at that version.
func Holds(fsys FS, key, version string) error {
	object, err := Stat(fsys, key)
	if errors.Is(err, store.ErrNotFound) || err == nil && object.Version != version {
		return store.ErrChanged
	}
	return err
}

// RemoveTemp deletes a temporary file, or says that it remains.
func RemoveTemp(fsys FS, temp string) error {
	if err := unlessGone(fsys.Unlink(temp)); err != nil {
		return fmt.Errorf("the temporary file %s remains: %w", temp, err)
	}
	return nil
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return Denied(err)
}
