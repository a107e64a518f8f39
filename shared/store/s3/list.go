package s3

import (
	"context"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/lakedrop/lakedrop/shared/store"
)

func (b *backend) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	// Unless keys are encoded, one with a control character makes the whole page invalid XML.
	input := &s3.ListObjectsV2Input{Bucket: &b.bucket, Prefix: &dir, EncodingType: types.EncodingTypeUrl}
	if !o.Recursive {
		input.Delimiter = aws.String("/")
	}
	if o.After != "" {
		input.StartAfter = &o.After
	}
	return func(yield func(store.Object, error) bool) {
		after := max(o.After, dir)
		for pages := s3.NewListObjectsV2Paginator(b.client, input); pages.HasMorePages(); {
			objects, err := nextPage(ctx, pages)
			if err != nil {
				yield(store.Object{}, explain(err))
				return
			}
			b.bucketSeen.Store(true)
			for _, object := range objects {
				// Consoles make folders as empty objects whose keys end in a slash.
				if object.Key <= after || o.Recursive && strings.HasSuffix(object.Key, "/") {
					continue
				}
				if !yield(object, nil) {
					return
				}
			}
		}
	}
}

// nextPage merges a page's files and directories.
func nextPage(ctx context.Context, pages *s3.ListObjectsV2Paginator) ([]store.Object, error) {
	page, err := pages.NextPage(ctx)
	if err != nil {
		return nil, err
	}
	objects := make([]store.Object, 0, len(page.Contents)+len(page.CommonPrefixes))
	for _, file := range page.Contents {
		objects = append(objects, describe(aws.ToString(file.Key), file.ETag, aws.ToInt64(file.Size), file.LastModified))
	}
	for _, dir := range page.CommonPrefixes {
		objects = append(objects, store.Object{Key: aws.ToString(dir.Prefix)})
	}
	if page.EncodingType == types.EncodingTypeUrl {
		for i := range objects {
			if objects[i].Key, err = url.QueryUnescape(objects[i].Key); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(objects, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
	return objects, nil
}
