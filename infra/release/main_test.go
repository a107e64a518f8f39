package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/infra/internal/bundle"
)

// describe stands in for the compiler, which would need minutes for each target.
func describe(_ context.Context, _ string, b bundle.Build) ([]bundle.File, error) {
	return []bundle.File{{Name: b.Executable("program"), Data: []byte(b.OS + "/" + b.Arch + " " + b.Release), Executable: true}}, nil
}

func read(t *testing.T, dir, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEachTargetGetsAnArchiveAndAChecksum(t *testing.T) {
	r := release{version: "1.2.3", out: t.TempDir(), targets: []string{"darwin/arm64", "windows/amd64", "lambda/arm64"}, pack: describe}
	if err := r.run(t.Context(), io.Discard); err != nil {
		t.Fatal(err)
	}
	const mac = "lakedrop_1.2.3_darwin_arm64.tar.gz"
	var want []byte
	for _, name := range []string{mac, "lakedrop_1.2.3_windows_amd64.zip", "lakedrop_1.2.3_lambda_arm64.zip"} {
		want = fmt.Appendf(want, "%x  %s\n", sha256.Sum256(read(t, r.out, name)), name)
	}
	if got := read(t, r.out, "checksums.txt"); !bytes.Equal(got, want) {
		t.Errorf("checksums:\n%swant:\n%s", got, want)
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(read(t, r.out, mac)))
	if err != nil {
		t.Fatal(err)
	}
	archive := tar.NewReader(unpacked)
	header, err := archive.Next()
	if err != nil {
		t.Fatal(err)
	}
	if data, err := io.ReadAll(archive); err != nil || header.Mode != 0o755 || string(data) != "darwin/arm64 1.2.3" {
		t.Errorf("%s has mode %o and holds %q: %v", header.Name, header.Mode, data, err)
	}
}

func TestBadArgumentsAreRefusedBeforeAnyBuild(t *testing.T) {
	for want, r := range map[string]release{
		"give -version":  {version: "1 -X other=2", targets: targets},
		"unknown target": {version: "1", targets: []string{"linux/amd64", "plan9/386"}},
	} {
		if err := r.run(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
