package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const deliveryFlows = `  spark:
    source: {url: ROOT/landing/spark, min_age: 0s, manifest: {name: _SUCCESS}}
    table: {url: ROOT/tables/spark}
    archive: {url: ROOT/archive/spark}
  redshift:
    source: {url: ROOT/landing/redshift, manifest: {name: '.*manifest', files: entries.url}}
    table: {url: ROOT/tables/redshift}
    archive: {url: ROOT/archive/redshift}
  costs:
    source: {url: ROOT/landing/costs, manifest: {name: '.*-Manifest\.json', files: reportKeys}}
    table: {url: ROOT/tables/costs}
    archive: {url: ROOT/archive/costs}
  exports:
    source: {url: ROOT/landing/exports, manifest: {name: '.*-Manifest\.json', files: dataFiles}}
    table: {url: ROOT/tables/exports}
    archive: {url: ROOT/archive/exports}
  split:
    source: {url: ROOT/landing/split}
    archive: {url: ROOT/archive/split}
    outputs:
      odd: {table: {url: ROOT/tables/odd, skip_when: "id % 2 = 0"}}
      even: {table: {url: ROOT/tables/even, skip_when: "id % 2 = 1"}}
`

// deliveries gives the files of one for each flow, in the layouts that their senders document. Spark's _SUCCESS is left out.
func (r round) deliveries() map[string]string {
	files, parts := map[string]string{}, map[string][]string{}
	var entries []string
	for i := range 3 {
		// The last part makes the amounts decimals, so the others are read again.
		rows := fmt.Sprintf("id,amount\n%d%d,%s\n", r.number, i, []string{"1", "2", "2.5"}[i])
		keys := map[string]string{
			"spark":    fmt.Sprintf("landing/spark/%s/part-%05d-7c1e-c000.csv", r.folder, i),
			"redshift": fmt.Sprintf("landing/redshift/venue_%04d_part_00", i),
			"costs":    fmt.Sprintf("landing/costs/report/20260101-20260201/%s/report-%d.csv", r.folder, i+1),
			"exports":  fmt.Sprintf("landing/exports/export/data/BILLING_PERIOD=2026-01/export-%05d.csv", i+1),
		}
		for flow, key := range keys {
			files[key], parts[flow] = rows, append(parts[flow], key)
		}
		parts["exports"][i] = r.s.bucket.URL(keys["exports"])
		entries = append(entries, fmt.Sprintf(`{"url": %q, "meta": {"content_length": %d, "record_count": 1}}`, r.s.bucket.URL(keys["redshift"]), len(rows)))
	}
	list := func(flow string) []byte {
		text, err := json.Marshal(parts[flow])
		r.must(err)
		return text
	}
	files["landing/redshift/venue_manifest"] = `{"entries": [` + strings.Join(entries, ",") + `], "meta": {"record_count": 3}, "author": {"name": "Amazon Redshift"}}`
	report := fmt.Sprintf(`{"assemblyId": %q, "bucket": "lake", "reportKeys": %s}`, r.folder, list("costs"))
	files["landing/costs/report/20260101-20260201/report-Manifest.json"] = report
	files["landing/costs/report/20260101-20260201/"+r.folder+"/report-Manifest.json"] = report
	files["landing/exports/export/metadata/BILLING_PERIOD=2026-01/export-Manifest.json"] = fmt.Sprintf(`{"executionId": %q, "dataFiles": %s}`, r.folder, list("exports"))
	files["landing/split/"+r.folder+".csv"] = fmt.Sprintf("id\n%[1]d1\n%[1]d2\n", r.number)
	return files
}

// dropDeliveries sends their files in random order, with each event delayed at random. step is as in await.
func (r round) dropDeliveries(step func()) {
	r.s.events.jitter.Store(int64(time.Second / 2))
	defer r.s.events.jitter.Store(0)
	files := r.deliveries()
	keys := slices.Sorted(maps.Keys(files))
	rand.New(rand.NewPCG(uint64(r.number), 7)).Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	for _, key := range append(keys, "landing/spark/"+r.folder+"/_SUCCESS") {
		r.must(r.s.drop(r.Context(), key, []byte(files[key])))
	}
	r.await(step)
	for _, flow := range []string{"spark", "redshift", "costs", "exports"} {
		history, err := r.s.history(r.Context(), flow)
		r.must(err)
		// A cost report has its manifest twice.
		loaded := slices.DeleteFunc(history, func(e ledger.Entry) bool { return flow == "costs" && e.Outcome == ledger.Duplicate })
		if len(loaded) != r.number || slices.ContainsFunc(loaded, func(e ledger.Entry) bool { return e.Outcome != ledger.Processed || e.Parts != 3 || e.RowsLoaded != 3 }) {
			r.Errorf("%s: %s: history %+v", r.folder, flow, history)
		}
		if commits, data := r.keys("tables/"+flow+"/_delta_log"), r.keys("tables/"+flow); len(commits) != r.number || len(data) != 4*r.number {
			r.Errorf("%s: %s: the table has %q", r.folder, flow, data)
		}
	}
}

// checkDeliveries follows both rounds.
func (r round) checkDeliveries(deltaRoot string) {
	var tables []string
	for _, name := range []string{"spark", "redshift", "costs", "exports", "odd", "even"} {
		tables = append(tables, deltaRoot+"tables/"+name)
	}
	got := strings.Fields(strings.ReplaceAll(string(testenv.Python(r.T, readIDs, tables...)), ", ", ","))
	if want := append(slices.Repeat([]string{"[10,11,12,20,21,22]"}, 4), "[11,21]", "[12,22]"); !slices.Equal(got, want) {
		r.Errorf("delta-rs read %s, want %s", got, want)
	}
}
