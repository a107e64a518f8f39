package e2e

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestAFileThatIsOpenedAfterItWasReadStaysInTheSource(t *testing.T) {
	const read = "id\n1\n"
	// The writer comes before the copy to the archive, or between that and the removal.
	for _, moment := range []string{"copy", "delete"} {
		for _, more := range []string{"", "2\n"} {
			s := diskSite(t)
			s.flow(fromLanding, "table: {url: @/lake, resend: replace}", toArchive)
			s.put("landing/a.csv", read)
			var writer *os.File
			s.inject(func(call, key string) bool {
				if call == moment && strings.HasSuffix(key, ".csv") && writer == nil {
					writer, _ = os.OpenFile(s.root.URL("landing/a.csv"), os.O_WRONLY|os.O_APPEND, 0)
				}
				return false
			})
			first := s.run(ledger.Processed)[0]
			s.run()
			equal(t, "the source", s.files("landing"), "a.csv")
			_, err := writer.WriteString(more)
			must(t, errors.Join(err, writer.Close()))
			equal(t, "the archived bytes", []string{s.get(first.ArchivedTo)}, read)

			want := ledger.Processed
			if more == "" {
				want = ledger.Duplicate
			}
			equal(t, "the bytes archived next", []string{s.get(s.run(want)[0].ArchivedTo)}, read+more)
			equal(t, "the source", s.files("landing"))
			equal(t, "rows", query(t, s.root.URL("lake"), "select id from t order by id"), strings.Fields("1 "+more)...)
		}
	}
}
