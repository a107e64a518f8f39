// Package testenv gives tests the outside tools, data and servers that they need. A test whose need
// is not met skips and says why; with CI=true it fails instead.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// startDir is the test's package folder, noted before a test can change directory.
var startDir, _ = os.Getwd()

func missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Tool returns the path of a program on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, "%s is not on PATH", name)
	}
	return path
}

// Data returns the path of a file or folder below ../shared/data, which lies beside the checkout.
func Data(t testing.TB, rel string) string {
	t.Helper()
	path := filepath.Join(checkout(), "..", "shared", "data", filepath.FromSlash(rel))
	if _, err := os.Stat(path); err != nil {
		missing(t, "outside data is missing: %v", err)
	}
	return path
}

func checkout() string {
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return startDir
}
