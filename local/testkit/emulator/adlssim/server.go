// Package adlssim is a simulation of an ADLS Gen2 account: the dfs and Blob calls that lakedrop
// makes, over one hierarchical namespace in memory. It follows Microsoft's REST reference and has
// not been compared with the real service. It has no leases, access control lists or events.
package adlssim

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	account   = "simulation"
	container = "lake"
	secret    = "lakedrop-simulation"
	variable  = "LAKEDROP_ADLS_SIMULATION"
)

// Server is a running simulation with one container. One port serves both APIs.
type Server struct {
	// Endpoint is the account's address, as http://127.0.0.1:port/account.
	Endpoint string

	http *httptest.Server

	mu       sync.Mutex
	files    namespace
	faults   []*Fault
	counts   map[Call]int
	pageSize int
}

// Start starts a simulation on a free port of 127.0.0.1.
func Start() *Server {
	s := &Server{files: newNamespace(), counts: map[Call]int{}, pageSize: 100}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.Endpoint = s.http.URL + "/" + account
	return s
}

// Stop ends the simulation.
func (s *Server) Stop() error {
	s.http.Close()
	return nil
}

// URL spells out a key of the container.
func (s *Server) URL(key string) string {
	return "abfss://" + container + "@" + account + ".dfs.core.windows.net/" + key
}

// Settings is the entry of stores that leads to the container. It names the variable in [Server.Env].
func (s *Server) Settings() store.Settings {
	return store.Settings{URL: s.URL(""), Endpoint: s.Endpoint, Profile: variable}
}

// Env lists, as NAME=value, the variable with the connection string.
func (s *Server) Env() []string {
	return []string{fmt.Sprintf("%s=AccountName=%s;AccountKey=%s;BlobEndpoint=%s", variable, account, key(), s.Endpoint)}
}

// DeltaOptions is delta-rs's storage_options for [Server.URL], as JSON.
func (s *Server) DeltaOptions() string {
	return fmt.Sprintf(`{"azure_storage_account_key": %q, "azure_storage_endpoint": %q, "azure_storage_use_emulator": "false", "allow_http": "true"}`,
		key(), s.Endpoint)
}

// SetPageSize bounds the entries in a page of a listing, which is 100 at first.
func (s *Server) SetPageSize(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pageSize = n
}

func key() string { return base64.StdEncoding.EncodeToString([]byte(secret)) }

type request struct {
	*http.Request
	// path is the decoded name below the container.
	path string
	body []byte
}

func (r request) param(name string) string { return r.URL.Query().Get(name) }

type reply struct {
	status int
	header map[string]string
	body   []byte
}

func refuse(status int, code string) *reply {
	return &reply{status: status, header: map[string]string{"x-ms-error-code": code}}
}

func (s *Server) serve(w http.ResponseWriter, raw *http.Request) {
	body, err := io.ReadAll(raw.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	answer, fault := s.handle(request{Request: raw, body: body})
	if fault.Effect == LoseResponse {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.body)))
	for name, value := range answer.header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(answer.status)
	if fault.Effect == CutResponse {
		answer.body = answer.body[:len(answer.body)/2]
	}
	_, _ = w.Write(answer.body) // A client may hang up.
}

func (s *Server) handle(r request) (*reply, Fault) {
	rest, ours := strings.CutPrefix(r.URL.Path, "/"+account+"/")
	if !ours || !signed(r) {
		return refuse(http.StatusForbidden, "AuthenticationFailed"), Fault{}
	}
	var named string
	named, r.path, _ = strings.Cut(rest, "/")
	call := callOf(r)
	if call == ListPaths {
		r.path = strings.Trim(r.param("directory"), "/")
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[call]++
	fault := s.takeFault(call, r.path)
	switch {
	case fault.refusal() != nil:
		return fault.refusal(), fault
	case named != container && call.dfs():
		return refuse(http.StatusNotFound, "FilesystemNotFound"), fault
	case named != container:
		return refuse(http.StatusNotFound, "ContainerNotFound"), fault
	case !validPath(r.path) && (r.path != "" || call != ListPaths && call != ListBlobs):
		return refuse(http.StatusBadRequest, "InvalidUri"), fault
	}
	return s.dispatch(call, r), fault
}

func (s *Server) dispatch(call Call, r request) *reply {
	switch call {
	case CreateFile, CreateDirectory:
		return s.files.create(r, call == CreateDirectory)
	case Append:
		return s.files.append(r)
	case Flush, FlushWithClose:
		return s.files.flush(r)
	case Rename:
		return s.files.rename(r)
	case ListPaths:
		return s.files.listPaths(r, s.pageSize)
	case ListBlobs:
		return s.files.listBlobs(r, s.pageSize)
	case GetBlob, GetProperties:
		return s.files.get(r)
	case PutBlob:
		return s.files.commit(r, r.body, nil)
	case PutBlock:
		return s.files.putBlock(r, r.body)
	case PutBlockFromURL:
		return s.files.putBlockFromURL(r)
	case PutBlockList:
		return s.files.putBlockList(r)
	case DeleteBlob:
		return s.files.delete(r)
	}
	return refuse(http.StatusNotImplemented, "NotSimulated")
}

// signed checks a Shared Key signature, which covers the path as it was escaped.
func signed(r request) bool {
	lines := []string{r.Method}
	for _, name := range []string{
		"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type", "Date",
		"If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range",
	} {
		value := r.Header.Get(name)
		if name == "Content-Length" && value == "0" || name == "Date" && r.Header.Get("x-ms-date") != "" {
			value = ""
		}
		lines = append(lines, value)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if strings.HasPrefix(name, "X-Ms-") {
			lines = append(lines, strings.ToLower(name)+":"+r.Header.Get(name))
		}
	}
	lines = append(lines, "/"+account+r.URL.EscapedPath())
	for _, name := range slices.Sorted(maps.Keys(r.URL.Query())) {
		lines = append(lines, strings.ToLower(name)+":"+r.param(name))
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(strings.Join(lines, "\n")))
	return r.Header.Get("Authorization") == "SharedKey "+account+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil))
}
