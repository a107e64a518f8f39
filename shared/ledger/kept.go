package ledger

import (
	"context"
	"errors"

	"github.com/lakedrop/lakedrop/shared/store"
)

const kept = "kept"

// Keep copies a rejected or partial file of a flow without an archive, whose sender may overwrite it at any time.
// That it has changed or gone already is store.ErrChanged or store.ErrNotFound.
func (l *Ledger) Keep(ctx context.Context, source store.Folder, file File, mode store.Mode) error {
	// From the work area's root, so that the draft waits where the sweep looks.
	dir, _ := l.work.Location().Rel(l.folder(kept).Location())
	err := l.work.WithMode(mode).CopyBytes(ctx, source, file.Key, file.Version, dir+"/"+string(file.ID()))
	if errors.Is(err, store.ErrExists) {
		return nil
	}
	return err
}

// KeptCopy returns nil if the arrival has none.
func (l *Ledger) KeptCopy(ctx context.Context, id ID) (*File, error) {
	object, found, err := l.folder(kept).Find(ctx, string(id))
	if !found {
		return nil, err
	}
	return &File{Folder: l.folder(kept).URL(""), Object: object}, nil
}

// Kept lists the arrivals that have a copy.
func (l *Ledger) Kept(ctx context.Context) (ids []ID, _ error) {
	for object, err := range l.folder(kept).List(ctx, store.ListOptions{}) {
		if err != nil {
			return nil, err
		}
		if id := ID(object.Key); id.Valid() {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// DropKept deletes an arrival's copy, if it has one.
func (l *Ledger) DropKept(ctx context.Context, id ID) error {
	return l.folder(kept).Delete(ctx, string(id), "")
}
