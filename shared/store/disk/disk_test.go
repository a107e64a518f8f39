package disk

import (
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/storetest"
)

func folderAt(t testing.TB, dir string) store.Folder {
	t.Helper()
	folder, err := store.NewResolver(store.Openers{store.Disk: Open}, nil).Folder(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) store.Folder { return folderAt(t, t.TempDir()) }, storetest.Options{Directories: true})
}
