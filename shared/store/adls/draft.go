package adls

import (
	"bytes"
	"context"
	"errors"
	"path"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azdatalake/directory"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azdatalake/file"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/azure"
	"github.com/lakedrop/lakedrop/shared/store/internal/transfer"
)

func (b *backend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	// A draft writes a temporary file, and renames it.
	temp := &tempFile{backend: b, key: store.TempIn(o.TempDir)}
	promote := func(ctx context.Context, _ string, when store.Condition) error {
		if o.Named {
			if err := temp.refresh(ctx); err != nil {
				return err
			}
		}
		return temp.rename(ctx, key, when)
	}
	return transfer.Named(transfer.NewDraft(ctx, temp), b, temp.key, promote, func(bool) bool { return temp.mayExist }), nil
}

// tempFile is a [transfer.Upload] by create, append and flush. Its name is its own, so each of these
// can be repeated after a lost response, and none needs a condition.
type tempFile struct {
	backend  *backend
	key      string
	mayExist bool
	// etag is that of the finished file. A rename keeps it.
	etag azcore.ETag
}

func (t *tempFile) Put(ctx context.Context, data []byte, when store.Condition) error {
	err := t.Begin(ctx)
	if err == nil && len(data) > 0 {
		err = t.Send(ctx, transfer.Part{Data: data})
	}
	if err != nil {
		return err
	}
	return t.Complete(ctx, 1, int64(len(data)), when)
}

func (t *tempFile) Begin(ctx context.Context) error {
	_, err := t.backend.file.Create(on(ctx, t.key), nil)
	err = azure.Plain(err)
	t.mayExist = !errors.Is(err, store.ErrDenied)
	return err
}

func (t *tempFile) Send(ctx context.Context, part transfer.Part) error {
	_, err := t.backend.file.AppendData(on(ctx, t.key), part.Offset, streaming.NopCloser(bytes.NewReader(part.Data)), nil)
	return azure.Plain(err)
}

func (t *tempFile) Complete(ctx context.Context, _ int, size int64, _ store.Condition) error {
	flushed, err := t.backend.file.FlushData(on(ctx, t.key), size, &file.FlushDataOptions{Close: new(true)})
	t.etag = azure.Value(flushed.ETag)
	return azure.Plain(err)
}

// Abort leaves the file to the draft, which has to delete it after other failures too.
func (t *tempFile) Abort(context.Context) error { return nil }

// refresh learns the ETag again, since a command may have rewritten the file.
func (t *tempFile) refresh(ctx context.Context) error {
	facts, err := t.backend.file.GetProperties(on(ctx, t.key), nil)
	t.etag = azure.Value(facts.ETag)
	return azure.Plain(err)
}

func (t *tempFile) rename(ctx context.Context, to string, when store.Condition) error {
	err := t.tryRename(ctx, to, when)
	if azure.Code(err) == "RenameDestinationParentPathNotFound" {
		if when.Version != "" {
			return store.ErrChanged
		}
		if err := t.backend.makeDirectory(ctx, path.Dir(to)); err != nil {
			return err
		}
		err = t.tryRename(ctx, to, when)
	}
	if err == nil {
		t.mayExist = false
		return nil
	}
	// After a lost response the SDK's retry is refused, for want of the source or for the
	// condition. The ETag tells whether the file at the destination is ours.
	target, statErr := t.backend.Stat(ctx, to)
	if statErr == nil && azure.HasETag(target.Version, t.etag) {
		t.mayExist = false
		return nil
	}
	return azure.WriteError(err, when, func() (store.Object, error) { return target, statErr })
}

func (t *tempFile) tryRename(ctx context.Context, to string, when store.Condition) error {
	var c file.ModifiedAccessConditions
	c.IfMatch, c.IfNoneMatch = azure.Match(when)
	options := file.RenameOptions{AccessConditions: &file.AccessConditions{ModifiedAccessConditions: &c}}
	_, err := t.backend.file.Rename(renaming(ctx, t.key, to), standIn, &options)
	return err
}

// makeDirectory makes its parents too. The condition spares one that someone else has just made.
func (b *backend) makeDirectory(ctx context.Context, name string) error {
	absent := directory.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)}
	_, err := b.directory.Create(on(ctx, name), &directory.CreateOptions{AccessConditions: &directory.AccessConditions{ModifiedAccessConditions: &absent}})
	if code := azure.Code(err); code == "PathAlreadyExists" || code == "ConditionNotMet" {
		return nil
	}
	return azure.Plain(err)
}
