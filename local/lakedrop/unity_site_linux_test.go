package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
)

const (
	unityToken  = "token-that-is-secret"
	unityTables = "/api/2.1/unity-catalog/delta/v1/catalogs/main/schemas/raw/tables"
)

// unityServer is the real one, with DuckDB as another client.
type unityServer struct {
	url, dir string
	toDuck   io.Writer
	fromDuck *json.Decoder
}

func startDuckDB(t *testing.T, python, url, dir string) *unityServer {
	cmd := exec.CommandContext(t.Context(), python, "testdata/unity_duckdb.py", url, t.TempDir())
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return &unityServer{url, dir, in, json.NewDecoder(bufio.NewReader(out))}
}

func (u *unityServer) duck(statement string) ([]string, error) {
	var answer struct {
		Rows  []string
		Error string
	}
	_, err := fmt.Fprintln(u.toDuck, statement)
	if err = errors.Join(err, u.fromDuck.Decode(&answer)); answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer.Rows, err
}

// exchange is a request to the catalog, and its answer.
type exchange struct {
	method, uri, body string
	status            int
	answer            string
}

func (e *exchange) refuse(status int, kind string) {
	e.status, e.answer = status, fmt.Sprintf(`{"error":{"type":%q,"code":%d,"message":"not for %s"}}`, kind, status, unityToken)
}

// pass sends it to the server.
func (u *unityServer) pass(e *exchange) {
	e.status = http.StatusBadGateway
	request, err := http.NewRequest(e.method, u.url+e.uri, strings.NewReader(e.body)) // It outlives a runner that is killed.
	if err != nil {
		return
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return
	}
	defer response.Body.Close()
	var compact bytes.Buffer
	if answer, err := io.ReadAll(response.Body); err == nil {
		_ = json.Compact(&compact, answer) // Some answers are empty.
		e.status, e.answer = response.StatusCode, compact.String()
	}
}

// unitySite is a folder with one flow. It reaches the server through a front that checks the token.
type unitySite struct {
	*unityServer
	t           *testing.T
	name, front string
	sent        int

	mu     sync.Mutex
	meddle func(*exchange)
}

func (u *unityServer) site(t *testing.T, name, table string) *unitySite {
	s := &unitySite{unityServer: u, t: t, name: name, meddle: u.pass}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e := &exchange{method: r.Method, uri: r.RequestURI, body: string(body)}
		s.mu.Lock()
		meddle := s.meddle
		s.mu.Unlock()
		if r.Header.Get("Authorization") == "Bearer "+unityToken {
			meddle(e)
		} else {
			e.status, e.answer = http.StatusUnauthorized, `{"error":{"type":"NotAuthorizedException"}}`
		}
		w.WriteHeader(e.status)
		_, _ = io.WriteString(w, e.answer)
	}))
	t.Cleanup(front.Close)
	t.Chdir(t.TempDir())
	t.Setenv("UC_TOKEN", unityToken)
	s.front = front.URL
	s.configure(table)
	return s
}

func (s *unitySite) configure(table string) {
	putFile(s.t, "lakedrop.yaml", fmt.Sprintf(`work: ./work
retry_after: 1s
flows:
  %s:
    source: {url: ./landing}
    archive: {url: ./archive}
    catalog: {type: unity, url: %q, token: "${UC_TOKEN}", schema: main.raw}
    table: {%s}
`, s.name, s.front, table))
}

// through has one request at a time go through meddle.
func (s *unitySite) through(meddle func(*exchange)) {
	var turn sync.Mutex
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meddle = func(e *exchange) {
		turn.Lock()
		defer turn.Unlock()
		meddle(e)
	}
}

// send dates each file after the one before, and long enough ago to count as whole.
func (s *unitySite) send(name, content string) {
	s.sent++
	putFile(s.t, name, content)
	age(s.t, name, time.Hour-time.Duration(s.sent)*time.Second)
	if err := errors.Join(os.MkdirAll("landing", 0o750), os.Rename(name, filepath.Join("landing", name))); err != nil {
		s.t.Fatal(err)
	}
}

func (s *unitySite) load(name, content string) {
	s.t.Helper()
	s.send(name, content)
	wantText(s.t, printed(s.t, 0, "run", "--json"), `"outcome":"processed"`)
}

func (s *unitySite) wantRows(columns string, want ...string) {
	s.t.Helper()
	got, err := s.duck("SELECT " + columns + " FROM uc.raw." + s.name)
	slices.Sort(got)
	if err != nil || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Fatalf("DuckDB reads %d rows, want %d: %.600s\nwant %.600s\n%v", len(got), len(want), fmt.Sprintf("%q", got), fmt.Sprintf("%q", want), err)
	}
}

// entry is what the catalog says of the table.
func (s *unitySite) entry() string {
	e := &exchange{method: http.MethodGet, uri: unityTables + "/" + s.name}
	s.pass(e)
	return e.answer
}

func (s *unitySite) folder() string {
	var found struct{ Metadata struct{ Location string } }
	if err := json.Unmarshal([]byte(s.entry()), &found); err != nil {
		s.t.Fatal(err)
	}
	return strings.TrimPrefix(found.Metadata.Location, "file://")
}

// fails returns what a command prints that must not succeed.
func (s *unitySite) fails(args ...string) string {
	s.t.Helper()
	var out, notes strings.Builder
	if execute(s.t.Context(), args, &out, &notes) == 0 {
		s.t.Errorf("lakedrop %q succeeded:\n%s%s", args, &out, &notes)
	}
	if strings.Contains(out.String()+notes.String(), unityToken) {
		s.t.Errorf("lakedrop %q printed the token", args)
	}
	return strings.Join(strings.Fields(out.String()+notes.String()), " ")
}

func (s *unitySite) wantNowhere(secret string) {
	s.t.Helper()
	if paths := holding(s.t, secret, "."); len(paths) > 0 {
		s.t.Errorf("a secret is in %q", paths)
	}
}

func TestUnityCatalog(t *testing.T) {
	python := testenv.Installed(t, "iceberg/bin/python")
	url, dir := testenv.UnityCatalog(t)
	if url == "" {
		return
	}
	u := startDuckDB(t, python, url, dir)
	t.Run("modes", u.everyMode)
	t.Run("refusals", u.refusals)
	t.Run("unknown outcomes", u.unknownOutcomes)
	t.Run("credentials", u.credentials)
	t.Run("external", u.externalTable)
	t.Run("race", u.race)
}
