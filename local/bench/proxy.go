package main

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
)

// proxy stands on the loopback address before an S3 server. It delays and counts requests.
type proxy struct {
	*httptest.Server
	mutex  sync.Mutex
	counts map[string]int
}

func startProxy(target *url.URL, delay time.Duration) *proxy {
	p := &proxy{counts: map[string]int{}}
	// It passes on the Host header, which requests are signed with.
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{MaxIdleConnsPerHost: 100, DisableCompression: true}
	forward.ErrorLog = log.New(io.Discard, "", 0)
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind := r.Method
		if r.URL.Query().Has("list-type") {
			kind = "LIST"
		}
		p.mutex.Lock()
		p.counts[kind]++
		p.mutex.Unlock()
		time.Sleep(delay)
		forward.ServeHTTP(w, r)
	}))
	return p
}

// stop says how many requests there were for each of that many files.
func (p *proxy) stop(files int) string {
	p.Close()
	total, parts := 0, []string{}
	for _, kind := range slices.Sorted(maps.Keys(p.counts)) {
		total += p.counts[kind]
		parts = append(parts, fmt.Sprintf("%.1f %s", float64(p.counts[kind])/float64(files), kind))
	}
	return fmt.Sprintf("%.1f requests a file: %s", float64(total)/float64(files), strings.Join(parts, ", "))
}
