package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

// intoDatabase is a site whose flow merges into a table of a database, and a function that checks some columns there.
func intoDatabase(t *testing.T, db *emulator.Database, table, format, keys string) (*cdcSite, func(columns string, want ...string)) {
	s, settings := newCDCSite(t, format, keys), db.Settings()
	s.configure(format, fmt.Sprintf("database: {url: %q, table: %s, %s}", db.URL(), table, keys), fmt.Sprintf("stores: [{url: %q, password: %q}]", settings.URL, settings.Password))
	return s, func(columns string, want ...string) {
		t.Helper()
		rows, err := db.Query(t.Context(), "SELECT concat_ws('|', "+columns+") FROM "+table)
		if err != nil {
			t.Fatal(err)
		}
		sameRows(t, strings.Fields(rows), want)
	}
}

func TestChangeFeedsIntoDatabases(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *emulator.Database{
		"PostgreSQL": func(t *testing.T) *emulator.Database { return testenv.PostgreSQL(t, "-c", "fsync=off") },
		"MariaDB":    func(t *testing.T) *emulator.Database { return testenv.MariaDB(t, "--innodb-flush-log-at-trx-commit=0") },
	} {
		t.Run(name, func(t *testing.T) {
			db, tables := start(t), 0
			eachSeededFeed(t, 1, func(t *testing.T, feed seededFeed, random *rand.Rand) {
				tables++
				s, has := intoDatabase(t, db, fmt.Sprint("seeded", tables), feed.format, byID+", "+orderColumns)
				feed.deliver(s, random)
				has("id, amount, coalesce(note, '~')", feed.want...)
			})

			s, has := intoDatabase(t, db, "reloaded", "cdc: dms", idAndV)
			secondLoadOfDMS(s, func(want ...string) { t.Helper(); has("id, v", want...) })

			s, has = intoDatabase(t, db, "truncated", debezium, idAndV)
			truncateOfDebezium(s, func(want ...string) { t.Helper(); has("id, v", want...) })

			for name, restart := range map[string]func(*cdcSite, func(...string)){"snapshot": secondSnapshot, "rewound": logThatStartsAgain, "forgotten": feedAfterALostWorkArea} {
				s, has = intoDatabase(t, db, name, debezium, byID)
				restart(s, func(want ...string) { t.Helper(); has("id, v", want...) })
			}

			overtakenInADatabase(t, db)

			s, has = intoDatabase(t, db, "kept", debezium, byID)
			for at, v := range []string{"small", "large", "__debezium_unavailable_value", "__debezium_unavailable_value"} {
				s.drop(fmt.Sprint(at, ".json"), lines(change("u", int64(at+1), 1, v)))
			}
			s.runs()
			has("id, v", "1|large")
		})
	}
}

func TestAKeyThatADatabaseHoldsTwiceBlocksItsFile(t *testing.T) {
	db := testenv.PostgreSQL(t, "-c", "fsync=off")
	for i, c := range []struct{ more, value string }{
		{"", "b"},
		{"", "__debezium_unavailable_value"},
		{"CREATE UNIQUE INDEX ON %s (id, seq)", "b"},
		{"CREATE UNIQUE INDEX ON %s (id) WHERE seq > 5", "b"},
		{"CREATE UNIQUE INDEX ON %s (id, (seq + 1))", "b"},
		{"DELETE FROM %s WHERE seq = 9; ALTER TABLE %[1]s ADD PRIMARY KEY (id); CREATE TABLE heir () INHERITS (%[1]s); INSERT INTO heir VALUES (1, 9, 'z')", "b"},
	} {
		table := fmt.Sprint("twice", i)
		// One of the two rows is older than the file's, and the other newer.
		if _, err := db.Query(t.Context(), fmt.Sprintf("CREATE TABLE %s (id int, seq int, v text); INSERT INTO %[1]s VALUES (1, 1, 'a'), (1, 9, 'z');"+
			strings.Replace(c.more, "%s", "%[1]s", 1), table)); err != nil {
			t.Fatal(err)
		}
		s, has := intoDatabase(t, db, table, "", "mode: merge, keys: [id], sequence_by: seq")
		s.drop("a.csv", "id,seq,v\n1,5,"+c.value+"\n")
		out, notes := runHere(t, exitFailed, "run", "-c", filepath.Join(s.dir, "lakedrop.yaml"))
		wantText(t, out+notes, "keys twice")
		has("seq, v", "1|a", "9|z")
	}
}
