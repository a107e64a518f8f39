package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
)

// Folder is a directory in a back end. Its keys are relative to it, and its errors name the URL.
// The methods keep the contracts of [Backend].
type Folder struct {
	backend Backend
	at      Location
	waits   Waits
	mode    Mode
}

// NewFolder returns the folder at.Key of backend.
func NewFolder(backend Backend, at Location) Folder { return Folder{backend: backend, at: at} }

// Location says where the folder is.
func (f Folder) Location() Location { return f.at }

// URL spells out the place of key, or of the folder itself for "".
func (f Folder) URL(key string) string { return f.at.Join(key).String() }

// Sub returns the folder dir below f.
func (f Folder) Sub(dir string) Folder {
	return Folder{backend: f.backend, at: f.at.Join(strings.TrimSuffix(dir, "/")), mode: f.mode}
}

// Parent returns the folder that holds f. The root is its own parent.
func (f Folder) Parent() Folder {
	f.at = f.at.Parent()
	return f
}

// SameStore reports whether both folders are served by one back end.
func (f Folder) SameStore(other Folder) bool { return f.backend == other.backend }

func (f Folder) fail(verb, key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s: %w", verb, f.URL(key), err)
}

// Stat describes a file, or a directory if key is empty or ends in a slash.
func (f Folder) Stat(ctx context.Context, key string) (Object, error) {
	object, err := f.backend.Stat(ctx, f.at.Prefix()+key)
	object.Key = key
	return object, f.fail("look at", key, err)
}

// Find is Stat for a file that may well be absent, which is then no error.
func (f Folder) Find(ctx context.Context, key string) (_ Object, found bool, _ error) {
	object, err := f.Stat(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return Object{}, false, nil
	}
	return object, err == nil, err
}

// Read streams an object.
func (f Folder) Read(ctx context.Context, key string, o ReadOptions) (io.ReadCloser, error) {
	if f.Holds(ctx, key, o.Version) {
		return readHeld(ctx, o)
	}
	body, err := f.telling(func() (io.ReadCloser, error) { return f.backend.Read(ctx, f.at.Prefix()+key, o) })
	return body, f.fail("read", key, err)
}

// ReadInto writes that version of an object to w.
func (f Folder) ReadInto(ctx context.Context, w io.Writer, object Object) error {
	body, err := f.Read(ctx, object.Key, ReadOptions{Version: object.Version})
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.CopyBuffer(w, struct{ io.Reader }{body}, make([]byte, min(object.Size+1, 1<<20)))
	return err
}

// Get reads a small object whole.
func (f Folder) Get(ctx context.Context, key string) ([]byte, error) {
	body, err := f.Read(ctx, key, ReadOptions{})
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(body)
	return data, f.fail("read", key, errors.Join(err, body.Close()))
}

// List yields what is in the folder, in key order.
func (f Folder) List(ctx context.Context, o ListOptions) iter.Seq2[Object, error] {
	prefix, inner := f.at.Prefix(), o
	if o.After != "" {
		inner.After = prefix + o.After
	}
	if o.Skip != nil {
		inner.Skip = func(dir string) bool { return o.Skip(strings.TrimPrefix(dir, prefix)) }
	}
	return func(yield func(Object, error) bool) {
		for object, err := range f.backend.List(ctx, prefix, inner) {
			object.Key = strings.TrimPrefix(object.Key, prefix)
			if err == nil && o.skips(object.Key) {
				continue
			}
			if !yield(object, f.fail("list", "", err)) {
				return
			}
		}
	}
}

func (o ListOptions) skips(key string) bool {
	if o.Skip == nil {
		return false
	}
	for i := range len(key) {
		if key[i] == '/' && o.Skip(key[:i+1]) {
			return true
		}
	}
	return false
}

// Put writes a small object in one step.
func (f Folder) Put(ctx context.Context, key string, data []byte, when Condition) error {
	if f.mode != (Mode{}) {
		return f.write(ctx, key, bytes.NewReader(data), when)
	}
	return f.fail("write", key, f.backend.Put(ctx, f.at.Prefix()+key, data, when))
}

// Delete removes an object, or only the given version of it.
func (f Folder) Delete(ctx context.Context, key, version string) error {
	return f.fail("delete", key, f.backend.Delete(ctx, f.at.Prefix()+key, version))
}

// Recover finishes conditional deletes that a crash interrupted below the folder.
func (f Folder) Recover(ctx context.Context) error {
	return f.fail("recover", "", f.backend.Recover(ctx, f.at.Prefix()))
}
