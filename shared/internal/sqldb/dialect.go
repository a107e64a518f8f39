// Package sqldb has what differs between SQL databases: how each spells things, what its columns
// can hold, and how rows get into it.
package sqldb

import (
	"cmp"
	"context"
	"crypto/x509"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"os"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Dialects are those that the program links, by URL scheme. Each adds itself when its package is imported.
var Dialects = map[string]*Dialect{}

// Dialect is one kind of database.
type Dialect struct {
	// Connect makes no connection yet. With roots, a connection is encrypted and verified against them,
	// whatever the address says. Without, that is the default for an address which is not local.
	Connect func(a dburl.Address, password string, roots *x509.CertPool) (driver.Connector, error)
	// Unverified and Plain are the options of a URL that do without verifying, and without encryption.
	Unverified, Plain string
	// ASCII, if set, gives the parameter for a text that is compared with a char or varchar.
	ASCII func(text string) any
	// Quote makes any name an identifier, and Parameter spells the n-th, from 1.
	Quote     func(name string) string
	Parameter func(n int) string
	// MaxName is the length, in bytes, past which a name is refused or, with CutsNames, cut.
	MaxName   int
	CutsNames bool

	// Isolation is that of every transaction, and Begin are the statements that start one.
	Isolation sql.IsolationLevel
	Begin     []string
	// Savepoints says that a transaction can go on after a statement has failed. RepeatsReads says that it does
	// not see what was committed since its first query, and that waiting for a key locks the keys around it.
	Savepoints, RepeatsReads bool
	// Finish are the statements after which a commit can no longer fail for the rows' sake.
	Finish []string
	// Lock is a query that gives 1 once nobody else is creating a table. The lock ends with the connection.
	Lock string
	// CreateCommits says that CREATE TABLE commits what came before it, even if it fails.
	CreateCommits bool

	// Schema is a query for the schema of a table, whose bare name is its parameter.
	Schema string
	// Columns is a query for a [Listed] of each column, in order, of the tables with a schema and
	// a name, in any case. Column says what such a column holds.
	Columns string
	Column  func(Listed, LookUp) (Column, error)
	// QuickColumns, if set, is tried first. It may find only the name as it is spelled.
	QuickColumns string
	// Cascades is a query for the foreign keys by which a DELETE from the table with a schema and a name
	// changes other rows. A row has the key's name, the other schema, table and column, and this table's column.
	Cascades string
	// MakeDurable says what to do about a table that is not Transactional.
	MakeDurable string
	// Type spells the type of a new column, and TableOptions follows a new table's columns.
	Type         func(schema.Type) string
	TableOptions string

	Editing Editing

	// NewBulk returns the way in for the rows of a batch, whose columns are those given.
	NewBulk func(table string, columns []Column, batch *column.Batch) Bulk
	// Explain classifies an error of the driver.
	Explain func(err error) Failure
}

// LookUp gives the one text that a query of the catalog finds.
type LookUp func(query string) (string, error)

// Simply is the Column of a dialect whose listing says all.
func Simply(describe func(Listed) Column) func(Listed, LookUp) (Column, error) {
	return func(l Listed, _ LookUp) (Column, error) { return describe(l), nil }
}

// Spelling is the Type of a dialect that has a name for decimals, and stores as text the kinds that types lacks.
func Spelling(types map[schema.Kind]string, decimal, text string) func(schema.Type) string {
	return func(t schema.Type) string {
		if t.Kind == schema.Decimal {
			return fmt.Sprintf("%s(%d,%d)", decimal, t.Precision, t.Scale)
		}
		return cmp.Or(types[t.Kind], text)
	}
}

// Bulk sends a batch to a table.
type Bulk interface {
	// Encode does what needs no connection.
	Encode()
	// Send returns how many of the rows the database says that it has not inserted.
	Send(ctx context.Context, conn *sql.Conn, tx *sql.Tx) (dropped int64, err error)
}

// Failure is what an error of the driver means.
type Failure struct {
	// BadRows says that the database refused the data, and would again.
	BadRows bool
	// Duplicate is a key that is taken, and NoTable a table that certainly does not exist.
	Duplicate, NoTable bool
	// Message is the database's own, and Bare says what it can without any value.
	Message, Bare string
}

// Authorities reads the certificates in a file, as PEM or DER. Without a file it returns nil, which stands for the system's.
func Authorities(caFile string) (*x509.CertPool, error) {
	if caFile == "" {
		return nil, nil
	}
	content, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if one, err := x509.ParseCertificate(content); err == nil {
		roots.AddCert(one)
	} else if !roots.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("%s holds no certificate in PEM or DER form", caFile)
	}
	return roots, nil
}
