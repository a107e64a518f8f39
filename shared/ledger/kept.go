package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/store"
)

const kept = "kept"

// Keep copies a rejected or partial file of a flow without an archive, whose sender may overwrite it at any time.
// That it has changed or gone already is store.ErrChanged or store.ErrNotFound.
func (l *Ledger) Keep(ctx context.Context, source store.Folder, file File, mode store.Mode) error {
	return l.keep(ctx, source, file, string(file.ID()), mode)
}

// KeepPart is Keep for the part of that number of a delivery.
func (l *Ledger) KeepPart(ctx context.Context, source store.Folder, id ID, number int, part File, mode store.Mode) error {
	return l.keep(ctx, source, part, l.KeptPart(id, number).Key, mode)
}

// KeptPart says where that copy would be.
func (l *Ledger) KeptPart(id ID, number int) File {
	return File{Folder: l.folder(kept).URL(""), Object: store.Object{Key: fmt.Sprintf("%s.parts/%d", id, number)}}
}

// DropKeptParts deletes the copies of a delivery's parts. It comes before DropKept.
func (l *Ledger) DropKeptParts(ctx context.Context, id ID) error {
	folder := l.folder(kept).Sub(string(id) + ".parts")
	for object, err := range folder.List(ctx, store.ListOptions{}) {
		if err == nil {
			err = folder.Delete(ctx, object.Key, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) keep(ctx context.Context, source store.Folder, file File, name string, mode store.Mode) error {
	// From the work area's root, so that the draft waits where the sweep looks.
	dir, _ := l.work.Location().Rel(l.folder(kept).Location())
	err := l.work.WithMode(mode).CopyBytes(ctx, source, file.Key, file.Version, dir+"/"+name)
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
