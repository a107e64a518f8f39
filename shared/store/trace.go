package store

import (
	"context"
	"errors"
)

// Trace says where a name leads, in a store that has links or renames.
type Trace struct {
	// Key is the name with every link resolved, and without a final slash.
	Key string
	// File is the same under all names of one file or directory, also after a move, and differs for
	// one that was written separately. It is empty if the store cannot tell.
	File string
	// Version is as in an [Object].
	Version string
}

// Tracer is a back end in which one file can have several names. A wrapper round a back end
// passes this on by having a method Unwrap() Backend.
type Tracer interface {
	Trace(ctx context.Context, key string) (Trace, error)
}

// Trace follows a name, or for "" the folder's own. The result's key starts at the store's root.
// It returns errors.ErrUnsupported, without a request, from a store that is no [Tracer].
func (f Folder) Trace(ctx context.Context, key string) (Trace, error) {
	tracer, able := as[Tracer](f.backend)
	if !able {
		return Trace{}, errors.ErrUnsupported
	}
	trace, err := tracer.Trace(ctx, f.at.Prefix()+key)
	return trace, f.fail("follow", key, err)
}

// Root returns the folder at the top of f's store.
func (f Folder) Root() Folder {
	f.at.Key = ""
	return f
}
