package convert

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

const exportedColumns = `[{name: id, type: long}, {name: n, type: long}, {name: amount, type: "decimal(38,10)"}, {name: ratio, type: double},
  {name: day, type: date}, {name: at, type: timestamp}, {name: flag, type: boolean}, {name: note, type: string}]`

// awkwardTexts go in the last column, where a line end follows them.
var awkwardTexts = []string{
	"", " ", " padded ", "a\tb", "\t", "a,b", `"`, `"open`, `say "hi"`, `""`, "it's", `\`, `D:\new\table\`, `\\N`, `\.`, "a\\\nb",
	"two\nlines", "\n", "cr\rinside", "ends in cr\r", "crlf\r\nboth", "\b\f\v\x1a\x01", "# no comment", "--", "null", "é日本🙂", "\ufeff",
}

// extremeValues are the columns between id and note, as both databases take them and as they read back.
var extremeValues = [][]string{
	{"-9223372036854775808", "-9999999999999999999999999999.9999999999", "-1.7976931348623157e+308", "0001-01-01", "1000-01-01T00:00:00.000001Z", "false"},
	{"9223372036854775807", "9999999999999999999999999999.9999999999", "5e-324", "9999-12-31", "9999-12-31T23:59:59.999999Z", "true"},
	{"0", "0.0000000001", "0.30000000000000004", "2024-02-29", "1883-11-18T12:00:00Z", "true"},
	{null, null, null, null, null, null},
}

// fillExported inserts a row for each text, by its bytes in hex so that no escape is involved, and gives the rows.
func fillExported(t *testing.T, db *emulator.Database, create, fromHex string, texts []string) (rows []string) {
	t.Helper()
	statements := []string{create}
	for id, text := range append(slices.Clone(texts), null) {
		values := extremeValues[id%len(extremeValues)]
		rows = append(rows, fmt.Sprintf("%d|%s|%s", id, strings.Join(values, "|"), text))
		literals := []string{fmt.Sprint(id)}
		for _, value := range values {
			switch value {
			case null, "true", "false":
				literals = append(literals, strings.Replace(value, null, "NULL", 1))
			default:
				literals = append(literals, "'"+strings.NewReplacer("T", " ", "Z", "").Replace(value)+"'")
			}
		}
		if literals = append(literals, fmt.Sprintf(fromHex, text)); text == null {
			literals[len(literals)-1] = "NULL"
		}
		statements = append(statements, "INSERT INTO t VALUES ("+strings.Join(literals, ", ")+")")
	}
	if _, err := db.Query(t.Context(), strings.Join(statements, ";\n")+";"); err != nil {
		t.Fatal(err)
	}
	return rows
}

func clientOutput(t *testing.T, db *emulator.Database, args ...string) string {
	t.Helper()
	out, err := db.Client(t.Context(), args...).Output()
	if err != nil {
		t.Fatal(args, err)
	}
	return string(out)
}

func wantExport(t *testing.T, content, format string, rows []string) {
	t.Helper()
	for _, size := range []int{7, 1 << 20} {
		got := loadText(t, content, flowOf(t, format, strings.ReplaceAll(exportedColumns, "\n", "")), cutInto(size, 2))
		if got.wantClean(t, rows...); len(got.Warnings) > 0 {
			t.Errorf("%s: %q", format, got.Warnings)
		}
	}
}

// The settings in these tests are those of docs/exports.md.
func TestPostgreSQLExports(t *testing.T) {
	db := testenv.PostgreSQL(t)
	rows := fillExported(t, db, "CREATE TABLE t (id bigint, n bigint, amount numeric(38,10), ratio float8, day date, at timestamptz, flag boolean, note text)",
		"convert_from(decode('%x', 'hex'), 'UTF8')", append(awkwardTexts, "NULL"))
	export := func(options string) string {
		// Before standard time, this zone's offset has seconds.
		return clientOutput(t, db, "-c", "SET timezone = 'America/St_Johns'", "-c", "COPY (SELECT * FROM t ORDER BY id) TO STDOUT "+options)
	}
	const text = "delimiter: tab, quote: none, escape: backslash, trim: false, null_values: []"
	wantExport(t, export(""), "{header: false, "+text+"}", rows)
	wantExport(t, export("(HEADER)"), "{"+text+"}", rows)
	wantExport(t, export("(FORMAT csv, HEADER)"), "{trim: false}", rows)
	wantExport(t, export("(FORMAT csv, HEADER, FORCE_QUOTE *, QUOTE '''', DELIMITER '|')"), `{quote: "'"}`, rows)
	wantWords(t, "what is said", loadText(t, export("(HEADER)")).said(), "format.")
}

func TestMariaDBExports(t *testing.T) {
	db := testenv.MariaDB(t)
	rows := fillExported(t, db, "CREATE TABLE t (id bigint, n bigint, amount decimal(38,10), ratio double, day date, at datetime(6), flag boolean, note text)",
		"CONVERT(X'%x' USING utf8mb4)", append(awkwardTexts, "nul\x0012", `\N`))
	const query, escapes = "SELECT * FROM t ORDER BY id", "escape: backslash, trim: false, "
	outfile := func(name, options string) string {
		path := filepath.Join(db.Dir(), name)
		clientOutput(t, db, "-e", query+" INTO OUTFILE '"+path+"' CHARACTER SET utf8mb4 "+options)
		return readSample(t, path)
	}
	wantExport(t, outfile("tabs", ""), "{header: false, "+escapes+"null_values: [], delimiter: tab, quote: none, line_end: lf}", rows)
	wantExport(t, outfile("csv", `FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '"'`), "{header: false, "+escapes+`null_values: [], delimiter: ","}`, rows)
	wantExport(t, outfile("bars", `FIELDS TERMINATED BY '||' LINES TERMINATED BY '\r\n'`),
		"{header: false, "+escapes+`null_values: [], delimiter: "||", quote: none, line_end: crlf}`, rows)
	wantExport(t, clientOutput(t, db, "--batch", "-e", query), "{"+escapes+`null_values: ["NULL"], delimiter: tab, quote: none, line_end: lf}`, rows)
}
