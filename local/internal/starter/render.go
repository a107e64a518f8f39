package starter

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
)

const commentColumn = 34

var (
	plainScalar = regexp.MustCompile(`^(\pL|_|\./)[\pL\pN_./-]*$`)
	yamlWord    = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off|y|n)$`)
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
	d.format(f)
	d.line(2, "table:", "")
	d.line(3, "url: "+quote("./"+lake+"/"+p.flow), "a Delta table, created by the first file")
	if declare {
		d.columns(f)
	}
	d.line(2, "reject:", "")
	d.line(3, "threshold: 100%", "at 5%, a file with more bad rows than that loads nothing")
	d.line(2, "archive:", "")
	d.line(3, "url: "+quote("./archive/"+p.flow), "files move to processed/, partial/ or reject/ here")
	return d.Bytes()
}

// format writes what differs from the defaults, and the open questions as lines to uncomment.
func (d *document) format(f *findings) {
	set, usual := f.format, config.DefaultFormat()
	d.line(2, "format:", "")
	for _, setting := range [][3]string{
		{"type", set.Type, usual.Type},
		{"delimiter", set.Delimiter, usual.Delimiter},
		{"encoding", set.Encoding, usual.Encoding},
		{"decimal_mark", set.DecimalMark, usual.DecimalMark},
		{"thousands_mark", set.ThousandsMark, usual.ThousandsMark},
		{dateOrder, set.DateOrder, usual.DateOrder},
	} {
		if setting[1] != setting[2] {
			d.line(3, setting[0]+": "+quote(setting[1]), "")
		}
	}
	if set.Header != nil {
		d.line(3, fmt.Sprint("header: ", *set.Header), "")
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
	if !slices.Equal(set.NullValues, usual.NullValues) {
		var quoted []string
		for _, value := range set.NullValues {
			quoted = append(quoted, quote(value))
		}
		d.line(3, "null_values: ["+strings.Join(quoted, ", ")+"]", "")
	}
	d.line(3, "timezone: "+quote(set.Timezone), "for times without an offset")
	for _, q := range f.questions {
		if example := strconv.Quote(q.column.Example); q.aboutDates() {
			d.line(3, "# date_order: dmy", "FILL IN for "+example+": dmy if the day comes first, else mdy")
		} else {
			d.line(3, `# decimal_mark: ","`, "FILL IN for "+example+": this if the comma starts a fraction,")
			d.line(3, `# thousands_mark: ","`, `or this, with the mark that groups digits`)
		}
	}
}

func (d *document) columns(f *findings) {
	d.line(3, "columns:", "each may add required: true, min, max, allowed or pattern")
	for _, c := range f.columns {
		comment := ""
		if c.Setting != "" {
			comment = "needs format." + c.Setting
		}
		d.line(4, fmt.Sprintf("- {name: %s, type: %s}", quote(c.Field.Name), quote(typeOf(c).String())), comment)
	}
}
