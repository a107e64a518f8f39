package bundle

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestFunctionFoldersLieBesideHostJSON(t *testing.T) {
	files, err := declarations(os.DirFS("../../.."))
	if err != nil {
		t.Fatal(err)
	}
	queued, err := Zip(nil, append(files, File{Name: "handler", Executable: true}))
	if err != nil {
		t.Fatal(err)
	}
	direct, err := WithEventGrid(queued)
	if err != nil {
		t.Fatal(err)
	}
	for binding, data := range map[string][]byte{"queueTrigger": queued, "eventGridTrigger": direct} {
		archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{
			"host.json": "customHandler", "list/function.json": "timerTrigger",
			"upload/function.json": binding, "deltalog/function.json": binding, "archive/function.json": binding,
		} {
			if data, err := fs.ReadFile(archive, name); err != nil || !strings.Contains(string(data), want) {
				t.Errorf("%s holds %s: %v", name, data, err)
			}
		}
		if info, err := fs.Stat(archive, "handler"); err != nil || info.Mode() != 0o755 {
			t.Errorf("the handler is %v: %v", info, err)
		}
	}
}

func TestAUsersFileCannotHideOneOfOurs(t *testing.T) {
	ours, err := Zip(nil, []File{{Name: "host.json"}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Zip(ours, []File{{Name: "host.json"}}); err == nil {
		t.Error("packed both")
	}
}

func TestAReleaseHasEveryPartAndPacksTheFewest(t *testing.T) {
	sources, err := filepath.Glob("../../../functions/internal/app/*.go")
	if err != nil || len(sources) == 0 {
		t.Fatal(sources, err)
	}
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			t.Fatal(err)
		}
		if tag := regexp.MustCompile(`^//go:build (\w+)`).FindStringSubmatch(string(text)); tag != nil && !slices.Contains(Lightest(tag[1:]).Parts, tag[1]) {
			t.Errorf("no function of a release is built with %s", tag[1])
		}
	}
	for parts, want := range map[string]string{"": "core", "postgres gcs": "connectors", "gcs iceberg": "all"} {
		if got := Lightest(strings.Fields(parts)).Name; got != want {
			t.Errorf("%q takes %s, want %s", parts, got, want)
		}
	}
}

func TestOnlyAReleaseIsStampedAndOnlyGCSIsTagged(t *testing.T) {
	plain, full := Build{}.arguments(), Build{With: []string{"gcs"}, Release: "1.2.3", TrimPath: true}.arguments()
	for _, argument := range []string{"-trimpath", "-s -w -X main.version=1.2.3", "lambda.norpc,gcs"} {
		if slices.Contains(plain, argument) || !slices.Contains(full, argument) {
			t.Errorf("%q in %q and in %q", argument, plain, full)
		}
	}
}

func TestAFailedBuildQuotesTheCompiler(t *testing.T) {
	_, err := Build{OS: runtime.GOOS, Arch: runtime.GOARCH}.Program(t.Context(), "../../..", "./nowhere", "program")
	if err == nil || !strings.Contains(err.Error(), "directory not found") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedBuildIsOneLine(t *testing.T) {
	for path, want := range map[string]string{os.Getenv("PATH"): "nowhere", "": "not found"} {
		t.Setenv("PATH", path)
		_, err := Build{OS: "linux", Arch: "amd64"}.Program(t.Context(), "../../..", "./nowhere", "program")
		if err == nil || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %q", err)
		}
	}
}
