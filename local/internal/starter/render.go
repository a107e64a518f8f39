package starter

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
)

const commentColumn = 34

var (
	plainScalar = lazy.Compile(`^(\pL|_|\./)[\pL\pN_./-]*$`)
	yamlWord    = lazy.Compile(`^(?i:null|true|false|yes|no|on|off|y|n)$`)
)

// quote spells text as a YAML value that the configuration reads back as it is.
func quote(text string) string {
	if plainScalar.MatchString(text) && !yamlWord.MatchString(text) {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$${"))
}

type document struct{ bytes.Buffer }

func (d *document) line(depth int, text, comment string) {
	text = strings.Repeat("  ", depth) + text
	if comment != "" {
		text = fmt.Sprintf("%-*s # %s", commentColumn, text, term.Escape(comment))
	}
	d.WriteString(text + "\n")
}

func render(p places, f *findings, declare bool) []byte {
	var d document
	d.line(0, "# Paths are relative to this file. After a change, `lakedrop check FILE` tries it out.", "")
	d.line(0, "flows:", "")
	d.line(1, quote(p.flow)+":", "")
	d.line(2, "source:", "")
	d.line(3, "url: "+quote("./"+p.source), "or s3://, abfss://, az://, gs://, sftp://")
	if declare && f.format.CDC == "" {
		d.offerPattern(p.landedName)
	}
	d.format(f)
	d.line(2, "table:", "")
	d.line(3, "url: "+quote("./"+lake+"/"+p.flow), "a Delta table, created by the first file")
	d.line(3, "# types: widen", "a number that its column cannot hold then widens it, and rejects no row")
	if f.format.CDC != "" {
		d.feed(f)
	} else {
		d.line(3, "# resend: replace", "Is a name that is sent again a correction? Then take the # off, and set")
		d.line(3, "# file_id: true", "threshold to 0. As it stands, a file that repeats rows of its name is asked")
	}
	if declare {
		d.columns(f)
	} else if f.undeclared {
		d.offerColumns(f)
	}
	if declare && f.format.CDC == "" {
		d.offerDateColumn(p.landedName)
	}
	d.line(2, "reject:", "")
	d.line(3, "# threshold: 100%", "at 5%, a file with more bad rows than that loads nothing")
	d.accept(f)
	d.line(2, "archive:", "")
	d.line(3, "url: "+quote("./archive/"+p.flow), "files move to processed/, partial/ or reject/ here")
	return d.Bytes()
}

// format writes what differs from the defaults, and the open questions as lines to uncomment.
func (d *document) format(f *findings) {
	set, usual := f.format, config.DefaultFormat()
	d.line(2, "format:", "")
	usual.CDC = set.CDC
	usual.FollowFeed(func(string) bool { return false })
	usual.CDC = ""
	defaults := textSettings(&usual)
	for i, setting := range textSettings(&set) {
		if *setting.value != *defaults[i].value && *setting.value != "" {
			d.line(3, setting.key+": "+quote(*setting.value), "")
		}
	}
	d.decrypt(set.Decrypt)
	if set.ExcelText {
		d.line(3, "excel_text: true", "")
	}
	if set.Header != nil {
		d.line(3, fmt.Sprint("header: ", *set.Header), "")
	}
	if set.HeaderRows > 0 {
		d.line(3, fmt.Sprint("header_rows: ", set.HeaderRows), "")
	}
	if set.SkipRows > 0 {
		d.line(3, fmt.Sprint("skip_rows: ", set.SkipRows), "")
	}
	if set.SkipFooter > 0 {
		d.line(3, fmt.Sprint("skip_footer: ", set.SkipFooter), "")
	}
	if set.Trim != usual.Trim {
		d.line(3, fmt.Sprint("trim: ", set.Trim), "")
	}
	d.list("null_values", set.NullValues, usual.NullValues)
	d.list("true_values", set.TrueValues, nil)
	d.list("false_values", set.FalseValues, nil)
	zone := "timezone: " + quote(set.Timezone)
	if set.Timezone == usual.Timezone {
		zone = "# " + zone
	}
	d.line(3, zone, "for times without an offset")
	for _, c := range f.open {
		switch example := strconv.Quote(c.Example); c.Setting {
		case question.Format:
		case question.DateOrder:
			d.line(3, "# date_order: dmy", "FILL IN for "+example+": dmy if the day comes first, else mdy")
		case question.SubMicrosecond:
			d.line(3, "# sub_microsecond: cut", "FILL IN for "+example+": this drops the digits below the microsecond")
		default:
			d.line(3, `# decimal_mark: ","`, "FILL IN for "+example+": this if the comma starts a fraction,")
			d.line(3, `# thousands_mark: ","`, `or this, with the mark that groups digits`)
		}
	}
	for _, q := range f.left {
		for _, answer := range q.Answers {
			for _, setting := range answer.Settings {
				if key, found := strings.CutPrefix(setting.Key, "format."); found && !answer.Once {
					d.line(3, "# "+key+": "+setting.Value, "FILL IN if "+answer.If)
				}
			}
		}
	}
}

// accept keeps the answers that the user has given with a flag, and that no line under format says.
func (d *document) accept(f *findings) {
	var keys []string
	for _, key := range f.decided {
		if !bytes.Contains(d.Bytes(), []byte("\n      "+key+": ")) {
			keys = append(keys, string(key))
		}
	}
	if len(keys) > 0 {
		d.line(2, "accept: ["+strings.Join(keys, ", ")+"]", "")
	}
}

func (d *document) list(key string, values, usual []string) {
	if slices.Equal(values, usual) {
		return
	}
	var quoted []string
	for _, value := range values {
		quoted = append(quoted, quote(value))
	}
	d.line(3, key+": ["+strings.Join(quoted, ", ")+"]", "")
}

// offerColumns lists them as comments, which answer no question.
func (d *document) offerColumns(f *findings) {
	var listed document
	listed.columns(f)
	d.line(3, "# FILL IN the type and the format of each date, time and decimal, and then take the # off these lines.", "")
	for line := range strings.Lines(listed.String()) {
		d.line(3, "# "+strings.TrimSuffix(line[len("  ")*3:], "\n"), "")
	}
}

func (d *document) columns(f *findings) {
	d.line(3, "columns:", "each may add required: true, min, max, allowed, pattern, from or expr")
	d.line(4, "# inferred: true marks a guess, under which a value such as 007 for a number is rejected.", "")
	for _, c := range f.columns {
		_, comment := doubtWhole(c)
		if c.Setting == question.Format {
			comment = "FILL IN a format for " + strconv.Quote(c.Example)
		} else if c.Setting != "" {
			comment = "needs format." + string(c.Setting)
		}
		keys := "name: " + quote(c.Field.Name) + ", type: " + quote(typeOf(c).String())
		if c.Format != "" {
			keys += ", format: " + quote(c.Format)
		}
		if c.Unit != "" {
			keys += ", unit: " + quote(c.Unit)
		}
		if currency := c.Field.Marks().Currency; currency != "" {
			keys += ", currency: " + quote(currency)
		}
		d.line(4, "- {"+keys+place(f.format.Spans, c.Source)+", inferred: true}", comment)
	}
}
