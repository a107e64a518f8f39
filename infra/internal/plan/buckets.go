package plan

import (
	"slices"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// mostCleanedFolders leaves a bucket's owner most of the 1,000 lifecycle rules that S3 allows.
const mostCleanedFolders = 400

// Bucket is what has to be set on an S3 bucket itself, which the stack does not own.
type Bucket struct {
	Name string
	// Events says that the bucket has to send its events to EventBridge.
	Events bool
	// Written has the key prefixes under which a killed function may leave an unfinished upload.
	Written []string
	// Passing has those whose objects are deleted or overwritten all the time, and are of no use afterwards.
	Passing []string
	// Region is the one that the configuration gives, if any.
	Region string
}

// Buckets lists the S3 buckets of the configuration.
func (p Plan) Buckets() []Bucket {
	p, _ = p.split(inS3)
	var buckets []Bucket
	for _, name := range p.spell(bucket, slices.Concat(watched, written)...) {
		within, _ := p.split(func(at store.Location) bool { return at.Bucket == name })
		prefixes := shorten(within.spell(func(at store.Location) string { return "/" + at.Prefix() }, written...),
			func(prefixes []string) bool { return len(prefixes) <= mostCleanedFolders })
		for i := range prefixes {
			prefixes[i] = prefixes[i][1:]
		}
		buckets = append(buckets, Bucket{
			Name:    name,
			Events:  len(within.spell(bucket, work, source, registered)) > 0,
			Written: prefixes,
			Region:  within.places[0].settings.Region,
		})
		if name == p.Work.Bucket {
			for _, folder := range ledger.PassingFolders() {
				buckets[len(buckets)-1].Passing = append(buckets[len(buckets)-1].Passing, p.Work.Prefix()+folder)
			}
		}
	}
	return buckets
}
