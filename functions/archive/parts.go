package archive

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// moveParts archives the parts of a delivery beside its manifest.
func moveParts(ctx context.Context, f *flow.Flow, archive store.Folder, m ledger.Move, e *ledger.Entry) error {
	var lost atomic.Int64
	err := f.Each(len(m.Parts), func(i int) error {
		archived, err := moveBeside(ctx, f, archive, e.Outcome.Folder(), m.Parts[i])
		if !archived {
			lost.Add(1)
		}
		return err
	})
	if n := lost.Load(); n > 0 {
		e.Warnings = append(e.Warnings, fmt.Sprintf("%d of %d parts not archived: they were changed or removed in the source", n, len(m.Parts)))
	}
	return err
}

// moveBeside archives a file that belongs to another, and reports whether the archive has it. A version that the
// sender has written since is the next delivery's, and stays.
func moveBeside(ctx context.Context, f *flow.Flow, archive store.Folder, folder string, m ledger.Move) (archived bool, _ error) {
	input, key := m.Input(), folder+"/"+m.ArchiveName
	from, err := f.Set.Folder(ctx, input.Folder)
	if err != nil {
		return false, err
	}
	archived = true
	if err = archive.Copy(ctx, from, input.Key, input.Version, key); refused(err) {
		archived, err = holds(ctx, archive, key, m)
	}
	if err != nil || !archived || m.From != nil {
		return archived, err
	}
	if archived, err = remove(ctx, from, archive, key, m); errors.Is(err, store.ErrOpen) {
		return archived, nil
	}
	return archived, err
}

// moveControl puts the control file beside its data.
func moveControl(ctx context.Context, f *flow.Flow, archive store.Folder, m ledger.Move, outcome ledger.Outcome) error {
	c := m.Control
	if c == nil || m.From != nil {
		return nil
	}
	_, err := moveBeside(ctx, f, archive, outcome.Folder(), ledger.Move{Source: c.File, Hash: c.Hash, ArchiveName: c.ArchiveName})
	return err
}

// keepParts is keep for the parts of a delivery.
func keepParts(ctx context.Context, f *flow.Flow, m ledger.Move, id ledger.ID) error {
	return f.Each(len(m.Parts), func(i int) error {
		part := m.Parts[i]
		source, err := f.Set.Folder(ctx, part.Source.Folder)
		if err == nil && part.From == nil {
			err = f.Ledger.KeepPart(ctx, source, id, i, part.Source, f.Permissions())
		}
		if refused(err) {
			return nil // A replay says which is gone.
		}
		return err
	})
}
