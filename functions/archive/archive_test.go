package archive

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/internal/flowtest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestSettled(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		// keeps says that the flow has no archive, resent that the sender overwrites the file after it
		// was read, and vacuumed that its data file goes before the commit.
		keeps, resent, vacuumed bool
		outcome                 ledger.Outcome
		// archived holds the folder and extension of each file in the archive.
		archived []string
		stays    bool
		warning  string
	}{
		"processed":   {text: "id\n1\n", outcome: ledger.Processed, archived: []string{"processed.csv"}},
		"partial":     {text: "id\n1\nx\n", outcome: ledger.Partial, archived: []string{"partial.csv", "partial.jsonl"}},
		"unreadable":  {text: "", outcome: ledger.Reject, archived: []string{"reject.csv", "reject.jsonl"}},
		"no archive":  {text: "id\n1\n", keeps: true, outcome: ledger.Processed, stays: true},
		"overwritten": {text: "id\n1\n", resent: true, outcome: ledger.Processed, stays: true, warning: "not archived"},
		"superseded":  {text: "id\n1\n", vacuumed: true, outcome: ledger.Superseded, stays: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := flowtest.New(t)
			keys := []string{flowtest.Source, flowtest.Table, flowtest.Archive}
			if c.keeps {
				keys = keys[:2]
			}
			f, key := s.Open(keys...), s.Drop("a.csv", c.text)
			s.Must(upload.Created(t.Context(), f, "a.csv", event.Closed{}))
			if c.resent {
				s.Drop("a.csv", "id\n2\n")
			}
			if c.vacuumed {
				s.Must(s.Delete(t.Context(), "table/"+s.Keys("table")[0], ""))
			}
			s.Must(deltalog.Staged(t.Context(), f, key))
			// The event comes twice.
			s.Must(Settled(t.Context(), f, key))
			s.Must(Settled(t.Context(), f, key))

			e, err := f.Ledger.History(t.Context(), key)
			if s.Must(err); e.Outcome != c.outcome || !strings.HasPrefix(strings.Join(e.Warnings, ""), c.warning) {
				t.Errorf("history has %+v", e)
			}
			var archived []string
			for _, key := range s.Keys("archive") {
				folder, _, _ := strings.Cut(key, "/")
				archived = append(archived, folder+path.Ext(key))
			}
			if stays := s.Keys("in") != nil; !slices.Equal(archived, c.archived) || stays != c.stays {
				t.Errorf("the archive has %q and the source %q", archived, s.Keys("in"))
			}
			if c.outcome == ledger.Superseded {
				s.WantMarkers(ledger.Listed)
			} else {
				s.WantMarkers()
			}
		})
	}
}
