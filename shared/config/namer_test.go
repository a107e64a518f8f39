package config

import (
	"strings"
	"testing"
	"time"
)

func TestNamer(t *testing.T) {
	name := func(template, value string) (string, error) {
		text := sections["flows.a.copy"] + "input: records\n      temp_dir: ./wip/x/\n      name: '" + template + "'"
		namer, err := mustParse(t, text, ".").Flows["a"].Copy.Namer()
		if err != nil {
			t.Fatal(err)
		}
		return namer.Name(NameData{
			Path: "eu/a.csv", Name: "a.csv", Stem: "a", Ext: ".csv", Flow: "f", ID: "7", Time: time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC),
			Record: map[string]string{"v": value, "Sales Area": "north"},
		})
	}
	for template, want := range map[string]string{
		`{{.Path}}`: "eu/a.csv",
		`{{.Flow}}/{{.Time.Format "2006/01"}}/{{.Stem}}-{{.ID}}{{.Ext}}`: "f/2026/01/a-7.csv",
		`{{index .Record "Sales Area"}}/{{slice .Record.v 0 4}}`:         "north/a..b",
		`wip/x2/{{.Name}}`: "wip/x2/a.csv",
	} {
		if got, err := name(template, "a..bc"); got != want || err != nil {
			t.Errorf("%s gave %q, %v; want %q", template, got, err, want)
		}
	}
	for _, template := range []string{`{{.Record.absent}}.csv`, `{{index .Record "absent"}}.csv`} {
		if got, err := name(template, ""); err == nil || err.Error() != `the record has no field "absent", which copy.name uses` {
			t.Errorf("%s gave %q, %v", template, got, err)
		}
	}
	for value, why := range map[string]string{
		"": "is empty", "/etc/a": "absolute", "C:/a": "absolute", "../a": "leave", "a/../../b": "leave", `..\a`: "backslash",
		"a\x00": "control", "a\nb": "control", "a//b": "empty", "a/": "empty", "./a": "lone dot",
		strings.Repeat("é", 128): "255 bytes", strings.Repeat("a/", 600) + "a": "1024 bytes",
		"wip/x": "temp_dir", "WIP/x/a": "temp_dir", "_lakedrop_tmp/a": "temp_dir",
	} {
		if got, err := name("{{.Record.v}}", value); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q gave %q, %v; want an error that says %s", value, got, err, why)
		}
	}
}
