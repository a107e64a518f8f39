package archive

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// moveControl puts the control file beside its data. A version that the sender has written since is
// the next delivery's, and stays.
func moveControl(ctx context.Context, f *flow.Flow, archive store.Folder, m ledger.Move, outcome ledger.Outcome) error {
	c := m.Control
	if c == nil || m.From != nil {
		return nil
	}
	from, err := f.Set.Folder(ctx, c.File.Folder)
	if err != nil {
		return err
	}
	key, own, archived := folderOf(outcome)+"/"+c.ArchiveName, ledger.Move{Source: c.File, Hash: c.Hash}, true
	if err = archive.Copy(ctx, from, c.File.Key, c.File.Version, key); refused(err) {
		archived, err = holds(ctx, archive, key, own)
	}
	if err != nil || !archived {
		return err
	}
	if _, err = remove(ctx, from, archive, key, own); errors.Is(err, store.ErrOpen) {
		return nil
	}
	return err
}
