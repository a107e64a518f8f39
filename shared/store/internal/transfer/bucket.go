package transfer

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/store"
)

// LookFirst tests a condition before the write that carries it, for servers that ignore it there.
func LookFirst(ctx context.Context, bucket store.Backend, key string, when store.Condition) error {
	if when == (store.Condition{}) {
		return nil
	}
	object, err := bucket.Stat(ctx, key)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return when.Check(object.Version)
}
