package ledger

import (
	"context"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Hash computes a content hash as records hold it.
type Hash struct{ state *xxh3.Hasher }

// NewHash returns the hash of no bytes.
func NewHash() Hash { return Hash{state: xxh3.New()} }

// Write adds bytes. It never fails.
func (h Hash) Write(p []byte) (int, error) { return h.state.Write(p) }

// String spells the hash of the bytes so far.
func (h Hash) String() string { return fmt.Sprintf("xxh3:%x", h.state.Sum128().Bytes()) }

// HashOf reads that version of an object and returns its content hash.
func HashOf(ctx context.Context, folder store.Folder, object store.Object) (string, error) {
	hash := NewHash()
	err := folder.ReadInto(ctx, hash, object)
	return hash.String(), err
}

// Matches reports whether an object has that size and, unless it is empty, that content hash.
func Matches(ctx context.Context, folder store.Folder, object store.Object, size int64, hash string) (bool, error) {
	if object.Size != size || hash == "" {
		return object.Size == size, nil
	}
	found, err := HashOf(ctx, folder, object)
	return found == hash && err == nil, err
}
