package testenv

import (
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
)

// PostgreSQL starts a server of the test's own, until the test ends.
func PostgreSQL(t testing.TB, options ...string) *emulator.Database {
	t.Helper()
	server, err := emulator.StartPostgreSQL(t.Context(), options...)
	adopt(t, server, err)
	return server
}

// MariaDB starts a server of the test's own, until the test ends. Debian has it in /usr/sbin, which must be on PATH.
func MariaDB(t testing.TB, options ...string) *emulator.Database {
	t.Helper()
	server, err := emulator.StartMariaDB(t.Context(), options...)
	adopt(t, server, err)
	return server
}

// PgBouncer starts a pooler with so many connections to a PostgreSQL server, until the test ends.
func PgBouncer(t testing.TB, server *emulator.Database, connections int) *emulator.Database {
	t.Helper()
	pooler, err := emulator.StartPgBouncer(t.Context(), server, connections)
	adopt(t, pooler, err)
	return pooler
}
