package gcs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/lakedrop/lakedrop/shared/store"
)

const attempts = 6

type backend struct {
	name    string
	options []option.ClientOption
	// bucketSeen says that the bucket is known to exist, so that a 404 is about the key.
	bucketSeen atomic.Bool

	mu     sync.Mutex
	bucket *storage.BucketHandle
	// packed reads objects stored with Content-Encoding: gzip, which the JSON API's client gets only
	// unpacked and without ranges. It uses the XML API, which emulators serve only when set up to.
	packed *storage.BucketHandle
}

// Open is the [store.Opener] for gs:// URLs. It signs in with the key file, or else Application
// Default Credentials. An endpoint, here or in STORAGE_EMULATOR_HOST, is sent no credentials.
func Open(_ context.Context, at store.Location, s store.Settings) (store.Backend, error) {
	b := &backend{name: at.Bucket}
	if s.Endpoint != "" {
		root := strings.TrimSuffix(strings.TrimSuffix(s.Endpoint, "/"), "/storage/v1")
		b.options = append(b.options, option.WithEndpoint(root+"/storage/v1/"), option.WithoutAuthentication())
	} else if s.KeyFile != "" {
		b.options = append(b.options, option.WithAuthCredentialsFile(option.ServiceAccount, s.KeyFile))
	}
	return b, nil
}

// connect makes the client on first use, since the search for credentials may ask a server.
func (b *backend) connect(ctx context.Context) (*storage.BucketHandle, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bucket == nil {
		// The client keeps its context, to renew tokens with.
		ctx = context.WithoutCancel(ctx)
		client, err := storage.NewClient(ctx, append(b.options, storage.WithJSONReads())...)
		var xml *storage.Client
		if err == nil {
			xml, err = storage.NewClient(ctx, b.options...)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: no Google credentials: %w", store.ErrDenied, err)
		}
		retry := []storage.RetryOption{storage.WithPolicy(storage.RetryAlways), storage.WithMaxAttempts(attempts)}
		b.bucket, b.packed = client.Bucket(b.name).Retryer(retry...), xml.Bucket(b.name).Retryer(retry...)
	}
	return b.bucket, nil
}

func status(err error) int {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return api.Code
	}
	return 0
}

func denied(err error) error {
	if status(err) == http.StatusUnauthorized || status(err) == http.StatusForbidden {
		return fmt.Errorf("%w: %w", store.ErrDenied, err)
	}
	return err
}
