package store

import (
	"cmp"
	"context"
	"strings"
	"time"
)

// discardTime bounds a clean-up, which has to run even when the work's own context has ended.
const discardTime = 5 * time.Second

// Create opens a draft of key. Its temporary file waits in o.TempDir below f, by default [TempDir].
func (f Folder) Create(ctx context.Context, key string, o DraftOptions) (Draft, error) {
	o.TempDir, o.Mode = f.at.Prefix()+cmp.Or(o.TempDir, TempDir), f.mode
	inner, err := f.backend.Create(ctx, f.at.Prefix()+key, o)
	if err != nil {
		return nil, f.fail("write", key, err)
	}
	return &folderDraft{inner: inner, folder: f, key: key}, nil
}

type folderDraft struct {
	inner  Draft
	folder Folder
	key    string
}

func (d *folderDraft) Write(p []byte) (int, error) {
	n, err := d.inner.Write(p)
	return n, d.folder.fail("write", d.key, err)
}

func (d *folderDraft) Seal(ctx context.Context) (string, error) {
	temp, err := d.inner.Seal(ctx)
	return strings.TrimPrefix(temp, d.folder.at.Prefix()), d.folder.fail("write", d.key, err)
}

func (d *folderDraft) Publish(ctx context.Context, when Condition) error {
	return d.folder.fail("publish", d.key, d.inner.Publish(ctx, when))
}

func (d *folderDraft) Discard(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardTime)
	defer cancel()
	return d.folder.fail("remove the temporary file of", d.key, d.inner.Discard(ctx))
}
