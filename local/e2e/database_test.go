package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	_ "github.com/lakedrop/lakedrop/shared/database/mysql"
	_ "github.com/lakedrop/lakedrop/shared/database/postgres"
	_ "github.com/lakedrop/lakedrop/shared/database/sqlserver"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// sqlServer is a database of any kind, as its own client sees it.
type sqlServer struct {
	kind, url string
	settings  store.Settings
	// query gives a line for each row, with tabs between the values.
	query func(t *testing.T, statements string) (string, error)
	// local is nil for a server that the test has not started.
	local *emulator.Database
}

func localServer(db *emulator.Database) sqlServer {
	kind, _, _ := strings.Cut(db.URL(), ":")
	return sqlServer{kind: kind, url: db.URL(), settings: db.Settings(), local: db, query: func(t *testing.T, statements string) (string, error) {
		if kind == "mysql" {
			statements = "SET sql_mode = 'ANSI_QUOTES';" + statements
		}
		return db.Query(t.Context(), statements)
	}}
}

// pick chooses by the kind of database.
func (db sqlServer) pick(postgres, mysql, sqlserver string) string {
	return map[string]string{"postgres": postgres, "mysql": mysql, "sqlserver": sqlserver}[db.kind]
}

// dbSite is a site on disk whose flow loads a table of a database.
type dbSite struct {
	*site
	db sqlServer
}

// sql returns the rows, with | between their values.
func (s dbSite) sql(statements string) []string {
	s.t.Helper()
	rows, err := s.db.query(s.t, statements)
	must(s.t, err)
	if rows == "" {
		return nil
	}
	return strings.Split(strings.ReplaceAll(rows, "\t", "|"), "\n")
}

// into configures the flow. settings are more keys of database, and keys those of the flow.
func (s dbSite) into(table, settings string, keys ...string) {
	s.flow(append(keys, fromLanding, toArchive, fmt.Sprintf("database: {url: %q, table: %q, %s}", s.db.url, table, settings))...)
}

// ask has an action taken, and returns the outcomes.
func (s dbSite) ask(id ledger.ID, action ledger.Action) ([]ledger.Entry, error) {
	s.t.Helper()
	r, ended := s.open()
	if _, err := upload.Ask(s.t.Context(), r.Set.Flow("f"), id, upload.Request{Action: action}); err != nil {
		return nil, err
	}
	err := r.Run(s.t.Context())
	return ended(), err
}

// causes lists the column and the reason of each rejected row.
func (s dbSite) causes(e ledger.Entry) (causes []string) {
	for line := range strings.Lines(s.get(e.RejectsAt)) {
		var row ledger.RejectedRow
		must(s.t, json.Unmarshal([]byte(line), &row))
		causes = append(causes, row.Reason)
	}
	return causes
}

// TestDatabases starts each server once, for all of the suite.
func TestDatabases(t *testing.T) {
	for name, start := range map[string]func(*testing.T) sqlServer{
		"PostgreSQL": func(t *testing.T) sqlServer { return localServer(testenv.PostgreSQL(t)) },
		"MariaDB":    func(t *testing.T) sqlServer { return localServer(testenv.MariaDB(t)) },
		"SQL Server": namedSQLServer,
	} {
		t.Run(name, func(t *testing.T) {
			db := start(t)
			for _, test := range []func(dbSite){
				everyTypeReadsBack, valuesThatDoNotFit, inferredTable, defaultsOfTheDatabase, namesStayText, constraintRejectsTheFile,
				replayAndUndo, undoInDoubt, undoneFileInACopiedProject, hashedColumn, recordWithoutCommit, recordBeforeCommit, archiveOfMembers, partsAreOneTransaction, outputsLoadInTheirOrder,
				disagreementBlocks, leastRights, outageBlocks, encryptionIsNotOptional, doctorOfADatabase, rowsThatATriggerDrops, namesThatTheServerCut,
				valuesThatPostgreSQLWouldChange, behindAPooler, undoChangesNothingElse, restOfAForgottenFile, killsAndCrashes,
				inferredTableFollowsItsSender, columnsOfAnothersTableAreAskedAbout, lateSpellingSendsNoRowTwice, nestedFieldsAndRescue, privateColumnsAreRemembered, shapedRows,
				changeLogsEndAsTheModel, changeLogsOutlastKills, aMergeIsCountedOnce, mergesTakeTurns, keysThatACollationConfuses, mergeIntoAnothersTable, valuesAreKept,
				deletionsAreForgotten, tiesThatCannotBeDecided, mergedTableFollowsItsSender, snapshotsReplaceEachOther, restOfASnapshot, readersSeeWholeSnapshots,
				waitingRows, doctorOfAMerge, mergesBehindAPooler, stagedArchives, stagedDeliveries, updatesThatATriggerDrops, restOfAMerge, flowsThatShareATableTakeTurns,
			} {
				t.Run(nameOf(test), func(t *testing.T) { test(dbSite{site: newSite(t, t.TempDir(), db.settings), db: db}) })
			}
		})
	}
}

func inferredTable(s dbSite) {
	s.into("inferred", "lineage: true", `reject: {threshold: 0}`)
	s.put("landing/0.jsonl", "{\"wrong\": 1}\nnot JSON\n")
	s.run(ledger.Reject)
	s.put("landing/1.jsonl", `{"Order ID": 1, "at": "2040-01-02T03:04:05+01:00", "tags": ["a"]}`+"\n")
	s.run(ledger.Processed)
	// The second file is read by the table's columns, as the first was.
	s.put("landing/2.jsonl", `{"Order ID": 2, "at": "2040-01-02T03:04:05-01:00", "tags": ["b"]}`+"\n")
	s.run(ledger.Processed)
	hour := s.db.pick(`extract(hour FROM "at")`, `hour("at")`, `datepart(hour, "at")`)
	equal(s.t, "rows", s.sql(`SELECT order_id, `+hour+`, tags, _source_line FROM inferred ORDER BY 1`), `1|2|["a"]|1`, `2|4|["b"]|1`)

	s.put("landing/2.jsonl", `{"Order ID": 2, "at": "2040-01-02T03:04:05-01:00", "tags": ["b"]}`+"\n")
	s.run(ledger.Duplicate)
	// With the table go its rows, and so what is known of them.
	s.sql("DROP TABLE inferred")
	s.put("landing/2.jsonl", `{"Order ID": 2, "at": "2040-01-02T03:04:05-01:00", "tags": ["b"]}`+"\n")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT order_id FROM inferred"), "2")
}

func defaultsOfTheDatabase(s dbSite) {
	s.sql(`CREATE TABLE defaults (n ` + s.db.pick("serial", "int AUTO_INCREMENT", "int IDENTITY") + ` PRIMARY KEY, id int NOT NULL,
		state varchar(9) NOT NULL DEFAULT 'new', twice ` + s.db.pick("int GENERATED ALWAYS AS (id * 2) STORED", "int AS (id * 2)", "AS id * 2") + `)`)
	s.into("DEFAULTS", "")
	for _, file := range [][2]string{{"a.csv", "id\n1\n"}, {"b.csv", "State,id\nold,2\n"}, {"c.jsonl", `{"id":3}`}, {"d.jsonl", `{"id":4,"state":"own"}`}} {
		s.put("landing/"+file[0], file[1])
		equal(s.t, "warnings", s.run(ledger.Processed)[0].Warnings)
	}
	equal(s.t, "rows", s.sql("SELECT * FROM defaults ORDER BY n"), "1|1|new|2", "2|2|old|4", "3|3|new|6", "4|4|own|8")
}

func namesStayText(s dbSite) {
	const table, column, file = "x\"`]'; DROP TABLE y; -- ? %s", "a\"`]') -- $1 ?", `o'brien"); --.csv`
	s.into(table, fmt.Sprintf("lineage: true, file_id: true, columns: [{name: %q, type: string, from: [text]}]", column))
	s.put("landing/"+file, "text\n'); DROP TABLE z; --\n")
	e := s.run(ledger.Processed)[0]
	quote := func(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
	equal(s.t, "rows", s.sql("SELECT "+quote(column)+", _source_file FROM "+quote(table)), "'); DROP TABLE z; --|"+e.Source)
	_, err := s.ask(e.ID, ledger.Undo)
	must(s.t, err)
	equal(s.t, "rows", s.sql("SELECT count(*) FROM "+quote(table)), "0")
}

func constraintRejectsTheFile(s dbSite) {
	s.sql("CREATE TABLE keyed (id int, name varchar(99), CONSTRAINT one_id PRIMARY KEY (id))")
	s.into("keyed", "")
	var long strings.Builder
	for id := range 60_000 {
		fmt.Fprintf(&long, "%d,%s\n", id+1000000, strings.Repeat("x", 40))
	}
	s.put("landing/a.csv", "id,name\n777,first\n")
	s.run(ledger.Processed)
	// Several chunks have gone in when the key turns up.
	s.put("landing/b.csv", "id,name\n"+long.String()+"777,again\n")
	contains(s.t, s.run(ledger.Reject)[0].Reason, "the database refused the rows", "777")
	s.put("landing/a.csv", "id,name\n777,first\n")
	s.run(ledger.Duplicate)

	s.into("keyed", "", "reject: {values: false}")
	s.put("landing/c.csv", "id,name\n777,secret\n")
	if reason := s.run(ledger.Reject)[0].Reason; strings.Contains(reason, "777") {
		s.t.Errorf("the reason holds a value: %s", reason)
	}
	equal(s.t, "rows", s.sql("SELECT * FROM keyed"), "777|first")
}

func replayAndUndo(s dbSite) {
	columns := "file_id: true, columns: [{name: id, type: long, max: %d}]"
	s.into("replayed", fmt.Sprintf(columns, 2))
	s.put("landing/a.csv", "id\n1\n2\n3\n")
	s.put("landing/b.csv", "id\n0\n")
	a := s.run(ledger.Partial, ledger.Processed)[0]
	s.into("replayed", fmt.Sprintf(columns, 9))
	for range 2 {
		_, err := s.ask(a.ID, "")
		must(s.t, err)
		equal(s.t, "rows", s.sql("SELECT id FROM replayed ORDER BY 1"), "0", "1", "2", "3")
	}
	_, err := s.ask(a.ID, ledger.Reload)
	contains(s.t, fmt.Sprint(err), "reload is for Delta tables")

	// The first try dies after its commit, and the second must find that out.
	s.inject(func(_, key string) bool { return strings.Contains(key, "/settled/") })
	if _, err := s.ask(a.ID, ledger.Undo); err == nil {
		s.t.Fatal("the fault was not met")
	}
	s.inject(nil)
	e := s.run(ledger.Undone)[0]
	equal(s.t, "rows removed, and rows", append(s.sql("SELECT id FROM replayed"), fmt.Sprint(e.RowsRemoved)), "0", "3")
	s.put("landing/a.csv", "id\n1\n2\n3\n")
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT id FROM replayed ORDER BY 1"), "0", "1", "2", "3")

	// Without an archive the file stays in the source, and it stays out even when the work area has gone.
	s.flow(fromLanding, fmt.Sprintf("database: {url: %q, table: replayed, file_id: true}", s.db.url))
	s.put("landing/c.csv", "id\n7\n")
	_, err = s.ask(s.run(ledger.Processed)[0].ID, ledger.Undo)
	must(s.t, err)
	must(s.t, os.RemoveAll(s.root.URL("work")))
	s.run(ledger.Skipped)
	equal(s.t, "rows", s.sql("SELECT max(id) FROM replayed"), "3")
}

func undoInDoubt(s dbSite) {
	s.into("doubted", "")
	s.put("landing/a.csv", "id\n1\n")
	a := s.run(ledger.Processed)[0]
	refused := func(e ledger.Entry, why string) {
		_, err := s.ask(e.ID, ledger.Undo)
		contains(s.t, fmt.Sprint(err), why)
	}
	refused(a, "has no column _file_id")
	s.sql("ALTER TABLE doubted ADD _file_id varchar(64)")
	refused(a, "loaded without file_id")
	s.into("doubted", "file_id: true")
	s.put("landing/b.csv", "id\n2\n")
	b := s.run(ledger.Processed)[0]
	s.sql("INSERT INTO doubted SELECT 3, _file_id FROM doubted WHERE id = 2")
	refused(b, "some are not its own")
	equal(s.t, "rows", s.sql("SELECT id FROM doubted ORDER BY 1"), "1", "2", "3")
}

func hashedColumn(s dbSite) {
	s.sql("CREATE TABLE hashed (email varchar(64))")
	columns := "columns: [{name: email, type: string, hash_key: %s}]"
	s.into("hashed", fmt.Sprintf(columns, "the-first-key-of-the-test-0123456"))
	s.put("landing/a.csv", "email\nada@example.com\n")
	s.run(ledger.Processed)
	if rows := s.sql("SELECT email FROM hashed"); len(rows[0]) != 64 {
		s.t.Errorf("rows %q", rows)
	}
	s.into("hashed", fmt.Sprintf(columns, "the-second-key-of-the-test-012345"))
	s.put("landing/b.csv", "email\nbob@example.com\n")
	_, err := s.tryRun()
	contains(s.t, fmt.Sprint(err), "is not the one that the table's values were hashed with")
}

// recordWithoutCommit has the record land although its writer is told that it failed, and so rolls back.
func recordWithoutCommit(s dbSite) {
	s.into("unsure", "")
	s.put("landing/a.csv", "id\n1\n")
	disk := s.options.Openers[store.Disk]
	s.options.Openers[store.Disk] = afterRecord(disk, func() error { return errInjected })
	if _, err := s.tryRun(); err == nil {
		s.t.Fatal("the fault was not met")
	}
	equal(s.t, "records, and rows", append(s.sql("SELECT count(*) FROM unsure"), fmt.Sprint(len(s.files("work/v1/records")))), "0", "1")
	s.options.Openers[store.Disk] = disk
	equal(s.t, "the attempt", []int{s.run(ledger.Processed)[0].Attempt}, 2)
	equal(s.t, "rows", s.sql("SELECT id FROM unsure"), "1")
}

// recordBeforeCommit has a second runner find the record while the first has not yet committed.
func recordBeforeCommit(s dbSite) {
	s.into("awaited", "")
	s.put("landing/a.csv", "id\n1\n")
	second, _ := s.open()
	done := make(chan error, 1)
	s.options.Openers[store.Disk] = afterRecord(s.options.Openers[store.Disk], func() error {
		go func() { done <- second.Run(s.t.Context()) }()
		time.Sleep(500 * time.Millisecond)
		return nil
	})
	_, err := s.tryRun()
	must(s.t, errors.Join(err, <-done))
	equal(s.t, "records, and rows", append(s.sql("SELECT id FROM awaited"), fmt.Sprint(len(s.files("work/v1/records")))), "1", "1")
	equal(s.t, "landing", s.files("landing"))
}

func archiveOfMembers(s dbSite) {
	s.sql("CREATE TABLE zipped (id int, state varchar(9) DEFAULT 'new')")
	s.into("zipped", "", `format: {members: '.*\.csv'}`, "accept: [new_columns]")
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	must(s.t, archive.AddFS(fstest.MapFS{
		"a.csv": {Data: []byte("id\n1\n")}, "b.csv": {Data: []byte("id,state,extra\n3,own,x\n")}, "c.csv": {Data: []byte("id\n2\n3000000000\n")},
	}))
	must(s.t, archive.Close())
	s.put("landing/a.zip", packed.String())
	contains(s.t, strings.Join(s.run(ledger.Partial)[0].Warnings, "\n"), "alter the table in the database")
	equal(s.t, "rows", s.sql("SELECT * FROM zipped ORDER BY 1"), "1|new", "2|new", "3|own")
}

// blocked checks that the one file in the source waits with that cause, and that the password is nowhere.
func (s dbSite) blocked(cause string) {
	s.t.Helper()
	ended, err := s.tryRun()
	contains(s.t, strings.ToLower(fmt.Sprint(err)), strings.ToLower(cause))
	equal(s.t, "outcomes, and files in the source", []int{len(ended), len(s.files("landing"))}, 0, 1)
	if strings.Contains(fmt.Sprint(err), "\n\t") {
		s.t.Errorf("the cause is spread over lines: %v", err)
	}
	texts := fmt.Sprint(err)
	for _, key := range s.files("work") {
		texts += s.get("work/" + key)
	}
	if strings.Contains(texts, s.settings[0].Password) {
		s.t.Errorf("the password is in %s", texts)
	}
}

func disagreementBlocks(s dbSite) {
	s.sql("CREATE TABLE narrow (id int)")
	s.put("landing/a.csv", "id,day\n1,2026-01-02\n")
	s.into("narrow", "columns: [{name: id, type: date}]")
	s.blocked("declare it as integer")
	s.into("narrow", "columns: [{name: id, type: long}, {name: day, type: date}]")
	s.blocked("ALTER TABLE")
	s.into(strings.Repeat("n", 129), "")
	s.blocked("is longer than the database's limit")
	if unsafe := s.db.pick("CREATE UNLOGGED TABLE unsafe (id int)", "CREATE TABLE unsafe (id int) ENGINE=MyISAM", ""); unsafe != "" {
		s.sql(unsafe)
		s.into("unsafe", "")
		s.blocked("rows could be lost or doubled")
	}
}

// leastRights has a user with no more than the manual asks for.
func leastRights(s dbSite) {
	if s.db.local == nil {
		return
	}
	s.into("guarded", "file_id: true")
	s.put("landing/a.csv", "id\n1\n")
	s.run(ledger.Processed)
	user := s.db.pick("clerk", "clerk@'127.0.0.1'", "")
	s.sql("CREATE USER " + user + s.db.pick(" PASSWORD", " IDENTIFIED BY", "") + " 'clerk-s3cret';" +
		"GRANT SELECT, INSERT ON lakedrop_loads TO " + user + "; GRANT SELECT, INSERT ON lakedrop_columns TO " + user)
	s.db.url = strings.Replace(s.db.url, "etl@", "clerk@", 1)
	s.settings = []store.Settings{{URL: s.db.url, Password: "clerk-s3cret"}}
	s.into("guarded", "file_id: true")

	// A table that the user cannot see must not pass for a missing one, whose lines would be forgotten.
	s.put("landing/a.csv", "id\n1\n")
	s.blocked("denied")
	out, _ := command(s.commandLine(), "doctor").CombinedOutput()
	contains(s.t, string(bytes.Join(bytes.Fields(out), []byte(" "))), "can see no column")
	s.sql("GRANT INSERT ON guarded TO " + user)
	s.put("landing/b.csv", "id\n2\n")
	s.run(ledger.Duplicate, ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT id FROM guarded ORDER BY 1"), "1", "2")
}

func outageBlocks(s dbSite) {
	s.put("landing/a.csv", "id\n1\n")
	s.settings[0].Password = "a-wrong-one"
	s.into("outage", "")
	s.blocked(s.db.pick("password authentication failed", "Access denied", "Login failed"))
	s.settings[0] = s.db.settings
	s.into("outage", "")
	if db := s.db.local; db != nil {
		must(s.t, db.Crash())
		func() {
			defer func() { must(s.t, db.Recover(s.t.Context())) }()
			s.blocked("connection refused")
		}()
	}
	s.run(ledger.Processed)
	equal(s.t, "rows", s.sql("SELECT id FROM outage"), "1")
}

func doctorOfADatabase(s dbSite) {
	s.put("landing/a.csv", "id\n1\n")
	says := func(args []string, parts ...string) {
		out, _ := command(s.commandLine(), args...).CombinedOutput()
		contains(s.t, string(bytes.Join(bytes.Fields(out), []byte(" "))), parts...)
	}
	s.into("examined", "columns: [{name: id, type: long}]")
	says([]string{"doctor"}, "no table yet")
	says([]string{"check", s.root.URL("landing/a.csv")}, "processed")
	if _, err := s.db.query(s.t, "SELECT * FROM examined"); err == nil {
		s.t.Fatal("doctor or check has created the table")
	}
	s.run(ledger.Processed)
	says([]string{"doctor"}, "1 column; may insert")
	s.into("examined", "columns: [{name: id, type: string}]")
	says([]string{"doctor"}, "declare it as long")
	s.into("nowhere.examined", "")
	says([]string{"doctor"}, `no schema "nowhere"`, "see that its schema exists")

	if s.db.kind != "postgres" {
		return
	}
	// Both take an INSERT, but no COPY.
	s.sql(`CREATE VIEW seen AS SELECT * FROM examined; CREATE USER fenced PASSWORD 'fenced-s3cret';
		GRANT INSERT ON examined, seen TO fenced; GRANT SELECT, INSERT ON lakedrop_loads, lakedrop_columns TO fenced;
		ALTER TABLE examined ENABLE ROW LEVEL SECURITY; CREATE POLICY everyone ON examined USING (true)`)
	s.db.url = strings.Replace(s.db.url, "etl@", "fenced@", 1)
	s.settings = []store.Settings{{URL: s.db.url, Password: "fenced-s3cret"}}
	s.into("examined", "")
	says([]string{"doctor"}, "row-level security")
	s.into("seen", "")
	says([]string{"doctor"}, "cannot copy to view")
}

// rowsThatATriggerDrops is for PostgreSQL, since a trigger of MySQL cannot drop one.
func rowsThatATriggerDrops(s dbSite) {
	if s.db.kind != "postgres" {
		return
	}
	s.sql(`CREATE TABLE sifted (id int);
		CREATE FUNCTION sift() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN IF NEW.id < 0 THEN RETURN NULL; END IF; RETURN NEW; END';
		CREATE TRIGGER sift BEFORE INSERT ON sifted FOR EACH ROW EXECUTE FUNCTION sift()`)
	s.into("sifted", "")
	s.put("landing/a.csv", "id\n1\n")
	equal(s.t, "warnings", s.run(ledger.Processed)[0].Warnings)
	// The two rows are in different batches.
	content := "id\n-1\n" + strings.Repeat("1000000\n", 300_000) + "-2\n"
	s.put("landing/b.csv", content)
	asked := s.run(ledger.Reject)[0]
	contains(s.t, asked.Reason, "inserted only 300000 of the 300002 rows", "trigger", "database.dropped_rows: allow")
	s.into("sifted", "dropped_rows: reject")
	s.put("landing/c.csv", "id\n-3\n2\n")
	contains(s.t, s.run(ledger.Reject)[0].Reason, "dropped_rows is reject")
	equal(s.t, "rows", s.sql("SELECT id FROM sifted"), "1")

	s.into("sifted", "dropped_rows: allow")
	ended, err := s.ask(asked.ID, "")
	must(s.t, err)
	contains(s.t, strings.Join(ended[0].Warnings, ""), "inserted only 300000 of the 300002 rows")
	equal(s.t, "rows", s.sql("SELECT count(*) FROM sifted"), "300001")
	s.put("landing/b.csv", content)
	equal(s.t, "a duplicate's warnings", s.run(ledger.Duplicate)[0].Warnings)
}
