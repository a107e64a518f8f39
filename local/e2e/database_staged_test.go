package e2e

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/lakedrop/lakedrop/local/testkit/changes"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// waitingRows are encrypted if their file was, are read again if they cannot be used, and go when nothing needs them.
func waitingRows(s dbSite) {
	var sealed bytes.Buffer
	w, err := openpgp.SymmetricallyEncrypt(&sealed, []byte("sesame"), nil, nil)
	must(s.t, err)
	_, err = io.WriteString(w, changes.Header+"\nI,1,1,1,hunter2\n")
	must(s.t, errors.Join(err, w.Close()))
	s.into("waiting", byKey, "format: {decrypt: {passphrase: sesame}}")
	s.sendAt(1, "bad.csv", changes.Header+"\nI,x,1,1,\n")
	bad := s.run(ledger.Reject)[0]
	s.sendAt(2, "secret.csv.gpg", sealed.String())
	s.run()
	staged := s.files("work/v1/rows/f")
	if len(staged) != 1 || strings.Contains(s.get("work/v1/rows/f/"+staged[0]), "PAR1") {
		s.t.Fatalf("%v is not one encrypted file", staged)
	}
	s.put("work/v1/rows/f/left.parquet", "")
	for _, key := range s.files("work/v1/rows") {
		must(s.t, os.Chtimes(s.root.URL("work/v1/rows/"+key), time.Unix(0, 0), time.Unix(0, 0)))
	}
	s.run()
	equal(s.t, "staged files", s.files("work/v1/rows/f"), staged...)
	// The database would cut or refuse what no longer fits, so the rows have to be checked again.
	s.sql(s.db.pick("ALTER TABLE waiting ALTER note TYPE varchar(3)", "ALTER TABLE waiting MODIFY note varchar(3)", "ALTER TABLE waiting ALTER COLUMN note varchar(3)"))
	ended, err := s.ask(bad.ID, ledger.Dismiss)
	must(s.t, err)
	contains(s.t, ended[1].Reason, "limit of 3")
	s.sql(s.db.pick("ALTER TABLE waiting ALTER note TYPE text", "ALTER TABLE waiting MODIFY note text", "ALTER TABLE waiting ALTER COLUMN note varchar(9)"))
	_, err = s.ask(ended[1].ID, "")
	must(s.t, err)
	equal(s.t, "rows and staged files", append(s.changed("waiting"), s.files("work/v1/rows")...), "1|1|1|hunter2")
}

func doctorOfAMerge(s dbSite) {
	says := func(args []string, parts ...string) {
		s.t.Helper()
		out, _ := command(s.commandLine(), args...).CombinedOutput()
		contains(s.t, strings.Join(strings.Fields(string(out)), " "), parts...)
	}
	s.sql("CREATE TABLE watched (id bigint NOT NULL, seq bigint, amount bigint, note varchar(9))")
	s.into("watched", byKey)
	bad := s.change(1, ledger.Reject, "I,x,1,1,")
	s.sendAt(2, "next.csv", changes.Header+"\nI,1,1,1,\n")
	s.run()
	says([]string{"doctor"}, "may insert and merge", "no index starts with")
	says([]string{"status"}, "waits for the older file cb.csv")
	says([]string{"rejects", string(bad.ID)}, "send all of it again")
	_, err := s.ask(bad.ID, ledger.Dismiss)
	must(s.t, err)
	s.sendAt(0, "old.csv", changes.Header+"\nI,1,1,2,\n")
	says([]string{"check", s.root.URL("landing/old.csv")}, "it is older than next.csv")
	s.sql("ALTER TABLE watched ADD PRIMARY KEY (id); CREATE TABLE watchers (id bigint, FOREIGN KEY (id) REFERENCES watched (id) ON DELETE SET NULL)")
	s.into("watched", byKey+", order_by: _file_date")
	says([]string{"doctor"}, "files apply in the order of _file_date")
	s.into("watched", "mode: replace")
	says([]string{"doctor"}, "of table watchers cascades")
}

func mergesBehindAPooler(s dbSite) {
	if s.db.kind != "postgres" {
		return
	}
	db := localServer(testenv.PgBouncer(s.t, s.db.local, 1))
	p := dbSite{site: newSite(s.t, s.t.TempDir(), db.settings), db: db}
	p.into("pooledlog", byKey+", repeated_keys: last")
	log := changes.Generate(1, changes.Shape{Keys: 8, Changes: 80, Files: 8})
	for _, file := range log.Files {
		p.sendFile(file.Name, string(file.CSV()), file.Modified)
	}
	p.run(slices.Repeat([]ledger.Outcome{ledger.Processed}, len(log.Files))...)
	equal(s.t, "rows", s.changed("pooledlog"), modelled(log.Files)...)
}

func stagedArchives(s dbSite) {
	send := func(minute int, members ...string) {
		var packed bytes.Buffer
		w := zip.NewWriter(&packed)
		for i, member := range members {
			out, err := w.Create(fmt.Sprint(i, ".csv"))
			must(s.t, err)
			_, err = io.WriteString(out, member)
			must(s.t, err)
		}
		must(s.t, w.Close())
		s.sendAt(minute, "all.zip", packed.String())
	}
	const members = "format: {members: '.*'}"
	s.sql("CREATE TABLE unzipped (id int, state varchar(9) DEFAULT 'new')")
	s.into("unzipped", "mode: replace", members)
	send(1, "id\n1\n", "id\n2\n")
	s.run(ledger.Processed)
	send(2, "id\n1\n", "id,state\n2,old\n")
	contains(s.t, s.run(ledger.Reject)[0].Reason, "only some of its members", "state")
	s.into("unzipped", "mode: merge, keys: [id], repeated_keys: last", members)
	send(3, "id,state\n2,first\n3,c\n", "id,state\n2,second\n")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT id, state FROM unzipped ORDER BY id"), "1|new", "2|second", "3|c")
}

func stagedDeliveries(s dbSite) {
	send := func(minute int, settings string, want ledger.Outcome, parts ...string) ledger.Entry {
		s.t.Helper()
		s.flow("source: {url: @/landing, manifest: {name: _SUCCESS}, min_age: 0s}", toArchive, fmt.Sprintf("database: {url: %q, table: delivered, %s}", s.db.url, settings))
		for i, part := range parts {
			s.sendAt(minute, fmt.Sprintf("%d/part-%d.csv", minute, i), part)
		}
		s.sendAt(minute, fmt.Sprint(minute, "/_SUCCESS"), "")
		return s.run(want)[0]
	}
	const merge = "mode: merge, keys: [id], repeated_keys: last"
	s.sql("CREATE TABLE delivered (id int, state varchar(9) DEFAULT 'new')")
	send(1, "mode: replace", ledger.Processed, "id\n1\n", "", "id\n2\n")
	send(2, merge, ledger.Processed, "id,state\n2,first\n3,c\n", "id,state\n2,second\n")
	send(3, merge, ledger.Processed, "")
	send(5, merge, ledger.Processed, "id\n2\n", "id\n3\n")
	contains(s.t, send(6, merge, ledger.Reject, "id,state\n1,old\n", "id\n2\n").Reason, "only some of its parts", "state")
	equal(s.t, "rows", s.sql("SELECT id, state FROM delivered ORDER BY id"), "1|new", "2|second", "3|c")
}
