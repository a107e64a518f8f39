package config

import (
	"strings"
	"testing"
)

func TestKeysThatDoNotGoWithAChangeFeed(t *testing.T) {
	for _, c := range []struct{ format, table, says string }{
		{"cdc: goldengate", "mode: merge, keys: [id]", "not a choice"},
		{"cdc: dms", "mode: append", "needs mode: merge or history"},
		{"cdc: dms, type: json", "mode: merge, keys: [id]", "csv or parquet"},
		{"cdc: debezium, header: false", "mode: merge, keys: [id]", "is for CSV"},
		{"cdc: dms", "mode: merge", "needs keys"},
		{"cdc: dms", "mode: merge, keys: [id], sequence_by: at", "does not go with format.cdc"},
		{"cdc: debezium", "mode: merge, keys: [id], order_by: _file_date", "does not go with format.cdc"},
		{"cdc: dms", "mode: history, keys: [id]", "a history of DMS files needs sequence_by"},
		{"cdc: dms", "mode: merge, keys: [id], columns: [{name: _sequence, type: long}]", "adds by itself"},
		{"", `columns: [{name: n, type: "decimal(9,2)", format: base64}]`, "format.cdc: debezium"},
	} {
		_, err := Parse([]byte("flows:\n  f:\n    source: {url: in}\n    format: {"+c.format+"}\n    table: {url: lake, "+c.table+"}\n"), t.TempDir())
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s with %s: got %v, want %q", c.format, c.table, err, c.says)
		}
	}
}
