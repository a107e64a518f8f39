package unpack

import (
	"cmp"
	"encoding/hex"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

func spellHash(sum xxh3.Uint128) string {
	bytes := sum.Bytes()
	return "xxh3:" + hex.EncodeToString(bytes[:])
}

// ContentHash identifies what the file holds, however it is compressed, archived or encrypted. It is
// Hash for a file that is wrapped in nothing, and is final once a pass has read the file to its end.
func (s *Source) ContentHash() string { return cmp.Or(s.contentHash, s.hash) }

// hashing learns the hash of content that differs from the stored bytes.
type hashing struct {
	io.Reader
	source *Source
	hasher *xxh3.Hasher
}

func (h hashing) Read(p []byte) (int, error) {
	n, err := h.Reader.Read(p)
	_, _ = h.hasher.Write(p[:n]) // A hash takes any bytes.

	//nolint:errorlint // Only a bare EOF is a reader's proper end.
	if err == io.EOF {
		h.source.contentHash = spellHash(h.hasher.Sum128())
	}
	return n, err
}

// joinHashes leaves out the names and the order of an archive's members, so that an archive of one file has that file's hash.
func joinHashes(all []string) string {
	slices.Sort(all)
	switch {
	case len(all) == 0 || all[0] == "": // A member has not been read to its end.
		return ""
	case len(all) == 1:
		return all[0]
	}
	return spellHash(xxh3.HashString128(strings.Join(all, "")))
}
