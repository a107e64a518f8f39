package metrics

import (
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestLinesOfAFileThatHasEnded(t *testing.T) {
	event := flow.Event{Flow: "f", Source: "private.csv", Took: 1500 * time.Millisecond, Ended: &ledger.Entry{Source: "private.csv", Outcome: ledger.Processed, RowsLoaded: 9}}
	logged := func(spell Spelling) string {
		var text strings.Builder
		ToLog(slog.New(slog.NewJSONHandler(&text, nil)), spell)(event)
		return regexp.MustCompile(`"time":.*?"msg":"metric",|"Timestamp":\d{13},`).ReplaceAllString(text.String(), "")
	}
	const aws = `{"_aws":{"CloudWatchMetrics":[{"Namespace":"lakedrop","Dimensions":`
	for got, want := range map[string]string{
		logged(Plain): `{"name":"lakedrop_files_total","value":1,"flow":"f","outcome":"processed"}
{"name":"lakedrop_rows_total","value":9,"flow":"f","kind":"loaded"}
{"name":"lakedrop_arrival_to_commit_seconds","value":1.5,"flow":"f"}
`,
		logged(Embedded): aws + `[["flow","outcome"]],"Metrics":[{"Name":"lakedrop_files_total","Unit":"Count"}]}]},"lakedrop_files_total":1,"flow":"f","outcome":"processed"}
` + aws + `[["flow","kind"]],"Metrics":[{"Name":"lakedrop_rows_total","Unit":"Count"}]}]},"lakedrop_rows_total":9,"flow":"f","kind":"loaded"}
` + aws + `[["flow"]],"Metrics":[{"Name":"lakedrop_arrival_to_commit_seconds","Unit":"Seconds"}]}]},"lakedrop_arrival_to_commit_seconds":1.5,"flow":"f"}
`,
	} {
		if got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}
