package disk

import (
	"errors"

	"golang.org/x/sys/windows"

	"github.com/lakedrop/lakedrop/shared/store"
)

// writers tells who has a file open.
type writers struct{}

// writing opens the file without sharing it with writers, which fails while there is one, on a share too.
func (*writers) writing(key string) store.Writing {
	file, err := createFile(key, windows.GENERIC_READ, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, windows.OPEN_EXISTING, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return store.Open
	}
	// Any other fault is met again by whoever reads the file.
	if err == nil {
		_ = file.Close()
	}
	return store.Closed
}
