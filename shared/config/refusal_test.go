package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// refusal is a configuration whose faulty line ends in #!, with the key and words that its error must have.
type refusal struct{ text, key, words string }

func (r refusal) check(t *testing.T, dir string) {
	t.Helper()
	_, err := Parse([]byte(r.text), dir)
	line := 1 + slices.IndexFunc(strings.Split(r.text, "\n"), func(line string) bool { return strings.HasSuffix(line, "#!") })
	fault, ok := errors.AsType[*Error](err)
	if !ok || fault.Key != r.key || fault.Line != line || !strings.Contains(fault.Message, r.words) {
		t.Errorf("%s\n got %v\nwant line %d: %s: …%s…", r.text, err, line, r.key, r.words)
	} else if strings.Contains(strings.ToLower(err.Error()), "hunter") {
		t.Errorf("%s\nshows a secret: %v", r.text, err)
	}
}

// Each of these ends where one more key of the section can follow.
var sections = map[string]string{
	"":                         minimal,
	"flows.a.source":           "flows:\n  a:\n    table: {url: lake}\n    source:\n      url: in\n      ",
	"flows.a.source.listing":   "flows:\n  a:\n    table: {url: lake}\n    source:\n      url: in\n      listing:\n        url: l\n        ",
	"flows.a.format":           minimal + "    format:\n      ",
	"flows.a.reject":           minimal + "    reject:\n      ",
	"flows.a.archive":          minimal + "    archive:\n      ",
	"flows.a.table":            minimal + "      ",
	"flows.a.table.columns[0]": minimal + "      columns:\n        - name: c\n          ",
	"flows.a.copy":             "flows:\n  a:\n    source: {url: in}\n    copy:\n      url: out\n      ",
	"stores[0]":                minimal + "stores:\n  - url: s3://b\n    ",
	"notify":                   minimal + "notify:\n  webhook: https://127.0.0.1/hunter2\n  ",
}

func TestBadSettings(t *testing.T) {
	t.Setenv("SECRET", "Hunter2(://{{")
	for section, settings := range map[string]map[string]string{
		"": {
			"flow: {}": "did you mean flows?", "colour: red": "use one of work, ", "flows: {}": "already set on line 1",
			"work: sftp://u@h/w": "SFTP", "work: ~/w": "${HOME}", "work: ${LAKEDROP_UNSET}": "LAKEDROP_UNSET is not set",
			"work: ${A:-hunter2}": "${NAME}", "work:": "has no value", "work: [a]": "single value", "stores: s3": "a list", "notify: x": "keys and values",
			"retry_after: 5": "length of time", "retry_after: -1s": "length of time", "retry_after: 999999d": "length of time",
			"retry_after: 1d-1h": "length of time", "retry_after: ${SECRET}": "the variable's value", "notify: {}": "either",
		},
		"flows.a.source": {
			"recursive: maybe": "true nor false", "recursive: ${SECRET}": "true nor false", "filter: '*.csv'": `.*\.csv`, "filter: a)(b": "regular expression",
			"filter: *.csv": "needs quotes", "filter: ''": "empty", "filter: ${SECRET}": "not shown", "filter_mode: file_only": "did you mean files_only?",
			"date_order: dmy": "under a flow's format", "threshold: 5%": "under a flow's reject",
			"tracking: none": "entities, timestamps", "max_age: 99ms": "100ms", "max_age: 0s": "100ms", "url: again": "already set",
		},
		"flows.a.source.listing": {"format: yaml": "not a choice", "template: x": "format: text"},
		"flows.a.format": {
			"type: orc": "not a choice", "type: ${SECRET}": "not a choice", "delimiter: ab": "the characters themselves", `delimiter: '"'`: "the quote", "delimiter: |": "needs quotes",
			"encoding: utf-9": "WHATWG", "encoding: iso-2022-kr": "WHATWG", "skip_rows: -1": "negative", "skip_footer: -1": "negative", "skip_rows: 1.5": "whole number",
			"null_values: NULL": "a list", "decimal_mark: x": `"." or ","`, "thousands_mark: 0": "no digit",
			"date_order: iso": "dmy, mdy", "timezone: Local": "every machine", "timezone: ''": "every machine", "timezone: Mars/Base": "Europe/Berlin",
		},
		"flows.a.reject": {"threshold: 101%": "no threshold", "threshold: 0.05": "no threshold", "threshold: ''": "no threshold", "threshold: ${SECRET}": "no threshold"},
		"flows.a.archive": {
			"url: hdfs:///a": "an HDFS URL looks like", "url: ftp://h/a": "unknown URL scheme", "url: s3:/b/a": "needs ://", "url: ''": "missing",
			"url: sftp://u:hunter2@h/a": "password", "url: ${SECRET}": "not shown",
		},
		"flows.a.table":            {"new_columns: keep": "not a choice", "duplicates: no": "not a choice", "schema_file: absent.json": "absent.json", "fields: []": "unknown key"},
		"flows.a.table.columns[0]": {"type: text": "unknown type", "type: decimal(40,2)": "precision", "type: struct<a:long,A:long>": "name of its own", "type: ${SECRET}": "not shown"},
		"flows.a.copy": {
			"conflict: skip": "not a choice", "input: rows": "not a choice", "compression: zstd": "not a choice",
			"temp_dir: ../t": "leave the target", "temp_dir: /tmp": "absolute", "temp_dir: .": "lone dot", "temp_dir: ''": "empty",
			"name: '{{.Path'": "unclosed", "name: '{{.Nmae}}'": "Nmae", "name: '{{.Record.a}}'": "input: records", "name: '../{{.Name}}'": "leave the target",
			"name: {{.Path}}": "", "name: ${SECRET}": "not shown", "command: []": "no program", "command: scan --quick": "a list", "command_timeout: 0s": "longer",
		},
		"stores[0]": {"endpoint: localhost:9000": "http://", "password: *hunter2": "needs quotes", "password: !hunter2 x": "needs quotes", "password: a${hunter2": "$${"},
		"notify":    {"key: hunter2": "event_grid", "on: []": "no outcome", "headers: {'Bearer hunter2': x}": "header's name"},
	} {
		for setting, words := range settings {
			name, _, _ := strings.Cut(setting, ":")
			r := refusal{sections[section] + setting + " #!\n", child(section, name), words}
			if words == "" {
				r.key, r.words = "", "single quotes"
			}
			r.check(t, t.TempDir())
		}
	}
}

func TestBadColumns(t *testing.T) {
	for _, r := range []refusal{
		{"type: long", "name", "needs one"},
		{"name: Signed Up, type: long", "name", "signed_up"},
		{"name: ID, type: long", "name", "ignores case"},
		{"name: c", "type", "missing"},
		{"name: c, type: decimal(12,2), min: 0", "type", `type: "decimal(12,2)"`},
		{"name: c, type: map<string,long>", "type", "in quotes"},
		{"name: c, type: string, min: a", "min", "does not suit"},
		{"name: c, type: boolean, max: true", "max", "does not suit"},
		{"name: c, type: array<long>, allowed: [1]", "allowed", "does not suit"},
		{"name: c, type: long, pattern: a", "pattern", "does not suit"},
		{"name: c, type: long, format: '%Y'", "format", "does not suit"},
		{"name: c, type: date, format: dd/MM/yyyy", "format", "strftime"},
		{"name: c, type: date, format: '%Y-%m-%Q'", "format", "strftime"},
		{"name: c, type: date, format: '%d/%M/%Y'", "format", "a month"},
		{"name: c, type: timestamp, format: '%F %I:%M'", "format", "%I only with %p"},
		{"name: c, type: string, pattern: '(?=a)'", "pattern", "regular expression"},
		{"name: c, type: long, min: 1.5", "min", "not a value"},
		{"name: c, type: long, min: 0x10", "min", "not a value"},
		{"name: c, type: byte, max: 128", "max", "not a value"},
		{"name: c, type: double, min: 1e-400", "min", "not a value"},
		{"name: c, type: float, max: 1e39", "max", "not a value"},
		{"name: c, type: 'decimal(4,2)', min: 0.001", "min", "not a value"},
		{"name: c, type: 'decimal(4,2)', min: -100", "min", "not a value"},
		{"name: c, type: date, min: 2026-02-30", "min", "ISO 8601"},
		{"name: c, type: timestamp_ntz, min: '2026-02-01T00:00:00Z'", "min", "ISO 8601"},
		{"name: c, type: long, min: 10, max: 9", "max", "below min"},
		{"name: c, type: date, min: 2026-02-02, max: 2026-02-01", "max", "below min"},
		{"name: c, type: string, allowed: []", "allowed", "empty"},
		{"name: c, type: long, allowed: [1, two]", "allowed[1]", "not a value"},
		{"name: c, type: boolean, allowed: [ja]", "allowed[0]", "true or false"},
	} {
		r.text = minimal + "      columns:\n        - {name: id, type: long}\n        - {" + r.text + "} #!\n"
		r.key = "flows.a.table.columns[1]." + r.key
		r.check(t, t.TempDir())
	}
}

func TestBadShapes(t *testing.T) {
	const (
		columns  = minimal + "      columns: [{name: id, type: long}, {name: tags, type: array<string>}]\n      "
		register = "flows:\n  a:\n    table:\n      url: lake\n      register: true\n"
	)
	refusals := []refusal{
		{"#!", "flows", "empty"},
		{"work: w #!", "flows", "at least one"},
		{"- a #!", "", "keys and values"},
		{minimal + "work: \xe9 #!", "", "UTF-8"},
		{minimal + "---\nwork: w #!", "", "second YAML document"},
		{minimal + "work: a\tb #!", "", "holds a tab"},
		{minimal + "work: \"a\tb\" #!", "", "holds a tab"},
		{minimal + "work: " + strings.Repeat("[", 1000) + " #!", "", "nested"},
		{strings.Repeat("- ", 1000) + "#!", "", "nested"},
		{minimal + "\twork: w #!", "", "not valid YAML"},
		{minimal + "stores:\n  - password: \"hunter2 #!", "", "not valid YAML"},
		{minimal + "stores:\n  - password: |hunter2 #!\n    url: x", "", "not valid YAML"},
		{minimal + "stores:\n  - {url: 's3://b', password: a,hunter2} #!", "stores[0].password", "in quotes"},
		{minimal + "stores:\n  - region: r #!", "stores[0].url", "missing"},
		{minimal + "stores:\n  - url: s3://b\n  - url: s3a://b/ #!", "stores[1].url", "same URL"},
		{minimal + "    format: &f #!\n      <<: *f", "flows.a.format", "into itself"},
		{minimal + "  a: {} #!", "flows.a", "already set on line 2"},
		{minimal + "  A: {} #!", "flows.A", "only in case"},
		{minimal + "  b: #!\n    source: {url: x}", "flows.b", "a table or a copy"},
		{minimal + "  b: #!\n    table: {url: x}", "flows.b.source", "missing"},
		{minimal + "    copy: {url: x} #!", "flows.a.copy", "not both"},
		{minimal + "    archive: #!", "flows.a.archive.url", "missing"},
		{minimal + "  b:\n    source: {url: x}\n    table: {url: 'sftp://u@h/t'} #!", "flows.b.table.url", "SFTP"},
		{sections["flows.a.source"] + "min_age: 2h\n      max_age: 1h #!", "flows.a.source.max_age", "min_age"},
		{sections["flows.a.source.listing"] + "format: text\n        template: '{{.Size}}' #!", "flows.a.source.listing.template", ".Length"},
		{columns + "schema_file: s.json #!", "flows.a.table.schema_file", "not both"},
		{columns + "partition_by: [day] #!", "flows.a.table.partition_by[0]", "declared"},
		{columns + "partition_by: [id, ID] #!", "flows.a.table.partition_by[1]", "twice"},
		{columns + "partition_by: [tags] #!", "flows.a.table.partition_by[0]", "array"},
		{minimal + "      columns: [{name: id, type: long}]\n      partition_by: [id] #!", "flows.a.table.partition_by", "every column"},
		{register + "    source: {url: in} #!", "flows.a.source", "register"},
		{register + "    archive: {url: done} #!", "flows.a.archive", "register"},
		{register + "    reject: {threshold: 1} #!", "flows.a.reject", "register"},
		{register + "      lineage: true #!", "flows.a.table.lineage", "register"},
		{register + "      columns: [{name: id, type: long, min: 1}] #!", "flows.a.table.columns[0].min", "register"},
		{minimal + "notify: {webhook: hunter2} #!", "notify.webhook", "http://"},
		{minimal + "notify: {event_grid: 'http://hunter2'} #!", "notify.event_grid", "https://"},
		{minimal + "notify: {event_grid: 'https://t', headers: {a: hunter2}} #!", "notify.headers", "webhook"},
		{sections["notify"] + "on: [rejected] #!", "notify.on[0]", "did you mean reject?"},
		{sections["notify"] + `headers: {A: "hunter2\n"} #!`, "notify.headers.A", "line break"},
	}
	for _, name := range []string{"a/b", "..", ".a", "a.", "a b", `a\b`, "nul", strings.Repeat("x", 65)} {
		refusals = append(refusals, refusal{minimal + "  '" + name + "': {} #!", "flows." + name, "becomes a folder"})
	}
	for _, r := range refusals {
		r.check(t, t.TempDir())
	}
}

func TestAliasesCannotMultiplyWithoutBound(t *testing.T) {
	text := minimal + "    format: &f0 {trim: true}\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("  f%d: {format: &f%d {<<: [%s*f0]}}\n", i, i, strings.Repeat(fmt.Sprintf("*f%d, ", i-1), 10))
	}
	if _, err := Parse([]byte(text), "."); err == nil || !strings.Contains(err.Error(), "aliases expand") {
		t.Errorf("got %v", err)
	}
}
