// Package bundle builds lakedrop's programs and packs them into archives.
package bundle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Build says how to compile a program.
type Build struct {
	OS, Arch string
	// With has the build tags of the optional parts to link into a function.
	With []string
	// Release, if set, is stamped into the program.
	Release string
	// TrimPath keeps this machine's folders out of the program. Go's cache holds such builds apart.
	TrimPath bool
}

// Checkout returns the folder of the lakedrop module that this program was built from, or else is run in.
func Checkout(ctx context.Context) (string, error) {
	if _, source, _, ok := runtime.Caller(0); ok && filepath.IsAbs(source) {
		if _, err := os.Stat(source); err == nil {
			return filepath.Join(source, "..", "..", "..", ".."), nil
		}
	}
	dir, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/lakedrop/lakedrop").Output()
	if err != nil {
		return "", fmt.Errorf("run this command inside a checkout of lakedrop, with Go on PATH: %w", err)
	}
	return string(bytes.TrimSpace(dir)), nil
}

// Program compiles a package of the checkout into an entry of an archive.
func (b Build) Program(ctx context.Context, checkout, pkg, name string) (_ File, err error) {
	dir, err := os.MkdirTemp("", "lakedrop-build-")
	if err != nil {
		return File{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	output := filepath.Join(dir, name)
	cmd := exec.CommandContext(ctx, "go", append(b.arguments(), "-o", output, pkg)...)
	cmd.Dir, cmd.Env = checkout, append(os.Environ(), "CGO_ENABLED=0", "GOOS="+b.OS, "GOARCH="+b.Arch)
	if messages, err := cmd.CombinedOutput(); err != nil {
		if len(messages) > 0 {
			err = fmt.Errorf("%w: %s", err, bytes.Join(bytes.Fields(messages), []byte(" ")))
		}
		return File{}, fmt.Errorf("build %s for %s/%s: %w", pkg, b.OS, b.Arch, err)
	}
	data, err := os.ReadFile(output)
	return File{Name: name, Data: data, Executable: true}, err
}

func (b Build) arguments() []string {
	arguments, linker, tags := []string{"build", "-buildvcs=false"}, "-s -w", []string{"lambda.norpc"}
	tags = append(tags, b.With...)
	if b.Release != "" {
		linker += " -X main.version=" + b.Release
	}
	if b.TrimPath {
		arguments = append(arguments, "-trimpath")
	}
	return append(arguments, "-ldflags", linker, "-tags", strings.Join(tags, ","))
}

// Executable is the name of a program's file on the target system.
func (b Build) Executable(name string) string {
	if b.OS == "windows" {
		return name + ".exe"
	}
	return name
}
