// Package blob is the store for az:// URLs: a container in Azure Blob Storage.
package blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/azure"
	"github.com/lakedrop/lakedrop/shared/store/internal/transfer"
)

type backend struct {
	account   azure.Account
	name      string
	container *container.Client
}

// Open is a [store.Opener]. It signs in with the connection string in the variable that s.Profile
// names, by default AZURE_STORAGE_CONNECTION_STRING. Without one it uses azidentity's default chain,
// at s.Endpoint or the account in AZURE_STORAGE_ACCOUNT or AZURE_STORAGE_ACCOUNT_NAME.
func Open(_ context.Context, at store.Location, s store.Settings) (store.Backend, error) {
	account, err := azure.FindAccount(at, s)
	if err != nil {
		return nil, err
	}
	client, err := newClient(account, account.ContainerURL(at.Bucket), s)
	if err != nil {
		return nil, err
	}
	return &backend{account: account, name: at.Bucket, container: client}, nil
}

// AccountName implements [store.AccountNamer].
func (b *backend) AccountName() string { return b.account.Name }

func newClient(account azure.Account, address string, s store.Settings) (*container.Client, error) {
	options := &container.ClientOptions{ClientOptions: azure.ClientOptions(s)}
	switch {
	case account.Key != "":
		key, err := container.NewSharedKeyCredential(account.Name, account.Key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(address, key, options)
	case account.SAS != "" || s.Grantor != nil:
		return container.NewClientWithNoCredential(address, options)
	default:
		return container.NewClient(address, account.Token, options)
	}
}

func (b *backend) blob(key string) *blockblob.Client { return b.container.NewBlockBlobClient(key) }

func conditions(when store.Condition) *blob.AccessConditions {
	var c blob.ModifiedAccessConditions
	c.IfMatch, c.IfNoneMatch = azure.Match(when)
	return &blob.AccessConditions{ModifiedAccessConditions: &c}
}

func (b *backend) writeError(ctx context.Context, key string, when store.Condition, err error) error {
	return azure.WriteError(err, when, func() (store.Object, error) { return b.Stat(ctx, key) })
}

func (b *backend) Stat(ctx context.Context, key string) (store.Object, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return store.Object{Key: key}, ctx.Err()
	}
	facts, err := b.blob(key).GetProperties(ctx, nil)
	if err != nil {
		return store.Object{}, azure.ReadError(err)
	}
	if azure.IsFolder(facts.Metadata) {
		return store.Object{}, store.ErrNotFound
	}
	object := azure.Object(key, azure.Value(facts.ETag), azure.Value(facts.ContentLength), azure.Value(facts.LastModified))
	object.MaybeOpen, object.MayGrow = maybeOpen(object, facts.CopyStatus), mayGrow(facts.BlobType)
	return object, nil
}

// maybeOpen holds for every empty blob: a streaming writer creates one, stages blocks that nobody
// sees, and commits them only if the blob is still the one that it created.
func maybeOpen(object store.Object, copying *blob.CopyStatusType) bool {
	return object.Size == 0 || azure.Value(copying) == blob.CopyStatusTypePending
}

// mayGrow holds for append and page blobs, which are written where they lie and never closed.
func mayGrow(kind *blob.BlobType) bool { return kind != nil && *kind != blob.BlobTypeBlockBlob }

func (b *backend) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	return transfer.Read(ctx, o, func(ctx context.Context, version string, offset, length int64) (io.ReadCloser, store.Object, error) {
		return b.fetch(ctx, key, version, blob.HTTPRange{Offset: offset, Count: length})
	})
}

func (b *backend) fetch(ctx context.Context, key, version string, part blob.HTTPRange) (io.ReadCloser, store.Object, error) {
	answer, err := b.blob(key).DownloadStream(ctx, &blob.DownloadStreamOptions{
		Range:            part,
		AccessConditions: conditions(store.IfVersion(version)),
	})
	if azure.Status(err) == http.StatusRequestedRangeNotSatisfiable {
		object, err := b.Stat(ctx, key)
		return http.NoBody, object, err
	}
	if err != nil {
		return nil, store.Object{}, azure.ReadError(err)
	}
	size, err := wholeSize(answer, part.Offset)
	if azure.IsFolder(answer.Metadata) {
		err = store.ErrNotFound
	}
	if err != nil {
		return nil, store.Object{}, errors.Join(err, answer.Body.Close())
	}
	return answer.Body, azure.Object(key, azure.Value(answer.ETag), size, azure.Value(answer.LastModified)), nil
}

func wholeSize(answer blob.DownloadStreamResponse, offset int64) (int64, error) {
	if _, size, ranged := strings.Cut(azure.Value(answer.ContentRange), "/"); ranged {
		return strconv.ParseInt(size, 10, 64)
	}
	if answer.ContentLength == nil || offset > 0 && *answer.ContentLength > 0 {
		return 0, fmt.Errorf("the answer to a read at byte %d does not say what range it holds", offset)
	}
	return *answer.ContentLength, nil
}

func (b *backend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	_, err := b.blob(key).Upload(ctx, streaming.NopCloser(bytes.NewReader(data)), &blockblob.UploadOptions{AccessConditions: conditions(when)})
	return b.writeError(ctx, key, when, err)
}

func (b *backend) Delete(ctx context.Context, key, version string) error {
	_, err := b.blob(key).Delete(ctx, &blob.DeleteOptions{AccessConditions: conditions(store.IfVersion(version))})
	if azure.Code(err) == "ConditionNotMet" {
		// A blob that is gone does not match either.
		if _, err = b.Stat(ctx, key); err == nil {
			return store.ErrChanged
		}
	}
	if azure.Missing(err) || errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return azure.Plain(err)
}

func (b *backend) Recover(context.Context, string) error { return nil }
