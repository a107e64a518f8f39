// Lakedrop loads dropped files into Delta tables exactly once, and says what became of each.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
)

// heapLimit keeps the collector from doubling what a large load holds.
const heapLimit = 180 << 20

// version is set by a release build, with -ldflags "-X main.version=…".
var version string

// cores is how many the process may use, as the runtime found at the start.
var cores = runtime.GOMAXPROCS(0)

func main() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(heapLimit)
	}
	// A thread that waits for the disk keeps its place in Go's scheduler for up to 10 ms, in which a core would idle.
	runtime.GOMAXPROCS(cores + 2)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once, which is safe too.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func versionText() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
