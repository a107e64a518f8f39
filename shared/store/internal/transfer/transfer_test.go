package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/lakedrop/lakedrop/shared/store"
)

func TestPartsGrowToHoldFiveTiBWithinS3sLimits(t *testing.T) {
	var total int64
	for before := range 10_000 {
		size := int64(partSize(before))
		if total += size; size < 5<<20 || size > 5<<30 {
			t.Fatalf("part %d has %d bytes", before+1, size)
		}
	}
	if total < 5<<40 {
		t.Fatalf("10,000 parts hold %d bytes", total)
	}
}

// stalled is a server that takes parts and never answers.
type stalled struct {
	Upload
	inFlight atomic.Int64
	aborted  bool
}

func (*stalled) Begin(context.Context) error { return nil }

func (s *stalled) Send(ctx context.Context, _ Part) error {
	s.inFlight.Add(1)
	defer s.inFlight.Add(-1)
	<-ctx.Done()
	return ctx.Err()
}

func (s *stalled) Abort(ctx context.Context) error {
	s.aborted = s.inFlight.Load() == 0
	return ctx.Err()
}

func TestSlowServerHoldsTheWriterBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		server, written := &stalled{}, make(chan error)
		draft := NewDraft(ctx, server)
		go func() {
			_, err := draft.Write(make([]byte, 2*flightBudget))
			written <- err
		}()
		synctest.Wait()
		if got := server.inFlight.Load(); got != flightBudget/firstPartSize {
			t.Errorf("%d parts are in flight", got)
		}
		cancel()
		if err := <-written; !errors.Is(err, context.Canceled) {
			t.Errorf("Write: error %v", err)
		}
		if err := draft.Discard(ctx); err != nil || !server.aborted {
			t.Errorf("Discard: error %v, aborted after the last part %t", err, server.aborted)
		}
	})
}

func TestReadStaysAFewRangesAheadAndNeverMixesVersions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int64
		zeros := make([]byte, rangeSize)
		// This server ignores the condition, and the object is replaced part of the way through.
		body, err := Read(t.Context(), store.ReadOptions{}, func(_ context.Context, _ string, offset, _ int64) (io.ReadCloser, store.Object, error) {
			requests.Add(1)
			object := store.Object{Size: 100 * rangeSize, Version: "old"}
			if offset >= 6*rangeSize {
				object.Version = "new"
			}
			return io.NopCloser(bytes.NewReader(zeros)), object, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		defer body.Close()
		for _, step := range []struct{ bytes, requests int64 }{{100, 1}, {2*rangeSize - 100, 2 + rangesAhead}} {
			_, err := io.CopyN(io.Discard, body, step.bytes)
			if synctest.Wait(); err != nil || requests.Load() != step.requests {
				t.Fatalf("%d requests, error %v; want %d", requests.Load(), err, step.requests)
			}
		}
		if n, err := io.Copy(io.Discard, body); n != 4*rangeSize || !errors.Is(err, store.ErrChanged) {
			t.Fatalf("%d more bytes, then error %v", n, err)
		}
	})
}
