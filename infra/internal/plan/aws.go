package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// maxParameter is CloudFormation's limit on one value. A policy of that many ARNs fits IAM's too.
	maxParameter = 4096
	// patternRoom is EventBridge's 2,048 characters for a pattern, less the template's own.
	patternRoom = 1880
	divide      = "divide the flows among several stacks, each with a work area of its own"
)

func inS3(at store.Location) bool { return at.Scheme == store.S3 }

// AWS returns the SAM template's parameters, as lines of Name="value" with no space in them, and
// the folders that the template grants nothing on. An empty value is spelled out too, or an
// update of the stack would keep the old one.
func (p Plan) AWS(arch string) (parameters string, outside []string, err error) {
	roles := p.given(func(s store.Settings) string { return s.RoleARN })
	p, outside = p.split(inS3)
	watchList, err := p.watchList()
	if arch == "amd64" {
		arch = "x86_64"
	}
	var lines strings.Builder
	set := func(name string, values ...string) {
		value := strings.Join(values, ",")
		if len(value) > maxParameter {
			err = fmt.Errorf("%s would take %d characters, and CloudFormation allows %d: %s", name, len(value), maxParameter, divide)
		}
		fmt.Fprintf(&lines, "%s=%q\n", name, value)
	}
	set("Architecture", arch)
	set("WorkBucket", p.Work.Bucket)
	set("WorkPrefix", p.Work.Prefix())
	set("Watched", watchList)
	set("BucketArns", p.spell(bucketARN, slices.Concat(watched, written)...)...)
	set("SourceArns", p.spell(objectsARN, source)...)
	set("ArchivedSourceArns", p.spell(objectsARN, archivedSource)...)
	set("TableArns", p.spell(objectsARN, table)...)
	set("CopyArns", p.spell(objectsARN, copyTarget)...)
	set("ArchiveArns", p.spell(objectsARN, archive)...)
	set("ListingArns", p.spell(objectsARN, listing)...)
	set("AssumedRoleArns", roles...)
	set("StoreKeyArns", p.given(keyARN)...)
	return lines.String(), outside, err
}

// watchList pairs each watched bucket with its own prefixes, as a@in/+raw/%b@out/. The template
// puts an event pattern's punctuation in place of the three signs, which no name or prefix has.
//
// It shortens prefixes until the pattern has room for them. That lets in events which belong to
// no flow, and keeps out none.
func (p Plan) watchList() (string, error) {
	folders := outermost(p.spell(func(at store.Location) string { return at.Bucket + "@" + filter(at) }, watched...))
	for {
		var list, previous, longest, longestPrefix string
		for _, folder := range folders {
			bucket, prefix, _ := strings.Cut(folder, "@")
			if bucket == previous {
				list += "+" + prefix
			} else {
				list += "%" + folder
			}
			previous = bucket
			if len(prefix) > len(longestPrefix) {
				longest, longestPrefix = folder, prefix
			}
		}
		list = strings.TrimPrefix(list, "%")
		switch {
		case len(punctuation.Replace(list)) <= patternRoom:
			return list, nil
		case longest == "":
			return "", errors.New("one event pattern has no room for so many buckets: " + divide)
		}
		folders = outermost(distinct(append(folders, longest[:len(longest)-1])))
	}
}

var punctuation = strings.NewReplacer("@", `"]},"object":{"key":[{"prefix":"`, "+", `"},{"prefix":"`, "%", `"}]}},{"bucket":{"name":["`)

// given lists what the settings of S3 folders have for one key.
func (p Plan) given(value func(store.Settings) string) []string {
	var values []string
	for _, pl := range p.places {
		if inS3(pl.at) && value(pl.settings) != "" {
			values = append(values, value(pl.settings))
		}
	}
	return distinct(values)
}

// keyARN is empty for an alias, through which IAM grants nothing.
func keyARN(s store.Settings) string {
	switch {
	case s.KMSKey == "" || strings.Contains(s.KMSKey, "alias/"):
		return ""
	case strings.HasPrefix(s.KMSKey, "arn:"):
		return s.KMSKey
	}
	return "arn:aws:kms:*:*:key/" + s.KMSKey
}

// KeyAliases lists the KMS keys that the template cannot grant by itself.
func (p Plan) KeyAliases() []string {
	p, _ = p.split(inS3)
	return slices.DeleteFunc(p.given(func(s store.Settings) string { return s.KMSKey }), func(key string) bool { return !strings.Contains(key, "alias/") })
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
	}, at.Prefix()) + "*"
}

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
		buckets = append(buckets, Bucket{
			Name:    name,
			Events:  len(within.spell(bucket, work, source, registered)) > 0,
			Written: outermost(within.spell(store.Location.Prefix, written...)),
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
