package upload

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestAnArchivedFileKeepsItsWholeEnding(t *testing.T) {
	for _, ending := range []string{".csv", ".jsonl.gz", ".jsonl.gzip", ".json.zstd", ".ndjson.BZ2"} {
		r := &ledger.Record{Key: ledger.Key{ID: "id", Attempt: 1}}
		r.Source.Key = "in/a" + ending
		if got := archiveName(r, r.Source); !strings.HasSuffix(got, "/in/a.id"+ending) {
			t.Errorf("a%s is archived as %s", ending, got)
		}
	}
}
