package listing

import (
	"encoding/csv"
	"io"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/internal/listline"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

var (
	formulaStart = lazy.Compile(`^([\t\r]|[\s"]*[=+\-@])`)
	plainNumber  = lazy.Compile(`^[+-]?\d+([.,]\d+)?$`)
)

// SafeCell puts an apostrophe before text that a spreadsheet would run as a formula. It does so
// after each semicolon too, because that is where a spreadsheet starts a cell in many countries.
func SafeCell(text string) string {
	parts := strings.Split(text, ";")
	for i, part := range parts {
		if formulaStart.MatchString(part) && !plainNumber.MatchString(part) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func writeCSV(w io.Writer, entries iter.Seq[Entry]) error {
	out := csv.NewWriter(w)
	if err := out.Write([]string{"filename", "path", "owner", "group", "last_modified", "length", "replication", "permissions"}); err != nil {
		return err
	}
	for e := range entries {
		d := e.withText(SafeCell).flat()
		modified, length := strconv.FormatInt(d.LastModified, 10), strconv.FormatInt(d.Length, 10)
		if err := out.Write([]string{d.Filename, d.Path, d.Owner, d.Group, modified, length, d.Replication, d.Permissions}); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func writeText(w io.Writer, template string, entries iter.Seq[Entry]) error {
	line, err := listline.Parse(template)
	if err != nil {
		return err
	}
	for e := range entries {
		if err := line.Execute(w, e.withText(escapeControls).flat()); err != nil {
			return err
		}
		if _, err := io.WriteString(w, "\n"); err != nil {
			return err
		}
	}
	return nil
}

// escapeControls keeps a name from starting a line of its own, or steering a terminal.
func escapeControls(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// flat is the entry for the formats that have no null.
func (e Entry) flat() listline.Data {
	orEmpty := func(text *string) string {
		if text == nil {
			return ""
		}
		return *text
	}
	data := listline.Data{
		Filename: e.Filename, Path: e.Path, Owner: orEmpty(e.Owner), Group: orEmpty(e.Group),
		LastModified: e.LastModified, Length: e.Length, Permissions: orEmpty(e.Permissions),
	}
	if e.Replication != nil {
		data.Replication = strconv.Itoa(int(*e.Replication))
	}
	return data
}
