package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// syncFlag opens a file that is only to be flushed, for which Windows wants write access.
const syncFlag = os.O_WRONLY

func createFile(key string, access, share, mode, flags uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(pathOf(key))
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, access, share, nil, mode, flags, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), pathOf(key)), nil
}

// identify opens the file, as a directory entry has no file index. One that cannot be opened gets
// a version that no readable file has.
func identify(key string, _ fs.FileInfo) (inode uint64, links int) {
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	file, err := createFile(key, 0, shareAll, windows.OPEN_EXISTING, 0)
	if err != nil {
		return 0, 0
	}
	defer file.Close()
	var info windows.ByHandleFileInformation
	if windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info) != nil {
		return 0, 0
	}
	return uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), int(info.NumberOfLinks)
}

func birth(_ string, info fs.FileInfo) int64 {
	return info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds()
}

func renameExclusive(from, to string) error {
	source, fromErr := windows.UTF16PtrFromString(from)
	target, toErr := windows.UTF16PtrFromString(to)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, windows.MOVEFILE_WRITE_THROUGH)
}

// tryLock holds a file that nobody else can open, and that goes when it is closed.
func tryLock(dir string) (io.Closer, error) {
	lock, err := createFile(dir+".lakedrop-lock.tmp", windows.GENERIC_WRITE, 0, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE)
	// Access is denied while the last holder's delete is pending; our draft shows that we may write.
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return nil, errLocked
	}
	return lock, err
}

// syncFolderNow has no counterpart on Windows, where the file system's journal orders changes of names.
func syncFolderNow(string) error { return nil }

// accounts is empty: owners are not reported on Windows.
type accounts struct{}

func (*accounts) owners(fs.FileInfo) (owner, group string) { return "", "" }
