package postgres

import (
	"database/sql"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
)

var editing = sqldb.Editing{
	Isolation: sql.LevelReadCommitted,
	// With the default memory a join of a file's rows spills to disk, and to compile a statement takes longer than it saves.
	// The default cost of a look-up is that of a spinning disk, and would have the whole table read for a few keys.
	Begin: []string{`SELECT set_config('jit', 'off', true), set_config('default_statistics_target', '10', true),
		set_config('random_page_cost', least(current_setting('random_page_cost')::float8, 1.1)::text, true),
		CASE WHEN pg_size_bytes(current_setting('work_mem')) < 64 << 20 THEN set_config('work_mem', '64MB', true) END`},
	Temporary: "pg_temp.",
	Create: func(table, list, from string, _ []sqldb.Column) string {
		return fmt.Sprintf("CREATE TEMPORARY TABLE %s ON COMMIT DROP AS SELECT %s FROM %s", table, list, from)
	},
	// This has the base type of a domain, which may forbid nulls.
	Loose:   func(column string) string { return "coalesce(" + column + ", NULL)" },
	Analyze: func(table, columns string) string { return "ANALYZE " + table + " (" + columns + ")" },
	Index:   func(table, columns string) string { return "CREATE INDEX ON " + table + " (" + columns + ")" },
	Update: func(t, s, condition string, columns, values []string) string {
		return fmt.Sprintf("UPDATE %s t SET %s FROM %s s WHERE %s", t, sqldb.Assign("", columns, values), s, condition)
	},
	Delete: func(t, s, condition string) string {
		return fmt.Sprintf("DELETE FROM %s t USING %s s WHERE %s", t, s, condition)
	},
	Listing: func(table, update, list string) string {
		return fmt.Sprintf("CREATE TEMPORARY TABLE %s ON COMMIT DROP AS WITH updated AS (%s RETURNING %s) SELECT * FROM updated", table, update, list)
	},
	// COPY, too, fills an identity with what it is given.
	Inserting: "OVERRIDING SYSTEM VALUE",
	Exact:     func(value string) string { return value + `::text COLLATE "C"` },
	Digest:    "bytea",
	Indexed: `SELECT a.attname FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
		WHERE i.indrelid = to_regclass(quote_ident($1) || '.' || quote_ident($2))`,
	// An index does not reach into the tables that inherit from its own, unless they are partitions.
	Unique: `SELECT i.indexrelid::bigint, a.attname FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid
		JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey)
		WHERE i.indrelid = to_regclass(quote_ident($1) || '.' || quote_ident($2)) AND i.indisunique AND i.indisvalid
		AND i.indpred IS NULL AND i.indexprs IS NULL AND (c.relkind = 'p' OR NOT c.relhassubclass)`,
}
