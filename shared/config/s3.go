package config

import (
	"maps"
	"slices"
	"time"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

var (
	encryptions = []string{"AES256", "aws:kms"}
	roleForm    = lazy.Compile(`^arn:[\w-]+:iam::[^:]*:role/[\w+=.@/-]+$`)
)

func (c *checker) checkStallAfter(key string, s store.Settings) {
	at, err := store.Parse(s.URL)
	switch {
	case err != nil || s.StallAfter == 0:
	case at.Scheme == store.Disk:
		c.fail(key+".stall_after", "is for servers: a call to a disk cannot be interrupted")
	case s.StallAfter < time.Second:
		c.fail(key+".stall_after", "must be at least 1s")
	}
}

// checkS3 quotes no value, since a secret may have been put under the wrong key.
func (c *checker) checkS3(key string, s store.Settings) {
	given := map[string]bool{
		"access_key_id": s.AccessKeyID != "", "secret_access_key": s.SecretAccessKey != "", "role_arn": s.RoleARN != "",
		"external_id": s.ExternalID != "", "sse": s.SSE != "", "kms_key": s.KMSKey != "", "requester_pays": s.RequesterPays,
	}
	if at, err := store.Parse(s.URL); err == nil && at.Scheme != store.S3 {
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if given[name] {
				c.fail(key+"."+name, "is only for an s3:// URL")
			}
		}
		return
	}
	switch {
	case given["access_key_id"] && !given["secret_access_key"]:
		c.fail(key+".access_key_id", "needs secret_access_key")
	case given["secret_access_key"] && !given["access_key_id"]:
		c.fail(key+".secret_access_key", "needs access_key_id")
	case given["access_key_id"] && s.Profile != "":
		c.fail(key+".access_key_id", "and profile both say who signs in: keep one")
	case given["role_arn"] && !roleForm.MatchString(s.RoleARN):
		c.fail(key+".role_arn", "looks like arn:aws:iam::123456789012:role/NAME")
	case given["external_id"] && !given["role_arn"]:
		c.fail(key+".external_id", "needs role_arn")
	case given["sse"] && !slices.Contains(encryptions, s.SSE):
		c.fail(key+".sse", "must be AES256 or aws:kms")
	case given["kms_key"] && s.SSE == "AES256":
		c.fail(key+".kms_key", "needs sse: aws:kms, since AES256 uses S3's own keys")
	}
}
