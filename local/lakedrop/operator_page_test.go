package main

import (
	"html"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// pageFiles is what a person reads in the page's list, and in its filter.
type pageFiles struct {
	files  []pageFile
	filter map[string]int
}

type pageFile struct {
	id, state, reason string
	// advice is laid out as a terminal has it.
	advice string
	loaded int
	open   bool
}

var (
	pageOption = regexp.MustCompile(`<option value="([a-z ]+)">[^<]* \((\d+)\)<`)
	pageState  = regexp.MustCompile(`<span class="tag \w+">([a-z ]+)<`)
	pageID     = regexp.MustCompile(`<dt>Id</dt><dd>([\w-]+)`)
	pageLoaded = regexp.MustCompile(`(\d+)<i> loaded`)
	pageReason = regexp.MustCompile(`<p class="reason">([^<]*)`)
	pageAdvice = regexp.MustCompile(`(?s)<div class="advice">(.*?)</div>`)
	pageStep   = regexp.MustCompile(`<(p|pre)>([^<]*)`)
)

func readPage(t *testing.T, text string) pageFiles {
	page := pageFiles{filter: map[string]int{}}
	for _, option := range pageOption.FindAllStringSubmatch(text, -1) {
		page.filter[option[1]], _ = strconv.Atoi(option[2])
	}
	for _, element := range strings.Split(text, `<details class="file"`)[1:] {
		find := func(pattern *regexp.Regexp) string {
			if found := pattern.FindStringSubmatch(element); found != nil {
				return found[1]
			}
			return ""
		}
		f := pageFile{id: find(pageID), state: find(pageState), reason: html.UnescapeString(find(pageReason))}
		f.open = f.state == "reject" || f.state == "partial"
		f.loaded, _ = strconv.Atoi(find(pageLoaded))
		for _, part := range pageStep.FindAllStringSubmatch(find(pageAdvice), -1) {
			for line := range strings.SplitSeq(html.UnescapeString(part[2]), "\n") {
				f.advice += map[string]string{"p": "  ", "pre": "      "}[part[1]] + line + "\n"
			}
		}
		if _, offered := page.filter[f.state]; !offered {
			t.Fatalf("the filter lacks the state of %+v", f)
		}
		page.files = append(page.files, f)
	}
	return page
}
