// Package postgres links PostgreSQL into a program that imports it.
package postgres

import (
	"cmp"
	"crypto/x509"
	"database/sql"
	"database/sql/driver"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func init() {
	sqldb.Dialects[dburl.PostgreSQL] = &sqldb.Dialect{
		Connect: connect, Quote: quote, Parameter: func(n int) string { return "$" + strconv.Itoa(n) }, MaxName: 63, CutsNames: true,
		Isolation: sql.LevelReadCommitted, Savepoints: true,
		// A commit that a crash could take back must not lead to the archive. A runner that has
		// vanished must not keep its locks. Intervals and arrays are to be read as they were checked.
		Begin: []string{`SELECT set_config('idle_in_transaction_session_timeout', '15min', true),
			set_config('intervalstyle', 'postgres', true), set_config('array_nulls', 'on', true),
			CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END`},
		Finish: []string{"SET CONSTRAINTS ALL IMMEDIATE"},
		Lock:   "SELECT 1 FROM pg_advisory_xact_lock(hashtext('lakedrop'))",
		Schema: `SELECT coalesce((SELECT n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE c.oid = to_regclass(quote_ident($1))), current_schema())`,
		Columns: columns, Column: describe, Type: sqldb.Spelling(types, "numeric", "text"), NewBulk: newBulk, Explain: explain, Cascades: cascades, Editing: editing,
		Unverified: "sslmode=require", Plain: "sslmode=disable",
		MakeDurable: "use a table that is neither foreign nor UNLOGGED",
	}
}

func connect(a dburl.Address, password string, roots *x509.CertPool) (driver.Connector, error) {
	if roots != nil || !a.Local() && a.Option("sslmode") == "" && os.Getenv("PGSSLMODE") == "" {
		a = a.With("sslmode", "verify-full")
	}
	config, err := pgx.ParseConfig(a.String())
	if err != nil {
		return nil, err
	}
	// A socket has no TLS.
	if roots != nil && config.TLSConfig != nil {
		config.TLSConfig.RootCAs = roots
	}
	config.Password = cmp.Or(password, config.Password)
	config.RuntimeParams["client_encoding"], config.RuntimeParams["application_name"] = "UTF8", "lakedrop"
	// Named statements would not survive a pooler such as PgBouncer.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return stdlib.GetConnector(*config), nil
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

const cascades = `SELECT k.conname, n.nspname, r.relname, theirs.attname, ours.attname
FROM pg_constraint k JOIN pg_class r ON r.oid = k.conrelid JOIN pg_namespace n ON n.oid = r.relnamespace, unnest(k.conkey, k.confkey) AS pair (theirs, ours),
	pg_attribute theirs, pg_attribute ours
WHERE k.confrelid = to_regclass(quote_ident($1) || '.' || quote_ident($2)) AND k.confdeltype NOT IN ('a', 'r') AND k.conparentid = 0
	AND (theirs.attrelid, theirs.attnum, ours.attrelid, ours.attnum) = (k.conrelid, pair.theirs, k.confrelid, pair.ours)`

var types = map[schema.Kind]string{
	schema.Boolean: "boolean", schema.Byte: "smallint", schema.Short: "smallint", schema.Integer: "integer", schema.Long: "bigint",
	schema.Float: "real", schema.Double: "double precision", schema.Binary: "bytea", schema.Date: "date",
	schema.Timestamp: "timestamptz", schema.TimestampNTZ: "timestamp", schema.Struct: "jsonb", schema.Array: "jsonb", schema.Map: "jsonb",
}

// badRows are the starts of the codes of bad data, a broken constraint, a view's check, a value too
// large for an index, and a trigger's RAISE.
var badRows = []string{"22", "23", "44", "54000", "P0001"}

func explain(err error) sqldb.Failure {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return sqldb.Failure{}
	}
	return sqldb.Failure{
		BadRows:   slices.ContainsFunc(badRows, func(start string) bool { return strings.HasPrefix(e.Code, start) }),
		Duplicate: e.Code == "23505", NoTable: e.Code == "42P01",
		Message: strings.TrimSuffix(e.Message+"; "+e.Detail, "; "),
		Bare:    strings.TrimSuffix("SQLSTATE "+e.Code+", constraint "+e.ConstraintName, ", constraint "),
	}
}
