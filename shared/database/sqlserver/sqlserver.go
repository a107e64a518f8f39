// Package sqlserver links SQL Server and Azure SQL into a program that imports it.
package sqlserver

import (
	"cmp"
	"context"
	"crypto/x509"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unicode"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/microsoft/go-mssqldb/msdsn"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func init() {
	sqldb.Dialects[dburl.SQLServer] = &sqldb.Dialect{
		Connect: connect, Quote: quote, Parameter: func(n int) string { return "@p" + strconv.Itoa(n) }, MaxName: 128,
		Unverified: "trustservercertificate=true", Plain: "encrypt=disable",
		// A string would go as nvarchar, for which the server converts every key and so reads the whole table.
		ASCII: func(text string) any { return mssql.VarChar(text) },
		// Without ANSI_WARNINGS, a session cuts what does not fit. With NOCOUNT it would not say how many rows it took.
		Begin: []string{"SET XACT_ABORT ON; SET ANSI_WARNINGS ON; SET NOCOUNT OFF"},
		Lock: `DECLARE @result int; EXEC @result = sp_getapplock @Resource = 'lakedrop', @LockMode = 'Exclusive', @LockTimeout = 60000;
			SELECT CASE WHEN @result >= 0 THEN 1 ELSE 0 END`,
		Schema:  "SELECT coalesce(OBJECT_SCHEMA_NAME(OBJECT_ID(QUOTENAME(@p1))), SCHEMA_NAME())",
		Columns: columns, Column: sqldb.Simply(describe), Type: sqldb.Spelling(types, "decimal", "nvarchar(max)"), NewBulk: newBulk, Explain: explain, Cascades: cascades,
		Editing: editing,
	}
}

func connect(a dburl.Address, password string, roots *x509.CertPool) (driver.Connector, error) {
	// A server that has been given no certificate makes its own.
	exempt := a.Local() && a.Options == "" && roots == nil
	encrypt, trust := cmp.Or(a.Option("encrypt"), "true"), cmp.Or(a.Option("trustservercertificate"), strconv.FormatBool(exempt))
	if roots != nil {
		trust = "false"
		if encrypt != "strict" {
			encrypt = "true"
		}
	}
	query := url.Values{"database": {a.Database}, "app name": {"lakedrop"}, "encrypt": {encrypt}, "trustservercertificate": {trust}}
	// This ends any single read or write, and so a handshake that has been given up.
	query.Set("connection timeout", "3600")
	dsn := url.URL{Scheme: "sqlserver", User: url.UserPassword(a.User, password), Host: a.Host, RawQuery: query.Encode()}
	config, err := msdsn.Parse(dsn.String())
	if err != nil {
		return nil, err
	}
	if roots != nil {
		config.TLSConfig.RootCAs = roots
	}
	inner := mssql.NewConnectorConfig(config)
	if exempt {
		inner.Dialer = &net.Dialer{Control: stayLocal}
	}
	return connector{inner}, nil
}

// stayLocal keeps a server that is not verified, such as a tunnel to Azure SQL, from sending the password on to another machine.
func stayLocal(_, address string, _ syscall.RawConn) error {
	if at, err := netip.ParseAddrPort(address); err != nil || !at.Addr().IsLoopback() {
		return errors.New("the server on this machine redirects to another, which would not be verified: name that one in database.url")
	}
	return nil
}

// connector stops waiting when the context ends, which the driver does not do during its handshake.
type connector struct{ *mssql.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	type result struct {
		conn driver.Conn
		err  error
	}
	done := make(chan result)
	go func() {
		conn, err := c.Connector.Connect(ctx)
		select {
		case done <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close()
			}
		}
	}()
	select {
	case r := <-done:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func quote(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

// columns counts an identity as computed, since the driver's bulk copy cannot keep a given one.
const columns = `SELECT c.TABLE_NAME, c.COLUMN_NAME, c.DATA_TYPE, s.is_nullable, CAST(CASE WHEN c.COLUMN_DEFAULT IS NULL THEN 0 ELSE 1 END AS bit),
	CAST(CASE WHEN s.is_computed = 1 OR s.is_identity = 1 OR s.generated_always_type > 0 OR c.DATA_TYPE = 'timestamp' THEN 1 ELSE 0 END AS bit),
	coalesce(c.CHARACTER_MAXIMUM_LENGTH, 0), coalesce(c.CHARACTER_OCTET_LENGTH, 0), coalesce(c.NUMERIC_PRECISION, 0), coalesce(c.NUMERIC_SCALE, 0),
	coalesce(c.DATETIME_PRECISION, 0), '', coalesce(c.COLLATION_NAME, ''), CAST(1 AS bit)
FROM INFORMATION_SCHEMA.COLUMNS c
JOIN sys.columns s ON s.object_id = OBJECT_ID(QUOTENAME(c.TABLE_SCHEMA) + '.' + QUOTENAME(c.TABLE_NAME)) AND s.name = c.COLUMN_NAME
WHERE c.TABLE_SCHEMA = @p1 AND lower(c.TABLE_NAME) = lower(@p2) ORDER BY c.ORDINAL_POSITION`

const cascades = `SELECT k.name, OBJECT_SCHEMA_NAME(k.parent_object_id), OBJECT_NAME(k.parent_object_id),
	COL_NAME(c.parent_object_id, c.parent_column_id), COL_NAME(c.referenced_object_id, c.referenced_column_id)
FROM sys.foreign_keys k JOIN sys.foreign_key_columns c ON c.constraint_object_id = k.object_id
WHERE k.referenced_object_id = OBJECT_ID(QUOTENAME(@p1) + '.' + QUOTENAME(@p2)) AND k.delete_referential_action <> 0 AND k.is_disabled = 0`

var (
	integerBits = map[string]uint{"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64, "smallmoney": 32, "money": 64}
	families    = map[string]sqldb.Family{"bit": sqldb.Boolean, "real": sqldb.Float, "float": sqldb.Double, "date": sqldb.Date, "uniqueidentifier": sqldb.UUID}
)

func describe(l sqldb.Listed) sqldb.Column {
	c := sqldb.Column{Listed: l, Family: families[l.Type], Finite: true}
	switch l.Type {
	case "tinyint", "smallint", "int", "bigint", "smallmoney", "money":
		c = l.Integer(integerBits[l.Type], l.Type != "tinyint")
		c.Scale = l.Scale
	case "decimal", "numeric":
		c = l.Decimal()
	case "datetimeoffset":
		c = l.Time(sqldb.Instant)
	case "datetime2":
		c = l.Time(sqldb.DateTime)
	case "datetime":
		// It counts in 300ths of a second, of which only every third is a whole number of milliseconds.
		c.Family, c.Tick, c.Earliest = sqldb.DateTime, 10*time.Millisecond, time.Date(1753, 1, 1, 0, 0, 0, 0, time.UTC)
	case "smalldatetime":
		c.Family, c.Tick = sqldb.DateTime, time.Minute
		c.Earliest, c.Latest = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2079, 6, 6, 23, 59, 0, 0, time.UTC)
	case "time":
		c = l.Time(sqldb.TimeOfDay)
	case "nchar", "nvarchar", "ntext":
		c.Family, c.MaxUnits = sqldb.Text, l.Chars
	case "char", "varchar", "text":
		// The driver sends these as UTF-8, which any other code page would take for other letters.
		c.Family, c.MaxBytes = sqldb.Text, l.Bytes
		if !strings.HasSuffix(l.Charset, "_UTF8") {
			c.Holds, c.Charset = func(r rune) bool { return r <= unicode.MaxASCII }, "ASCII (use nvarchar or a UTF-8 collation)"
		}
	case "binary", "varbinary", "image":
		c.Family, c.MaxBytes, c.Padded = sqldb.Binary, l.Bytes, l.Type == "binary"
	}
	return c
}

var types = map[schema.Kind]string{
	schema.Boolean: "bit", schema.Byte: "smallint", schema.Short: "smallint", schema.Integer: "int", schema.Long: "bigint",
	schema.Float: "real", schema.Double: "float", schema.Binary: "varbinary(max)", schema.Date: "date",
	schema.Timestamp: "datetimeoffset(6)", schema.TimestampNTZ: "datetime2(6)",
}

// badNumbers are the errors that the same rows would meet again.
var badNumbers = []int32{
	515, 547, 550, 2601, 2627, 4869, // a null, a constraint, a view's check, a unique key
	511, 1946, 2628, 4815, 8152, // a row, an index key or a value that is too long
	220, 232, 244, 248, 517, 535, 537, 3623, 8115, 8134, 9828, // a computed column or a check that overflows or is undefined
	235, 241, 242, 245, 293, 295, 296, 298, 8114, 8169, 13609, // or that cannot convert a value
	3609, 4457, 6522, // a trigger's rollback, no partition for a row, and the text of a type such as geography
}

// badRanges are those of XML that its schema refuses, of XML that does not parse, and of a trigger's THROW.
var badRanges = [][2]int32{{6900, 6999}, {9400, 9499}, {50_000, math.MaxInt32}}

func refusesRows(e mssql.Error) bool {
	return slices.Contains(badNumbers, e.Number) || slices.ContainsFunc(badRanges, func(r [2]int32) bool { return r[0] <= e.Number && e.Number <= r[1] })
}

func explain(err error) sqldb.Failure {
	e, ok := errors.AsType[mssql.Error](err)
	if !ok {
		return sqldb.Failure{}
	}
	// The last error only says that the statement has been terminated.
	if len(e.All) > 0 {
		e = e.All[max(slices.IndexFunc(e.All, refusesRows), 0)]
	}
	return sqldb.Failure{
		BadRows: refusesRows(e), Duplicate: e.Number == 2627, NoTable: e.Number == 208, Message: e.Message, Bare: fmt.Sprintf("error %d", e.Number),
	}
}
