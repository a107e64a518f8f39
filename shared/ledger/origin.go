package ledger

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	places = "places"
	names  = "names"
)

// Place is a path at which a flow's source has been.
type Place struct {
	Folder string `json:"folder"`
	// Home is the path at which that folder was first.
	Home string `json:"home"`
	// Directory is the folder's [store.Trace] File, and FromWork the way to it from the work area.
	Directory string `json:"directory,omitempty"`
	FromWork  string `json:"from_work,omitempty"`
	// NamedSince is set if the flow read files before it kept their first names.
	NamedSince time.Time `json:"named_since,omitzero"`
}

// Places returns all that have been added.
func (l *Ledger) Places(ctx context.Context) ([]Place, error) {
	return getAll[Place](ctx, l.folder(places), func(key string) bool { return key[0] != '.' })
}

// AddPlace does nothing if the path is known.
func (l *Ledger) AddPlace(ctx context.Context, place Place) error {
	_, err := create(ctx, l.folder(places), Digest(place.Folder)+".json", &place)
	return err
}

// Content stands for all that decides a file's rows: the hash of its bytes, and the values that its path gives.
func Content(hash string, pathValues map[string]string) string {
	for _, column := range slices.Sorted(maps.Keys(pathValues)) {
		hash = Digest(hash, column, pathValues[column])
	}
	return hash
}

func nameKey(digest string) string { return digest[:2] + "/" + digest + ".json" }

// FirstName returns the name that was claimed for a digest, or nil.
func (l *Ledger) FirstName(ctx context.Context, digest string) (*File, error) {
	return get[File](ctx, l.folder(names), nameKey(digest))
}

// ClaimName gives a digest its name unless it has one, and returns the name that stands.
func (l *Ledger) ClaimName(ctx context.Context, digest string, name File) (*File, error) {
	return create(ctx, l.folder(names), nameKey(digest), &name)
}
