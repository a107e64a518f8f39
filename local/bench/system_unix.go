//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMemory is never less than this process's own peak, which a child inherits on Linux.
// That is why inputs are streamed here, and never held.
func peakMemory(state *os.ProcessState) int64 {
	peak := int64(state.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It is an int32 on 32-bit systems.
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}

func syncDisks() { syscall.Sync() }
