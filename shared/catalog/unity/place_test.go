package unity

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/blob"
	"github.com/lakedrop/lakedrop/shared/store/gcs"
	"github.com/lakedrop/lakedrop/shared/store/s3"
)

func TestEachCloudGetsTheCredentialsThatHold(t *testing.T) {
	for _, location := range []string{"s3://lake/t", "abfss://lake@account.dfs.core.windows.net/t", "gs://lake/t"} {
		t.Run(location[:2], func(t *testing.T) {
			var grants atomic.Int64
			used := make(chan string, 100)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !strings.HasPrefix(r.URL.Path, apiPath) {
					used <- regexp.MustCompile(`grant\d`).FindString(r.Header.Get("Authorization") + r.URL.RawQuery)
					w.WriteHeader(http.StatusForbidden)
					return
				}
				// The first has run out when it is next needed, and the second lasts.
				n := grants.Add(1)
				expires := time.Now().Add(time.Duration(n-1) * time.Hour).UnixMilli()
				_, _ = fmt.Fprintf(w, `{"storage-credentials":[{"prefix":"s3://other","config":{"s3.access-key-id":"grant9"}},
					{"prefix":%q,"expiration-time-ms":%d,"config":{"s3.access-key-id":"grant%[3]d","s3.secret-access-key":"s",
					"azure.sas-token":"sig=grant%[3]d","gcs.oauth-token":"grant%[3]d"}}]}`, location, expires, n)
			}))
			defer server.Close()
			m := &managed{api: newAPI(config.Catalog{URL: server.URL, Schema: "c.s", Name: "t"}), Managed: catalog.Managed{
				Openers: store.Openers{store.S3: s3.Open, store.Blob: blob.Open, store.GCS: gcs.Open},
				Stores:  []store.Settings{{URL: location, Endpoint: server.URL, AccessKeyID: "grant8", SecretAccessKey: "s"}},
			}}
			folder, err := m.openPlace(t.Context(), location, "/credentials")
			if err != nil {
				t.Fatal(err)
			}
			for range 3 {
				if _, err := folder.Get(t.Context(), "a"); err == nil || strings.Contains(err.Error(), "grant1") || strings.Contains(err.Error(), "grant2") {
					t.Errorf("the refusal reads: %v", err)
				}
			}
			var got []string
			for len(used) > 0 {
				got = append(got, <-used)
			}
			if !slices.Equal(slices.Compact(got), []string{"grant1", "grant2"}) || grants.Load() != 2 {
				t.Errorf("%d grants were used as %q", grants.Load(), got)
			}
		})
	}
}

func TestNamesStayText(t *testing.T) {
	a := newAPI(config.Catalog{URL: "https://uc.example" + apiPath, Schema: "a b.c/d", Name: "e?f#%"})
	if got, want := a.root+a.tablePath(), "https://uc.example"+apiPath+"/delta/v1/catalogs/a%20b/schemas/c%2Fd/tables/e%3Ff%23%25"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	const columns = `{"name":"elementType","comment":"\"keyType\": 1","type":{"%s":"long"}}`
	if got := string(hyphenated(fmt.Sprintf(columns, "elementType"))); got != fmt.Sprintf(columns, "element-type") {
		t.Errorf("got %s", got)
	}
}
