package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Every package is compiled by whoever first runs the command, and most of them start with it.
func TestWeight(t *testing.T) {
	const mostPackages, mostBytes = 1100, 120_000_000
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", ".")
	list.Env = append(os.Environ(), "CGO_ENABLED=0")
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := strings.Fields(string(out))
	if len(packages) > mostPackages {
		t.Errorf("the command depends on %d packages, over the limit of %d", len(packages), mostPackages)
	}
	for _, name := range packages {
		if name == "google.golang.org/grpc" || name == "go.opentelemetry.io/otel" {
			t.Errorf("the command links %s: `go mod why` shows what brings it in", name)
		}
	}
	// The test binary holds the whole command, without debug information, as a release does.
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(self); err != nil {
		t.Error(err)
	} else if info.Size() > mostBytes {
		t.Errorf("the command takes %d bytes, over the limit of %d", info.Size(), mostBytes)
	}
}
