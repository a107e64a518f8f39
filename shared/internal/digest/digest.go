// Package digest makes the keys that work areas, tables and databases store, so it never changes.
package digest

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"
)

// Of hashes a list of strings to 32 hex digits.
func Of(parts ...string) string {
	return fmt.Sprintf("%x", xxh3.HashString128(strings.Join(parts, "\x00")).Bytes())
}
