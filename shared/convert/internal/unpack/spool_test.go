package unpack

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"testing"
)

func TestASpoolGivesBackWhatItsFileHides(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	random := rand.New(rand.NewPCG(1, 2))
	var want []byte
	var s Spool
	defer s.Close()
	for len(want) < 2*spoolMemory+1000 {
		piece := bytes.Repeat([]byte("secret"+string(rune('a'+random.IntN(26)))), 1+random.IntN(20_000))
		if _, err := s.Write(piece); err != nil {
			t.Fatal(err)
		}
		want = append(want, piece...)
	}
	for range 200 {
		at := random.IntN(len(want))
		got := make([]byte, random.IntN(1<<20))
		if n, err := s.ReadAt(got, int64(at)); !bytes.Equal(got[:n], want[at:min(len(want), at+len(got))]) || (err != nil) != (n < len(got)) {
			t.Fatalf("%d bytes at %d: got %d others, and %v", len(got), at, n, err)
		}
	}
	onDisk, err := io.ReadAll(io.NewSectionReader(s.file, 0, s.size))
	if err != nil || len(onDisk) < spoolMemory || bytes.Contains(onDisk, []byte("secret")) {
		t.Errorf("the file has %d bytes, which must not be readable (%v)", len(onDisk), err)
	}
	s.Close()
	if left, err := os.ReadDir(os.TempDir()); err != nil || len(left) > 0 {
		t.Errorf("left %v (%v)", left, err)
	}
}
