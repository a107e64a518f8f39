package blob

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/azure"
)

// The service's order is not quite byte order: an account with a hierarchical namespace puts the
// slash lowest, and names may be compared as UTF-16, which puts emoji before U+E000. So entries
// wait until no later page can hold a smaller key, which at worst is the end of a subdirectory.

type page struct {
	objects []store.Object
	// last is a name on the page, hidden or not, that all later pages come after.
	last string
	next string
}

func (b *backend) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		var (
			waiting []store.Object
			after   = o.After
			bound   string
			p       page
			err     error
		)
		for first := true; first || p.next != ""; first = false {
			if p, err = b.page(ctx, dir, o, p.next); err != nil {
				yield(store.Object{}, azure.Plain(err))
				return
			}
			waiting = append(waiting, p.objects...)
			settled := cutAt(p.last, dir, func(c rune) bool { return c == '/' || c > 0xFFFF })
			if p.next != "" && settled <= bound {
				continue
			}
			bound = settled
			slices.SortFunc(waiting, func(a, b store.Object) int { return strings.Compare(a.Key, b.Key) })
			for ; len(waiting) > 0 && (p.next == "" || waiting[0].Key <= bound); waiting = waiting[1:] {
				if waiting[0].Key <= after {
					continue
				}
				after = waiting[0].Key
				if !yield(waiting[0], nil) {
					return
				}
			}
		}
	}
}

// cutAt shortens a key below dir to just before its first character of doubtful rank.
func cutAt(key, dir string, doubtful func(rune) bool) string {
	name, below := strings.CutPrefix(key, dir)
	if !below {
		return ""
	}
	if i := strings.IndexFunc(name, doubtful); i >= 0 {
		return dir + name[:i]
	}
	return key
}

func (b *backend) page(ctx context.Context, dir string, o store.ListOptions, marker string) (page, error) {
	options := container.ListBlobsFlatOptions{
		Include:        container.ListBlobsInclude{Metadata: true, Copy: true},
		ResponseFormat: container.StorageResponseFormatXML,
	}
	if dir != "" {
		options.Prefix = &dir
	}
	start := cutAt(o.After, dir, func(c rune) bool { return c <= '/' || c >= 0xE000 })
	if marker != "" {
		options.Marker = &marker
	} else if start > dir {
		options.StartFrom = &start
	}
	if o.Recursive {
		answer, err := b.container.NewListBlobsFlatPager(&options).NextPage(ctx)
		return newPage(azure.Value(answer.Segment).BlobItems, nil, answer.NextMarker), err
	}
	answer, err := b.container.NewListBlobsHierarchyPager("/", new(container.ListBlobsHierarchyOptions(options))).NextPage(ctx)
	segment := azure.Value(answer.Segment)
	return newPage(segment.BlobItems, segment.BlobPrefixes, answer.NextMarker), err
}

func newPage(blobs []*container.BlobItem, dirs []*container.BlobPrefix, next *string) page {
	p := page{next: azure.Value(next)}
	for _, dir := range dirs {
		p.last = azure.Value(dir.Name)
		p.objects = append(p.objects, store.Object{Key: p.last})
	}
	for _, item := range blobs {
		p.last = azure.Value(item.Name)
		if strings.HasSuffix(p.last, "/") || azure.IsFolder(item.Metadata) {
			continue
		}
		facts := azure.Value(item.Properties)
		object := azure.Object(p.last, azure.Value(facts.ETag), azure.Value(facts.ContentLength), azure.Value(facts.LastModified))
		object.MaybeOpen, object.MayGrow = maybeOpen(object, facts.CopyStatus), mayGrow(facts.BlobType)
		p.objects = append(p.objects, object)
	}
	return p
}
