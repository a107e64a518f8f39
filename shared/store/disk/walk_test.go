package disk

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/tree"
)

// watched notes the folders that are read, and refuses one even to root.
type watched struct {
	fileSystem
	read []string
}

func (w *watched) ReadDir(dir string) ([]fs.DirEntry, error) {
	if w.read = append(w.read, path.Base(dir)); path.Base(dir) == "locked" {
		return nil, fs.ErrPermission
	}
	return w.fileSystem.ReadDir(dir)
}

func TestWalkReadsOnlyWhatIsWantedAndGoesOnAfterARefusal(t *testing.T) {
	f := folderAt(t, t.TempDir()).Sub("in")
	for _, key := range []string{"a/1", "b/1", "b/2", "locked/1", "skipped/1", "z/1"} {
		if err := f.Put(t.Context(), key, nil, store.IfAbsent()); err != nil {
			t.Fatal(err)
		}
	}
	dir, fsys := f.Location().Key+"/", &watched{}
	o := store.ListOptions{Recursive: true, After: dir + "b/1", Skip: func(key string) bool { return key == dir+"skipped/" }}
	var got []string
	for object, err := range tree.List(t.Context(), fsys, dir, o) {
		if got = append(got, object.Key[len(dir):]); errors.Is(err, store.ErrDenied) {
			got = append(got, "denied")
		}
	}
	if !slices.Equal(got, []string{"b/2", "locked/", "denied", "z/1"}) || !slices.Equal(fsys.read, []string{"in", "b", "locked", "z"}) {
		t.Fatalf("listed %q, having read %q", got, fsys.read)
	}
}
