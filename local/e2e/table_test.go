package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	fromLanding = "source: {url: @/landing}"
	toArchive   = "archive: {url: @/archive}"
	toCustomers = "table: {url: @/lake, missing_columns: warn, columns: [{name: id, type: long, required: true}, {name: name, type: string}]}"
)

// customers returns a CSV file of the ids from first on, of which the first bad are no numbers, and its good rows.
func customers(first, count, bad int) (csv string, good []string) {
	csv = "id,name\n"
	for id := first; id < first+count; id++ {
		if id < first+bad {
			csv += fmt.Sprintf("x%d,n%d\n", id, id)
			continue
		}
		csv, good = csv+fmt.Sprintf("%d,n%d\n", id, id), append(good, fmt.Sprintf("%d|n%d", id, id))
	}
	return csv, good
}

func (s *site) customers() []string {
	return query(s.t, s.root.URL("lake"), "select id, name from t order by id")
}

func TestThresholdDecidesTheFolder(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive, "reject: {threshold: 5%}")
	var want []string
	for i, c := range []struct {
		bad     int
		outcome ledger.Outcome
	}{{0, ledger.Processed}, {5, ledger.Partial}, {6, ledger.Reject}} {
		csv, good := customers(i*100, 100, c.bad)
		s.put("landing/customer.csv", csv)
		e := s.run(c.outcome)[0]
		if c.outcome == ledger.Reject {
			good = nil
			contains(t, e.Reason, "6 of 100", "threshold of 5%")
		}
		want = append(want, good...)
		equal(t, "counts", []int64{e.RowsRead, e.RowsLoaded, e.RowsRejected}, 100, int64(len(good)), int64(c.bad))
		equal(t, "rows", s.customers(), want...)
		equal(t, "landing", s.files("landing"))
		if !regexp.MustCompile(`/archive/` + string(c.outcome) + `/\d{4}-\d\d-\d\d/customer\.` + string(e.ID) + `\.csv$`).MatchString(e.ArchivedTo) {
			t.Fatalf("archived to %s", e.ArchivedTo)
		}
		equal(t, "archived bytes", []string{s.get(e.ArchivedTo)}, csv)
		if c.bad > 0 {
			lines := strings.Split(strings.TrimSpace(s.get(e.ArchivedTo+".rejects.jsonl")), "\n")
			var row ledger.RejectedRow
			must(t, json.Unmarshal([]byte(lines[0]), &row))
			equal(t, "rejected rows", []string{fmt.Sprint(len(lines), row.Line), row.Column, row.Value}, fmt.Sprint(c.bad, 2), "id", fmt.Sprint("x", i*100))
		}
	}
	equal(t, "data files and log entries", []int{len(s.files("lake"))}, 4)
	equal(t, "rejected rows left in the work area", s.files("work/v1/rejects"))
	s.quiet()
}

// A file of many chunks and row groups takes the paths that small ones do not: reused pages, the
// quick compression of integers, dictionaries that give up, and syncing in the background.
func TestLargeFileReadsBackExactly(t *testing.T) {
	const rows = 600_000
	csv := []byte("id,small,wide,sparse,word,text\n")
	for id := range int64(rows) {
		sparse := ""
		if id%7 != 0 {
			sparse = fmt.Sprint(id%100_003 - 50)
		}
		csv = fmt.Appendf(csv, "%d,%d,%d,%s,w%d,t%d\n", id, id*7919%1_000_003, id*id*104_729, sparse, id%11*id%13*1e12, id*id*7)
	}
	s := diskSite(t)
	s.flow(fromLanding, "table: {url: @/lake}")
	s.put("landing/large.csv", string(csv))
	s.run(ledger.Processed)
	equal(t, "rows, and those that are right", query(t, s.root.URL("lake"), `select count(*) as n, count(distinct id) filter (where
		small = id * 7919 % 1000003 and wide = id * id * 104729 and (id % 7 = 0 and sparse is null or id % 7 <> 0 and sparse = id % 100003 - 50)
		and word = 'w' || cast(id % 11 * id % 13 * 1000000000000 as varchar) and text = 't' || cast(id * id * 7 as varchar)) as good from t`),
		fmt.Sprint(rows, "|", rows))
}

func TestAgainAddsNothing(t *testing.T) {
	onEveryStore(t, func(t *testing.T, newSite func(*testing.T) *site) {
		s := newSite(t)
		s.flow(fromLanding, toCustomers, toArchive)
		csv, _ := customers(0, 10, 1)
		s.put("landing/a b+c%20é.csv", csv)
		first := s.run(ledger.Partial)[0]
		s.run()
		s.put("landing/a b+c%20é.csv", csv)
		second := s.run(ledger.Duplicate)[0]
		contains(t, second.ArchivedTo, "/processed/")
		equal(t, "both copies", []string{s.get(first.ArchivedTo), s.get(second.ArchivedTo)}, csv, csv)
		equal(t, "one data file and one log entry", []int{len(s.files("lake"))}, 2)
		equal(t, "landing", s.files("landing"))
		s.quiet()
	})
}

func TestDuplicatesModes(t *testing.T) {
	for mode, want := range map[string][]ledger.Outcome{
		"same_name": {ledger.Duplicate, ledger.Processed},
		"any_name":  {ledger.Duplicate, ledger.Duplicate},
		"load":      {ledger.Processed, ledger.Processed},
	} {
		t.Run(mode, func(t *testing.T) {
			s := diskSite(t)
			s.flow(fromLanding, toArchive, "table: {url: @/lake, duplicates: "+mode+"}")
			s.put("landing/a.csv", "id\n1\n")
			s.run(ledger.Processed)
			s.put("landing/a.csv", "id\n1\n")
			s.put("landing/b.csv", "id\n1\n")
			s.run(want...)
		})
	}
}

func TestTwoRunnersLoadEachFileOnce(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, "table: {url: @/lake}", toArchive)
	var want []string
	for i := range 50 {
		csv, good := customers(i, 1, 0)
		s.put(fmt.Sprintf("landing/%d.csv", i), csv)
		want = append(want, good...)
	}
	var wg sync.WaitGroup
	var ended [2][]ledger.Entry
	var failures [2]error
	for i := range ended {
		wg.Go(func() { ended[i], failures[i] = s.tryRun() })
	}
	wg.Wait()
	must(t, errors.Join(failures[:]...))
	equal(t, "files ended and archived", []int{len(ended[0]) + len(ended[1]), len(s.files("archive/processed"))}, 50, 50)
	equal(t, "rows", s.customers(), want...)
	equal(t, "landing", s.files("landing"))
}

func TestSmallFilesShareCommits(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive)
	for i := range 60 {
		csv, _ := customers(i, 1, 0)
		s.put(fmt.Sprintf("landing/%d.csv", i), csv)
	}
	s.inject(func(call, key string) bool { return call == "put" && strings.Contains(key, "_delta_log/") })
	if _, err := s.tryRun(); !errors.Is(err, errInjected) {
		t.Fatalf("got %v", err)
	}
	equal(t, "sources left in place", []int{len(s.files("landing")), len(s.files("archive"))}, 60, 0)
	s.inject(nil)
	s.run(slices.Repeat([]ledger.Outcome{ledger.Processed}, 60)...)
	equal(t, "log", s.files("lake/_delta_log"), "00000000000000000000.json")
}

func TestUnreadableFileIsRejectedWithItsReason(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive)
	s.put("landing/empty.csv", "")
	s.put("landing/open.csv", "id;name\n1;\"x\n2;y\n")
	entries := s.run(ledger.Reject, ledger.Reject)
	contains(t, entries[0].Reason, "empty")
	contains(t, s.get(entries[1].ArchivedTo+".rejects.jsonl"), "line 2")
	equal(t, "table", s.files("lake"))
}

func TestHeaderAloneDecidesNoTypes(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, "table: {url: @/lake}", toArchive)
	s.put("landing/a.csv", "id\n")
	s.run(ledger.Processed)
	s.put("landing/b.csv", "id\n41\n")
	s.run(ledger.Processed)
	equal(t, "sum", query(t, s.root.URL("lake"), "select id + 1 from t"), "42")
}

func TestMendedResendOfPartialFileWarns(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, strings.Replace(toCustomers, "{", "{resend: add, ", 1), toArchive)
	var warned []bool
	for i, bad := range []int{1, 0, 0} {
		csv, _ := customers(0, 5+i, bad)
		s.put("landing/a.csv", csv)
		entries, err := s.tryRun()
		must(t, err)
		warned = append(warned, strings.Contains(fmt.Sprint(entries[0].Warnings), "twice"))
	}
	equal(t, "warnings", warned, false, true, false)
}

func TestSchemaChangeBeforeCommitReadsTheFileAgain(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, "table: {url: @/lake}")
	s.put("landing/a.csv", "id,name\n1,7\n")
	s.inject(func(call, key string) bool { return call == "put" && strings.Contains(key, "_delta_log/") })
	if _, err := s.tryRun(); err == nil {
		t.Fatal("the commit did not fail")
	}
	s.inject(nil)
	s.configure("flows:\n  other:\n    source: {url: @/other}\n    " + toCustomers)
	s.put("other/b.csv", "id,name\n2,b\n")
	s.run(ledger.Processed)

	s.flow(fromLanding, "table: {url: @/lake}")
	equal(t, "attempt", []int{s.run(ledger.Processed)[0].Attempt}, 2)
	equal(t, "rows", s.customers(), "1|7", "2|b")
	s.run()
}

func TestLostWorkAreaLoadsNothingTwice(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers)
	s.put("landing/a.csv", "id,name\n1,a\n")
	s.run(ledger.Processed)
	for _, key := range s.files("work") {
		must(t, s.root.Delete(t.Context(), "work/"+key, ""))
	}
	equal(t, "version", []int64{*s.run(ledger.Processed)[0].TableVersion}, 0)
	equal(t, "rows", s.customers(), "1|a")
}

func TestReplayLoadsOnlyWhatIsLeft(t *testing.T) {
	s := diskSite(t)
	limited := func(most int) {
		s.flow(fromLanding, toArchive, "reject: {threshold: 50%}",
			fmt.Sprintf("table: {url: @/lake, columns: [{name: id, type: long, max: %d}, {name: name, type: string}]}", most))
	}
	csv, rows := customers(1, 10, 0)
	limited(2)
	s.put("landing/a.csv", csv)
	id := s.run(ledger.Reject)[0].ID

	replay := func() string {
		r, _ := s.open()
		e, _, err := r.Ask(t.Context(), r.Set.Flow("f"), id, upload.Request{})
		if must(t, err); e == nil {
			return "nothing"
		}
		equal(t, "archived bytes", []string{s.get(e.ArchivedTo)}, csv)
		return fmt.Sprint(e.Outcome, " ", e.RowsLoaded, e.RowsRejected)
	}
	var got []string
	for _, most := range []int{6, 6, 7, 10, 10} {
		limited(most)
		got = append(got, replay())
	}
	equal(t, "replays", got, "partial 6 4", "partial 0 4", "partial 1 3", "processed 3 0", "nothing")
	equal(t, "rows", s.customers(), rows...)
}

func TestLongNameStillFitsTheArchive(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive)
	s.put("landing/sub/"+strings.Repeat("é", 120)+".csv.gz", "not gzip")
	e := s.run(ledger.Reject)[0]
	contains(t, e.ArchivedTo, "/sub/éé", "é."+string(e.ID)+".csv.gz")
	contains(t, s.get(e.RejectsAt), path.Base(e.Source))
}

type receiver struct {
	down bool
	got  []string
}

func (r *receiver) Notify(_ context.Context, e flow.Event) error {
	if r.down {
		return errInjected
	}
	r.got = append(r.got, path.Base(e.Ended.Source))
	return nil
}

func TestReceiverThatIsDownDelaysNoFile(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive)
	s.yaml += "\nnotify: {webhook: 'http://127.0.0.1:1/', on: [reject]}"
	hook := &receiver{down: true}
	s.options.Notifier = hook
	s.put("landing/bad.csv", "id\nx\n")
	s.put("landing/good.csv", "id\n1\n")
	s.run(ledger.Reject, ledger.Processed)
	hook.down = false
	s.run()
	s.run()
	equal(t, "notifications", hook.got, "bad.csv")
}

type unconditional struct{ store.Backend }

func (b *unconditional) Put(ctx context.Context, key string, data []byte, _ store.Condition) error {
	return b.Backend.Put(ctx, key, data, store.Condition{})
}

func TestStoreThatIgnoresConditionsIsRefused(t *testing.T) {
	s := diskSite(t)
	s.flow(fromLanding, toCustomers, toArchive)
	s.put("landing/a.csv", "id\n1\n")
	s.options.Openers[store.Disk] = func(ctx context.Context, at store.Location, settings store.Settings) (store.Backend, error) {
		backend, err := allOpeners()[store.Disk](ctx, at, settings)
		return &unconditional{backend}, err
	}
	_, err := s.tryRun()
	contains(t, fmt.Sprint(err), "ignores put-if-absent")
	equal(t, "files", s.files(""), "landing/a.csv")
}
