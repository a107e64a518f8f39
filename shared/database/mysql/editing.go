package mysql

import (
	"database/sql"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// indexChars is how many characters of four bytes fit into an index, beside a few numbers.
const indexChars = 700

var editing = sqldb.Editing{
	// The default would lock every row that a join reads, and the gaps between them.
	Isolation: sql.LevelReadCommitted,
	Begin:     []string{"SET innodb_lock_wait_timeout = 1800"},
	HangUp:    true,
	Create:    createTemporary,
	Update: func(t, s, condition string, columns, values []string) string {
		return fmt.Sprintf("UPDATE %s t, %s s SET %s WHERE %s", t, s, sqldb.Assign("t.", columns, values), condition)
	},
	Delete: func(t, s, condition string) string {
		return fmt.Sprintf("DELETE t FROM %s t, %s s WHERE %s", t, s, condition)
	},
	Exact:   func(value string) string { return "CAST(" + value + " AS BINARY)" },
	Digest:  "binary(16)",
	KeyType: keyType,
	Indexed: "SELECT column_name FROM information_schema.statistics WHERE table_schema = ? AND table_name = ? AND seq_in_index = 1 AND column_name IS NOT NULL",
}

// createTemporary gives the table its index at once, since to add one would commit. Without one, MariaDB compares every pair of rows.
func createTemporary(table, list, from string, by []sqldb.Column) string {
	parts := make([]string, len(by))
	for i, c := range by {
		parts[i] = quote(c.Name)
		if longest := max(c.MaxChars, c.MaxBytes/4); longest > 0 && (c.Family == sqldb.Text || !c.Padded) {
			parts[i] += fmt.Sprintf("(%d)", min(longest, int64(indexChars/len(by))))
		}
	}
	return fmt.Sprintf("CREATE TEMPORARY TABLE %s (KEY (%s)) ENGINE=InnoDB SELECT %s FROM %s", table, strings.Join(parts, ", "), list, from)
}

// keyType takes a collation that folds nothing, not even spaces at the end. Its name differs between MySQL and MariaDB.
func keyType(kind schema.Kind, columns int, lookUp sqldb.LookUp) (string, error) {
	if kind == schema.Binary {
		return fmt.Sprintf("varbinary(%d)", indexChars/columns), nil
	}
	collation, err := lookUp("SELECT coalesce(max(collation_name), 'utf8mb4_bin') FROM information_schema.collations WHERE collation_name IN ('utf8mb4_0900_bin', 'utf8mb4_nopad_bin')")
	return fmt.Sprintf("varchar(%d) COLLATE %s", indexChars/columns, collation), err
}
