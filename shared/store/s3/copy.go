package s3

import (
	"context"
	"errors"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"golang.org/x/sync/errgroup"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
	"github.com/lakedrop/lakedrop/shared/store/internal/transfer"
)

const (
	// smallCopy is the most that one GET fetches.
	smallCopy    = 4 << 20
	copyPartSize = 128 << 20
	maxParts     = 10_000
	copiesAtOnce = 8
)

func (b *backend) Copy(ctx context.Context, from, version, to string) error {
	return b.copy(ctx, from, version, to, store.IfAbsent())
}

// copy never uses CopyObject, whose conditions on the target MinIO ignores. A small object is a GET
// and a PUT, which is fewer requests than looking first; any other is copied in parts by the server.
func (b *backend) copy(ctx context.Context, from, version, to string, when store.Condition) error {
	if _, size := splitVersion(version); version == "" || size > smallCopy {
		source, err := b.Stat(ctx, from)
		switch {
		case err != nil:
			return err
		case version != "" && source.Version != version:
			return store.ErrChanged
		case source.Size > smallCopy:
			for try := 1; ; try++ {
				if err := b.copyInParts(ctx, source, to, when); code(err) != conflict || try == attempts {
					return err
				}
			}
		}
		version = source.Version
	}
	body, err := b.Read(ctx, from, store.ReadOptions{Version: version})
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	return b.Put(ctx, to, data, when)
}

func (b *backend) copyInParts(ctx context.Context, source store.Object, to string, when store.Condition) error {
	if err := transfer.LookFirst(ctx, b, to, when); err != nil {
		return err
	}
	u := &upload{backend: b, key: to}
	if err := u.Begin(ctx); err != nil {
		return err
	}
	partSize := max(copyPartSize, (source.Size+maxParts-1)/maxParts)
	parts, partsCtx := errgroup.WithContext(ctx)
	parts.SetLimit(copiesAtOnce)
	for offset := int64(0); offset < source.Size; offset += partSize {
		parts.Go(func() error {
			return u.copyPart(partsCtx, source, int32(offset/partSize)+1, offset, min(partSize, source.Size-offset))
		})
	}
	err := parts.Wait()
	if err == nil {
		err = u.Complete(ctx, len(u.parts), source.Size, when)
	}
	if err != nil {
		return errors.Join(err, transfer.CleanUp(ctx, "the unfinished upload", u.Abort))
	}
	return nil
}

func (u *upload) copyPart(ctx context.Context, source store.Object, number int32, offset, length int64) error {
	etag, _ := splitVersion(source.Version)
	input := &s3.UploadPartCopyInput{
		Bucket: &u.backend.bucket, Key: &u.key, UploadId: u.id, PartNumber: &number,
		CopySource: aws.String(httpbinding.EscapePath(u.backend.bucket+"/"+source.Key, false)), CopySourceIfMatch: etag,
	}
	// S3 takes no range of a source below 5 MB.
	if length < source.Size {
		input.CopySourceRange = byteRange(offset, length)
	}
	out, err := u.backend.client.UploadPartCopy(stall.Patient(ctx), input)
	if err != nil {
		return explainRead(err)
	}
	if out.CopyPartResult == nil {
		return errors.New("the server does not copy in parts")
	}
	u.note(types.CompletedPart{PartNumber: &number, ETag: out.CopyPartResult.ETag})
	return nil
}
