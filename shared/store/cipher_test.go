package store_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

func TestAnEncipheredFileReadsBackFromAnyOffset(t *testing.T) {
	plain := store.NewFolder(memory.New(), store.Location{})
	folder, content := plain.Enciphered([]byte("secret")), bytes.Repeat([]byte("in the clear"), 9)
	var stored [2][]byte
	for i, key := range []string{"a", "b"} {
		draft, err := folder.Create(t.Context(), key, store.DraftOptions{})
		if err == nil {
			_, err = io.CopyBuffer(draft, struct{ io.Reader }{bytes.NewReader(content)}, make([]byte, 7))
		}
		if err == nil {
			err = draft.Publish(t.Context(), store.Condition{})
		}
		if err != nil {
			t.Fatal(err)
		}
		stored[i], _ = plain.Get(t.Context(), key)
	}
	if len(stored[0]) != len(content) || bytes.Contains(stored[0], []byte("clear")) || bytes.Equal(stored[0], stored[1]) {
		t.Errorf("the files hold %q", stored)
	}
	for offset := range len(content) {
		body, err := folder.Read(t.Context(), "a", store.ReadOptions{Offset: int64(offset)})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(body); !bytes.Equal(got, content[offset:]) {
			t.Errorf("from %d it reads %q", offset, got)
		}
		body.Close()
	}
}
