package config

import (
	"strings"
	"time"
)

const (
	shortestMaxAge = 100 * time.Millisecond
	// untoldAge is what an unset min_age is for a file that nobody can say is closed.
	untoldAge = time.Minute
	// Beginning is the start_after that leaves no file out.
	Beginning = "beginning"
)

var momentLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

// checkAges checks the keys that choose files by their time, and fills in Start and UntoldAge.
func (c *checker) checkAges(key string, source *Source) {
	if c.has(key+".max_age") && source.MaxAge < max(Duration(shortestMaxAge), source.MinAge) {
		c.fail(key+".max_age", "must be at least %v, and not below min_age", shortestMaxAge)
	}
	if c.has(key + ".min_age") {
		source.UntoldAge = 0
	} else if source.MaxAge > 0 {
		// A file must not grow too old while it waits.
		source.UntoldAge = min(untoldAge, time.Duration(source.MaxAge)/2)
	}
	at := key + ".start_after"
	if !c.has(at) || source.StartAfter == Beginning {
		return
	}
	for _, layout := range momentLayouts {
		if start, err := time.Parse(layout, strings.Replace(source.StartAfter, " ", "T", 1)); err == nil {
			source.Start = start
			return
		}
	}
	c.fail(at, "%s is neither %s nor a time such as 2026-04-01T06:30:00Z", c.quote(at, source.StartAfter), Beginning)
}
