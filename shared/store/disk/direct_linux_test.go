package disk

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
)

func TestLargeFilesArriveWholeHoweverTheyAreWritten(t *testing.T) {
	dir, r := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	folder, data := folderAt(t, dir), make([]byte, ringSize+3*blockSize+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	// All are open together, so that some find no ring.
	sizes := []int{len(data), 3 * blockSize, blockSize + 1, 2*blockSize - 1, blockSize}
	drafts := make([]store.Draft, len(sizes))
	for i, size := range sizes {
		draft, err := folder.Create(t.Context(), fmt.Sprint(i), store.DraftOptions{})
		for rest := data[:size]; len(rest) > 0 && err == nil; {
			var n int
			n, err = draft.Write(rest[:min(len(rest), r.IntN(1<<r.IntN(23)))])
			rest = rest[n:]
		}
		if drafts[i] = draft; err != nil {
			t.Fatal(err)
		}
	}
	for i, draft := range drafts {
		if err := draft.Publish(t.Context(), store.IfAbsent()); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(i))); err != nil || !bytes.Equal(got, data[:sizes[i]]) {
			t.Errorf("a file of %d bytes came back with %d, or others: %v", sizes[i], len(got), err)
		}
	}
	if left := ringsInUse.Load(); left != 0 {
		t.Errorf("%d rings were not given back", left)
	}
}

func TestAWriteThatFailsInTheBackgroundIsReported(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "draft"))
	if err != nil {
		t.Fatal(err)
	}
	out := output{file: file}
	if _, err := out.Write(make([]byte, blockSize+1)); err != nil {
		t.Fatal(err)
	}
	_ = file.Close()
	_, err = out.Write(make([]byte, blockSize))
	if err = errors.Join(err, out.drain()); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestAFileSystemMayRefuseDirectWritesOnlyWhenTheyCome(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "draft"))
	if err != nil {
		t.Fatal(err)
	}
	data := make([]byte, ringSize+3*blockSize+5)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	// One byte ahead, no block is aligned as the file system wants it.
	_, ahead := file.Write(data[:1])
	out := output{file: file}
	_, err = out.Write(data[1:])
	if err = errors.Join(ahead, err, out.drain(), file.Close()); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(file.Name()); err != nil || !bytes.Equal(got, data) {
		t.Errorf("a file of %d bytes came back with %d, or others: %v", len(data), len(got), err)
	}
}
