package ledger

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/lakedrop/lakedrop/shared/internal/digest"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	dayLayout = "20060102"
	// idHashLength is in hex digits. With 80 bits, a billion files in one day collide less than once in a million days.
	idHashLength = 20
)

// File is one version of a file.
type File struct {
	// Folder is the URL that the object's key is relative to.
	Folder string `json:"folder"`
	store.Object
}

// URL spells out where the file is.
func (f File) URL() string { return strings.TrimSuffix(f.Folder, "/") + "/" + f.Key }

// OlderFirst orders files that wait together. A copy often keeps the time of its original, and gets a longer name.
func OlderFirst(a, b File) int {
	return cmp.Or(a.Modified.Compare(b.Modified), cmp.Compare(len(a.Key), len(b.Key)), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Folder, b.Folder))
}

// ID names an arrival, which is one version of a source file. It starts with the file's
// modification date, so that one look-up finds it and a range of days lists cheaply.
type ID string

// ID returns the id of this version's arrival.
func (f File) ID() ID {
	return ID(f.Modified.UTC().Format(dayLayout) + "-" + Digest(f.URL(), f.Version)[:idHashLength])
}

// Valid reports whether id has the form of an arrival id.
func (id ID) Valid() bool {
	day, hash, _ := strings.Cut(string(id), "-")
	return len(day) == len(dayLayout) && len(hash) == idHashLength && strings.Trim(day, "0123456789") == "" && strings.Trim(hash, "0123456789abcdef") == ""
}

func (id ID) day() string { return string(id[:len(dayLayout)]) }

// Digest hashes a list of strings to 32 hex digits. Ids in work areas and tables depend on it.
func Digest(parts ...string) string { return digest.Of(parts...) }

// Key names one attempt at an arrival. Attempts count from 1.
type Key struct {
	ID      ID  `json:"id"`
	Attempt int `json:"attempt"`
}

// Next is the attempt after k.
func (k Key) Next() Key { return Key{ID: k.ID, Attempt: k.Attempt + 1} }

// TxnVersion is the version of the attempt's txn, which tells its commit from a duplicate's.
// It has 52 bits, so that readers that keep JSON numbers as floats lose nothing.
func (k Key) TxnVersion() int64 {
	return int64(xxh3.HashString(fmt.Sprintf("%s.%d", k.ID, k.Attempt)) >> 12)
}

func (k Key) fileName() string { return fmt.Sprintf("%s.%d.json", k.ID, k.Attempt) }

// dated is where a fact about k lies below its kind and flow.
func (k Key) dated() string { return k.ID.day() + "/" + k.fileName() }

// parseKey reads the last segment of a marker's or a fact's key.
func parseKey(key string) (Key, bool) {
	name, isJSON := strings.CutSuffix(key[strings.LastIndexByte(key, '/')+1:], ".json")
	id, number, _ := strings.Cut(name, ".")
	attempt, err := strconv.Atoi(number)
	return Key{ID: ID(id), Attempt: attempt}, isJSON && err == nil && attempt > 0 && ID(id).Valid()
}
