package unity

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	logDir    = "_delta_log/"
	stagedDir = logDir + "_staged_commits/"
)

var (
	versioned = lazy.Compile(`^` + logDir + `(\d{20})\.[^/]+$`)

	errLogIsTheCatalogs = fmt.Errorf("%w: only the catalog changes the log of a managed table", catalog.ErrRefused)
)

func entryKey(version int64) string { return fmt.Sprintf("%s%020d.json", logDir, version) }

// versionOf gives the version that a file of the log belongs to, and 0 for any other key.
func versionOf(key string) (version int64) {
	if match := versioned.FindStringSubmatch(key); match != nil {
		version, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return version
}

// spot is where the file of a key may be.
type spot struct {
	folder store.Folder
	key    string
}

// spots lists them in the order in which to look.
func (m *managed) spots(s *state, key string) []spot {
	inLog := strings.HasPrefix(key, logDir)
	switch {
	case inLog && versionOf(key) > s.latest:
		return nil
	case s.place == nil:
		return []spot{{m.Lobby, key}}
	case !inLog:
		// It may be moved between the two looks.
		return []spot{{s.place.read, key}, {m.Lobby, key}, {s.place.read, key}}
	}
	if i := slices.IndexFunc(s.commits, func(c commit) bool { return entryKey(c.Version) == key }); i >= 0 {
		return []spot{{s.place.read, s.commits[i].key()}, {s.place.read, key}}
	}
	return []spot{{s.place.read, key}}
}

// look tries each spot of a key until the file is found.
func (m *managed) look(ctx context.Context, key string, try func(spot) error) error {
	s, err := m.current(ctx, versionOf(key))
	if err != nil {
		return err
	}
	err = store.ErrNotFound
	for _, at := range m.spots(s, key) {
		if err = try(at); !errors.Is(err, store.ErrNotFound) {
			return m.doubt(s, err)
		}
	}
	if s.place == nil && !strings.HasPrefix(key, logDir) {
		// The table may have been made meanwhile, with this file.
		if now, failed := m.refresh(ctx); failed != nil {
			return failed
		} else if now.place != nil {
			return try(spot{now.place.read, key})
		}
	}
	return err
}

// doubt has the catalog asked again after a failure, as the table may have been dropped.
func (m *managed) doubt(s *state, err error) error {
	if err != nil {
		m.state.CompareAndSwap(s, nil)
	}
	return err
}

func (m *managed) Stat(ctx context.Context, key string) (object store.Object, _ error) {
	err := m.look(ctx, key, func(at spot) (err error) {
		object, err = at.folder.Stat(ctx, at.key)
		return err
	})
	return object, err
}

func (m *managed) Read(ctx context.Context, key string, o store.ReadOptions) (body io.ReadCloser, _ error) {
	err := m.look(ctx, key, func(at spot) (err error) {
		body, err = at.folder.Read(ctx, at.key, o)
		return err
	})
	return body, err
}

// List shows in the log what the catalog has accepted, no more and no less.
func (m *managed) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		s, err := m.refresh(ctx)
		if err != nil {
			yield(store.Object{}, err)
			return
		}
		folder := m.Lobby
		if s.place != nil {
			folder = s.place.read
		}
		var accepted []store.Object
		for _, c := range oldestFirst(s.commits) {
			if key := entryKey(c.Version); dir == logDir && key > o.After {
				accepted = append(accepted, store.Object{Key: key, Size: c.Size, Modified: time.UnixMilli(c.Modified)})
			}
		}
		for object, err := range folder.Sub(dir).List(ctx, store.ListOptions{Recursive: o.Recursive, After: strings.TrimPrefix(o.After, dir)}) {
			if object.Key = dir + object.Key; err != nil {
				yield(object, err)
				return
			}
			for ; len(accepted) > 0 && accepted[0].Key <= object.Key; accepted = accepted[1:] {
				if accepted[0].Key != object.Key && !yield(accepted[0], nil) {
					return
				}
			}
			if versionOf(object.Key) <= max(s.latest, 0) && !yield(object, nil) {
				return
			}
		}
		for _, object := range accepted {
			if !yield(object, nil) {
				return
			}
		}
	}
}

// write gives the folder in which a key is written. Of the log, that is only a checkpoint.
func (m *managed) write(ctx context.Context, key string, do func(store.Folder) error) error {
	version := versionOf(key)
	s, err := m.current(ctx, version)
	switch {
	case err != nil:
		return err
	case strings.HasPrefix(key, logDir) && (version > s.latest || !strings.Contains(key, "checkpoint")):
		return errLogIsTheCatalogs
	case s.place == nil:
		return do(m.Lobby)
	case version > 0:
		// A checkpoint may only follow entries that are in the log's folder.
		err = m.publish(ctx, s.place, s.commits)
	}
	if err == nil {
		err = do(s.place.write)
	}
	return m.doubt(s, err)
}

func (m *managed) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	return m.write(ctx, key, func(f store.Folder) error { return f.Put(ctx, key, data, when) })
}

func (m *managed) Create(ctx context.Context, key string, o store.DraftOptions) (draft store.Draft, _ error) {
	err := m.write(ctx, key, func(f store.Folder) (err error) {
		draft, err = f.Create(ctx, key, o)
		return err
	})
	return draft, err
}

func (m *managed) Delete(ctx context.Context, key, version string) error {
	if strings.HasPrefix(key, logDir) {
		return errLogIsTheCatalogs
	}
	if err := m.Lobby.Delete(ctx, key, version); err != nil {
		return err
	}
	return m.write(ctx, key, func(f store.Folder) error { return f.Delete(ctx, key, version) })
}

func (*managed) Copy(context.Context, string, string, string) error { return errors.ErrUnsupported }

func (*managed) Recover(context.Context, string) error { return nil }
