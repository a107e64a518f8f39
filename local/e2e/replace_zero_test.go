package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

func TestZeroIsOnePartitionWhateverItsSign(t *testing.T) {
	for _, kind := range []string{"float", "double"} {
		s := diskSite(t)
		s.flow(fromLanding, toArchive, "table: {url: @/lake, columns: [{name: id, type: long}, {name: p, type: "+kind+"}], partition_by: [p], mode: replace_partitions}")
		s.sendText("1.csv", 1, "id,p\n1,0.0\n2,-0.0\n3,1.5\n")
		s.run(ledger.Processed)
		s.sendText("2.csv", 2, "id,p\n4,-0.0\n")
		second := s.run(ledger.Processed)[0]
		s.has("3", "4")
		s.ask(ledger.Undone, second.ID, undo)
		s.has("1", "2", "3")
		s.sendText("0.csv", 0, "id,p\n5,0\n")
		s.run(ledger.Skipped)

		// A change of sign does not shrink the partition.
		for minute, zero := range []string{"0", "-0", "0"} {
			s.sendText(fmt.Sprintf("large%c.csv", 'a'+minute), 3+minute, "id,p\n"+strings.Repeat(fmt.Sprintf("%d,%s\n", 6+minute, zero), 30))
			s.run(ledger.Processed)
		}
		equal(t, "rows", query(t, s.root.URL("lake"), "select id, count(*) from t group by id order by id"), "3|1", "8|30")
	}
}
