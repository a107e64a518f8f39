package azure_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator/adlssim"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
)

// behind puts a check before the simulation. A request that fails it gets 400.
func behind(t *testing.T, sim *adlssim.Server, accepts func(*http.Request) bool) store.Settings {
	account, err := url.Parse(sim.Endpoint)
	is(t, err, nil)
	next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: account.Host})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if accepts(r) {
			next.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	t.Cleanup(proxy.Close)
	s := sim.Settings()
	s.Endpoint = proxy.URL + account.Path
	return s
}

func TestEveryRequestNamesOneServiceVersion(t *testing.T) {
	for _, address := range []string{"az://lake", "abfss://lake@simulation.dfs.core.windows.net"} {
		s := behind(t, testenv.ADLSSimulation(t), func(r *http.Request) bool { return fmt.Sprint(r.Header.Values("x-ms-version")) == "[2026-02-06]" })
		f := open(t, address, s)
		for name, err := range everyCall(t, f, put(t, f, "dir/file", large).Version) {
			if err != nil {
				t.Errorf("%s in %s: %v", name, address, err)
			}
		}
	}
}

func TestALogIsListedFromItsCheckpoint(t *testing.T) {
	sim, _, f := simulated(t)
	sim.SetPageSize(5)
	log := f.Sub("table/_delta_log")
	for version := range 40 {
		is(t, log.Put(t.Context(), fmt.Sprintf("%020d.json", version), small, store.IfAbsent()), nil)
	}
	for _, understood := range []bool{true, false} {
		requests := 0
		s := behind(t, sim, func(r *http.Request) bool { requests++; return understood || !r.URL.Query().Has("beginFrom") })
		keys, err := list(t, open(t, log.URL(""), s), store.ListOptions{After: fmt.Sprintf("%020d", 37)})
		if err != nil || len(keys) != 3 || keys[0] != fmt.Sprintf("%020d.json", 37) || understood && requests != 1 {
			t.Errorf("listed %q in %d requests, error %v", keys, requests, err)
		}
	}
}

func TestAnEmptyBlobMayBeOpen(t *testing.T) {
	onBoth(t, func(t *testing.T, _ *adlssim.Server, f store.Folder) {
		if empty, full := put(t, f, "empty", nil), put(t, f, "full", small); !empty.MaybeOpen || full.MaybeOpen {
			t.Errorf("%+v and %+v", empty, full)
		}
		for listed, err := range f.List(t.Context(), store.ListOptions{}) {
			if err != nil || listed.MaybeOpen != (listed.Key == "empty") {
				t.Errorf("%+v, error %v", listed, err)
			}
		}
	})
}
