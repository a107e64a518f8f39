package config

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Permissions is the mode that file_mode gives, or the zero value if that is not set.
func (f *Flow) Permissions() store.Mode {
	bits, err := strconv.ParseUint(strings.TrimPrefix(f.FileMode, "0o"), 8, 9)
	if err != nil {
		return store.Mode{}
	}
	return store.Mode{Bits: fs.FileMode(bits), Exact: true}
}

// checkFileMode follows the checks that make the flow's URLs absolute.
func (c *checker) checkFileMode(config *Config, flow *Flow) {
	key, folders := flowKey(flow)+".file_mode", []string{config.Work}
	if flow.Archive != nil {
		folders = append(folders, flow.Archive.URL)
	}
	if flow.Copy != nil {
		folders = append(folders, flow.Copy.URL)
	}
	switch {
	case !c.has(key):
	case flow.Permissions().Bits&0o400 == 0:
		c.fail(key, "%s is no octal mode from 0400 to 0777 that lets the owner read, such as 0640", c.quote(key, flow.FileMode))
	case !slices.ContainsFunc(folders, filepath.IsAbs):
		c.fail(key, "is for files on a disk, and the flow's copies, archive and work area are all elsewhere")
	}
}
