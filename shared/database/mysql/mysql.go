// Package mysql links MySQL and MariaDB into a program that imports it.
package mysql

import (
	"crypto/tls"
	"crypto/x509"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/text/encoding/charmap"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func init() {
	sqldb.Dialects[dburl.MySQL] = &sqldb.Dialect{
		Connect: connect, Quote: quote, Parameter: func(int) string { return "?" }, MaxName: 64,
		Lock:    "SELECT GET_LOCK('lakedrop', 60)",
		Schema:  "SELECT DATABASE() FROM DUAL WHERE ? IS NOT NULL",
		Columns: columns, Column: sqldb.Simply(describe), Type: sqldb.Spelling(types, "decimal", "longtext"), TableOptions: "ENGINE=InnoDB DEFAULT CHARSET=utf8mb4",
		// Unless it is given the name itself, the server opens every table of the schema.
		QuickColumns: strings.Replace(columns, "lower(c.table_name) = lower(?)", "c.table_name = ?", 1), MakeDurable: "use ENGINE=InnoDB",
		NewBulk: newBulk, Explain: explain, Cascades: cascades, CreateCommits: true, RepeatsReads: true, Unverified: "tls=skip-verify", Plain: "tls=false",
		Editing: editing,
	}
}

func connect(a dburl.Address, password string, roots *x509.CertPool) (driver.Connector, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.Passwd, config.DBName = "tcp", a.Host, a.User, password, a.Database
	config.TLSConfig, config.Logger = a.Option("tls"), &mysql.NopLogger{}
	switch {
	case a.Socket() != "":
		config.Net, config.Addr = "unix", a.Socket()
	case roots != nil || config.TLSConfig == "" && !a.Local():
		config.TLS = &tls.Config{RootCAs: roots, ServerName: a.Hostname()}
	case config.TLSConfig == "":
		config.TLSConfig = "preferred"
	}
	// Zero asks the server.
	config.MaxAllowedPacket = 0
	// A row that is given the values that it has counts as updated.
	config.ClientFoundRows = true
	config.Params = map[string]string{
		// Unless it is strict, a session cuts what does not fit. By default it would also replace an id of 0.
		"sql_mode":  "'STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'",
		"time_zone": "'+00:00'", "autocommit": "1",
		// A runner that has vanished must not keep its locks.
		"wait_timeout": "900",
	}
	return mysql.NewConnector(config)
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// columns has the whole type as its detail. MariaDB spells the lack of a default as the word NULL.
const columns = `SELECT c.table_name, c.column_name, c.data_type, c.is_nullable = 'YES',
	coalesce(c.column_default, 'NULL') <> 'NULL' OR c.extra LIKE '%auto_increment%', c.extra LIKE '%L GENERATED%' OR c.extra LIKE '%D GENERATED%',
	coalesce(c.character_maximum_length, 0), coalesce(c.character_octet_length, 0), coalesce(c.numeric_precision, 0), coalesce(c.numeric_scale, 0),
	coalesce(c.datetime_precision, 0), c.column_type, coalesce(c.character_set_name, ''),
	coalesce((SELECT e.transactions = 'YES' FROM information_schema.tables t JOIN information_schema.engines e ON e.engine = t.engine
		WHERE t.table_schema = c.table_schema AND t.table_name = c.table_name LIMIT 1), 0)
FROM information_schema.columns c WHERE c.table_schema = ? AND lower(c.table_name) = lower(?) ORDER BY c.ordinal_position`

const cascades = `SELECT k.constraint_name, k.table_schema, k.table_name, k.column_name, k.referenced_column_name
FROM information_schema.key_column_usage k JOIN information_schema.referential_constraints r
	ON r.constraint_schema = k.constraint_schema AND r.table_name = k.table_name AND r.constraint_name = k.constraint_name
WHERE k.referenced_table_schema = ? AND k.referenced_table_name = ? AND r.delete_rule NOT IN ('RESTRICT', 'NO ACTION')`

var (
	integerBits = map[string]uint{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
	label       = lazy.Compile(`'((?:[^']|'')*)'`)
	unescape    = strings.NewReplacer("''", "'", `\\`, `\`)
)

func describe(l sqldb.Listed) sqldb.Column {
	c, unsigned := sqldb.Column{Listed: l, Finite: true}, strings.Contains(l.Detail, " unsigned")
	switch l.Type {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		c = l.Integer(integerBits[l.Type], !unsigned)
		if l.Detail == "tinyint(1)" {
			c.Family = sqldb.Boolean
		}
	case "bit":
		c = l.Integer(uint(min(l.Precision, 63)), false)
		if l.Precision == 1 {
			c.Family = sqldb.Boolean
		}
	case "year":
		c.Family, c.Min, c.Max = sqldb.Exact, big.NewInt(1901), big.NewInt(2155)
	case "decimal", "float", "double":
		c.Family = map[string]sqldb.Family{"float": sqldb.Float, "double": sqldb.Double}[l.Type]
		// A float that has a scale rounds to it, as a decimal does.
		if strings.Contains(l.Detail, ",") {
			c = l.Decimal()
			if unsigned {
				c.Min = new(big.Int)
			}
		}
	case "date":
		c.Family = sqldb.Date
	case "datetime":
		c = l.Time(sqldb.DateTime)
	case "timestamp":
		c = l.Time(sqldb.Instant)
		c.Earliest, c.Latest = time.Unix(1, 0).UTC(), time.Unix(1<<31-1, 0).UTC()
	case "time":
		c = l.Time(sqldb.TimeOfDay)
	case "char", "varchar":
		c.Family, c.MaxChars, c.Holds = sqldb.Text, l.Chars, repertoire(l.Charset)
	case "tinytext", "text", "mediumtext", "longtext":
		c.Family, c.Holds = sqldb.Text, repertoire(l.Charset)
		if strings.HasPrefix(l.Charset, "utf8") {
			c.MaxBytes = l.Bytes
		} else {
			c.MaxChars = l.Chars
		}
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		c.Family, c.MaxBytes, c.Padded = sqldb.Binary, l.Bytes, l.Type == "binary"
	case "enum":
		for _, match := range label().FindAllStringSubmatch(l.Detail, -1) {
			c.Labels = append(c.Labels, unescape.Replace(match[1]))
		}
	case "json":
		c.Family, c.Check = sqldb.JSON, sqldb.ParsedJSON(keepsNumber)
	case "uuid":
		c.Family = sqldb.UUID
	}
	return c
}

// keepsNumber reports whether MySQL's JSON, which has 64-bit integers and doubles, holds a number.
func keepsNumber(number string) bool {
	_, signed := strconv.ParseInt(number, 10, 64)
	_, unsigned := strconv.ParseUint(number, 10, 64)
	if signed == nil || unsigned == nil {
		return true
	}
	// A double written with 17 digits is ordinary, and reads back as the same double.
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	value, err := strconv.ParseFloat(number, 64)
	nearest, _, _ := strings.Cut(strconv.FormatFloat(value, 'e', max(len(digits)-1, 0), 64), "e")
	return err == nil && len(digits) <= 17 && strings.Trim(strings.Replace(nearest, ".", "", 1), "-0") == digits
}

// repertoire is nil for a character set that has every character, or that only the database knows.
func repertoire(charset string) func(rune) bool {
	switch charset {
	case "ascii":
		return func(r rune) bool { return r <= unicode.MaxASCII }
	case "latin1":
		return func(r rune) bool {
			_, has := charmap.Windows1252.EncodeRune(r)
			return has
		}
	case "utf8", "utf8mb3", "ucs2":
		return func(r rune) bool { return r <= 0xFFFF }
	}
	return nil
}

// types has no TIMESTAMP, which ends in 2038.
var types = map[schema.Kind]string{
	schema.Boolean: "boolean", schema.Byte: "tinyint", schema.Short: "smallint", schema.Integer: "int", schema.Long: "bigint",
	schema.Float: "float", schema.Double: "double", schema.Binary: "longblob", schema.Date: "date",
	schema.Timestamp: "datetime(6)", schema.TimestampNTZ: "datetime(6)", schema.Struct: "json", schema.Array: "json", schema.Map: "json",
}

var (
	// badStates are the classes of bad data, a broken constraint and a trigger's SIGNAL.
	badStates = []string{"22", "23", "45"}
	// badNumbers have no such class: a cut value, a wrong one, a row too large, no partition for it, a CHECK, and a column left out.
	badNumbers = []uint16{1265, 1366, 1118, 1526, 3819, 1364}
)

func explain(err error) sqldb.Failure {
	if errors.Is(err, mysql.ErrPktTooLarge) {
		const message = "a row is larger than the server's max_allowed_packet"
		return sqldb.Failure{BadRows: true, Message: message, Bare: message}
	}
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return sqldb.Failure{}
	}
	return sqldb.Failure{
		BadRows:   slices.Contains(badStates, string(e.SQLState[:2])) || slices.Contains(badNumbers, e.Number),
		Duplicate: e.Number == 1062, NoTable: e.Number == 1146, Message: e.Message, Bare: fmt.Sprintf("error %d", e.Number),
	}
}
