package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// mostDeleted is S3's limit for one request.
const mostDeleted = 1000

// DeleteAll implements store.BulkDeleter.
func (b *backend) DeleteAll(ctx context.Context, keys []string) error {
	if b.noBulk.Load() {
		return errors.ErrUnsupported
	}
	for some := range slices.Chunk(keys, mostDeleted) {
		objects := make([]types.ObjectIdentifier, len(some))
		for i := range some {
			objects[i].Key = &some[i]
		}
		out, err := b.client.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: &b.bucket, Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)}})
		// Some servers lack the call, or want an MD5 in place of the SDK's checksum.
		if slices.Contains([]int{http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotImplemented}, status(err)) {
			b.noBulk.Store(true)
		}
		if err != nil {
			return explain(err)
		}
		if len(out.Errors) > 0 {
			return fmt.Errorf("%s remains: %s", aws.ToString(out.Errors[0].Key), aws.ToString(out.Errors[0].Code))
		}
	}
	return nil
}
