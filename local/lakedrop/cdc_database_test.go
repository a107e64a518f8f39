package main

import (
	"fmt"
	"math/rand/v2"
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

			s, has = intoDatabase(t, db, "kept", debezium, byID)
			for at, v := range []string{"small", "large", "__debezium_unavailable_value", "__debezium_unavailable_value"} {
				s.drop(fmt.Sprint(at, ".json"), lines(change("u", int64(at+1), 1, v)))
			}
			s.runs()
			has("id, v", "1|large")
		})
	}
}
