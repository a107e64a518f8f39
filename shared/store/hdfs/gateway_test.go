package hdfs

import (
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/shared/store"
)

// gateway stands a proxy before the cluster that, like Knox, wants HTTPS and a password and hides the
// data node, and that, like HttpFS, ignores a rename's options and trims its destination.
func gateway(t *testing.T, cluster *emulator.HDFS) {
	_, direct := open(t, cluster.Settings())
	token, err := direct.signer.(*kerberos).current(t.Context(), cluster.Endpoint())
	must(t, err)
	var front *httptest.Server
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			query := r.In.URL.Query()
			query.Del("renameoptions")
			if query.Has("destination") {
				query.Set("destination", strings.TrimSpace(query.Get("destination")))
			}
			query.Set(tokenParameter, token.text)
			target := cluster.Endpoint() + strings.TrimPrefix(r.In.URL.EscapedPath(), "/gateway/default") + "?" + query.Encode()
			if query.Has("hidden") {
				target = query.Get("hidden")
			}
			r.Out.URL, _ = url.Parse(target)
			r.Out.Host = ""
			r.Out.Header.Del("Authorization")
		},
		ModifyResponse: func(r *http.Response) error {
			if r.StatusCode == http.StatusTemporaryRedirect {
				r.Header.Set("Location", front.URL+"/data?hidden="+url.QueryEscape(r.Header.Get("Location")))
			}
			return nil
		},
	}
	front = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ada" || password != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	s := store.Settings{Endpoint: front.URL + "/gateway/default/webhdfs/v1/", User: "ada", Password: "s3cret", CAFile: filepath.Join(t.TempDir(), "ca.pem")}
	must(t, os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))

	root, _ := open(t, s)
	ctx := t.Context()
	must(t, root.Put(ctx, "gateway/a", []byte("one"), store.IfAbsent()))
	if err := root.Put(ctx, "gateway/a", []byte("two"), store.IfAbsent()); !errors.Is(err, store.ErrExists) {
		t.Errorf("a taken name: %v", err)
	}
	must(t, root.Put(ctx, "gateway/a", []byte("three"), store.Condition{}))
	must(t, root.Copy(ctx, root, "gateway/a", "", "gateway/new/b"))
	if got := readAll(t, root, "gateway/new/b"); got != "three" {
		t.Errorf("read %q", got)
	}
	spacesStay(t, root.Sub("gateway/spaces"))
	lostReplaceIsAChange(t, root.Sub("gateway/race"))
	s.Password = "wrong"
	root, _ = open(t, s)
	if _, err := root.Stat(ctx, "gateway/a"); !errors.Is(err, store.ErrDenied) {
		t.Errorf("a wrong password: %v", err)
	}
}

const fileStatus = `{"FileStatus":{"type":"FILE","length":6,"fileId":7,"modificationTime":1,"permission":"644"}}`

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://")
}

func TestAStandbyIsPassedOver(t *testing.T) {
	var asked atomic.Int32
	passive := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		asked.Add(1)
		http.Error(w, `{"RemoteException":{"exception":"SecurityException","message":"Failed to obtain user group information: org.apache.hadoop.ipc.StandbyException"}}`, http.StatusForbidden)
	})
	active := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, fileStatus) })
	root, _ := open(t, store.Settings{User: "etl", Hadoop: &map[string]string{
		"dfs.ha.namenodes.cluster": "a,b", "dfs.namenode.http-address.cluster.a": passive, "dfs.namenode.http-address.cluster.b": active,
	}})
	for range 3 {
		_, err := root.Stat(t.Context(), "file")
		must(t, err)
	}
	if asked.Load() != 1 {
		t.Errorf("the standby was asked %d times", asked.Load())
	}
}

func TestABrokenDownloadResumes(t *testing.T) {
	root, _ := open(t, store.Settings{User: "etl", Endpoint: "http://" + serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); query.Get("op") + query.Get("offset") {
		case "OPEN0":
			w.Header().Set("Content-Length", "6")
			_, _ = io.WriteString(w, "abcd")
		case "OPEN4":
			_, _ = io.WriteString(w, "ef")
		default:
			_, _ = io.WriteString(w, fileStatus)
		}
	})})
	if got := readAll(t, root, "file"); got != "abcdef" {
		t.Errorf("read %q", got)
	}
}

func TestOnlyHDFSSaysThatAFileIsMissing(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"404":                   http.NotFound,
		"not answer as WebHDFS": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		"sign-in page":          func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		"no progress":           func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		s := store.Settings{User: "etl", Endpoint: "http://" + serve(t, handler)}
		if want == "no progress" {
			s.StallAfter = 50 * time.Millisecond
		}
		root, _ := open(t, s)
		if _, err := root.Stat(t.Context(), "file"); err == nil || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}
