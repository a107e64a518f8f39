//go:build !linux

package disk

import "os"

// output writes a new file from its start.
type output struct{ file *os.File }

func (o *output) Write(p []byte) (int, error) { return o.file.Write(p) }

func (o *output) drain() error { return nil }
