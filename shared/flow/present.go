package flow

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Present reports whether that version of the file is still there.
func (s *Set) Present(ctx context.Context, file ledger.File) (bool, error) {
	folder, err := s.Folder(ctx, file.Folder)
	if err != nil {
		return false, err
	}
	object, err := folder.Stat(ctx, file.Key)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil && object.Version == file.Version, err
}
