package config

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/expr"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// The columns that lineage adds, and that of file_id.
const (
	SourceFileColumn = "_source_file"
	SourceLineColumn = "_source_line"
	LoadedAtColumn   = "_loaded_at"
	FileIDColumn     = "_file_id"
)

// AddedFields are the columns that lineage, file_id and rescue add.
func (r *Rows) AddedFields() (fields []schema.Field) {
	add := func(name string, kind schema.Kind) {
		fields = append(fields, schema.Field{Name: name, Type: schema.Type{Kind: kind}, Nullable: true})
	}
	if r.Lineage {
		add(SourceFileColumn, schema.String)
		add(SourceLineColumn, schema.Long)
		add(LoadedAtColumn, schema.Timestamp)
	}
	if r.FileID {
		add(FileIDColumn, schema.String)
	}
	if r.NewColumns == RescueNewColumns {
		add(RescuedColumn, schema.String)
	}
	return append(fields, r.Feed.stored()...)
}

// HashKeyMetadata is where a hashed column keeps the fingerprint of its key.
const HashKeyMetadata = "lakedrop.hashKeyFingerprint"

// MissingColumns says what becomes of a file that lacks a column which is not required.
type MissingColumns string

// The values of missing_columns.
const (
	WarnOfMissingColumns MissingColumns = "warn"
	RejectMissingColumns MissingColumns = "reject"
)

var missingColumnModes = []string{string(WarnOfMissingColumns), string(RejectMissingColumns)}

// Constant reports whether the column has one value for all of a file's rows.
func (c Column) Constant() bool { return c.FromPath != "" || c.Value != "" }

// InFile reports whether the column is read from a file's content.
func (c Column) InFile() bool { return !c.Constant() && (c.Expr == "" || expr.Names(c.Expr, c.Name)) }

// PathPattern compiles the source's pattern. It is nil if there is none.
func (s *Source) PathPattern() (*regexp.Regexp, error) {
	if s == nil || s.Pattern == "" {
		return nil, nil
	}
	return wholeMatch(s.Pattern)
}

// fingerprint tells keys apart, and gives none away.
func fingerprint(key string) json.RawMessage {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(HashKeyMetadata))
	return fmt.Appendf(nil, `"%x"`, mac.Sum(nil)[:8])
}

// field is the column as the table has it.
func (c Column) field(t schema.Type) schema.Field {
	field := schema.Field{Name: c.Name, Type: t, Nullable: !c.Required}
	if c.HashKey != "" {
		field.Metadata = map[string]json.RawMessage{HashKeyMetadata: fingerprint(c.HashKey)}
	}
	return field.WithMarks(c.Marks())
}

// Marks are what a table that gets the column is to remember of it.
func (c Column) Marks() schema.Marks {
	marks := schema.Marks{Inferred: c.Inferred, Currency: c.Currency}
	if c.Inferred {
		marks.Unit = strings.TrimSpace(c.Unit)
	}
	return marks
}

// checkValueSource checks where one column's values come from, and where they go.
func (c *checker) checkValueSource(key string, column Column, t schema.Type) {
	given := ""
	for _, source := range []struct {
		name  string
		empty bool
	}{{"from", len(column.From) == 0 || slices.Contains(column.From, "")}, {"from_path", column.FromPath == ""}, {"value", column.Value == ""}} {
		at := child(key, source.name)
		switch {
		case !c.has(at):
			continue
		case source.empty:
			c.fail(at, "is empty")
		case given != "":
			c.fail(at, "a column has one source of values, and this one has %s too", given)
		}
		given = source.name
	}
	if column.Constant() && t.Nested() {
		c.fail(child(key, given), "cannot fill a struct, array or map")
	}
	if column.Value != "" && column.Format != "" {
		c.fail(key+".format", "does not go with value, which is written in ISO 8601")
	}
	if t.Kind != schema.Binary {
		c.ruleValue(key+".value", column.Value, t)
	}
	switch at := key + ".hash_key"; {
	case !c.has(at):
	case column.HashKey == "":
		c.fail(at, "is empty: without a secret key, anyone could find a value from its hash by trying")
	case t.Kind != schema.String:
		c.fail(at, "needs the type string, as the table gets the hash in hex")
	case !column.Stored():
		c.fail(at, "does not go with store: false, which leaves the column out")
	}
	if column.Privacy != nil && *column.Privacy && !column.Masked() {
		c.fail(key+".private", "does not say how: give the column a hash_key, or store: false")
	}
	if column.Masked() && column.Constant() && (column.Stored() || !column.Public()) {
		c.fail(child(key, given), "cannot be kept private by hash_key or store: false, since it stands in the file's path or in this file")
	}
}

// checkValueSources checks the columns against each other.
func (c *checker) checkValueSources(key string, table *Rows) {
	if c.has(key + ".missing_columns") {
		c.oneOf(key+".missing_columns", string(table.MissingColumns), missingColumnModes)
	}
	for i, column := range table.Columns {
		if table.FileID && strings.EqualFold(column.Name, FileIDColumn) {
			c.fail(element(key+".columns", i)+".name", "file_id adds this column: leave it out here")
		}
	}
	switch {
	case len(table.Columns) == 0:
	case !slices.ContainsFunc(table.Columns, func(column Column) bool { return !column.Constant() }):
		c.fail(key+".columns", "all have from_path or value: declare the file's own columns too")
	case len(table.Fields) == 0:
		c.fail(key+".columns", "all have store: false, so the table would have none")
	}
}

// checkPathPattern catches a misspelt group. Any other name may be that of a NAME=value folder.
func (c *checker) checkPathPattern(key string, source *Source, columnsKey string, columns []Column) {
	pattern, err := source.PathPattern()
	if err != nil {
		c.failWith(key+".source.pattern", "not a regular expression (RE2)", err)
	}
	if pattern == nil {
		return
	}
	for i, column := range columns {
		name, at := column.FromPath, element(columnsKey, i)+".from_path"
		if name == "" || pattern.SubexpIndex(name) >= 0 || strings.Contains(source.Pattern, name+"=") {
			continue
		}
		if near := Nearest(name, pattern.SubexpNames()); near != "" {
			c.fail(at, "source.pattern has no group %s; did you mean %s?", c.quote(at, name), near)
		} else if !strings.ContainsAny(source.Pattern, "/.") {
			c.fail(at, "source.pattern has no group %s: write one as (?P<name>…)", c.quote(at, name))
		}
	}
}
