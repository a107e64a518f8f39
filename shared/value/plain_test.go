package value

import (
	"testing"

	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestPartitionValue(t *testing.T) {
	const null, refused = "(null)", "(refused)"
	for typ, cases := range map[string]map[string]string{
		"string":       {"a%20b": "a%20b", " x ": " x ", "null": "null", "": null, schema.NullPartition: null, "\xff": refused},
		"boolean":      {"TRUE": "true", "false": "false", "1": refused},
		"byte":         {"-128": "-128", "007": "7", "128": refused, "1.0": refused, schema.NullPartition: null},
		"long":         {"9007199254740993": "9007199254740993", "1_000": refused},
		"float":        {"0.1": "0.1", "1e39": refused, "NaN": "NaN"},
		"double":       {"1.0E300": "1e+300", "-inf": "-Infinity", "-0.0": "-0", "0x1p2": refused},
		"decimal(5,2)": {"-.5": "-0.50", "1E+2": "100.00", "1.500": "1.50", "1.239": refused, "1000": refused, "1/2": refused},
		"date":         {"2026-01-31": "2026-01-31", "2026-02-30": refused, "31.01.2026": refused},
		"timestamp": {
			"2026-01-02 03:04:05": "2026-01-02T03:04:05.000000Z", "2026-01-02T03:04:05.12+01:00": "2026-01-02T02:04:05.120000Z",
			"2026-01-02 03:04:05.1234567": refused, "9999-12-31 23:00:00-05": refused,
		},
		"timestamp_ntz": {"2026-01-02T03:04:05.5": "2026-01-02 03:04:05.500000", "2026-01-02T03:04:05Z": refused},
		"array<long>":   {"1": refused},
	} {
		parsed, err := schema.ParseType(typ)
		if err != nil {
			t.Fatal(err)
		}
		for text, want := range cases {
			value, err := PartitionValue(parsed, text)
			got := null
			if err != nil {
				got = refused
			} else if value != nil {
				got = *value
			}
			if got != want {
				t.Errorf("%s %q: got %s, want %s", typ, text, got, want)
			}
		}
	}
}
