package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/infra/internal/bundle"
)

// describer stands in for the compiler, which would need minutes for each target.
type describer struct{}

func (describer) command(_ context.Context, b bundle.Build) ([]bundle.File, error) {
	return []bundle.File{{Name: b.Executable("program"), Data: []byte(b.OS + "/" + b.Arch + " " + b.Release), Executable: true}}, nil
}

func (describer) functions(_ context.Context, b bundle.Build, cloud bundle.Cloud) ([]byte, error) {
	return fmt.Append(nil, cloud, " ", b.OS, "/", b.Arch, " ", slices.Contains(b.With, "iceberg")), nil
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
	r := release{version: "1.2.3", out: t.TempDir(), targets: []string{"darwin/arm64", "windows/amd64", "linux/arm64"}, functions: functionSets(), compiler: describer{}}
	if err := r.run(t.Context(), io.Discard); err != nil {
		t.Fatal(err)
	}
	const mac = "lakedrop_1.2.3_darwin_arm64.tar.gz"
	var want []byte
	for _, name := range []string{mac, "lakedrop_1.2.3_windows_amd64.zip", "lakedrop_1.2.3_linux_arm64.tar.gz", "lakedrop_1.2.3_image.tar"} {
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
	held := map[string]string{}
	for header, err := archive.Next(); !errors.Is(err, io.EOF); header, err = archive.Next() {
		data, readErr := io.ReadAll(archive)
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		held[header.Name] = fmt.Sprintf("%o %s", header.Mode, data)
	}
	if len(held) != 10 || held["program"] != "755 darwin/arm64 1.2.3" || held["lakedrop-functions/1.2.3_aws_arm64_all.zip"] != "644 aws linux/arm64 true" ||
		held["lakedrop-functions/1.2.3_azure_amd64_connectors.zip"] != "644 azure linux/amd64 false" {
		t.Errorf("the archive holds %q", held)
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
