// Package postgres links PostgreSQL into a program that imports it.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

func init() {
	sqldb.Dialects[dburl.PostgreSQL] = &sqldb.Dialect{
		Connect: connect, Quote: quote, Parameter: func(n int) string { return "$" + strconv.Itoa(n) }, MaxName: 63, CutsNames: true,
		Isolation: sql.LevelReadCommitted,
		// A commit that a crash could take back must not lead to the archive. A runner that has
		// vanished must not keep its locks.
		Begin: []string{`SELECT set_config('idle_in_transaction_session_timeout', '15min', true),
			CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', true) END`},
		Finish: []string{"SET CONSTRAINTS ALL IMMEDIATE"},
		Lock:   "SELECT 1 FROM pg_advisory_xact_lock(hashtext('lakedrop'))",
		Schema: `SELECT coalesce((SELECT n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
			WHERE c.oid = to_regclass(quote_ident($1))), current_schema())`,
		Columns: columns, Column: describe, Type: spell, NewBulk: newBulk, Explain: explain,
		MakeDurable: "use a table that is neither foreign nor UNLOGGED",
	}
}

func connect(a dburl.Address, s store.Settings) (driver.Connector, error) {
	config, err := pgx.ParseConfig(a.String())
	if err != nil {
		return nil, err
	}
	if s.CAFile != "" {
		config.Fallbacks = nil
		if config.TLSConfig, err = sqldb.VerifyAgainst(s.CAFile, a); err != nil {
			return nil, err
		}
	}
	config.Password = cmp.Or(s.Password, config.Password)
	config.RuntimeParams["client_encoding"], config.RuntimeParams["application_name"] = "UTF8", "lakedrop"
	// Named statements would not survive a pooler such as PgBouncer.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return connector{stdlib.GetConnector(*config)}, nil
}

// connector gives on one line the error that pgx spreads over one for each address that it has tried.
type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, oneLine{err}
	}
	return conn, nil
}

type oneLine struct{ error }

func (e oneLine) Unwrap() error { return e.error }

func (e oneLine) Error() string {
	return strings.NewReplacer(":\n\t", ": ", "\n\t", "; ").Replace(e.error.Error())
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// columns has an enum's labels as its detail. A domain counts as its base type.
const columns = `SELECT c.table_name, c.column_name, CASE c.data_type WHEN 'USER-DEFINED' THEN c.udt_name::text ELSE c.data_type::text END,
	c.is_nullable = 'YES', c.column_default IS NOT NULL OR c.is_identity = 'YES' OR d.domain_default IS NOT NULL, c.is_generated = 'ALWAYS',
	coalesce(c.character_maximum_length, 0), 0, coalesce(c.numeric_precision, 0), coalesce(c.numeric_scale, 0), coalesce(c.datetime_precision, 0),
	coalesce((SELECT json_agg(e.enumlabel)::text FROM pg_enum e JOIN pg_type t ON t.oid = e.enumtypid JOIN pg_namespace n ON n.oid = t.typnamespace
		WHERE t.typname = c.udt_name AND n.nspname = c.udt_schema), ''), '',
	EXISTS (SELECT FROM pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace
		WHERE r.relname = c.table_name AND n.nspname = c.table_schema AND r.relpersistence = 'p' AND r.relkind <> 'f')
FROM information_schema.columns c
LEFT JOIN information_schema.domains d ON d.domain_schema = c.domain_schema AND d.domain_name = c.domain_name
WHERE c.table_schema = $1 AND lower(c.table_name) = lower($2) ORDER BY c.ordinal_position`

var families = map[string]sqldb.Family{
	"boolean": sqldb.Boolean, "real": sqldb.Float, "double precision": sqldb.Double, "bytea": sqldb.Binary, "date": sqldb.Date,
	"text": sqldb.Text, "character varying": sqldb.Text, "character": sqldb.Text, "json": sqldb.JSON, "jsonb": sqldb.JSON, "uuid": sqldb.UUID,
}

func describe(l sqldb.Listed) sqldb.Column {
	switch l.Type {
	case "smallint", "integer", "bigint":
		return l.Integer(uint(l.Precision), true)
	case "numeric":
		if l.Precision == 0 {
			return sqldb.Column{Listed: l, Family: sqldb.Exact}
		}
		// The catalog shows a negative scale as its 11 bits.
		if l.Scale >= 1<<10 {
			l.Scale -= 1 << 11
		}
		return l.Decimal()
	case "name":
		return sqldb.Column{Listed: l, Family: sqldb.Text, MaxBytes: 63, NoNUL: true}
	case `"char"`:
		return sqldb.Column{Listed: l, Family: sqldb.Text, MaxBytes: 1, NoNUL: true}
	case "money":
		c := l.Integer(64, true)
		c.Scale = 2
		return c
	case "timestamp with time zone":
		return l.Time(sqldb.Instant)
	case "timestamp without time zone":
		return l.Time(sqldb.DateTime)
	case "time without time zone":
		return l.Time(sqldb.TimeOfDay)
	}
	c := sqldb.Column{Listed: l, Family: families[l.Type], MaxChars: l.Chars, NoNUL: l.Type != "bytea"}
	_ = json.Unmarshal([]byte(l.Detail), &c.Labels) // Any other type has none.
	return c
}

var types = map[schema.Kind]string{
	schema.Boolean: "boolean", schema.Byte: "smallint", schema.Short: "smallint", schema.Integer: "integer", schema.Long: "bigint",
	schema.Float: "real", schema.Double: "double precision", schema.Binary: "bytea", schema.Date: "date",
	schema.Timestamp: "timestamptz", schema.TimestampNTZ: "timestamp", schema.Struct: "jsonb", schema.Array: "jsonb", schema.Map: "jsonb",
}

func spell(t schema.Type) string {
	if t.Kind == schema.Decimal {
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	}
	return cmp.Or(types[t.Kind], "text")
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
