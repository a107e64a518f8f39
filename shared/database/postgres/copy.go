package postgres

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// bulk sends a batch as one COPY, in text form.
type bulk struct {
	statement string
	columns   []sqldb.Column
	batch     *column.Batch
	text      []byte
}

func newBulk(table string, columns []sqldb.Column, batch *column.Batch) sqldb.Bulk {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = quote(c.Name)
	}
	return &bulk{statement: "COPY " + table + " (" + strings.Join(names, ", ") + ") FROM STDIN", columns: columns, batch: batch}
}

func (b *bulk) Encode() {
	out, cursor := b.text[:0], sqldb.NewCursor(b.batch)
	for row := range b.batch.Rows {
		for col, node := range b.batch.Columns {
			switch i, present := cursor.Next(row, col); {
			case !present:
				out = append(out, `\N`...)
			case len(node.Children) > 0 || b.columns[col].Family == sqldb.Text && node.Leaves[0].Storage != column.Bytes:
				text, _ := node.Text(row)
				out = appendEscaped(out, []byte(text))
			default:
				out = appendValue(out, node.Leaves[0], i, &b.columns[col])
			}
			out = append(out, '\t')
		}
		out[len(out)-1] = '\n'
	}
	b.text = out
}

const secondsInDay = 24 * 60 * 60

func appendValue(out []byte, v *column.Vector, i int, into *sqldb.Column) []byte {
	switch v.Type.Kind {
	case schema.String:
		return appendEscaped(out, v.BytesAt(i))
	case schema.Boolean, schema.Byte, schema.Short, schema.Integer, schema.Long:
		return strconv.AppendInt(out, v.Ints[i], 10)
	case schema.Float, schema.Double:
		// PostgreSQL reads NaN, +Inf and -Inf too.
		return strconv.AppendFloat(out, sqldb.FloatFor(v, i, into), 'g', -1, 64)
	case schema.Date:
		return time.Unix(v.Ints[i]*secondsInDay, 0).UTC().AppendFormat(out, time.RFC3339)[:len(out)+len(time.DateOnly)]
	case schema.Timestamp, schema.TimestampNTZ:
		// The server reads a space and +00 faster than T and Z. A column without a time zone ignores the offset.
		dateEnd := len(out) + len(time.DateOnly)
		out = time.UnixMicro(v.Ints[i]).UTC().AppendFormat(out, time.RFC3339Nano)
		out[dateEnd] = ' '
		return append(out[:len(out)-1], "+00"...)
	case schema.Binary:
		return hex.AppendEncode(append(out, `\\x`...), v.BytesAt(i))
	}
	start := len(out)
	if v.Storage == column.Wide {
		out = append(out, v.Text(i)...)
	} else {
		out = appendDecimal(out, v.Ints[i], v.Type.Scale)
	}
	if v.Type.Scale > 0 && (into.Max == nil || into.Scale < v.Type.Scale) {
		// An integer takes no point, and a numeric without a scale would keep zeros that the file never had.
		out = bytes.TrimSuffix(bytes.TrimRight(out, "0"), []byte("."))
	}
	if into.DecimalComma {
		return append(out[:start], bytes.Replace(out[start:], []byte("."), []byte(","), 1)...)
	}
	return out
}

// appendDecimal is [column.Vector.Text] without its allocations, for at most 18 digits.
func appendDecimal(out []byte, unscaled int64, scale int) []byte {
	if unscaled < 0 {
		out, unscaled = append(out, '-'), -unscaled
	}
	unit := int64(math.Pow10(scale))
	out = strconv.AppendInt(out, unscaled/unit, 10)
	if scale == 0 {
		return out
	}
	// The added unit keeps the fraction's leading zeros, and its 1 makes way for the point.
	point := len(out)
	out = strconv.AppendInt(out, unit+unscaled%unit, 10)
	out[point] = '.'
	return out
}

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendEscaped(out, text []byte) []byte {
	start := 0
	for i, c := range text {
		if escaped := escapes[c]; escaped != 0 {
			out, start = append(append(out, text[start:i]...), '\\', escaped), i+1
		}
	}
	return append(out, text[start:]...)
}

func (b *bulk) Send(ctx context.Context, conn *sql.Conn, _ *sql.Tx) (dropped int64, err error) {
	err = conn.Raw(func(raw any) error {
		own, ok := raw.(*stdlib.Conn)
		if !ok {
			return fmt.Errorf("a connection of type %T cannot copy", raw)
		}
		done, err := own.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(b.text), b.statement)
		dropped = int64(b.batch.Rows) - done.RowsAffected()
		return err
	})
	return dropped, err
}
