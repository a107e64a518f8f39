//go:build !amd64

package datafile

// textSnappy gives up: without the assembly, nothing was quicker than the full search.
func textSnappy(_, _ []byte) []byte { return nil }
