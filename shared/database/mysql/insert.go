package mysql

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
)

// A statement stays well below the protocol's 65,535 parameters, and the 4 MiB of the smallest default packet.
const (
	maxParameters = 16_000
	maxBytes      = 1 << 20
)

// bulk sends a batch as INSERTs of many rows. LOAD DATA LOCAL is no choice: MySQL has it turned off,
// and under it even a strict session cuts values and skips the rows that break a unique key.
type bulk struct {
	start, row string
	columns    []sqldb.Column
	batch      *column.Batch
}

func newBulk(table string, columns []sqldb.Column, batch *column.Batch) sqldb.Bulk {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = quote(c.Name)
	}
	return &bulk{
		start: "INSERT INTO " + table + " (" + strings.Join(names, ", ") + ") VALUES ", row: "(?" + strings.Repeat(",?", len(columns)-1) + ")",
		columns: columns, batch: batch,
	}
}

// Encode leaves the work to Send, since values as parameters take many times their size.
func (*bulk) Encode() {}

func (b *bulk) Send(ctx context.Context, _ *sql.Conn, tx *sql.Tx) (int64, error) {
	var values []any
	cursor, size := sqldb.NewCursor(b.batch), 0
	for row := range b.batch.Rows {
		for col := range b.columns {
			value := cursor.Value(row, col, &b.columns[col])
			switch v := value.(type) {
			case string:
				size += len(v)
			case []byte:
				size += len(v)
			case time.Time:
				// The driver would send the first day of the year 1 as 0000-00-00.
				value = v.Format("2006-01-02 15:04:05.999999")
			}
			values = append(values, value)
		}
		if len(values) < maxParameters && size < maxBytes && row < b.batch.Rows-1 {
			continue
		}
		if _, err := tx.ExecContext(ctx, b.start+b.row+strings.Repeat(","+b.row, len(values)/len(b.columns)-1), values...); err != nil {
			return 0, err
		}
		values, size = values[:0], 0
	}
	return 0, nil
}
