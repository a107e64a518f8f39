package config

import (
	"errors"
	"strings"
	"testing"
)

func TestALackingValueBlocksOnlyThoseWhoNeedIt(t *testing.T) {
	const flows = `flows:
  a: {source: {url: "sftp://u@host/in"}, table: {url: ./a}}
  b: {source: {url: ./b}, database: {url: "postgres://u@db/sales", table: t}, notify: {webhook: "https://own", on: [late, blocked]}}
  c: {source: {url: "s3://in/c"}, table: {url: ./c}, format: {skip_rows: 1}, notify: {webhook: "https://own"}}
`
	lookup := func(Reference) (string, error) { return "", errors.New("it is not there") }
	for text, want := range map[string]string{
		strings.Replace(flows, "rows: 1", `rows: "${N}"`, 1):                                           "c",
		flows + `defaults: {format: {skip_rows: "${N}"}}`:                                              "a b",
		flows + `notify: {webhook: "${aws-secret:hook}"}`:                                              "a",
		flows + `stores: [{url: "sftp://u@host/", password: "${file:p}"}]`:                             "a",
		flows + `stores: [{url: "postgres://u@db/sales", password: "${aws-secret:prod/db#password}"}]`: "b",
		flows + `stores: [{url: "s3://in", access_key_id: id, secret_access_key: "${K}"}]`:             "c",
		flows + `stores: [{url: "s3://in", region: "${R}"}, {url: "s3://in/c", region: eu-west-1}]`:    "",
		flows + "work: s3://in/work\n" + `stores: [{url: "s3://in", region: "${R}"}]`:                  "it is not there",
		flows + `stores: [{url: "${U}"}]`:                                                              "it is not there",
		flows + "work: ${azure-secret:http://v/secrets/a}":                                             "an Azure secret is written",
		flows + "work: ${aws-secret:}":                                                                 "an AWS secret is written",
		flows + "work: ${vault:a}":                                                                     "${file:PATH}",
		flows + `defaults: {archive: {url: "./old/{flow}", retention: 6m}}`:                            "m is minutes",
		flows + `defaults: {archive: {url: "./old/{flow}", retention: 0}}`:                             "0 is no time",
	} {
		config, err := (&File{Path: "c.yaml", Text: []byte(text)}).Load(lookup)
		if err != nil {
			if len(want) < len("a b c") || !strings.Contains(err.Error(), want) {
				t.Errorf("%s\ngot %v, want %q", text, err, want)
			}
			continue
		}
		var names []string
		for _, flow := range config.Blocked {
			names = append(names, flow.Name)
			if config.Flows[flow.Name] != nil || flow.Source != nil || flow.Unread.Line == 0 || flow.Notify.Wants(OnLate) || flow.Notify.Wants(OnBlocked) != (flow.Name == "b") {
				t.Errorf("%s\nleaves %+v", text, flow)
			}
		}
		equal(t, text, strings.Join(names, " "), want)
	}
}
