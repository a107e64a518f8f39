package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/list"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// age gives a file on disk an old modification time. Equal ages give equal times.
func (s *site) age(key string, age time.Duration) {
	s.t.Helper()
	at := testsBegan.Add(-age)
	must(s.t, os.Chtimes(s.root.URL(key), at, at))
}

var testsBegan = time.Now()

func (s *site) drop(name string, age time.Duration) {
	s.put("landing/"+name, name)
	s.age("landing/"+name, age)
}

// delivered runs once, and returns the keys of the files that it ended.
func (s *site) delivered() string {
	s.t.Helper()
	entries, err := s.tryRun()
	must(s.t, err)
	var keys []string
	for _, e := range entries {
		keys = append(keys, strings.TrimPrefix(e.Source, s.root.URL("landing")+"/"))
	}
	return strings.Join(keys, " ")
}

func TestSharedTimestampAcrossListings(t *testing.T) {
	for tracking, want := range map[string][]string{
		"entities":   {"a old", "b", "", "c older", ""},
		"timestamps": {"old", "a b", "", "", "c"},
	} {
		t.Run(tracking, func(t *testing.T) {
			s := diskSite(t)
			s.flow("source: {url: @/landing, tracking: "+tracking+"}", "copy: {url: @/out}")
			s.drop("old", 3*time.Hour)
			s.drop("a", 2*time.Hour)
			got := []string{s.delivered()}
			s.drop("b", 2*time.Hour)
			got = append(got, s.delivered(), s.delivered())
			s.drop("c", time.Hour)
			s.drop("older", 1000*time.Hour)
			equal(t, "listings", append(got, s.delivered(), s.delivered()), want...)
		})
	}
}

func TestFilesWrittenTogetherOnEveryStore(t *testing.T) {
	onEveryStore(t, func(t *testing.T, newSite func(*testing.T) *site) {
		for _, tracking := range []string{"entities", "timestamps"} {
			s := newSite(t)
			s.flow("source: {url: @/landing, tracking: "+tracking+", listing: {url: @/listings, format: text, template: '{{.Filename}}'}}", "copy: {url: @/out}")
			s.put("landing/a", "1")
			got := s.delivered()
			s.put("landing/sub/b", "2")
			got += " " + s.delivered() + " " + s.delivered() + " " + s.delivered()
			equal(t, tracking, strings.Fields(got), "a", "sub/b")
			listed := 0
			for _, key := range s.files("listings") {
				listed += len(strings.Fields(s.get("listings/" + key)))
			}
			equal(t, "lines in the stored listings", []int{listed}, 2)
		}
	})
}

func TestSourceSettingsPickTheFiles(t *testing.T) {
	for settings, want := range map[string]string{
		"recursive: true":                                "a.csv new.txt old.txt sub/b.csv",
		"recursive: false":                               "a.csv new.txt old.txt",
		`filter: '.*\.csv'`:                              "a.csv",
		`filter: '.*\.csv', filter_mode: files_only`:     "a.csv sub/b.csv",
		`filter: '.*/sub/.*', filter_mode: full_path`:    "sub/b.csv",
		"min_age: 1h, max_age: 30d, tracking: entities ": "a.csv sub/b.csv",
	} {
		s := diskSite(t)
		s.flow("source: {url: @/landing, "+settings+"}", "copy: {url: @/out}")
		for _, name := range []string{"a.csv", "sub/b.csv", ".hidden", "c.csv.part", "_temporary/d.csv", "_SUCCESS"} {
			s.drop(name, 2*time.Hour)
		}
		s.drop("new.txt", 0)
		s.drop("old.txt", 40*24*time.Hour)
		equal(t, settings, []string{s.delivered()}, want)
	}
}

func TestLinkLoopIsReportedAndTheRestListed(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, "copy: {url: @/out}")
	s.drop("z", 0)
	must(t, os.Symlink(s.root.URL("landing"), s.root.URL("landing/loop")))
	entries, err := s.tryRun()
	contains(t, fmt.Sprint(err), "loop")
	equal(t, "files", []int{len(entries)}, 1)
}

// overdue is a context whose deadline has passed but which never ends, so that a listing breaks off at each chance.
type overdue struct{ context.Context }

func (overdue) Deadline() (time.Time, bool) { return time.Now().Add(-time.Hour), true }

func TestListingGoesOnAfterItsDeadline(t *testing.T) {
	for _, tracking := range []string{"entities", "timestamps"} {
		s := diskSite(t)
		s.flow("source: {url: @/landing, tracking: "+tracking+"}", "copy: {url: @/out}")
		var counts []int
		for i, name := range []string{"a", "b", "c"} {
			s.drop(name, time.Duration(1+i%2)*time.Hour)
		}
		for range 4 {
			r, _ := s.open()
			_, err := list.Run(overdue{t.Context()}, r.Set.Flow("f"), list.Options{})
			must(t, err)
			counts = append(counts, len(s.files("work/v1/listed")))
		}
		equal(t, "markers after each listing", counts, 1, 2, 3, 3)
		equal(t, "delivered", []string{s.delivered(), s.delivered()}, "a b c", "")
	}
}

func TestWatchWaitsForGrowingFiles(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive)
	s.put("landing/before.csv", "id\n0\n")
	r, ended := s.open()
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- r.Watch(ctx, time.Hour) }()
	defer func() { stop(); must(t, <-stopped) }()
	await := func(count int) {
		for limit := time.Now().Add(time.Minute); len(ended()) < count; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatalf("only %v have ended", ended())
			}
		}
	}
	await(1)

	// The timer is an hour off, so only file events can find this one.
	name := s.root.URL("landing/new/slow.csv")
	must(t, os.Mkdir(filepath.Dir(name), 0o755))
	file, err := os.Create(name)
	must(t, err)
	for _, line := range strings.Fields("id 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15") {
		_, err := fmt.Fprintln(file, line)
		must(t, err)
		time.Sleep(100 * time.Millisecond)
	}
	must(t, file.Close())
	await(2)
	e := ended()[1]
	equal(t, "the slow file", []string{fmt.Sprint(e.Outcome, " ", e.RowsLoaded)}, string(ledger.Processed)+" 15")
}
