package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func generated(t *testing.T, name string, rows int) (shape, []byte) {
	t.Helper()
	chosen, _, err := choose([]string{name})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), chosen[0].file)
	if err := chosen[0].generate(path, rows, 1); err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return chosen[0], data
}

func TestCSVInputsAreWhatTheyClaim(t *testing.T) {
	const rows = 1000
	for _, name := range []string{"orders", "wide", "quoted", "bad-rows"} {
		s, data := generated(t, name, rows)
		records, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
		if err != nil || len(records) != 1+rows || len(records[0]) != len(s.columns) {
			t.Fatalf("%s: %d records, %v", name, len(records), err)
		}
		if bad := bytes.Count(data, []byte("\nx")); rows-bad != s.goodRows(rows) {
			t.Errorf("%s: %d bad rows, and %d expected to be good", name, bad, s.goodRows(rows))
		}
		if size := len(data) * s.rows / rows; size < 225e6 || size > 275e6 {
			t.Errorf("%s would have %d bytes at full size, not about 250 MB", name, size)
		}
	}
}

func TestJSONLinesHoldTheSameOrders(t *testing.T) {
	_, text := generated(t, "orders", 200)
	_, lines := generated(t, "jsonl", 200)
	records, _ := csv.NewReader(bytes.NewReader(text)).ReadAll()
	decoder := json.NewDecoder(bytes.NewReader(lines))
	for _, record := range records[1:] {
		var order struct{ Note string }
		if err := decoder.Decode(&order); err != nil || order.Note != record[len(record)-1] {
			t.Fatalf("got %q, %v for %q", order.Note, err, record)
		}
	}
}

func TestSpeedIsAgainstTheFastestPeer(t *testing.T) {
	r := race{results: []result{
		{program: "lakedrop", cost: cost{wall: time.Second}}, {program: "slow", cost: cost{wall: 4 * time.Second}},
		{program: "fast", cost: cost{wall: 2 * time.Second}}, {program: earlierBuild, cost: cost{wall: time.Second}},
	}}
	if r.fastestPeer().program != "fast" || r.speed() != 2 {
		t.Errorf("got %v× against %s", r.speed(), r.fastestPeer().program)
	}
}
