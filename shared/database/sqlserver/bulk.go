package sqlserver

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"github.com/google/uuid"
	mssql "github.com/microsoft/go-mssqldb"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
)

// maxRows keeps a statement below the 5,000 locks at which the server locks the whole table, even if
// each row takes a page too.
const maxRows = 2000

// bulk sends a batch as bulk copies.
type bulk struct {
	table, statement string
	columns          []sqldb.Column
	batch            *column.Batch
}

func newBulk(table string, columns []sqldb.Column, batch *column.Batch) sqldb.Bulk {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	// By default a bulk copy skips constraints and triggers, and puts a default in place of a null.
	options := mssql.BulkOptions{CheckConstraints: true, FireTriggers: true, KeepNulls: true}
	return &bulk{table: table, statement: mssql.CopyIn(table, options, names...), columns: columns, batch: batch}
}

// Encode leaves the work to the driver.
func (*bulk) Encode() {}

func (b *bulk) Send(ctx context.Context, _ *sql.Conn, tx *sql.Tx) (dropped int64, _ error) {
	if b.batch.Rows == 0 {
		// A bulk copy starts by selecting every column, but the driver starts none without a row.
		_, err := tx.ExecContext(ctx, "SELECT TOP (0) * FROM "+b.table)
		return 0, err
	}
	cursor := sqldb.NewCursor(b.batch)
	for from := 0; from < b.batch.Rows; from += maxRows {
		to := min(from+maxRows, b.batch.Rows)
		inserted, err := b.copy(ctx, tx, cursor, from, to)
		if err != nil {
			return 0, err
		}
		// The count includes what triggers have written elsewhere.
		dropped += max(int64(to-from)-inserted, 0)
	}
	return dropped, nil
}

func (b *bulk) copy(ctx context.Context, tx *sql.Tx, cursor sqldb.Cursor, from, to int) (inserted int64, _ error) {
	copying, err := tx.PrepareContext(ctx, b.statement)
	if err != nil {
		return 0, err
	}
	defer copying.Close()
	values := make([]any, len(b.columns))
	for row := from; row < to; row++ {
		for col := range b.columns {
			values[col] = forDriver(cursor.Value(row, col, &b.columns[col]), &b.columns[col])
		}
		if _, err := copying.ExecContext(ctx, values...); err != nil {
			return 0, err
		}
	}
	// No values end the copy.
	done, err := copying.ExecContext(ctx)
	if err != nil {
		return 0, err
	}
	return done.RowsAffected()
}

// forDriver gives a value that fits its column in the one form that a bulk copy takes for it.
func forDriver(value any, into *sqldb.Column) any {
	switch v := value.(type) {
	case int64:
		switch into.Type {
		case "bit":
			return v != 0
		case "decimal", "numeric", "money", "smallmoney":
			return strconv.FormatInt(v, 10)
		}
	case string:
		switch {
		case into.Family == sqldb.UUID:
			id, _ := uuid.Parse(v) // The column's limit has checked it.
			return mssql.UniqueIdentifier(id)
		case into.Family == sqldb.TimeOfDay && len(v) == len("13:05"):
			return v + ":00"
		case into.Family == sqldb.Exact:
			return exact(v, into)
		}
	}
	return value
}

// exact takes from a decimal the zeros that its column has no room for.
func exact(text string, into *sqldb.Column) any {
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && strings.HasSuffix(into.Type, "int") {
		return whole
	}
	return text
}
