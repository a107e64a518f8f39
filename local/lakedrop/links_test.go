package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^)#:\s]*)(?:#([^)\s]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func prose(t *testing.T, page string) string {
	return codeBlock.ReplaceAllString(fileText(t, page), "")
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	const index = "../../docs/contents.md"
	top, _ := filepath.Glob("../../docs/*.md")
	recipes, _ := filepath.Glob("../../docs/recipes/*.md")
	indexed := []string{filepath.Clean(index)}
	for _, page := range slices.Concat(top, recipes, []string{"../../README.md"}) {
		for _, found := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target := page
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if page == filepath.Clean(index) {
				indexed = append(indexed, target)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if found[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(prose(t, target), -1), func(title []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == found[2]
			}) {
				t.Errorf("%s: %s has no heading #%s", page, target, found[2])
			}
		}
	}
	for _, page := range slices.Concat(top, recipes) {
		if !slices.Contains(indexed, page) {
			t.Errorf("%s is not in the manual's index", page)
		}
	}
}
