package sftp

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/pkg/sftp"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

// remote is the server's file system for the length of one call, as a tree.FS.
type remote struct {
	ctx     context.Context
	backend *backend
}

func ask[T any](r remote, key string, request func(*sftp.Client, string) (T, error)) (answer T, err error) {
	err = r.backend.do(r.ctx, func(s *session) error {
		answer, err = request(s.client, "/"+key)
		return err
	})
	return answer, err
}

func (r remote) tell(request func(*sftp.Client) error) error {
	return r.backend.do(r.ctx, func(s *session) error { return request(s.client) })
}

func (r remote) ReadDir(dir string) ([]fs.DirEntry, error) {
	infos, err := ask(r, dir, (*sftp.Client).ReadDir)
	entries := make([]fs.DirEntry, len(infos))
	for i, info := range infos {
		entries[i] = fs.FileInfoToDirEntry(info)
	}
	if answered(err) {
		err = &fs.PathError{Op: "read", Path: "/" + dir, Err: err}
	}
	return entries, err
}

func (r remote) Stat(key string) (fs.FileInfo, error)  { return ask(r, key, (*sftp.Client).Stat) }
func (r remote) lstat(key string) (fs.FileInfo, error) { return ask(r, key, (*sftp.Client).Lstat) }
func (r remote) Readlink(key string) (string, error)   { return ask(r, key, (*sftp.Client).ReadLink) }
func (r remote) RealPath(key string) (string, error)   { return ask(r, key, (*sftp.Client).RealPath) }

// Describe has only what the protocol reports: whole seconds, no inode, no writers, and accounts by number.
func (remote) Describe(key string, info fs.FileInfo) store.Object {
	object := store.Object{Key: key, Modified: info.ModTime().UTC(), Permissions: info.Mode().Perm().String()[1:]}
	if stat, ok := info.Sys().(*sftp.FileStat); ok {
		object.Owner, object.Group = strconv.FormatUint(uint64(stat.UID), 10), strconv.FormatUint(uint64(stat.GID), 10)
	}
	if !info.IsDir() {
		object.Size, object.MayGrow = info.Size(), true
		object.Version = strconv.FormatInt(info.Size(), 10) + "-" + strconv.FormatInt(info.ModTime().Unix(), 10)
	}
	return object
}

// Rename cannot replace a file on a server without the extension, and then fails with it intact.
func (r remote) Rename(from, to string) error {
	return r.tell(func(c *sftp.Client) error {
		if _, able := c.HasExtension("posix-rename@openssh.com"); able {
			return c.PosixRename("/"+from, "/"+to)
		}
		return c.Rename("/"+from, "/"+to)
	})
}

// RenameNew prefers a link, as some servers' plain rename replaces, against the protocol.
func (r remote) RenameNew(from, to string) error {
	if r.link(from, to) == nil {
		_ = r.Unlink(from) // The file is in place, and the sweep removes a second name.
		return nil
	}
	// The protocol has no code for a name that is taken.
	taken := func() error {
		_, err := r.lstat(to)
		if err == nil {
			return fs.ErrExist
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	if err := taken(); err != nil {
		return err
	}
	if err := r.tell(func(c *sftp.Client) error { return c.Rename("/"+from, "/"+to) }); err != nil {
		return cmp.Or(taken(), err)
	}
	return nil
}

func (r remote) link(from, to string) error {
	return r.tell(func(c *sftp.Client) error {
		if _, able := c.HasExtension("hardlink@openssh.com"); !able {
			return sftp.ErrSSHFxOpUnsupported
		}
		return c.Link("/"+from, "/"+to)
	})
}

// Unlink looks first, because the client's Remove takes an empty directory too.
func (r remote) Unlink(key string) error {
	info, err := r.lstat(key)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return errors.New("it is a directory")
	}
	return r.tell(func(c *sftp.Client) error { return c.Remove("/" + key) })
}

func (r remote) Rmdir(dir string) error {
	return r.tell(func(c *sftp.Client) error { return c.RemoveDirectory("/" + dir) })
}

// inFolder runs a step that creates key, making the folder only if the step misses it.
func (r remote) inFolder(key string, step func() error) error {
	err := step()
	dir, _ := tree.Split(key)
	if dir == "" || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir = strings.TrimSuffix(dir, "/")
	if err := r.inFolder(dir, func() error { return r.Mkdir(dir) }); err != nil {
		return err
	}
	r.syncFolderOf(dir)
	return step()
}

// Mkdir accepts a directory that is there already.
func (r remote) Mkdir(dir string) error {
	err := r.tell(func(c *sftp.Client) error { return c.Mkdir("/" + dir) })
	if err != nil {
		if info, statErr := r.Stat(dir); statErr == nil && info.IsDir() {
			err = nil
		}
	}
	return err
}

func (r remote) sync(key string) error {
	f, err := r.backend.open(r.ctx, key, os.O_RDONLY)
	if err != nil {
		return err
	}
	return errors.Join(f.sync(), f.Close())
}

// syncFolderOf works on OpenSSH. Other servers do not open a directory as a file, and cannot be asked.
func (r remote) syncFolderOf(key string) {
	dir, _ := tree.Split(key)
	_ = r.sync(dir)
}
