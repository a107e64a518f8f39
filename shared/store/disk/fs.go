package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/lakedrop/lakedrop/shared/store"
)

// fileSystem is the operating system's, as a tree.FS.
type fileSystem struct {
	accounts
	writers
}

// IsOpen implements tree.Guarded.
func (f *fileSystem) IsOpen(key string) bool { return f.writing(key) == store.Open }

func pathOf(key string) string { return store.Location{Scheme: store.Disk, Key: key}.String() }

// absent marks the other ways in which the system says that no file has a name.
func absent(err error) error {
	if errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

func (*fileSystem) ReadDir(dir string) ([]fs.DirEntry, error) {
	folder, err := open(dir, os.O_RDONLY)
	if err != nil {
		return nil, absent(err)
	}
	defer folder.Close()
	return folder.ReadDir(-1)
}

func (*fileSystem) Stat(key string) (fs.FileInfo, error) {
	info, err := os.Stat(pathOf(key))
	return info, absent(err)
}

// Describe leaves ctime out of the version, since our own links and renames change it.
func (f *fileSystem) Describe(key string, info fs.FileInfo) store.Object {
	object := store.Object{Key: key, Modified: info.ModTime().UTC(), Permissions: info.Mode().Perm().String()[1:]}
	object.Owner, object.Group = f.owners(info)
	if !info.IsDir() {
		inode, _ := identify(key, info)
		object.Size = info.Size()
		object.Version = strconv.FormatInt(info.Size(), 10) + "-" + strconv.FormatUint(inode, 10) + "-" +
			strconv.FormatInt(info.ModTime().UnixNano(), 10)
	}
	return object
}

func (*fileSystem) Readlink(key string) (string, error) { return os.Readlink(pathOf(key)) }

func (*fileSystem) RealPath(key string) (string, error) {
	resolved, err := filepath.EvalSymlinks(pathOf(key))
	return filepath.ToSlash(resolved), err
}

func (*fileSystem) Rename(from, to string) error { return os.Rename(pathOf(from), pathOf(to)) }

// RenameNew prefers the system's own call: it is one step, and needs neither hard links nor
// ownership of the file. NFS, for one, has only the link.
func (f *fileSystem) RenameNew(from, to string) error {
	err := renameExclusive(pathOf(from), pathOf(to))
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		if err := os.Link(pathOf(from), pathOf(to)); err != nil {
			return err
		}
		_ = f.Unlink(from) // The file is in place, and the sweep removes a second name.
		return nil
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: pathOf(from), New: pathOf(to), Err: err}
	}
	return nil
}

func (*fileSystem) Unlink(key string) error { return absent(syscall.Unlink(pathOf(key))) }
func (*fileSystem) Mkdir(dir string) error  { return os.Mkdir(pathOf(dir), 0o777) }
func (*fileSystem) Rmdir(dir string) error  { return syscall.Rmdir(pathOf(dir)) }
