// Package s3 is the store for Amazon S3 and servers that imitate it. Those ignore some conditions,
// so wherever one is known to, the back end looks first as well as sending the condition.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/transfer"
)

type backend struct {
	client *s3.Client
	bucket string
	// encryption and kmsKey are asked for by every write, unless they are empty.
	encryption types.ServerSideEncryption
	kmsKey     *string
	// bucketSeen says that the bucket is known to exist, so that a bare 404 is about the key.
	bucketSeen atomic.Bool
	// noBulk says that the server has refused to delete several objects at once.
	noBulk atomic.Bool
}

// describe cuts the time to whole seconds, which is all that HEAD reports.
func describe(key string, etag *string, size int64, modified *time.Time) store.Object {
	at := aws.ToTime(modified).UTC().Truncate(time.Second)
	version := fmt.Sprintf("%s:%d:%d", strings.Trim(aws.ToString(etag), `"`), size, at.Unix())
	// The ETag of a multipart upload ends in a dash and the number of parts.
	return store.Object{Key: key, Size: size, Modified: at, Version: version, DatedByStart: strings.Contains(aws.ToString(etag), "-")}
}

// splitVersion returns the quoted ETag, which is nil for no version, and the size.
func splitVersion(version string) (etag *string, size int64) {
	parts := strings.Split(version, ":")
	if len(parts) < 3 {
		return nil, 0
	}
	size, _ = strconv.ParseInt(parts[len(parts)-2], 10, 64) // A malformed version matches no object.
	return aws.String(`"` + strings.Join(parts[:len(parts)-2], ":") + `"`), size
}

func (b *backend) Stat(ctx context.Context, key string) (store.Object, error) {
	if key == "" || strings.HasSuffix(key, "/") {
		return store.Object{Key: key}, ctx.Err()
	}
	out, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.bucket, Key: &key})
	if status(err) == http.StatusNotFound {
		return store.Object{}, b.explainMissing(ctx, key)
	}
	if err != nil {
		return store.Object{}, explain(err)
	}
	b.bucketSeen.Store(true)
	return describe(key, out.ETag, aws.ToInt64(out.ContentLength), out.LastModified), nil
}

// explainMissing tells a missing key from a missing bucket, which the answer to HEAD does not.
func (b *backend) explainMissing(ctx context.Context, key string) error {
	if !b.bucketSeen.Load() {
		out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.bucket, Key: &key})
		if err == nil {
			_ = out.Body.Close() // The key has appeared since.
		} else if code(err) != "NoSuchKey" {
			return explain(err)
		}
		b.bucketSeen.Store(true)
	}
	return store.ErrNotFound
}

func (b *backend) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	return transfer.Read(ctx, o, b.fetching(key, nil))
}

// Peek implements store.Peeker.
func (b *backend) Peek(ctx context.Context, key string, limit int64) (store.Object, []byte, time.Time, error) {
	var now time.Time
	object, data, err := transfer.Peek(ctx, limit, b.fetching(key, &now))
	return object, data, now, err
}

// fetching puts the server's time of each answer in now, unless that is nil.
func (b *backend) fetching(key string, now *time.Time) transfer.Fetch {
	return func(ctx context.Context, version string, offset, length int64) (io.ReadCloser, store.Object, error) {
		return b.fetch(ctx, key, version, offset, length, now)
	}
}

func byteRange(offset, length int64) *string {
	return aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
}

func (b *backend) fetch(ctx context.Context, key, version string, offset, length int64, now *time.Time) (io.ReadCloser, store.Object, error) {
	etag, _ := splitVersion(version)
	out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.bucket, Key: &key, IfMatch: etag, Range: byteRange(offset, length)})
	if status(err) == http.StatusRequestedRangeNotSatisfiable {
		object, err := b.Stat(ctx, key)
		if err == nil && object.Size > offset {
			err = store.ErrChanged
		}
		return http.NoBody, object, err
	}
	if err != nil {
		return nil, store.Object{}, explainRead(err)
	}
	if now != nil {
		*now, _ = awsmiddleware.GetServerTime(out.ResultMetadata)
	}
	first, last, size := int64(0), int64(0), aws.ToInt64(out.ContentLength)
	if out.ContentRange != nil {
		_, err = fmt.Sscanf(*out.ContentRange, "bytes %d-%d/%d", &first, &last, &size)
	}
	if err != nil || first != offset && offset < size || out.ContentRange == nil && out.ContentLength == nil {
		_ = out.Body.Close()
		return nil, store.Object{}, errors.New("the server did not answer with the range that was asked for")
	}
	return out.Body, describe(key, out.ETag, size, out.LastModified), nil
}

func (b *backend) Delete(ctx context.Context, key, version string) error {
	if version != "" {
		object, err := b.Stat(ctx, key)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil
		case err != nil:
			return err
		case object.Version != version:
			return store.ErrChanged
		}
	}
	etag, _ := splitVersion(version)
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.bucket, Key: &key, IfMatch: etag})
	if err = explainRead(err); errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (b *backend) Recover(context.Context, string) error { return nil }
