//go:build linux || darwin

package disk

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// here makes an empty folder the working directory.
func here(t *testing.T) store.Folder {
	t.Chdir(t.TempDir())
	return folderAt(t, ".")
}

func write(name, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o600))
}

func version(t *testing.T, f store.Folder, key string) string {
	t.Helper()
	object, err := f.Stat(t.Context(), key)
	must(t, err)
	return object.Version
}

// lists compares key=content for each file, and key! for each error.
func lists(t *testing.T, f store.Folder, want ...string) {
	t.Helper()
	var got []string
	for object, err := range f.List(t.Context(), store.ListOptions{Recursive: true}) {
		if err != nil {
			got = append(got, object.Key+"!")
			continue
		}
		data, err := f.Get(t.Context(), object.Key)
		must(t, err)
		got = append(got, object.Key+"="+string(data))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("listed %q, want %q", got, want)
	}
}

func entries(t *testing.T, dir string, want int) {
	t.Helper()
	if found, err := os.ReadDir(dir); err != nil || len(found) != want {
		t.Fatalf("%s holds %v, error %v; want %d entries", dir, found, err, want)
	}
}

func TestListFollowsLinksAndGoesOnAfterLoops(t *testing.T) {
	f := here(t)
	must(t, write("in/z", "z"), write("out/file", "f"), syscall.Mkfifo("in/fifo", 0o600),
		os.Symlink("../out", "in/dir"), os.Symlink("../in", "out/back"), os.Symlink("z", "in/link"),
		os.Symlink("self", "in/self"), os.Symlink("nowhere", "in/dangling"), os.Symlink("..", "in/up"))
	lists(t, f.Sub("in"), "dir/back/!", "dir/file=f", "link=z", "self!", "up/!", "z=z")
	if _, err := f.Get(t.Context(), "in/fifo"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("reading a FIFO: error %v", err)
	}
	me, err := user.Current()
	object, statErr := f.Stat(t.Context(), "in/z")
	if must(t, err, statErr); object.Owner != me.Username || object.Group == "" || object.Permissions != "rw-------" {
		t.Errorf("%+v", object)
	}
}

func TestKeysCannotLeaveTheirFolder(t *testing.T) {
	ctx, f := t.Context(), here(t)
	must(t, write("outside", "x"), write("in/file", "y"))
	for _, key := range []string{"../outside", "a/../../outside", "nul\x00"} {
		in := f.Sub("in")
		_, getErr := in.Get(ctx, key)
		_, createErr := in.Create(ctx, key, store.DraftOptions{})
		for i, err := range []error{getErr, createErr, in.Put(ctx, key, nil, store.Condition{}), in.Delete(ctx, key, ""), in.Copy(ctx, in, "file", "", key)} {
			if err == nil || errors.Is(err, store.ErrNotFound) {
				t.Errorf("call %d on %q: error %v", i, key, err)
			}
		}
	}
	lists(t, f, "in/file=y", "outside=x")
}

func TestPinnedReadSeesARewriteInPlace(t *testing.T) {
	for _, rewritten := range []string{"x", "a longer text"} {
		f := here(t)
		must(t, write("file", "first"))
		body, err := f.Read(t.Context(), "file", store.ReadOptions{Version: version(t, f, "file")})
		must(t, err, write("file", rewritten))
		if _, err := io.ReadFull(body, make([]byte, len("first"))); !errors.Is(err, store.ErrChanged) {
			t.Errorf("rewritten to %q: error %v", rewritten, err)
		}
		must(t, body.Close())
	}
}

func TestCopySharesBytesOnlyWithAFileThatHasOneName(t *testing.T) {
	ctx, f := t.Context(), here(t)
	must(t, write("plain", "p"), write("kept", "k"), os.Symlink("kept", "soft"), os.Link("kept", "hard"))
	plain := version(t, f, "plain")
	for _, key := range []string{"plain", "soft", "hard"} {
		v := version(t, f, key)
		must(t, f.Copy(ctx, f, key, v, "archive/"+key), f.Delete(ctx, key, v))
	}
	must(t, write("kept", "rewritten"))
	lists(t, f, "archive/hard=k", "archive/plain=p", "archive/soft=k", "kept=rewritten")
	if version(t, f, "archive/plain") != plain {
		t.Error("the plain file was not linked")
	}
}

func TestCopyTakesOverTheLinkOfOneThatCrashed(t *testing.T) {
	f := here(t)
	must(t, write("a", "bytes"))
	root, v := f.Location().Key, version(t, f, "a")
	must(t, os.Link("a", pathOf(linkName(root+"/a", v, root+"/b"))), f.Copy(t.Context(), f, "a", v, "b"))
	lists(t, f, "a=bytes", "b=bytes")
}

func TestRecoverFinishesInterruptedDeletes(t *testing.T) {
	ctx, f := t.Context(), here(t)
	hold := func(name, expected, separator string) {
		held := "sub/.lakedrop-held-" + strings.ReplaceAll(name, "_", "") + "_" + expected + "_" + separator + name
		must(t, os.MkdirAll(filepath.Dir(held), 0o755), os.Rename("sub/"+name, held))
	}
	for name, separator := range map[string]string{"a_": "", "b_": "/"} {
		must(t, write("sub/"+name+"ours", "o"), write("sub/"+name+"newer", "n"), write("sub/"+name+"taken", "first"))
		hold(name+"ours", version(t, f, "sub/"+name+"ours"), separator)
		hold(name+"newer", "1-2-3", separator)
		hold(name+"taken", "1-2-3", separator)
		must(t, write("sub/"+name+"taken", "second"))
	}
	lists(t, f.Sub("sub"), "a_taken=second", "b_taken=second")
	must(t, f.Recover(ctx))
	lists(t, f.Sub("sub"), "a_newer=n", "a_taken=second", "b_newer=n", "b_taken=second")
	must(t, os.Remove("sub/a_taken"), os.Remove("sub/b_taken"), f.Recover(ctx))
	lists(t, f.Sub("sub"), "a_newer=n", "a_taken=first", "b_newer=n", "b_taken=first")
	entries(t, "sub", 4)
}

func TestDeleteOfARelativeLinkWithALongName(t *testing.T) {
	f, name := here(t), strings.Repeat("n", 250)
	must(t, write("target", "t"), os.Symlink("target", name))
	must(t, f.Delete(t.Context(), name, version(t, f, name)))
	lists(t, f, "target=t")
	entries(t, ".", 1)
}

func TestFailedWriteOrRenameLeavesTheTargetAlone(t *testing.T) {
	ctx, f := t.Context(), here(t)
	must(t, write("dir/file", "intact"))
	if err := f.Put(ctx, "dir", []byte("x"), store.Condition{}); err == nil {
		t.Error("a file replaced a folder")
	}
	// A limit on file size fails a write half way, as a full disk does.
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 << 20, Max: limit.Max}))
	putErr := f.Put(ctx, "dir/file", make([]byte, 5<<20), store.Condition{})
	draft, err := f.Create(ctx, "dir/file", store.DraftOptions{})
	must(t, err)
	_, writeErr := draft.Write(make([]byte, 16<<20)) // More than may wait in memory.
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if publishErr := draft.Publish(ctx, store.Condition{}); putErr == nil || writeErr == nil || publishErr == nil {
		t.Errorf("errors: Put %v, Write %v, Publish %v", putErr, writeErr, publishErr)
	}
	lists(t, f, "dir/file=intact")
}

func BenchmarkList(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		dir := b.TempDir()
		for i := range count {
			must(b, os.WriteFile(fmt.Sprintf("%s/%d.csv", dir, i), nil, 0o600))
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				for _, err := range folderAt(b, dir).List(b.Context(), store.ListOptions{Recursive: true}) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
