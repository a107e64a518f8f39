package retention

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/functions/internal/flowtest"
	"github.com/lakedrop/lakedrop/functions/internal/tabletest"
)

const day = 24 * time.Hour

func TestEachFileGoesAtItsOwnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := tabletest.New(t, "")
		s.Flow = s.Open(flowtest.Source, "archive: {url: s3://b/archive, retention: 30d}", "table: {url: s3://b/table, columns: [{name: id, type: long}, {name: v, type: string}]}")
		left := func(after time.Duration, stop bool, want int) {
			t.Helper()
			time.Sleep(after)
			s.Must(Expire(t.Context(), s.Flow, time.Now(), func() bool { return stop }))
			if got := len(s.Keys("archive")); got != want {
				t.Fatalf("%d files are in the archive, want %d", got, want)
			}
		}
		for n := range batch + 10 {
			time.Sleep(time.Second)
			s.Apply(s.Stage(fmt.Sprint(n, ".csv"), fmt.Sprint(n, ",a")))
		}
		blocked := s.Stage("blocked.csv", "-1,a")
		left(29*day, false, batch+10)
		// A pass that is cut short goes on at once.
		left(2*day, true, 10)
		left(0, true, 0)
		left(5*day, false, 0)
		// Its time counts from its end, and not from when it was read.
		s.Apply(blocked)
		left(29*day, false, 1)
		left(2*day, false, 0)
	})
}
