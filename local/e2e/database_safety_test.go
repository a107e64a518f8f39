package e2e

import (
	"fmt"
	"os/exec"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// behindAPooler stalls if any step asks for a second connection while it holds one.
func behindAPooler(s dbSite) {
	if s.db.kind != "postgres" {
		return
	}
	for _, connections := range []int{1, 2} {
		schema := fmt.Sprint("pooled", connections)
		s.sql("CREATE SCHEMA " + schema)
		db := localServer(testenv.PgBouncer(s.t, s.db.local, connections))
		p := dbSite{site: newSite(s.t, s.t.TempDir(), db.settings), db: db}
		flow := func(most int) {
			p.flow(fromLanding, fmt.Sprintf("database: {url: %q, table: %s.t, file_id: true, columns: [{name: id, type: long, max: %d}, "+
				"{name: email, type: string, hash_key: the-first-key-of-the-test-0123456}]}", db.url, schema, most))
		}
		flow(9)
		want := []ledger.Outcome{ledger.Partial}
		p.put("landing/0.csv", "id,email\n0,a\n10,b\n")
		for id := 1; id < 8; id++ {
			p.put(fmt.Sprintf("landing/%d.csv", id), fmt.Sprintf("id,email\n%d,c\n", id))
			want = append(want, ledger.Processed)
		}
		ended := p.run(want...)
		flow(10)
		_, err := p.ask(ended[0].ID, "")
		must(s.t, err)
		_, err = p.ask(ended[7].ID, ledger.Undo)
		must(s.t, err)
		equal(s.t, "rows", s.sql("SELECT id FROM "+schema+".t ORDER BY 1"), "0", "1", "2", "3", "4", "5", "6", "10")
	}
}

func undoChangesNothingElse(s dbSite) {
	s.sql(`CREATE TABLE parents (id int PRIMARY KEY, _file_id varchar(64));
		CREATE TABLE children (parent int, FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE)`)
	s.into("parents", "file_id: true")
	s.put("landing/a.csv", "id\n1\n")
	s.put("landing/b.csv", "id\n2\n")
	ended := s.run(ledger.Processed, ledger.Processed)
	s.sql("INSERT INTO children VALUES (1)")
	_, err := s.ask(ended[0].ID, ledger.Undo)
	contains(s.t, fmt.Sprint(err), "rows of children refer to its rows")
	_, err = s.ask(ended[1].ID, ledger.Undo)
	must(s.t, err)
	equal(s.t, "rows", s.sql("SELECT id, parent FROM parents, children"), "1|1")

	if s.db.kind != "postgres" {
		return
	}
	s.sql(`DELETE FROM children; CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER keep BEFORE DELETE ON parents FOR EACH ROW EXECUTE FUNCTION keep()`)
	undone, err := s.ask(ended[0].ID, ledger.Undo)
	contains(s.t, fmt.Sprint(undone, err), "keeps 1 of its rows")
	s.put("landing/a.csv", "id\n1\n")
	s.run(ledger.Duplicate)
}

// restOfAForgottenFile replays a partial file after the table was emptied and the whole file loaded again.
func restOfAForgottenFile(s dbSite) {
	columns := "resend: add, columns: [{name: id, type: long, max: %d}]"
	s.into("forgotten", fmt.Sprintf(columns, 1))
	s.put("landing/a.csv", "id\n1\n2\n")
	partial := s.run(ledger.Partial)[0]
	s.sql("DELETE FROM forgotten; DELETE FROM lakedrop_loads WHERE table_name = 'forgotten'")
	s.into("forgotten", fmt.Sprintf(columns, 2))
	s.put("landing/a.csv", "id\n1\n2\n")
	s.run(ledger.Processed)
	ended, err := s.ask(partial.ID, "")
	contains(s.t, fmt.Sprint(ended, err), "could be doubled")
	equal(s.t, "rows", s.sql("SELECT id FROM forgotten ORDER BY 1"), "1", "2")
}

func undoneFileInACopiedProject(s dbSite) {
	s.flow(fromLanding, fmt.Sprintf("database: {url: %q, table: copied, file_id: true, columns: [{name: id, type: long}]}", s.db.url))
	_, err := s.ask(s.loads(ledger.Processed, "a.csv", 1, "1").ID, ledger.Undo)
	must(s.t, err)
	s.move("landing", "first")
	must(s.t, exec.CommandContext(s.t.Context(), "cp", "-a", s.root.URL("first"), s.root.URL("landing")).Run())
	contains(s.t, s.run(ledger.Skipped)[0].Reason, "undone")
	equal(s.t, "rows", s.sql("SELECT id FROM copied"))
}
