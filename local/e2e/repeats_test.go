package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

var (
	replacing = upload.Request{Given: ledger.Given{Resend: config.ResendReplace}}
	adding    = upload.Request{Given: ledger.Given{Resend: config.ResendAdd}}
)

// asked sends a file that has to be asked a question.
func (s *site) asked(key question.Key, name string, minute int, ids ...string) ledger.Entry {
	s.t.Helper()
	e := s.loads(ledger.Reject, name, minute, ids...)
	if e.Question == nil || e.Question.Key != key {
		s.t.Fatalf("%s is not asked for %s: %s", name, key, e.Reason)
	}
	return e
}

func (s *site) hasOpen(want ...ledger.Entry) {
	s.t.Helper()
	r, _ := s.open()
	survey, err := r.Set.Flow("f").Survey(s.t.Context(), someMonday)
	must(s.t, err)
	var got, ids []ledger.ID
	for _, key := range survey.Open {
		got = append(got, key.ID)
	}
	for _, e := range want {
		ids = append(ids, e.ID)
	}
	equal(s.t, "open rejects", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(ids))...)
}

func (s *site) sendPacked(name string, minute int, text string) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Comment = fmt.Sprint(minute)
	_, err := w.Write([]byte(text))
	must(s.t, err)
	must(s.t, w.Close())
	s.sendText(name, minute, packed.String())
}

func TestACopyFlowsRejectIsClosedByItsCorrectionAlone(t *testing.T) {
	s := diskSite(t)
	s.copyFlow(`input: records, name: '{{.Record.id}}{{.Ext}}'`)
	rejected := s.loads(ledger.Reject, "a.csv", 1, "1", "2", "../3")
	s.loads(ledger.Processed, "a.csv", 2, "7", "8", "9")
	s.hasOpen(rejected)
	s.loads(ledger.Processed, "a.csv", 3, "1", "2", "3")
	s.hasOpen()
}

func TestRepeatsInDatabases(t *testing.T) {
	for name, start := range map[string]func(*testing.T) sqlServer{
		"PostgreSQL": func(t *testing.T) sqlServer { return localServer(testenv.PostgreSQL(t)) },
		"MariaDB":    func(t *testing.T) sqlServer { return localServer(testenv.MariaDB(t)) },
		"SQL Server": namedSQLServer,
	} {
		t.Run(name, func(t *testing.T) {
			db := start(t)
			for _, test := range []func(dbSite){
				correctionReplaces, correctionThatCannotReplace, correctionUnderAKey, copiesAndPackings, rejectsAndTheirCorrections, withoutAnArchive, racingEqualFiles, racingCorrections, askedBehindAPooler,
			} {
				t.Run(nameOf(test), func(t *testing.T) { test(dbSite{site: newSite(t, t.TempDir(), db.settings), db: db}) })
			}
		})
	}
}

func (s dbSite) holdsIn(table string, ids ...string) {
	s.t.Helper()
	equal(s.t, "rows", s.sql("SELECT id FROM "+table+" ORDER BY 1"), ids...)
}

func correctionReplaces(s dbSite) {
	s.into("corrected", "file_id: true")
	s.loads(ledger.Processed, "a.csv", 1, "1", "5")
	s.loads(ledger.Processed, "a.csv", 2, "11", "12", "13")
	correction := s.asked(question.Resend, "a.csv", 3, "11", "12", "14")
	s.holdsIn("corrected", "1", "5", "11", "12", "13")
	equal(s.t, "rows removed", []int64{s.site.ask(ledger.Processed, correction.ID, replacing).RowsRemoved}, 3)
	s.holdsIn("corrected", "1", "5", "11", "12", "14")
	// The file that was replaced, sent again, is no duplicate and no new file.
	s.site.ask(ledger.Processed, s.asked(question.Resend, "a.csv", 4, "11", "12", "13").ID, adding)
	s.holdsIn("corrected", "1", "5", "11", "11", "12", "12", "13", "14")
	s.hasOpen()
}

func correctionThatCannotReplace(s dbSite) {
	s.into("unmarked", "")
	s.loads(ledger.Processed, "a.csv", 1, "11", "12", "13")
	correction := s.asked(question.Resend, "a.csv", 2, "11", "12", "14")
	contains(s.t, correction.Reason, "delete that file's rows yourself")
	s.site.ask(ledger.Reject, correction.ID, replacing)
	s.holdsIn("unmarked", "11", "12", "13")
	s.sql("DELETE FROM unmarked")
	s.site.ask(ledger.Processed, correction.ID, adding)
	s.holdsIn("unmarked", "11", "12", "14")

	s.into("unmarked", "resend: add")
	s.loads(ledger.Processed, "a.csv", 3, "11")
}

func correctionUnderAKey(s dbSite) {
	s.sql("CREATE TABLE keyed (id bigint PRIMARY KEY, _file_id varchar(64))")
	s.into("keyed", "file_id: true")
	s.loads(ledger.Processed, "a.csv", 1, "11", "12", "13")
	s.site.ask(ledger.Processed, s.asked(question.Resend, "a.csv", 2, "11", "12", "14").ID, replacing)
	s.holdsIn("keyed", "11", "12", "14")
}

func copiesAndPackings(s dbSite) {
	s.into("copied", "")
	s.loads(ledger.Processed, "a.csv", 1, "1")
	copied := s.asked(question.Duplicates, "b.csv", 2, "1")
	s.sendPacked("c.csv.gz", 3, "id\n2\n")
	s.run(ledger.Processed)
	s.sendPacked("c.csv.gz", 4, "id\n2\n")
	s.run(ledger.Duplicate)
	s.holdsIn("copied", "1", "2")
	s.site.ask(ledger.Processed, copied.ID, upload.Request{Given: ledger.Given{Accept: question.Decided{question.Duplicates}}})
	s.holdsIn("copied", "1", "1", "2")
}

func rejectsAndTheirCorrections(s dbSite) {
	s.into("closing", "columns: [{name: id, type: long}]", "reject: {threshold: 0}")
	rejected := s.loads(ledger.Reject, "a.csv", 1, "11", "12", "x")
	s.loads(ledger.Processed, "a.csv", 2, "21", "22")
	s.hasOpen(rejected)
	s.loads(ledger.Processed, "a.csv", 3, "11", "12", "13")
	s.hasOpen()
}

func withoutAnArchive(s dbSite) {
	s.flow(fromLanding, fmt.Sprintf("database: {url: %q, table: unarchived}", s.db.url))
	s.loads(ledger.Processed, "a.csv", 1, "11", "12")
	contains(s.t, s.asked(question.Resend, "a.csv", 2, "11", "13").Reason, "can no longer be read")
	s.holdsIn("unarchived", "11", "12")
}

func racingEqualFiles(s dbSite) {
	s.sql("CREATE TABLE raced (id bigint)")
	s.into("raced", "")
	// So many that a runner does not take them in turn.
	for i := range 12 {
		s.put(fmt.Sprintf("landing/%d.csv", i), "id\n1\n")
	}
	var all sync.WaitGroup
	for range 2 {
		all.Go(func() {
			if _, err := s.tryRun(); err != nil {
				s.t.Error(err)
			}
		})
	}
	all.Wait()
	s.holdsIn("raced", "1")
	equal(s.t, "files that are left", s.files("landing"))
}

func racingCorrections(s dbSite) {
	s.into("rivals", "columns: [{name: id, type: long, max: 1}]", "reject: {threshold: 0}")
	var rejected []ledger.Entry
	for i := range 4 {
		rejected = append(rejected, s.loads(ledger.Reject, "a.csv", i, "7", "8", fmt.Sprint(10+i)))
	}
	s.sql("DROP TABLE IF EXISTS rivals; CREATE TABLE rivals (id bigint)")
	s.into("rivals", "")
	var all sync.WaitGroup
	for _, e := range rejected {
		all.Go(func() {
			if _, _, err := s.tryAsk(e.ID, upload.Request{}); err != nil {
				s.t.Error(err)
			}
		})
	}
	all.Wait()
	equal(s.t, "rows", s.sql("SELECT id FROM rivals WHERE id < 10 ORDER BY 1"), "7", "8")
}

func askedBehindAPooler(s dbSite) {
	if s.db.kind != "postgres" {
		return
	}
	db := localServer(testenv.PgBouncer(s.t, s.db.local, 1))
	p := dbSite{site: newSite(s.t, s.t.TempDir(), db.settings), db: db}
	p.into("pooled", "")
	p.loads(ledger.Processed, "a.csv", 1, "11", "12")
	p.asked(question.Resend, "a.csv", 2, "11", "13")
	p.loads(ledger.Processed, "a.csv", 3, "21", "22")
	s.holdsIn("pooled", "11", "12", "21", "22")
}
