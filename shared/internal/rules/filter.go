package rules

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Condition compiles SQL as a constraint has it, for batches of the fields. A row for which it is
// null does not meet it.
func Condition(fields []schema.Field, sql string) (func(b *column.Batch, row int) bool, error) {
	holds, _, err := parse(column.NewBatch(fields), sql)
	return func(b *column.Batch, row int) bool { return holds(b, row) == yes }, err
}
