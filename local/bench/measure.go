package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// cost is what one run of a program took.
type cost struct {
	wall, cpu time.Duration
	// peak is the most resident memory, in bytes; zero where the system does not tell.
	peak int64
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// typical has the median times and the highest peak.
func typical(costs []cost) (all cost) {
	var walls, cpus []time.Duration
	for _, c := range costs {
		walls, cpus, all.peak = append(walls, c.wall), append(cpus, c.cpu), max(all.peak, c.peak)
	}
	all.wall, all.cpu = median(walls), median(cpus)
	return all
}

// measure runs a command once the disk has no earlier writes left to do. Besides 0, it may exit
// with one of the given codes.
func measure(cmd *exec.Cmd, stdout io.Writer, codes ...int) (cost, error) {
	var stderr tail
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	syncDisks()
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	if exit, found := errors.AsType[*exec.ExitError](err); found && slices.Contains(codes, exit.ExitCode()) {
		err = nil
	}
	if err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", filepath.Base(cmd.Path), err, bytes.TrimSpace(stderr))
	}
	state := cmd.ProcessState
	return cost{wall: wall, cpu: state.UserTime() + state.SystemTime(), peak: peakMemory(state)}, nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const kept = 4 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-kept):]
	return len(p), nil
}

// build compiles one of the module's programs.
func (b *bench) build(pkg string) (string, error) {
	program := filepath.Join(b.dir, path.Base(pkg)+".exe")
	output, err := exec.CommandContext(b.ctx, "go", "build", "-o", program, "github.com/lakedrop/lakedrop/"+pkg).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", pkg, err, output)
	}
	return program, nil
}

// scratch makes a new folder in parent, and returns its absolute path.
func scratch(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "lakedrop-bench-")
	if err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}
