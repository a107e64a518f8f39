//go:build !hdfs

package app

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/store"
)

func openHDFS(context.Context, store.Location, store.Settings) (store.Backend, error) {
	return nil, errors.New("this function was built without hdfs:// stores: run `lakedrop pack` with this configuration")
}
