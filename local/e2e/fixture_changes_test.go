package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// changingFlows write records that change earlier rows. All of a fixture's files have one time, so their names order them.
const changingFlows = `flows:
  snapshot:
    source: {url: @/landing/snapshot}
    table: {url: @/snapshot, mode: replace, columns: [{name: id, type: long}, {name: name, type: string}]}
    archive: {url: @/archive/snapshot}
  feed:
    source: {url: @/landing/feed}
    table: {url: @/feed, mode: merge, keys: [id], delete_when: "name = 'gone'", columns: [{name: id, type: long}, {name: name, type: string}]}
    archive: {url: @/archive/feed}
  appends:
    source: {url: @/landing/appends}
    table: {url: @/appends, columns: [{name: id, type: long}, {name: name, type: string}]}`

// writeChangesFixture stores an undone file, and a snapshot and a change file that wait for their commits.
func writeChangesFixture(t *testing.T, file string) {
	s := portableSite(t)
	s.configure(changingFlows)
	s.put("landing/snapshot/2.csv", "id,name\n1,old\n")
	s.put("landing/feed/1.csv", "id,name\n1,a\n2,b\n")
	s.put("landing/appends/kept.csv", "id,name\n1,kept\n")
	s.put("landing/appends/wrong.csv", "id,name\n2,wrong\n")
	wrong := s.run(ledger.Processed, ledger.Processed, ledger.Processed, ledger.Processed)[1]
	r, _ := s.open()
	_, _, err := r.Ask(t.Context(), r.Set.Flow("appends"), wrong.ID, upload.Request{Action: ledger.Undo})
	must(t, err)

	s.inject(func(call, key string) bool { return call == "put" && strings.Contains(key, "/_delta_log/") })
	s.put("landing/snapshot/3.csv", "id,name\n1,new\n")
	s.put("landing/feed/2.csv", "id,name\n1,gone\n2,changed\n3,c\n")
	_, _ = s.tryRun()
	s.pack(file)
}

func TestStoredChangesOpenAndFinish(t *testing.T) {
	if *newFixture != "" {
		writeChangesFixture(t, filepath.Join("testdata", "changes", *newFixture+".zip"))
	}
	files, err := filepath.Glob("testdata/changes/*.zip")
	if must(t, err); len(files) == 0 {
		t.Fatal("no fixture")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			s := unpackFixture(t, file)
			s.configure(changingFlows)
			for _, e := range s.run(ledger.Processed, ledger.Processed) {
				equal(t, "the attempt at "+e.Source, []int{e.Attempt}, 1)
			}
			s.put("landing/snapshot/1.csv", "id,name\n1,older\n")
			s.run(ledger.Skipped)
			s.quiet()
			for table, want := range map[string][]string{"snapshot": {"1|new"}, "feed": {"2|changed", "3|c"}, "appends": {"1|kept"}} {
				equal(t, table, query(t, s.copyOf(table).root.URL(table), "select id, name from t order by id"), want...)
			}
		})
	}
}
