package delta

import (
	"net/url"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

// absoluteURI captures the scheme, the authority and the path. Hadoop writes file:/a for file:///a.
var absoluteURI = lazy.Compile(`^(?:([a-zA-Z][a-zA-Z0-9+.-]*):)?(?://([^/]*))?(/.*)$`)

// hadoopSchemes are other engines' names for our stores.
var hadoopSchemes = map[string]string{"s3n": "s3", "wasb": "abfs", "wasbs": "abfss"}

var keptInPaths = strings.NewReplacer("+", "%20", "%2F", "/", "%3D", "=")

// encodePath spells a key as a relative URI. A plus sign is escaped too, so no reader takes it for a space.
func encodePath(key string) string { return keptInPaths.Replace(url.QueryEscape(key)) }

// unescape leaves a path that an old writer did not escape as it is.
func unescape(path string) string {
	if plain, err := url.PathUnescape(path); err == nil {
		return plain
	}
	return path
}

// decodePath returns the key of a log's path below the table, or the path itself if it lies elsewhere.
func (l log) decodePath(path string) (key string, inside bool) {
	if !strings.HasPrefix(path, "/") && !strings.Contains(path, ":/") {
		return strings.TrimPrefix(unescape(path), "./"), true
	}
	match := absoluteURI.FindStringSubmatch(path)
	if match == nil {
		return unescape(path), true
	}
	table := l.table.Location()
	if l.catalog != nil {
		table = l.catalog.Place()
	}
	at := table
	switch scheme := strings.ToLower(match[1]); scheme {
	case "":
	case "file":
		at = store.Location{Scheme: store.Disk}
	default:
		if ours, found := hadoopSchemes[scheme]; found {
			scheme = ours
		}
		var err error
		if at, err = store.Parse(scheme + "://" + match[2]); err != nil {
			return path, false
		}
	}
	at.Key = strings.TrimPrefix(unescape(match[3]), "/")
	if key, inside = table.Rel(at); !inside {
		return path, false
	}
	return key, true
}
