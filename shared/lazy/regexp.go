// Package lazy compiles a regular expression at its first use. Compiling those of all packages at the
// start would cost every command and every cold function some milliseconds.
package lazy

import (
	"os"
	"regexp"
	"strings"
	"sync"
)

// inTest has tests compile at once, so that a faulty pattern cannot hide behind a case that none reaches.
var inTest = len(os.Args) > 0 && strings.HasSuffix(strings.TrimSuffix(os.Args[0], ".exe"), ".test")

// Regexp gives the compiled expression, and stands in for it in the commonest calls.
type Regexp func() *regexp.Regexp

// Compile is [regexp.MustCompile], put off.
func Compile(pattern string) Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if inTest {
		compiled()
	}
	return compiled
}

// MatchString is [regexp.Regexp.MatchString].
func (r Regexp) MatchString(s string) bool { return r().MatchString(s) }

// Match is [regexp.Regexp.Match].
func (r Regexp) Match(text []byte) bool { return r().Match(text) }

// FindStringSubmatch is [regexp.Regexp.FindStringSubmatch].
func (r Regexp) FindStringSubmatch(s string) []string { return r().FindStringSubmatch(s) }

// ReplaceAllString is [regexp.Regexp.ReplaceAllString].
func (r Regexp) ReplaceAllString(s, with string) string { return r().ReplaceAllString(s, with) }
