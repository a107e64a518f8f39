package deltalog

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/functions/internal/flowtest"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Each commit takes a second on a clock that stands still otherwise, so every call that can race does.
func TestRacingCallsWasteOneMergeEachAtMost(t *testing.T) {
	const files = 16
	for _, keys := range []string{"repeated_keys: last", "sequence_by: at"} {
		t.Run(keys, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := flowtest.New(t)
				table := "table: {url: s3://b/table, mode: merge, keys: [id], " + keys + ", columns: [{name: id, type: long}, {name: at, type: long}]}"
				var staged []ledger.Key
				for i := range files {
					name := fmt.Sprint(i, ".csv")
					staged = append(staged, s.Drop(name, fmt.Sprintf("id,at\n1,%d\n", i)))
					s.Must(upload.Created(t.Context(), s.Open(flowtest.Source, table), name, event.Closed{}))
				}
				var mu sync.Mutex
				merges := 0
				s.BeforePut = func(key string) error {
					if strings.HasPrefix(key, "table/_delta_log/0") && strings.HasSuffix(key, ".json") {
						time.Sleep(time.Second)
						mu.Lock()
						defer mu.Unlock()
						merges++
					}
					return nil
				}
				var calls sync.WaitGroup
				for _, key := range staged {
					f := s.Open(flowtest.Source, table)
					calls.Go(func() {
						if err := Staged(t.Context(), f, key); err != nil {
							t.Error(err)
						}
					})
				}
				calls.Wait()
				if settled := len(s.Keys("work/v1/settled")); settled != files || merges >= 2*files {
					t.Errorf("%d of %d files are settled, after %d merges", settled, files, merges)
				}
			})
		})
	}
}
