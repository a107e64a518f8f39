//go:build !gcs

package app

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/store"
)

func openGCS(context.Context, store.Location, store.Settings) (store.Backend, error) {
	return nil, errors.New("this function was built without gs:// stores: run `lakedrop pack` with this configuration")
}
