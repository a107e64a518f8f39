// Package catalog spells the SQL that makes a Delta table known by name to a query engine.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Table is a Delta table, and the name that it is to have.
type Table struct {
	// Schema may be empty, for the session's own.
	Schema, Name string
	At           store.Location
	// Account is the storage account of an az:// URL, which does not name it.
	Account string
}

var dialects = map[string]func(Table) ([]string, error){
	"spark": spark, "trino": trino, "athena": athena, "synapse": synapse, "duckdb": duckdb,
}

// Dialects lists the engines' names.
func Dialects() []string { return slices.Sorted(maps.Keys(dialects)) }

// Statements returns a table's statements in one of the Dialects, without their final semicolons.
func Statements(dialect string, t Table) ([]string, error) {
	if text := t.At.String(); !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return nil, errors.New("its table's URL holds a control character or is not UTF-8")
	}
	return dialects[dialect](t)
}

// Script joins statements as the dialect's own client wants them.
func Script(dialect string, statements []string) string {
	end := ";\n"
	if dialect == "synapse" {
		// Its clients send a batch at each GO.
		end = ";\nGO\n"
	}
	return strings.Join(statements, end) + end
}

// quoted doubles the closing mark within text.
func quoted(opening, text, closing string) string {
	return opening + strings.ReplaceAll(text, closing, closing+closing) + closing
}

func literal(text string) string { return quoted("'", text, "'") }

func (t Table) fullName(opening, closing string) string {
	if t.Schema == "" {
		return quoted(opening, t.Name, closing)
	}
	return quoted(opening, t.Schema, closing) + "." + quoted(opening, t.Name, closing)
}

// url spells the table's place for an engine that reads the given stores.
func (t Table) url(engine string, reads ...store.Scheme) (string, error) {
	at := t.At
	switch {
	case !slices.Contains(reads, at.Scheme):
		return "", fmt.Errorf("%s cannot read its table at %s", engine, at)
	case at.Scheme == store.Blob && t.Account == "":
		return "", fmt.Errorf("%s needs the storage account of %s: give it with --account", engine, at)
	case at.Scheme == store.Blob:
		at.Scheme, at.Host = store.ADLS, t.Account+".dfs.core.windows.net"
	case at.Scheme == store.Disk:
		return "file:///" + at.Key, nil
	}
	return at.String(), nil
}

var hadoopStores = []store.Scheme{store.Disk, store.S3, store.Blob, store.ADLS, store.GCS, store.HDFS}

// Spark takes backslashes in a literal, and replaces ${name} anywhere in a statement before it parses.
var sparkEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "$", `\u0024`, ";", `\u003B`)

func spark(t Table) ([]string, error) {
	url, err := t.url("Spark", hadoopStores...)
	if t.At.Scheme == store.S3 {
		url = "s3a" + strings.TrimPrefix(url, "s3")
	}
	return t.inSchema("`", fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s USING DELTA LOCATION '%s'", t.fullName("`", "`"), sparkEscapes.Replace(url))), err
}

func (t Table) inSchema(quote, statement string) []string {
	if t.Schema == "" {
		return []string{statement}
	}
	return []string{"CREATE SCHEMA IF NOT EXISTS " + quoted(quote, t.Schema, quote), statement}
}

func trino(t Table) ([]string, error) {
	url, err := t.url("Trino", hadoopStores...)
	t.Schema = cmp.Or(t.Schema, "default")
	return t.inSchema(`"`, fmt.Sprintf("CALL system.register_table(schema_name => %s, table_name => %s, table_location => %s)",
		literal(t.Schema), literal(t.Name), literal(url))), err
}

// Athena's DDL is Hive's, whose literals take backslashes.
func athena(t Table) ([]string, error) {
	url, err := t.url("Athena", store.S3)
	url = strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(url)
	return t.inSchema("`", fmt.Sprintf("CREATE EXTERNAL TABLE IF NOT EXISTS %s LOCATION '%s' TBLPROPERTIES ('table_type' = 'DELTA')", t.fullName("`", "`"), url)), err
}

func synapse(t Table) ([]string, error) {
	url, err := t.url("Synapse", store.Blob, store.ADLS)
	view := fmt.Sprintf("CREATE OR ALTER VIEW %s AS SELECT * FROM OPENROWSET(BULK %s, FORMAT = 'DELTA') AS [delta]", t.fullName("[", "]"), literal(url+"/"))
	// Under any other collation, which is the default, the view's strings lose what is not Latin. Changing
	// it here would change the database's other views too.
	view = fmt.Sprintf("IF CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)) LIKE '%%UTF8' EXEC(N%s) ELSE RAISERROR(%s, 16, 1)", literal(view),
		literal("The view needs a database with a UTF-8 collation. Run this in one, or first run: ALTER DATABASE CURRENT COLLATE Latin1_General_100_CI_AS_SC_UTF8"))
	if t.Schema == "" {
		return []string{view}, err
	}
	return []string{fmt.Sprintf("IF SCHEMA_ID(%s) IS NULL EXEC(%s)", literal(t.Schema), literal("CREATE SCHEMA "+quoted("[", t.Schema, "]"))), view}, err
}

// DuckDB takes paths and az:// URLs as lakedrop spells them.
func duckdb(t Table) ([]string, error) {
	if t.At.Scheme == store.SFTP || t.At.Scheme == store.HDFS {
		return nil, fmt.Errorf("DuckDB cannot read its table at %s", t.At)
	}
	return t.inSchema(`"`, fmt.Sprintf("CREATE OR REPLACE VIEW %s AS SELECT * FROM delta_scan(%s)", t.fullName(`"`, `"`), literal(t.At.String()))), nil
}
