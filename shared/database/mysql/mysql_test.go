package mysql

import (
	"testing"

	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
)

// MariaDB, on which the other tests run, keeps JSON as text.
func TestJSONThatMySQLWouldChange(t *testing.T) {
	column := describe(sqldb.Listed{Type: "json"})
	for text, kept := range map[string]bool{
		`[0, -0.0, 1.50, 1e300, 0.30000000000000004, 0.10000000000000001, 18446744073709551615, -9223372036854775808, "18446744073709551617"]`: true,
		`18446744073709551617`: false, `[-9223372036854775809]`: false, `{"a": 0.1234567890123456789}`: false, `9007199254740993.0`: false,
		`1e-999`: false, `{"a": 1, "a": 2}`: false,
	} {
		if fault := column.TextFault(text); (fault == "") != kept {
			t.Errorf("%s: %q", text, fault)
		}
	}
}
