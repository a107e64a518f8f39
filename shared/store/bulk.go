package store

import (
	"context"
	"errors"
)

// BulkDeleter is a back end that deletes several objects in one request.
type BulkDeleter interface {
	// DeleteAll is Delete without a version, for each key. After an error any of them may remain.
	DeleteAll(ctx context.Context, keys []string) error
}

// DeleteAll is [BulkDeleter.DeleteAll] for the folder. It returns errors.ErrUnsupported, without a request, from a store that is none.
func (f Folder) DeleteAll(ctx context.Context, keys []string) error {
	deleter, able := as[BulkDeleter](f.backend)
	if !able {
		return errors.ErrUnsupported
	}
	full := make([]string, len(keys))
	for i, key := range keys {
		full[i] = f.at.Prefix() + key
	}
	return f.fail("delete files in", "", deleter.DeleteAll(ctx, full))
}
