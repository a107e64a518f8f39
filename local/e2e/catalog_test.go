package e2e

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/local/internal/doctor"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

//go:embed testdata/rest_catalog.py
var restHandlers string

func (s *site) doctor(check string) (last doctor.Finding) {
	for finding := range doctor.Examine(s.t.Context(), s.config(), allOpeners()) {
		if finding.Check == check {
			last = finding
		}
	}
	return last
}

// inCatalog configures a partitioned table.
func (s *site) inCatalog(catalog string) {
	s.flow(fromLanding, toArchive, "catalog: "+catalog, "table: {url: @/lake, iceberg: true, new_columns: add, resend: replace, partition_by: [day], "+
		"properties: {delta.deletedFileRetentionDuration: interval 0 seconds}}")
}

// catalogStory has readers find the table by name after its first file, after a new column, and after its columns are altered and its old files deleted.
func (s *site) catalogStory(settings map[string]string, name ...string) {
	s.t.Helper()
	reads := func(want ...string) {
		s.t.Helper()
		equal(s.t, "what is behind", s.status().Unpublished)
		step := s.step("")
		step.Catalog, step.Name = settings, name
		for reader, rows := range startReaders(s.t, []icebergStep{step})() {
			equal(s.t, reader+"'s rows", rows[0][0], want...)
		}
	}
	contains(s.t, s.doctor("catalog").Detail, "is free")
	s.sends(ledger.Processed, "a.csv", 1, "id,day,at\n1,2026-01-01,2026-01-01T00:00:00Z\n")
	const first = `{"at": "2026-01-01 00:00:00.000000", "day": "2026-01-01", "id": 1`
	s.sends(ledger.Processed, "b.csv", 2, "id,day,at,note\n2,2026-01-02,,x\n")
	reads(first+`, "note": null}`, `{"at": null, "day": "2026-01-02", "id": 2, "note": "x"}`)
	s.alter("note>remark", "day>date")
	s.sends(ledger.Processed, "b.csv", 3, "id,day,at,note\n3,2026-01-02,,y\n")
	_, _, err := s.upkeep().Vacuum(s.t.Context(), delta.VacuumOptions{Force: true})
	must(s.t, err)
	reads(strings.Replace(first, `"day"`, `"date"`, 1)+`, "remark": null}`, `{"at": null, "date": "2026-01-02", "id": 3, "remark": "y"}`)
	contains(s.t, s.doctor("catalog").Detail, "is this table")
}

// keepsItsName loads another table under a name that is taken.
func keepsItsName(t *testing.T, catalog string, owner *site) {
	s := diskSite(t)
	s.inCatalog(catalog)
	s.sends(ledger.Processed, "a.csv", 1, "id,day\n9,2026-01-01\n")
	contains(t, s.status().Alarm(), "is behind")
	contains(t, s.status().Unpublished[0].Error, "the name is taken", owner.root.URL("lake"))
	contains(t, s.doctor("catalog").Fix, "another name")
	contains(t, owner.doctor("catalog").Detail, "is this table")
}

func TestTablesAreFoundByNameOnMiniStack(t *testing.T) {
	aws := testenv.MiniStack(t)
	t.Run("Glue", func(t *testing.T) {
		s, catalog := diskSite(t), fmt.Sprintf("{type: glue, schema: raw, url: %q}", aws.Endpoint)
		s.inCatalog(catalog)
		s.catalogStory(map[string]string{
			"type": "glue", "glue.endpoint": aws.Endpoint, "glue.region": "us-east-1", "glue.access-key-id": "test", "glue.secret-access-key": "test",
		}, "raw", "f_iceberg")
		keepsItsName(t, catalog, s)
	})
	// This one does not stage a new table.
	t.Run("REST", func(t *testing.T) {
		s := diskSite(t)
		s.inCatalog(fmt.Sprintf("{type: iceberg_rest, schema: rest, url: '%s/iceberg', warehouse: '000000000000'}", aws.Endpoint))
		s.catalogStory(map[string]string{"type": "rest", "uri": aws.Endpoint + "/iceberg", "warehouse": "000000000000", "token": "t"}, "rest", "f")
	})
}

const clientSecret = "s3cret-of-the-client"

// restCatalog signs clients in, and leaves their requests to Iceberg's own handlers.
type restCatalog struct {
	*httptest.Server
	// token is the one that it accepts, and outage a status that it answers with, unless that is zero.
	token  atomic.Value
	outage atomic.Int64
	// requests has their methods and paths.
	requests sync.Map
}

func startRESTCatalog(t *testing.T) *restCatalog {
	c, spark, key, routes := &restCatalog{}, testenv.Spark4(t), uuid.NewString(), http.NewServeMux()
	c.token.Store(uuid.NewString())
	for route, action := range map[string]string{
		"POST /v1/p/namespaces": "namespace", "POST /v1/p/namespaces/{levels}/tables": "create", "GET /v1/p/namespaces/{levels}/tables": "tables",
		"GET /v1/p/namespaces/{levels}/tables/{name}": "load", "POST /v1/p/namespaces/{levels}/tables/{name}": "commit",
	} {
		routes.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			levels, _ := json.Marshal(strings.Split(r.PathValue("levels"), "\x1f"))
			status, answer, _ := strings.Cut(spark.Python(restHandlers, key, action, string(levels), r.PathValue("name"), string(body)), " ")
			code, _ := strconv.Atoi(status)
			w.WriteHeader(code)
			_, _ = io.WriteString(w, answer)
		})
	}
	routes.HandleFunc("GET /v1/config", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"defaults": {}, "overrides": {"prefix": "p"}}`)
	})
	routes.HandleFunc("GET /v1/p/namespaces/{levels}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{}`) })
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.requests.Store(r.Method+" "+r.RequestURI, true)
		w.Header().Set("Content-Type", "application/json")
		_, secret, _ := r.BasicAuth()
		switch {
		case c.outage.Load() != 0:
			w.WriteHeader(int(c.outage.Load()))
		case r.URL.Path == "/v1/oauth/tokens" && secret == clientSecret:
			_, _ = fmt.Fprintf(w, `{"access_token": %q, "token_type": "bearer", "expires_in": 3600}`, c.token.Load())
		case r.Header.Get("Authorization") != fmt.Sprint("Bearer ", c.token.Load()):
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error": {"type": "NotAuthorizedException", "message": %q}}`, "unknown: "+r.Header.Get("Authorization")+secret+r.PostFormValue("client_secret"))
		default:
			routes.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *restCatalog) settings(more string) string {
	return fmt.Sprintf("{type: iceberg_rest, url: %q, warehouse: 'w&x', %s}", c.URL, more)
}

func (c *restCatalog) load(t *testing.T, path string) iceberg.Metadata {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.URL+"/v1/p/namespaces/"+path, nil)
	must(t, err)
	request.Header.Set("Authorization", fmt.Sprint("Bearer ", c.token.Load()))
	response, err := c.Client().Do(request)
	must(t, err)
	defer response.Body.Close()
	var reply struct{ Metadata iceberg.Metadata }
	must(t, json.NewDecoder(response.Body).Decode(&reply))
	return reply.Metadata
}

func TestTablesAreFoundByNameThroughIcebergsOwnHandlers(t *testing.T) {
	c, s := startRESTCatalog(t), diskSite(t)
	catalog := c.settings("schema: raw, client_id: me, client_secret: " + clientSecret)
	s.inCatalog(catalog)
	s.catalogStory(map[string]string{"type": "rest", "uri": c.URL, "warehouse": "w", "token": fmt.Sprint(c.token.Load())}, "raw", "f")
	equal(t, "snapshots after the vacuum", []int{len(c.load(t, "raw/tables/f").Snapshots)}, 1)
	keepsItsName(t, catalog, s)

	// Metadata that is made again counts from the start, and a token that has expired is renewed.
	r, _ := s.open()
	must(t, r.Run(t.Context()))
	for _, key := range s.files("lake/" + iceberg.Home) {
		must(t, s.root.Delete(t.Context(), "lake/"+iceberg.Home+"/"+key, ""))
	}
	c.token.Store(uuid.NewString())
	must(t, r.Run(t.Context()))
	entry := c.load(t, "raw/tables/f")
	contains(t, s.get("lake/_iceberg/metadata/v1.metadata.json"), entry.Current().ManifestList)
}

func TestACatalogThatFailsDelaysNoLoadAndLeaksNoSecret(t *testing.T) {
	const wrong, place = "a-wrong-s3cret", "schema: 'a/b.c d+', name: 'x?y#%2F', "
	c, s := startRESTCatalog(t), diskSite(t)
	var log bytes.Buffer
	s.options.Log = slog.New(slog.NewJSONHandler(&log, nil))
	for i, signIn := range []string{"token: " + wrong, "client_id: me, client_secret: " + wrong} {
		s.inCatalog(c.settings(place + signIn))
		s.sends(ledger.Processed, fmt.Sprint(i, ".csv"), i, fmt.Sprintf("id,day\n%d,2026-01-01\n", i+5))
		finding := s.doctor("catalog")
		contains(t, finding.Detail+finding.Fix, "401", "token or client")
		contains(t, s.status().Alarm(), "is behind")
		contains(t, s.status().Unpublished[0].Error, "401")
		said := log.String() + finding.Detail
		for _, key := range s.files("work") {
			said += s.get("work/" + key)
		}
		if contains(t, log.String(), "401"); strings.Contains(said, wrong) {
			t.Errorf("the secret of %q is in %s", signIn, said)
		}
	}

	s.inCatalog(c.settings(place + fmt.Sprint("token: ", c.token.Load())))
	c.outage.Store(http.StatusServiceUnavailable)
	s.sends(ledger.Processed, "c.csv", 3, "id,day\n3,2026-01-01\n")
	equal(t, "the verdict, and the alarm", []string{s.status().Verdict().Verdict, s.status().Alarm()}, "iceberg_rest a/b.c d+.x?y#%2F is behind", "")
	_, _, err := s.upkeep().Vacuum(t.Context(), delta.VacuumOptions{Force: true})
	contains(t, fmt.Sprint(err), "no file is deleted", "503")

	c.outage.Store(0)
	s.run()
	equal(t, "what is behind", s.status().Unpublished)
	entry := c.load(t, "a%2Fb%1Fc%20d%2B/tables/x%3Fy%23%252F")
	equal(t, "rows", []string{entry.Current().Summary["total-records"]}, "3")
	if _, asked := c.requests.Load("GET /v1/config?warehouse=w%26x"); !asked {
		t.Error("the warehouse did not stay text")
	}
}
