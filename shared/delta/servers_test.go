package delta

import (
	"fmt"
	"sync"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/blob"
	"github.com/lakedrop/lakedrop/shared/store/s3"
)

func TestRacingWritersOnServers(t *testing.T) {
	t.Run("MinIO", func(t *testing.T) {
		server := testenv.MinIO(t)
		at := must(store.Parse(server.URL("table")))
		race(lakeAt(t, must(s3.Open(t.Context(), at, server.Settings())), at))
	})
	t.Run("Azurite", func(t *testing.T) {
		server := testenv.Azurite(t)
		at := must(store.Parse(server.URL("table")))
		race(lakeAt(t, must(blob.Open(t.Context(), at, server.Settings())), at))
	})
}

func race(l *lake) {
	l.write(0, protocolLine(), metadataLine(ids.Fields, "delta.checkpointInterval=5"))
	var group sync.WaitGroup
	var want []string
	for w := range 4 {
		names := []string{fmt.Sprint(w, "a"), fmt.Sprint(w, "b"), fmt.Sprint(w, "c")}
		want = append(want, names...)
		group.Go(func() {
			writer := l.other()
			for _, name := range names {
				writer.load(name)
				check(writer.table.Checkpoint(l.Context()))
			}
		})
	}
	group.Wait()
	l.cleanUp(5)
	equal(l, "version and files", []any{l.snapshot().Version(), l.live()}, []any{12, want})
}
