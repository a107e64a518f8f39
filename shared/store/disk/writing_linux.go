package disk

import (
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

// localFileSystems are those whose writers are all on this machine. On any other, such as NFS, SMB or
// FUSE, a lease is given or refused for reasons that say nothing of them.
var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
	unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC, unix.RAMFS_MAGIC, unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC,
	unix.SQUASHFS_MAGIC, unix.ECRYPTFS_SUPER_MAGIC, zfsMagic,
}

const zfsMagic = 0x2fc12fc1

// writers tells who has a file open.
type writers struct {
	// remote is the last folder that was found on another machine, where opening each file would cost a request.
	remote atomic.Pointer[string]
}

// writing asks for a read lease, which the kernel refuses while anybody has the file open for writing.
// Only the file's owner, or a process with CAP_LEASE, may ask.
func (w *writers) writing(key string) store.Writing {
	dir, _ := tree.Split(key)
	if remote := w.remote.Load(); remote != nil && *remote == dir {
		return store.Untold
	}
	file, err := unix.Open(pathOf(key), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	switch {
	case errors.Is(err, unix.EWOULDBLOCK):
		return store.Open // A file server holds a write lease for its client.
	case err != nil:
		return store.Closed // Whoever reads the file meets the same fault, and reports it.
	}
	defer func() { _ = unix.Close(file) }()

	var system unix.Statfs_t
	if unix.Fstatfs(file, &system) != nil || !isLocal(system) {
		if unix.Statfs(pathOf(dir), &system) == nil && !isLocal(system) {
			w.remote.Store(new(dir))
		}
		return store.Untold
	}
	switch _, err := unix.FcntlInt(uintptr(file), unix.F_SETLEASE, unix.F_RDLCK); {
	case errors.Is(err, unix.EAGAIN):
		return store.Open
	case err != nil:
		return store.Untold
	}
	// A writer who comes now waits for the lease. Closing would not end it while a forked child has the descriptor.
	_, _ = unix.FcntlInt(uintptr(file), unix.F_SETLEASE, unix.F_UNLCK)
	return store.Closed
}

func isLocal(system unix.Statfs_t) bool {
	return slices.Contains(localFileSystems, uint32(system.Type))
}
