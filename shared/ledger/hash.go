package ledger

import (
	"context"
	"fmt"
	"io"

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
	body, err := folder.Read(ctx, object.Key, store.ReadOptions{Version: object.Version})
	if err != nil {
		return "", err
	}
	defer body.Close()
	hash := NewHash()
	_, err = io.Copy(hash, body)
	return hash.String(), err
}
