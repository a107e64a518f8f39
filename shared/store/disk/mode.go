package disk

import (
	"io/fs"
	"os"
	"runtime"

	"github.com/lakedrop/lakedrop/shared/store"
)

// hasModes is false on Windows, where a new file takes its folder's access rules.
const hasModes = runtime.GOOS != "windows"

// draftBits lets the owner write until the draft is published, since a copy flow's command may change it.
func draftBits(m store.Mode) fs.FileMode {
	if !hasModes {
		return 0o666
	}
	return m.Of(0o666) | 0o600
}

// setMode gives a draft its final bits. Another program may have put its own file in the draft's place.
func (d *draft) setMode() error {
	if !hasModes || d.mode == (store.Mode{}) {
		return nil
	}
	info, err := os.Stat(pathOf(d.temp))
	if err != nil || d.mode.Of(info.Mode().Perm()) == info.Mode().Perm() {
		return err
	}
	// A FAT or SMB mount gives all its files the same bits, and may refuse others. Only a mode that was asked for fails there.
	if err := os.Chmod(pathOf(d.temp), d.mode.Of(info.Mode().Perm())); d.mode.Exact {
		return err
	}
	return nil
}
