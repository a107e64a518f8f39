package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func fetch(t *testing.T, method, url string) (status int, body string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, url, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// scrape gives each series by its name and its labels' values, as Prometheus' parser reads it.
func scrape(t *testing.T, text string) map[string]float64 {
	t.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	series := map[string]float64{}
	for name, family := range families {
		for _, m := range family.GetMetric() {
			key := name
			for _, label := range m.GetLabel() {
				key += " " + label.GetValue()
			}
			series[key] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
	}
	return series
}

func TestMetricsAgreeWithHistory(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("LAKEDROP_CONFIG", "")
	putFile(t, "lakedrop.yaml", `flows:
  orders: {source: {url: landing, min_age: 0s}, table: {url: lake, columns: [{name: id, type: long}]}, archive: {url: archive}}
  locked: {source: {url: "${file:no-such-secret}"}, table: {url: other}}
  quiet: {source: {url: empty}, table: {url: third}, expect: {every: 1ms}}
`)
	putFile(t, "empty/.keep", "")
	for name, rows := range map[string]string{"private-a": "1\n2\n", "private-b": "3\nprivate\n", "private-c": "private\n"} {
		putFile(t, "landing/"+name+".csv", "id\n"+rows)
	}
	ctx, stop := context.WithCancel(t.Context())
	notes, said := io.Pipe()
	ended := make(chan int)
	go func() {
		code := execute(ctx, []string{"run", "--watch", "--interval", "100ms", "--listen", "127.0.0.1:0"}, io.Discard, said)
		_ = said.Close()
		ended <- code
	}()
	defer func() {
		if stop(); <-ended != 0 {
			t.Error("the watch did not end with 0")
		}
	}()
	first, _ := bufio.NewReader(notes).ReadString('\n')
	go io.Copy(io.Discard, notes) //nolint:errcheck // It ends with the watch.
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(first)
	if address == "" {
		t.Fatal(first)
	}

	var text string
	var got map[string]float64
	settled := func() bool {
		waiting, measured := got["lakedrop_waiting_files orders"]
		return got["lakedrop_files_total orders processed"]+got["lakedrop_files_total orders partial"]+got["lakedrop_files_total orders reject"] == 3 &&
			measured && waiting == 0 && got["lakedrop_blocked locked"] == 1 && got["lakedrop_late quiet"] == 1
	}
	// One scrape more, since the rows of the last file may be counted just after it.
	for deadline, last := time.Now().Add(time.Minute), false; !last; time.Sleep(50 * time.Millisecond) {
		last = settled()
		_, text = fetch(t, http.MethodGet, "http://"+address+"/metrics")
		if got = scrape(t, text); time.Now().After(deadline) {
			t.Fatal(text)
		}
	}
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || problems != nil || strings.Contains(text, "private") {
		t.Errorf("%v %v in\n%s", err, problems, text)
	}
	want := map[string]float64{}
	history, _ := runHere(t, 0, "history", "--json")
	for line := range strings.Lines(history) {
		var e ledger.Entry
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatal(err)
		}
		want["lakedrop_files_total orders "+string(e.Outcome)]++
		want["lakedrop_rows_total orders loaded"] += float64(e.RowsLoaded)
		want["lakedrop_rows_total orders rejected"] += float64(e.RowsRejected)
		if e.Outcome.Loaded() {
			want["lakedrop_arrival_to_commit_seconds orders"]++
		}
	}
	maps.DeleteFunc(got, func(key string, value float64) bool { return value == 0 || !strings.Contains(key, " orders") })
	if !maps.Equal(got, want) || want["lakedrop_rows_total orders loaded"] != 3 {
		t.Errorf("got %v, want %v", got, want)
	}

	for request, want := range map[string]int{"GET /healthz": 200, "GET /": 404, "GET /debug/pprof/": 404, "POST /metrics": 405, "DELETE /healthz": 405} {
		method, path, _ := strings.Cut(request, " ")
		if status, _ := fetch(t, method, "http://"+address+path); status != want {
			t.Errorf("%s: got %d, want %d", request, status, want)
		}
	}
	_, refusal := runHere(t, 2, "run", "--watch", "--listen", address)
	wantText(t, refusal, "--listen "+address, "choose another address")
	runHere(t, 2, "run", "--watch", "--listen", "9464")
	runHere(t, 2, "run", "--listen", address)
}
