//go:build linux || darwin

package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"sync"
	"syscall"
)

// syncFlag opens a file that is only to be flushed.
const syncFlag = os.O_RDONLY

func identify(_ string, info fs.FileInfo) (inode uint64, links int) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, int(stat.Nlink)
}

// syncFolderNow accepts that some network file systems have no such call.
func syncFolderNow(dir string) error {
	err := syncPath(dir, os.O_RDONLY)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func tryLock(dir string) (io.Closer, error) {
	folder, err := open(dir, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = errLocked
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// accounts remembers the names of users and groups, as each look-up reads a file.
type accounts struct {
	mu            sync.Mutex
	users, groups map[uint32]string
}

func (a *accounts) owners(info fs.FileInfo) (owner, group string) {
	stat := info.Sys().(*syscall.Stat_t)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.users == nil {
		a.users, a.groups = map[uint32]string{}, map[uint32]string{}
	}
	if owner = a.users[stat.Uid]; owner == "" {
		owner = strconv.FormatUint(uint64(stat.Uid), 10)
		if u, err := user.LookupId(owner); err == nil {
			owner = u.Username
		}
		a.users[stat.Uid] = owner
	}
	if group = a.groups[stat.Gid]; group == "" {
		group = strconv.FormatUint(uint64(stat.Gid), 10)
		if g, err := user.LookupGroupId(group); err == nil {
			group = g.Name
		}
		a.groups[stat.Gid] = group
	}
	return owner, group
}
