package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// countingCloud counts the requests of the functions.
type countingCloud struct {
	awsCloud
	b        *testing.B
	requests atomic.Int64
}

func (c *countingCloud) startFunctions(s *stack) error {
	server, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	if err != nil {
		return err
	}
	minio := httputil.NewSingleHostReverseProxy(server)
	minio.Transport = &http.Transport{MaxIdleConnsPerHost: 100, DisableCompression: true}
	endpoint, err := s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.requests.Add(1)
		minio.ServeHTTP(w, r)
	}))
	if err != nil {
		return err
	}
	c.b.Setenv("AWS_ENDPOINT_URL", endpoint)
	return c.awsCloud.startFunctions(s)
}

// BenchmarkPartsThroughLambda sends a delivery of 100 parts and then one of 1,000. The emulator runs one call of a function at a time.
func BenchmarkPartsThroughLambda(b *testing.B) {
	testenv.Tool(b, "minio")
	testenv.Tool(b, lambdaEmulator)
	c := &countingCloud{b: b}
	s, err := start(b.Context(), c, configuration+deliveryFlows, io.Discard)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := s.stop(); err != nil {
			b.Error(err)
		}
	})
	sent := 0
	for b.Loop() {
		for _, parts := range []int{2, 100, 1000} {
			sent++
			for i := 0; i < parts && err == nil; i++ {
				err = s.bucket.Put(b.Context(), fmt.Sprintf("landing/spark/%d/part-%05d.csv", sent, i), fmt.Appendf(nil, "id,export\n%d,%d\n", i, sent), store.Condition{})
			}
			for s.events.pending.Load() > 0 {
				time.Sleep(pollEvery)
			}
			began := time.Now()
			c.requests.Store(0)
			err = errors.Join(err, s.drop(b.Context(), fmt.Sprintf("landing/spark/%d/_SUCCESS", sent), nil))
			history, waitErr := s.await(b.Context(), "spark", sent)
			if err = errors.Join(err, waitErr); err != nil || !slices.ContainsFunc(history, func(e ledger.Entry) bool { return e.RowsLoaded == int64(parts) }) {
				b.Fatalf("%+v, %v", history, err)
			}
			for s.events.pending.Load() > 0 {
				time.Sleep(pollEvery)
			}
			if parts > 2 {
				b.ReportMetric(time.Since(began).Seconds(), fmt.Sprint("s/", parts))
				b.ReportMetric(float64(c.requests.Load()), fmt.Sprint("requests/", parts))
				b.ReportMetric(largest(b, s, "status", `VmHWM:\s+(\d+)`)*1024/1e6, fmt.Sprint("peak-MB/", parts))
			}
		}
	}
}
