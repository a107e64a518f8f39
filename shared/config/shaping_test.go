package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestExpressionsAreCheckedWithTheirLine(t *testing.T) {
	const start = "flows:\n  f:\n    source: {url: ./in}\n    table:\n      url: ./t\n      columns:\n        - {name: placed_at, type: timestamp}\n" +
		"        - {name: ssn, type: string, from: [person.ssn], store: false}\n"
	const column = "        - "
	for last, want := range map[string]string{
		column + `{name: day, type: date, expr: "date(plced_at)"}`:                                "at character 6, there is no column plced_at: did you mean placed_at?",
		column + `{name: day, type: date, expr: "date(placed_at"}`:                                "at character 15, it ends",
		column + `{name: day, type: date, expr: placed_at}`:                                       "put date() round it",
		column + `{name: day, type: long, expr: "zzz + 1"}`:                                       "declare it under columns",
		column + `{name: day, type: date, expr: ""}`:                                              "is empty",
		column + `{name: day, type: date, expr: "date(placed_at)", from: [d]}`:                    "does not name that",
		column + `{name: day, type: date, expr: "date(placed_at)", value: 2026-01-01}`:            "does not go with",
		column + "{name: a, type: long, expr: b}\n" + column + "{name: b, type: long, expr: a}":   "a, b are made from each other",
		column + `{name: end, type: string, expr: "right(ssn, 4)"}`:                               "comes from ssn, which is private",
		column + `{name: copy, type: string, from: [person.ssn]}`:                                 "comes from ssn, which is private",
		column + `{name: person, type: "struct<name:string,ssn:string>"}`:                         "comes from ssn, which is private",
		column + `{name: person, type: string}`:                                                   "comes from ssn, which is private",
		"      skip_when: placed_at":                                                              "where a condition has to be",
		"      skip_when: placd_at is null":                                                       "did you mean placed_at?",
		"      delete_when: op = = 'D'\n      mode: merge\n      keys: [placed_at]":               "at character 6",
		column + `{name: end, type: string, expr: "right(ssn, 4)", private: false}`:               "",
		column + `{name: end, type: string, expr: "trim(ssn)", hash_key: 0123456789abcdef012345}`: "",
		column + `{name: person, type: "struct<name:string>"}`:                                    "",
		column + `{name: name, type: string, from: [person.name]}`:                                "",
		"      skip_when: _source_line = 2 or ssn is null\n      lineage: true":                   "",
	} {
		_, err := Parse([]byte(start+last+"\n"), t.TempDir())
		if said := fmt.Sprint(err); (err == nil) != (want == "") || err != nil && (!strings.Contains(said, want) || !strings.Contains(said, "line 9")) {
			t.Errorf("%s: got %v, want %s", last, err, want)
		}
	}
}
