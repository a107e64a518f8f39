package store

import (
	"context"
	"errors"
	"io"
)

// Copy copies that version of a file in another folder to key, if absent. On a disk or an SFTP
// server the copy may be a hard link. It streams the bytes when no store can do the work itself.
func (f Folder) Copy(ctx context.Context, from Folder, fromKey, version, key string) error {
	if f.SameStore(from) && f.takesAsItIs(ctx, from, fromKey) {
		err := f.backend.Copy(ctx, from.at.Prefix()+fromKey, version, f.at.Prefix()+key)
		if !errors.Is(err, errors.ErrUnsupported) {
			return f.fail("copy "+from.URL(fromKey)+" to", key, err)
		}
	}
	return f.stream(ctx, from, fromKey, version, key, IfAbsent())
}

// CopyBytes is Copy for a file that stays where its sender may rewrite it, so it makes no link.
func (f Folder) CopyBytes(ctx context.Context, from Folder, fromKey, version, key string) error {
	if f.at.Scheme == Disk || f.at.Scheme == SFTP {
		return f.stream(ctx, from, fromKey, version, key, IfAbsent())
	}
	return f.Copy(ctx, from, fromKey, version, key)
}

// Detach gives that version of a file bytes of its own, in case it is a hard link.
func (f Folder) Detach(ctx context.Context, key, version string) error {
	return f.stream(ctx, f, key, version, key, Condition{})
}

// takesAsItIs reports whether a file's permissions suit the folder's mode, as those of a link have to.
func (f Folder) takesAsItIs(ctx context.Context, from Folder, key string) bool {
	if f.mode == (Mode{}) {
		return true
	}
	object, err := from.Stat(ctx, key)
	return err == nil && f.mode.Of(object.permissionBits()) == object.permissionBits()
}

func (f Folder) stream(ctx context.Context, from Folder, fromKey, version, key string, when Condition) error {
	body, err := from.Read(ctx, fromKey, ReadOptions{Version: version})
	if err != nil {
		return err
	}
	defer body.Close()
	if f, err = f.Like(ctx, from, fromKey); err != nil {
		return err
	}
	return f.write(ctx, key, body, when)
}

func (f Folder) write(ctx context.Context, key string, body io.Reader, when Condition) error {
	draft, err := f.Create(ctx, key, DraftOptions{})
	if err != nil {
		return err
	}
	if _, err := io.Copy(draft, body); err != nil {
		return errors.Join(err, draft.Discard(ctx))
	}
	return draft.Publish(ctx, when)
}
