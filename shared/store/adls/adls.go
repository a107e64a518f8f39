// Package adls is the store for abfs:// and abfss:// URLs: an Azure account with a hierarchical
// namespace. Drafts, listings and Stat use what such an account adds. Reads, deletes and Put use
// the Blob API, since a file made through the dfs API is seen empty before it is whole.
package adls

import (
	"context"
	"errors"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azdatalake"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azdatalake/directory"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azdatalake/file"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azdatalake/filesystem"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/blob"
	"github.com/lakedrop/lakedrop/shared/store/internal/azure"
)

type backend struct {
	store.Backend // The Blob API.

	filesystem *filesystem.Client
	// file and directory act on the name that [on] puts in the context.
	file      *file.Client
	directory *directory.Client
}

// Open is a [store.Opener]. Credentials are found as for [blob.Open], but a connection string for
// another account than the URL's is not used.
func Open(ctx context.Context, at store.Location, s store.Settings) (store.Backend, error) {
	blobs, err := blob.Open(ctx, at, s)
	if err != nil {
		return nil, err
	}
	account, err := azure.FindAccount(at, s)
	if err != nil {
		return nil, err
	}
	client, err := newClient(account, at.Bucket, s)
	if err != nil {
		return nil, err
	}
	return &backend{
		Backend:    blobs,
		filesystem: client,
		file:       client.NewFileClient(standIn),
		directory:  client.NewDirectoryClient(standIn),
	}, nil
}

func newClient(account azure.Account, container string, s store.Settings) (*filesystem.Client, error) {
	options := &filesystem.ClientOptions{ClientOptions: azure.ClientOptions(s)}
	options.PerCallPolicies = append(options.PerCallPolicies, exactNames{container: container})
	address := account.ContainerURL(container)
	switch {
	case account.Key != "":
		key, err := azdatalake.NewSharedKeyCredential(account.Name, account.Key)
		if err != nil {
			return nil, err
		}
		return filesystem.NewClientWithSharedKeyCredential(address, key, options)
	case account.SAS != "":
		return filesystem.NewClientWithNoCredential(address, options)
	default:
		return filesystem.NewClient(address, account.Token, options)
	}
}

func (b *backend) Stat(ctx context.Context, key string) (store.Object, error) {
	if key == "" {
		return store.Object{}, ctx.Err()
	}
	name, wantDir := strings.CutSuffix(key, "/")
	facts, err := b.file.GetProperties(on(ctx, name), nil)
	if err != nil {
		return store.Object{}, azure.ReadError(err)
	}
	if azure.IsFolder(facts.Metadata) != wantDir {
		return store.Object{}, store.ErrNotFound
	}
	object := azure.Object(key, azure.Value(facts.ETag), azure.Value(facts.ContentLength), azure.Value(facts.LastModified))
	object.MaybeOpen = azure.Value(facts.CopyStatus) == file.CopyStatusTypePending
	return withAccess(object, facts.Owner, facts.Group, facts.Permissions), nil
}

// withAccess adds what only a hierarchical namespace has.
//
// The service does not tell whether a writer has closed a file. One that was created and not yet
// flushed is empty, so every empty file is MaybeOpen, also one that is meant to be empty. One that
// was flushed in part looks finished, so every file MayGrow.
func withAccess(object store.Object, owner, group, permissions *string) store.Object {
	object.Owner, object.Group, object.Permissions = azure.Value(owner), azure.Value(group), azure.Value(permissions)
	object.MaybeOpen = object.MaybeOpen || object.Size == 0 && !strings.HasSuffix(object.Key, "/")
	object.MayGrow = !strings.HasSuffix(object.Key, "/")
	return object
}

// Copy leaves the bytes to a draft: the service's own copy shows the name before it has finished.
func (b *backend) Copy(context.Context, string, string, string) error { return errors.ErrUnsupported }
