package s3

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
	"github.com/lakedrop/lakedrop/shared/store/internal/transfer"
)

// unsignedBody leaves the body to its signed CRC32, which costs a fraction of SHA-256.
func unsignedBody(o *s3.Options) {
	o.APIOptions = append(o.APIOptions, v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)
}

func checksum(data []byte) *string {
	return aws.String(base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))))
}

func conditionHeaders(when store.Condition) (ifMatch, ifNoneMatch *string) {
	if when.Absent {
		return nil, aws.String("*")
	}
	ifMatch, _ = splitVersion(when.Version)
	return ifMatch, nil
}

func (b *backend) explainWrite(ctx context.Context, key string, when store.Condition, err error) error {
	refused := status(err) == http.StatusPreconditionFailed
	switch err = explain(err); {
	case err == nil || errors.Is(err, store.ErrDenied) || stall.GaveUp(err):
		return err
	case when.Version != "" && (refused || code(err) == "NoSuchKey"):
		return store.ErrChanged
	// MinIO may hang up on a loser, and the repeat of a completion that landed finds no upload.
	case when.Absent && (refused || errors.Is(transfer.LookFirst(ctx, b, key, when), store.ErrExists)):
		return store.ErrExists
	}
	return err
}

func (b *backend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	// A server that ignores If-None-Match here cannot hold a table at all, so that needs no look.
	if !when.Absent {
		if err := transfer.LookFirst(ctx, b, key, when); err != nil {
			return err
		}
	}
	input := &s3.PutObjectInput{Bucket: &b.bucket, Key: &key, ChecksumCRC32: checksum(data), ServerSideEncryption: b.encryption, SSEKMSKeyId: b.kmsKey}
	input.IfMatch, input.IfNoneMatch = conditionHeaders(when)
	for try := 1; ; try++ {
		input.Body = bytes.NewReader(data)
		// MinIO may deny a put that meets the deletion of the last other object in its folder.
		if _, err := b.client.PutObject(ctx, input, unsignedBody); code(err) != "AccessDenied" || try == deniedTries {
			return b.explainWrite(ctx, key, when, err)
		}
	}
}

func (b *backend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	if !o.Named {
		return transfer.NewDraft(ctx, &upload{backend: b, key: key, algorithm: types.ChecksumAlgorithmCrc32}), nil
	}
	return transfer.NewNamedDraft(ctx, b, o.TempDir, func(ctx context.Context, temp string, when store.Condition) error {
		return b.copy(ctx, temp, "", key, when)
	})
}

// upload is one key's multipart upload.
type upload struct {
	backend   *backend
	key       string
	algorithm types.ChecksumAlgorithm
	id        *string

	mu    sync.Mutex
	parts []types.CompletedPart
}

func (u *upload) Put(ctx context.Context, data []byte, when store.Condition) error {
	return u.backend.Put(ctx, u.key, data, when)
}

func (u *upload) Begin(ctx context.Context) error {
	out, err := u.backend.client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: &u.backend.bucket, Key: &u.key, ChecksumAlgorithm: u.algorithm,
		ServerSideEncryption: u.backend.encryption, SSEKMSKeyId: u.backend.kmsKey,
	})
	if err == nil {
		u.id = out.UploadId
	}
	return explain(err)
}

func (u *upload) Send(ctx context.Context, part transfer.Part) error {
	number, sum := aws.Int32(int32(part.Number)), checksum(part.Data)
	out, err := u.backend.client.UploadPart(ctx, &s3.UploadPartInput{
		Bucket: &u.backend.bucket, Key: &u.key, UploadId: u.id, PartNumber: number,
		Body: bytes.NewReader(part.Data), ChecksumCRC32: sum,
	}, unsignedBody)
	if err == nil {
		u.note(types.CompletedPart{PartNumber: number, ETag: out.ETag, ChecksumCRC32: sum})
	}
	return explain(err)
}

func (u *upload) note(part types.CompletedPart) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.parts = append(u.parts, part)
}

func (u *upload) Complete(ctx context.Context, _ int, _ int64, when store.Condition) error {
	if err := transfer.LookFirst(ctx, u.backend, u.key, when); err != nil {
		return err
	}
	slices.SortFunc(u.parts, func(a, b types.CompletedPart) int { return int(*a.PartNumber - *b.PartNumber) })
	input := &s3.CompleteMultipartUploadInput{
		Bucket: &u.backend.bucket, Key: &u.key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts},
	}
	input.IfMatch, input.IfNoneMatch = conditionHeaders(when)
	_, err := u.backend.client.CompleteMultipartUpload(stall.Patient(ctx), input, func(o *s3.Options) { o.Retryer = conflictIsFinal{o.Retryer} })
	if err = u.backend.explainWrite(ctx, u.key, when, err); code(err) == conflict {
		return fmt.Errorf("another write of this key got in the way, so the upload has to start again: %w", err)
	}
	return err
}

// conflictIsFinal is for a completion, which after a conflict S3 accepts only from a new upload.
type conflictIsFinal struct{ aws.Retryer }

func (r conflictIsFinal) IsErrorRetryable(err error) bool {
	return code(err) != conflict && r.Retryer.IsErrorRetryable(err)
}

func (u *upload) Abort(ctx context.Context) error {
	_, err := u.backend.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &u.backend.bucket, Key: &u.key, UploadId: u.id})
	if status(err) == http.StatusNotFound {
		return nil
	}
	return explain(err)
}
