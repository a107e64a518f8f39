package store

import (
	"context"
	"fmt"
)

// ErrOpen means that a writer has the file open. It is an [ErrChanged], since the file may change at any moment.
var ErrOpen = fmt.Errorf("its writer still has it open, so it may have %w", ErrChanged)

// Writing says whether anybody is writing a file.
type Writing int

// The answers of [Folder.Writing].
const (
	// Closed is a file that nobody has open for writing, that appears whole or not at all, or that has gone.
	Closed Writing = iota
	// Open is a file that a writer has open.
	Open
	// Untold is a file that can be seen while it grows, in a store that cannot tell whether it still does.
	Untold
)

// WriterSeer is a back end that has to be asked, file by file, whether a writer is at work.
type WriterSeer interface {
	Writing(ctx context.Context, key string) (Writing, error)
}

// Writing says whether a file that Stat or List gave is still being written. Only a [WriterSeer] makes a request.
func (f Folder) Writing(ctx context.Context, object Object) (Writing, error) {
	if object.MayGrow {
		return Untold, nil
	}
	seer, able := as[WriterSeer](f.backend)
	if !able {
		return Closed, nil
	}
	writing, err := seer.Writing(ctx, f.at.Prefix()+object.Key)
	return writing, f.fail("look at", object.Key, err)
}

// as finds an optional interface of a back end, through wrappers that have a method Unwrap() Backend.
func as[T any](backend Backend) (T, bool) {
	for {
		able, is := backend.(T)
		wrapper, wraps := backend.(interface{ Unwrap() Backend })
		if is || !wraps {
			return able, is
		}
		backend = wrapper.Unwrap()
	}
}
