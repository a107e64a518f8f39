package hdfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

// remote is the cluster's file system for the length of one call, as a tree.FS.
type remote struct {
	ctx context.Context
	*client
	// after, if set, is a key up to which ReadDir may leave entries out.
	after string
}

// status is WebHDFS's FileStatus, as an fs.FileInfo.
type status struct {
	PathSuffix, Type, Owner, Group, Permission string
	FileID, Length, ModificationTime           int64
	Replication                                int32
}

func (s status) Name() string       { return s.PathSuffix }
func (s status) Size() int64        { return s.Length }
func (s status) ModTime() time.Time { return time.UnixMilli(s.ModificationTime).UTC() }
func (s status) IsDir() bool        { return s.Type == "DIRECTORY" }
func (s status) Sys() any           { return s }

func (s status) Mode() fs.FileMode {
	bits, _ := strconv.ParseUint(s.Permission, 8, 32) // What cannot be read shows as no permission.
	mode := fs.FileMode(bits).Perm()
	switch s.Type {
	case "FILE":
		return mode
	case "DIRECTORY":
		return mode | fs.ModeDir
	}
	// HDFS has symbolic links turned off.
	return mode | fs.ModeIrregular
}

func (remote) Describe(key string, info fs.FileInfo) store.Object {
	s, _ := info.Sys().(status)
	object := store.Object{Key: key, Modified: s.ModTime(), Owner: s.Owner, Group: s.Group, Permissions: s.Mode().Perm().String()[1:]}
	if !s.IsDir() {
		object.Size, object.Replication = s.Length, s.Replication
		object.Version = fmt.Sprintf("%d-%d-%d", s.Length, s.FileID, s.ModificationTime)
	}
	return object
}

func (r remote) get(op, key string, query url.Values, result any) error {
	return r.call(r.ctx, request{method: http.MethodGet, op: op, key: key, query: query}, result)
}

func (r remote) Stat(key string) (fs.FileInfo, error) {
	var answer struct{ FileStatus status }
	err := r.get("GETFILESTATUS", key, nil, &answer)
	if err == nil && answer.FileStatus.Type == "" {
		err = errors.New("the server does not answer as WebHDFS does: check endpoint under stores")
	}
	return answer.FileStatus, err
}

func (r remote) ReadDir(dir string) (entries []fs.DirEntry, _ error) {
	for after := r.startAfter(dir); ; {
		var answer struct {
			DirectoryListing *struct {
				PartialListing   struct{ FileStatuses struct{ FileStatus []status } }
				RemainingEntries int
			}
		}
		query := url.Values{}
		if after != "" {
			// Hadoop 3.5 ignores the documented spelling, startAfter.
			query.Set("startafter", after)
		}
		if err := r.get("LISTSTATUS_BATCH", dir, query, &answer); err != nil {
			return nil, err
		}
		if answer.DirectoryListing == nil {
			return nil, errors.New("the server's answer holds no listing")
		}
		page := answer.DirectoryListing.PartialListing.FileStatuses.FileStatus
		if len(entries) > 0 && len(page) > 0 && page[len(page)-1].PathSuffix == after {
			return nil, errors.New("the server's listing does not go on where it left off")
		}
		for _, s := range page {
			if s.PathSuffix == "" {
				return nil, fs.ErrNotExist // A file lists as itself.
			}
			entries, after = append(entries, fs.FileInfoToDirEntry(s)), s.PathSuffix
		}
		if answer.DirectoryListing.RemainingEntries == 0 || len(page) == 0 {
			return entries, nil
		}
	}
}

// startAfter spares the look at a table's newest log entries a listing of all the others. It is
// for no other folder, since the server orders names by signed bytes, and so puts é before a.
func (r remote) startAfter(dir string) string {
	if name, below := strings.CutPrefix(r.after, dir); below && strings.HasSuffix(dir, "_delta_log/") {
		return name[:len(name)-len(strings.TrimLeft(name, "0123456789"))]
	}
	return ""
}

// writing cannot tell behind a gateway that does not have the operation.
func (r remote) writing(key string) (store.Writing, error) {
	var answer struct {
		LocatedBlocks struct{ IsUnderConstruction bool }
	}
	err := r.get("GET_BLOCK_LOCATIONS", key, url.Values{"length": {"1"}}, &answer)
	switch refused, _ := errors.AsType[refusal](err); {
	case errors.Is(err, fs.ErrNotExist):
		return store.Closed, nil
	case refused.status == http.StatusBadRequest:
		return store.Untold, nil
	case answer.LocatedBlocks.IsUnderConstruction:
		return store.Open, err
	}
	return store.Closed, err
}

// checkClosed returns store.ErrOpen for a file whose writer holds its lease.
func (r remote) checkClosed(key string) error {
	writing, err := r.writing(key)
	if err == nil && writing == store.Open {
		return store.ErrOpen
	}
	return err
}

func (remote) Readlink(string) (string, error)     { return "", fs.ErrInvalid }
func (remote) RealPath(key string) (string, error) { return "/" + key, nil }

// change runs an operation, and reports whether the server did as it was asked.
func (r remote) change(method, op, key string, query url.Values) (bool, error) {
	answer := struct{ Boolean bool }{Boolean: true}
	err := r.call(r.ctx, request{method: method, op: op, key: key, query: query}, &answer)
	return answer.Boolean, err
}

// rename names an option even where it wants none, to get the rename that gives reasons and never
// moves a file into a folder of the wanted name. HttpFS has only the other, which just says no.
func (r remote) rename(from, to, option string) error {
	if last, _ := utf8.DecodeLastRuneInString(to); last <= ' ' {
		to += "/" // This means the same, and keeps HttpFS from trimming the name.
	}
	done, err := r.change(http.MethodPut, "RENAME", from, url.Values{"destination": {"/" + to}, "renameoptions": {option}})
	if done || err != nil {
		return err
	}
	if _, err := r.Stat(from); err != nil {
		return err
	}
	if _, err = r.Stat(to); errors.Is(err, fs.ErrNotExist) {
		return errNotTaken
	}
	return cmp.Or(err, errTaken)
}

// The reasons for which a rename that ignores its option says no.
var (
	errTaken    = fmt.Errorf("the rename was refused: %w", fs.ErrExist)
	errNotTaken = fmt.Errorf("the rename was refused, since its folder is missing or the name was taken just then: %w", fs.ErrNotExist)
)

func (r remote) RenameNew(from, to string) error { return r.rename(from, to, "NONE") }

func (r remote) Rename(from, to string) error {
	err := r.rename(from, to, "OVERWRITE")
	for try := 0; try < rounds && (errors.Is(err, errTaken) || try > 0 && errors.Is(err, errNotTaken)); try++ {
		if err = r.Unlink(to); err == nil || errors.Is(err, fs.ErrNotExist) {
			err = r.RenameNew(from, to)
		}
	}
	if errors.Is(err, errTaken) {
		return unclassed(err)
	}
	return err
}

// replace is Rename over one version. Where that has to be deleted first, whoever takes the name in between has won.
func (r remote) replace(from, to, version string) error {
	err := tree.Holds(r, to, version)
	if err == nil {
		err = r.rename(from, to, "OVERWRITE")
	}
	if errors.Is(err, errTaken) {
		if err = tree.Holds(r, to, version); err == nil {
			err = r.remove(to)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return store.ErrChanged
		} else if err == nil {
			err = r.RenameNew(from, to)
		}
	}
	if errors.Is(err, errTaken) || errors.Is(err, errNotTaken) {
		return store.ErrChanged
	}
	return err
}

// Unlink looks first, because DELETE takes an empty directory too.
func (r remote) Unlink(key string) error {
	info, err := r.Stat(key)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return errors.New("it is a directory")
	}
	return r.remove(key)
}

func (r remote) Rmdir(dir string) error { return r.remove(dir) }

func (r remote) remove(key string) error {
	done, err := r.change(http.MethodDelete, "DELETE", key, url.Values{"recursive": {"false"}})
	if err == nil && !done {
		return fs.ErrNotExist
	}
	return err
}

// Mkdir makes the parents too, and accepts a directory that is there already.
func (r remote) Mkdir(dir string) error {
	_, err := r.change(http.MethodPut, "MKDIRS", dir, r.newDir)
	return err
}

// inFolder runs a step that creates key, making the folder only if the step misses it.
func (r remote) inFolder(key string, step func() error) error {
	err := step()
	dir, _ := tree.Split(key)
	if dir == "" || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := r.Mkdir(dir); err != nil {
		// A file in the folder's place must not pass for one in the key's.
		return fmt.Errorf("make the folder /%s: %w", dir, unclassed(err))
	}
	return step()
}

// unclassed keeps an error's text, and of its classes only that of a refused permission.
func unclassed(err error) error {
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) {
		return errors.New(err.Error())
	}
	return err
}
