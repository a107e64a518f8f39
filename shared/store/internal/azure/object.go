package azure

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Object describes a file. Its version is the same through the Blob and dfs APIs, and in headers
// and listings, which differ in whether they quote the ETag.
func Object(key string, etag azcore.ETag, size int64, modified time.Time) store.Object {
	return store.Object{
		Key:      key,
		Size:     size,
		Modified: modified.UTC().Truncate(time.Second),
		Version:  fmt.Sprintf("%s:%d:%d", strings.Trim(string(etag), `"`), size, modified.Unix()),
	}
}

// ETag gives a version's ETag as a condition header takes it, or nil for no version.
func ETag(version string) *azcore.ETag {
	if version == "" {
		return nil
	}
	etag, _, _ := strings.Cut(version, ":")
	return new(azcore.ETag(`"` + etag + `"`))
}

// HasETag tells whether a version is of that ETag, quoted or not.
func HasETag(version string, etag azcore.ETag) bool {
	return strings.HasPrefix(version, strings.Trim(string(etag), `"`)+":")
}

// Size gives a version's size, if it has the form that [Object] makes.
func Size(version string) (int64, bool) {
	parts := strings.Split(version, ":")
	if len(parts) != 3 {
		return 0, false
	}
	size, err := strconv.ParseInt(parts[1], 10, 64)
	return size, err == nil
}

// Match spells a condition as the headers If-Match and If-None-Match.
func Match(when store.Condition) (ifMatch, ifNoneMatch *azcore.ETag) {
	if when.Absent {
		return nil, new(azcore.ETagAny)
	}
	return ETag(when.Version), nil
}

// IsFolder tells whether a blob's metadata marks it as standing for a directory.
func IsFolder(metadata map[string]*string) bool {
	for name, value := range metadata {
		if strings.EqualFold(name, "hdi_isfolder") {
			return strings.EqualFold(Value(value), "true")
		}
	}
	return false
}

// Value reads one of the SDK's optional fields.
func Value[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
