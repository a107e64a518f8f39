package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

// distantCloud has 20 ms between the functions and their bucket.
type distantCloud struct {
	awsCloud
	b        *testing.B
	requests atomic.Int64
	staged   atomic.Int64
	// committed gets the number of requests so far, whenever a log entry has been stored.
	committed chan int64
}

func (c *distantCloud) startFunctions(s *stack) error {
	minio := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(c.minio.Endpoint, "http://")})
	endpoint, err := s.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := c.requests.Add(1)
		time.Sleep(20 * time.Millisecond)
		minio.ServeHTTP(w, r)
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/staged/") {
			c.staged.Add(1)
		}
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/_delta_log/") && strings.HasSuffix(r.URL.Path, ".json") {
			c.committed <- n
		}
	}))
	if err != nil {
		return err
	}
	c.b.Setenv("AWS_ENDPOINT_URL", endpoint)
	return c.awsCloud.startFunctions(s)
}

func startDistant(b *testing.B) (*distantCloud, *stack) {
	testenv.Tool(b, "minio")
	testenv.Tool(b, lambdaEmulator)
	c := &distantCloud{b: b, committed: make(chan int64, backlog)}
	s, err := start(b.Context(), c, configuration, io.Discard)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := s.stop(); err != nil {
			b.Error(err)
		}
	})
	return c, s
}

// backlog is how many files BenchmarkBacklog drops at once.
const backlog = 100

// BenchmarkBacklog counts the requests of small files that wait for warm functions. The emulator has one
// instance of upload, which deltalog keeps up with. So it is run again with deltalog held until all files are staged.
func BenchmarkBacklog(b *testing.B) {
	c, s := startDistant(b)
	sent := 0
	send := func(files int, held bool) (requests, commits float64) {
		deltalog, wait := &c.functions["deltalog"].call, func(done func() bool) {
			for limit := time.Now().Add(5 * time.Minute); !done(); time.Sleep(pollEvery) {
				if time.Now().After(limit) {
					b.Fatal("the functions have not finished")
				}
			}
		}
		if held {
			deltalog.Lock()
		}
		for range files {
			if sent++; s.drop(b.Context(), fmt.Sprintf("landing/orders/%d.csv", sent), fmt.Appendf(nil, "id,amount\n%d,1.00\n", sent)) != nil {
				b.Error("a file could not be dropped")
			}
		}
		if held {
			func() {
				defer deltalog.Unlock()
				wait(func() bool { return c.staged.Load() == int64(sent) })
			}()
		}
		if _, err := s.await(b.Context(), "orders", sent); err != nil {
			b.Fatal(err)
		}
		wait(func() bool { return s.events.pending.Load() == 0 })
		for ; len(c.committed) > 0; commits++ {
			<-c.committed
		}
		return float64(c.requests.Swap(0)), commits
	}
	send(1, false)
	for b.Loop() {
		for name, held := range map[string]bool{"running": false, "held": true} {
			requests, commits := send(backlog, held)
			b.ReportMetric(requests/backlog, "requests/file-"+name)
			b.ReportMetric(backlog/commits, "files/commit-"+name)
		}
	}
}

// BenchmarkArrivalToCommit sends small files through warm functions, one at a time, and reports medians.
func BenchmarkArrivalToCommit(b *testing.B) {
	c, s := startDistant(b)
	var took, toCommit, inAll []int64
	send := func() {
		n := len(took)
		if err := s.drop(b.Context(), fmt.Sprintf("landing/orders/%d.csv", n), fmt.Appendf(nil, "id,amount\n%d,1.00\n", n)); err != nil {
			b.Fatal(err)
		}
		arrived := time.Now()
		select {
		case requests := <-c.committed:
			took, toCommit = append(took, time.Since(arrived).Milliseconds()), append(toCommit, requests)
		case <-time.After(time.Minute):
			b.Fatal("no commit")
		}
		if _, err := s.await(b.Context(), "orders", n+1); err != nil {
			b.Fatal(err)
		}
		inAll = append(inAll, c.requests.Swap(0))
	}
	send()
	for b.Loop() {
		send()
	}
	b.ReportMetric(float64(took[0]), "cold-ms")
	for unit, values := range map[string][]int64{"ms-to-commit": took[1:], "requests-to-commit": toCommit[1:], "requests": inAll[1:]} {
		slices.Sort(values)
		b.ReportMetric(float64(values[len(values)/2]), unit)
	}
}
