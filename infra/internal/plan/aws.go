package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// maxParameter is CloudFormation's limit on one value. A policy of that many ARNs fits IAM's too.
	maxParameter = 4096
	// patternRoom is EventBridge's 2,048 characters for a pattern, less the template's own.
	patternRoom = 1900
)

func inS3(at store.Location) bool { return at.Scheme == store.S3 }

// AWS returns the SAM template's parameters, as lines of Name="value" with no space in them, and
// the folders that the template grants nothing on. An empty value is spelled out too, or an
// update of the stack would keep the old one.
func (p Plan) AWS(arch string) (parameters string, outside []string, err error) {
	p, outside = p.split(inS3)
	if arch == "amd64" {
		arch = "x86_64"
	}
	var lines strings.Builder
	set := func(name string, values ...string) {
		value := strings.Join(values, ",")
		if len(value) > maxParameter {
			err = fmt.Errorf("%s would take %d characters, and CloudFormation allows %d: "+
				"divide the flows among several stacks, each with a work area of its own", name, len(value), maxParameter)
		}
		fmt.Fprintf(&lines, "%s=%q\n", name, value)
	}
	set("Architecture", arch)
	set("WorkBucket", p.Work.Bucket)
	set("WorkPrefix", prefix(p.Work))
	buckets := p.spell(bucket, watched...)
	set("WatchedBuckets", buckets...)
	set("WatchedPrefixes", fitted(p.spell(filter, watched...), patternRoom-len(strings.Join(buckets, `","`)))...)
	set("BucketArns", p.spell(bucketARN, slices.Concat(watched, written)...)...)
	set("SourceArns", p.spell(objectsARN, source)...)
	set("ArchivedSourceArns", p.spell(objectsARN, archivedSource)...)
	set("TableArns", p.spell(objectsARN, table)...)
	set("CopyArns", p.spell(objectsARN, copyTarget)...)
	set("ArchiveArns", p.spell(objectsARN, archive)...)
	set("ListingArns", p.spell(objectsARN, listing)...)
	return lines.String(), outside, err
}

// fitted shortens sorted prefixes until an event pattern has room for them. That lets in events
// which belong to no flow, and keeps out none.
func fitted(prefixes []string, room int) []string {
	prefixes = outermost(prefixes)
	for len(prefixes) > 1 && len(strings.Join(prefixes, `"},{"prefix":"`)) > room {
		longest := slices.MaxFunc(prefixes, func(a, b string) int { return len(a) - len(b) })
		prefixes = outermost(distinct(append(prefixes, longest[:len(longest)-1])))
	}
	return prefixes
}

func bucketARN(at store.Location) string { return "arn:aws:s3:::" + at.Bucket }

// objectsARN puts IAM's wildcard for one character in place of any that the shell, a list of
// parameters or a policy would give a meaning to.
func objectsARN(at store.Location) string {
	return bucketARN(at) + "/" + strings.Map(func(r rune) rune {
		if odd(r) && r != '=' {
			return '?'
		}
		return r
	}, prefix(at)) + "*"
}

// Bucket is what has to be set on an S3 bucket itself, which the stack does not own.
type Bucket struct {
	Name string
	// Events says that the bucket has to send its events to EventBridge.
	Events bool
	// Written has the key prefixes under which a killed function may leave an unfinished upload.
	Written []string
}

// Buckets lists the S3 buckets of the configuration.
func (p Plan) Buckets() []Bucket {
	p, _ = p.split(inS3)
	var buckets []Bucket
	for _, name := range p.spell(bucket, slices.Concat(watched, written)...) {
		within, _ := p.split(func(at store.Location) bool { return at.Bucket == name })
		buckets = append(buckets, Bucket{
			Name:    name,
			Events:  len(within.spell(bucket, work, source, registered)) > 0,
			Written: outermost(within.spell(prefix, written...)),
		})
	}
	return buckets
}
