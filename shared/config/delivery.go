package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// Decrypt has the keys for files that arrive as OpenPGP messages.
type Decrypt struct {
	// KeyFile has the secret keys. Key is their armoured text, in its place.
	KeyFile string `yaml:"key_file"`
	Key     string `yaml:"key"`
	// Passphrase unlocks the keys, and opens a message that is encrypted with a passphrase alone.
	Passphrase string `yaml:"passphrase"`
	// SignerFile has the public keys of which one must have signed each file. Signer is their armoured text.
	SignerFile string `yaml:"signer_file"`
	Signer     string `yaml:"signer"`
}

// Span is the place of a column in a fixed-width line, in characters or bytes from 1, with both ends included.
type Span struct {
	Name            string
	First, Last     int
	ImpliedDecimals int
	Overpunch       bool `json:",omitempty"`
}

// The most characters in a fixed-width line, and the most digits in a number.
const maxPlace, maxDigits = 16 << 20, 38

// MemberPattern matches the names of the members to load. Without members it matches all.
func (f *Format) MemberPattern() (*regexp.Regexp, error) { return wholeMatch(cmp.Or(f.Members, ".*")) }

// TrailerPattern matches the last line. It is nil if there is no trailer.
func (f *Format) TrailerPattern() (*regexp.Regexp, error) { return optionalMatch("", f.Trailer) }

// SheetPattern matches the names of the sheets to load, in any case as a spreadsheet does. It is nil without sheets.
func (f *Format) SheetPattern() (*regexp.Regexp, error) { return optionalMatch("(?i)", f.Sheets) }

// LinePattern matches the records that are rows, of however many lines. It is nil without lines.
func (f *Format) LinePattern() (*regexp.Regexp, error) { return optionalMatch("(?s)", f.Lines) }

// HasLines reports whether a type of file is read line by line.
func HasLines(fileType string) bool {
	return fileType == CSV || fileType == JSONLines || fileType == Fixed
}

func optionalMatch(flags, pattern string) (*regexp.Regexp, error) {
	if pattern == "" {
		return nil, nil
	}
	return wholeMatch(flags + pattern)
}

// InBytes is the value of positions under which at counts bytes.
const InBytes = "bytes"

var positionUnits = []string{"characters", InBytes}

// checkDelivery checks the keys of a format that say what a file is wrapped in, and how it ends.
func (c *checker) checkDelivery(key string, f *Format) {
	for _, setting := range [][2]string{{"members", f.Members}, {"sheet", f.Sheet}, {"sheets", f.Sheets}, {"lines", f.Lines}, {"trailer", f.Trailer}} {
		if at := child(key, setting[0]); c.has(at) && setting[1] == "" {
			c.fail(at, "is empty")
		}
	}
	if _, err := f.MemberPattern(); err != nil {
		c.failWith(child(key, "members"), `not a regular expression (RE2; write .*\.csv, not *.csv)`, err)
	}
	c.checkTrailer(child(key, "trailer"), f)
	c.checkSheets(key, f)
	switch _, err := f.LinePattern(); {
	case err != nil:
		c.failWith(child(key, "lines"), "not a regular expression (RE2)", err)
	case f.Lines != "" && (f.Records != "" || f.Type != "" && !HasLines(f.Type)):
		c.fail(child(key, "lines"), "is for CSV, JSON Lines and fixed-width files, which are read line by line")
	}
	if at := child(key, "positions"); f.Positions != "" || c.has(at) {
		c.oneOf(at, f.Positions, positionUnits)
		// The flags of a replay leave the type to the flow.
		if f.Type != Fixed && (f.Type != "" || !f.Containers) {
			c.fail(at, "says what at counts, and needs type: fixed")
		}
	}
	if f.Type == Workbook || f.Type == Fixed {
		c.checkUnused(key, f)
	}
	if f.Decrypt != nil {
		c.checkDecrypt(child(key, "decrypt"), f.Decrypt)
	}
	for _, span := range f.Spans {
		c.checkSpan(child(key, "at"), child(key, "at"), span)
	}
}

func (c *checker) checkSheets(key string, f *Format) {
	at := child(key, "sheet")
	if f.Sheets != "" {
		at = child(key, "sheets")
	}
	switch _, err := f.SheetPattern(); {
	case err != nil:
		c.failWith(at, "not a regular expression (RE2; write .*, not *)", err)
	case f.Sheet != "" && f.Sheets != "":
		c.fail(at, "give sheet or sheets, not both")
	case f.Sheet+f.Sheets != "" && f.Type != Workbook && (f.Type != "" || f.Members == "" && !f.Containers):
		c.fail(at, "is for workbooks, which need type: xlsx")
	}
}

func (c *checker) checkTrailer(key string, f *Format) {
	pattern, err := f.TrailerPattern()
	switch {
	case err != nil:
		c.failWith(key, "not a regular expression (RE2)", err)
	case pattern == nil:
	case f.Type == JSON || f.Type == Parquet || f.Type == Avro || f.Type == XML:
		c.fail(key, "is for files that are read line by line, and type is %s", f.Type)
	case pattern.SubexpIndex("rows") < 0 && slices.ContainsFunc(pattern.SubexpNames(), func(name string) bool { return name != "" }):
		c.fail(key, `only a group named rows is checked, and there is none: write (?P<rows>\d+)`)
	}
}

// checkUnused refuses the keys of CSV that a workbook or a fixed-width file has no use for.
func (c *checker) checkUnused(key string, f *Format) {
	isBook := f.Type == Workbook
	for _, setting := range []struct {
		name string
		set  bool
	}{
		{"delimiter", f.Delimiter != ""}, {"encoding", isBook && !strings.EqualFold(f.Encoding, "utf-8")},
		{"quote", f.Quote != quotes[0]}, {"escape", f.Escape != escapes[0]}, {"line_end", f.LineEnd != lineEnds[0]},
		{"comment", isBook && f.Comment != ""}, {"short_rows", isBook && f.ShortRows != shortRowModes[0]},
		{"header", !isBook && f.Header != nil && *f.Header},
	} {
		if setting.set && setting.name == "header" {
			c.fail(child(key, "header"), "a fixed-width file's columns go by their places: pass over its header with skip_rows")
		} else if setting.set {
			c.fail(child(key, setting.name), "does not go with type: %s", f.Type)
		}
	}
}

// checkDecrypt reads no key: one that cannot be read holds up its own flow only.
func (c *checker) checkDecrypt(key string, d *Decrypt) {
	if *d == (Decrypt{}) {
		c.fail(key, "needs a key_file, a key, a passphrase or a signer")
	}
	for _, keys := range []struct {
		name, text string
		file       *string
	}{{"key", d.Key, &d.KeyFile}, {"signer", d.Signer, &d.SignerFile}} {
		textKey, fileKey := child(key, keys.name), child(key, keys.name+"_file")
		switch {
		case c.has(textKey) && keys.text == "":
			c.fail(textKey, "is empty")
		case c.has(fileKey) && *keys.file == "":
			c.fail(fileKey, "is empty")
		case *keys.file == "":
		case keys.text != "":
			c.fail(textKey, "give %s or %[1]s_file, not both", keys.name)
		case strings.Contains(*keys.file, "-----BEGIN"):
			c.fail(fileKey, "is a path: the key's own text goes in %s", keys.name)
		default:
			*keys.file = c.absolute(fileKey, *keys.file)
		}
	}
}

func (c *checker) checkSpan(atKey, decimalsKey string, span Span) {
	if span.First < 1 || span.Last < span.First || span.Last > maxPlace {
		c.fail(atKey, "must be the column's first and last character, counted from 1, as in [1, 10]")
	}
	if span.ImpliedDecimals < 0 || span.ImpliedDecimals > maxDigits {
		c.fail(decimalsKey, "must be from 0 to %d", maxDigits)
	}
}

// checkFlowDelivery holds the format against the rest of the flow, and fills in its Spans.
func (c *checker) checkFlowDelivery(key string, flow *Flow) {
	f := &flow.Format
	var columns []Column
	columnsKey := key + ".table.columns"
	if flow.Table != nil {
		columns = flow.Table.Columns
	}
	if flow.Database != nil {
		columns, columnsKey = flow.Database.Columns, key+".database.columns"
	}
	for i, column := range columns {
		c.checkPlace(element(columnsKey, i), f, column)
	}
	if f.Type == Fixed && len(f.Spans) == 0 {
		c.fail(key+".format.type", "fixed needs the table's columns, each with its place, as in {name: id, type: long, at: [1, 10]}")
	}
	if flow.Copy == nil {
		return
	}
	if f.Records != "" {
		c.fail(key+".format.records", "would do nothing, since a copy takes a file's bytes or its lines as they are")
	}
	if f.Lines != "" {
		c.fail(key+".format.lines", "is for a table or a database: a copy delivers every line")
	}
	// A copy also reads records to count them.
	records := flow.Copy.Input == "records" || flow.Source != nil && flow.Source.Control != nil && flow.Source.Control.Rows != ""
	for _, setting := range []struct {
		name string
		set  bool
	}{{"members", f.Members != ""}, {"type", f.Type == Workbook}, {"decrypt", f.Decrypt != nil && !records}, {"trailer", f.Trailer != "" && !records}} {
		if setting.set && records {
			c.fail(key+".format."+setting.name, "a copy takes records from CSV and JSON Lines files only")
		} else if setting.set {
			c.fail(key+".format."+setting.name, "would do nothing, since the copy delivers the file's bytes as they are")
		}
	}
}

func (c *checker) checkPlace(key string, f *Format, column Column) {
	at, decimals := key+".at", key+".implied_decimals"
	switch {
	case f.Type != Fixed || !column.InFile():
		for _, unused := range []string{at, decimals} {
			if c.has(unused) {
				c.fail(unused, "is for a column that is read from a file with format.type: fixed")
			}
		}
		return
	case len(column.From) > 0:
		c.fail(key+".from", "a fixed-width file has no names: give the column's place with at")
	case column.At == nil:
		c.fail(at, "is missing: give the column's first and last character, as in at: [1, 10]")
	}
	span := Span{Name: column.Name, ImpliedDecimals: column.ImpliedDecimals, Overpunch: column.Format == value.Overpunch}
	if len(column.At) == 2 {
		span.First, span.Last = column.At[0], column.At[1]
	}
	c.checkSpan(at, decimals, span)
	if t, err := schema.ParseType(column.Type); err == nil && span.ImpliedDecimals > 0 && t.Kind != schema.Decimal && t.Kind != schema.Float && t.Kind != schema.Double {
		c.fail(decimals, "needs a type with a fraction, such as decimal(12,%d)", span.ImpliedDecimals)
	}
	f.Spans = append(f.Spans, span)
}
