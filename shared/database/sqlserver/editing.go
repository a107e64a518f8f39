package sqlserver

import (
	"fmt"

	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// keyUnits is how many units of UTF-16 fit into a clustered index, beside a few numbers.
const keyUnits = 400

var editing = sqldb.Editing{
	HangUp:    true,
	Temporary: "#",
	Create: func(table, list, from string, _ []sqldb.Column) string {
		return fmt.Sprintf("SELECT %s INTO %s FROM %s", list, table, from)
	},
	Update: func(t, s, condition string, columns, values []string) string {
		return fmt.Sprintf("UPDATE t SET %s FROM %s t, %s s WHERE %s", sqldb.Assign("", columns, values), t, s, condition)
	},
	Delete: func(t, s, condition string) string {
		return fmt.Sprintf("DELETE t FROM %s t, %s s WHERE %s", t, s, condition)
	},
	// A reader that locks row by row could otherwise see some old rows and some new ones.
	Emptying: "WITH (TABLOCKX)",
	// Every collation ignores spaces at the end, so something has to follow them.
	Exact: func(value string) string {
		return "(CAST(" + value + " AS nvarchar(max)) + NCHAR(1)) COLLATE Latin1_General_100_BIN2"
	},
	Digest: "binary(16)",
	KeyType: func(kind schema.Kind, columns int, _ sqldb.LookUp) (string, error) {
		if kind == schema.Binary {
			return fmt.Sprintf("varbinary(%d)", 2*keyUnits/columns), nil
		}
		return fmt.Sprintf("nvarchar(%d) COLLATE Latin1_General_100_BIN2", keyUnits/columns), nil
	},
	Indexed: `SELECT COL_NAME(object_id, column_id) FROM sys.index_columns WHERE object_id = OBJECT_ID(QUOTENAME(@p1) + '.' + QUOTENAME(@p2)) AND key_ordinal = 1`,
}
