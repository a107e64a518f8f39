package config

import (
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

const longestZone = 32

var (
	zoneAreas = []string{"Europe/", "America/", "Asia/", "Africa/", "Australia/", "Pacific/", "Atlantic/", "Indian/"}
	zoneWord  = lazy.Compile(`[A-Za-z]+`)
)

func isZone(name string) bool {
	_, err := time.LoadLocation(name)
	return err == nil && name != "" && name != "Local" && name != "localtime"
}

func (c *checker) checkZone(key, name string) {
	if isZone(name) {
		return
	}
	advice := "use UTC, or a name such as Europe/Berlin"
	if nearest := nearestZone(name); nearest != "" && !c.expanded[key] {
		advice = "did you mean " + nearest + "?"
	}
	c.fail(key, "%s is not a time zone that is the same on every machine: %s", c.quote(key, name), advice)
}

// nearestZone tries other capitals, other areas and single slips of the keyboard, since Go has no list of its zones.
func nearestZone(name string) string {
	if len(name) > longestZone {
		return ""
	}
	tidy := zoneWord().ReplaceAllStringFunc(strings.ReplaceAll(name, " ", "_"), func(word string) string {
		return strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
	})
	candidates := []string{strings.ToUpper(name), tidy}
	for _, area := range zoneAreas {
		candidates = append(candidates, area+tidy[strings.LastIndexByte(tidy, '/')+1:])
	}
	for i := range len(tidy) + 1 {
		before, after := tidy[:i], tidy[min(i+1, len(tidy)):]
		candidates = append(candidates, before+after)
		if after != "" {
			candidates = append(candidates, before+after[:1]+tidy[i:i+1]+after[1:])
		}
		for _, letter := range "abcdefghijklmnopqrstuvwxyz_" {
			candidates = append(candidates, before+string(letter)+after, before+string(letter)+tidy[i:])
		}
	}
	for _, candidate := range candidates {
		if isZone(candidate) {
			return candidate
		}
	}
	return ""
}
