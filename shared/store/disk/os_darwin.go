package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func renameExclusive(from, to string) error { return unix.RenamexNp(from, to, unix.RENAME_EXCL) }

// startWriteBack has no counterpart on macOS.
func startWriteBack(*os.File, int64, int64) {}
