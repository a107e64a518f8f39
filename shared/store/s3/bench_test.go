package s3

import (
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
)

// BenchmarkStreamedCopy passes 2 GiB through this process, from MinIO to MinIO.
func BenchmarkStreamedCopy(b *testing.B) {
	const size = 2 << 30
	ctx, server := b.Context(), testenv.MinIO(b)
	from, to := newFolder(open(b, server.Bucket, server.Settings())), newFolder(open(b, server.Bucket, server.Settings()))
	draft, err := from.Create(ctx, "file", store.DraftOptions{})
	must(b, err)
	_, err = io.CopyN(draft, rand.NewChaCha8([32]byte{}), size)
	must(b, errors.Join(err, draft.Publish(ctx, store.IfAbsent())))
	b.SetBytes(size)
	for b.Loop() {
		must(b, to.Copy(ctx, from, "file", "", uuid.NewString()))
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "MB-from-system")
}
