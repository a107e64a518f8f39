package store

import (
	"context"
	"errors"
)

// Gatherer is a back end that reads a directory of small files faster than by a listing and a read of each.
type Gatherer interface {
	// Gather gives visit each file directly in dir, from several goroutines and in no order. visit
	// may not keep data. A missing directory is empty. It may give up with errors.ErrUnsupported.
	Gather(ctx context.Context, dir string, visit func(object Object, data []byte)) error
}

// Gather is [Gatherer.Gather] for the folder. It returns errors.ErrUnsupported, without a request, from a store that is none.
func (f Folder) Gather(ctx context.Context, visit func(object Object, data []byte)) error {
	gatherer, able := f.backend.(Gatherer)
	if !able {
		return errors.ErrUnsupported
	}
	prefix := f.at.Prefix()
	return f.fail("read", "", gatherer.Gather(ctx, prefix, func(object Object, data []byte) {
		object.Key = object.Key[len(prefix):]
		visit(object, data)
	}))
}
