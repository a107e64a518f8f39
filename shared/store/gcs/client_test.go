package gcs

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
)

// A service account signs its own token, so this asks no server.
func TestAKeyFileSignsIn(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal(map[string]string{
		"type": "service_account", "client_email": "etl@example.com", "token_uri": "http://127.0.0.1:1", "quota_project_id": "payer",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	b, header := &backend{keyFile: filepath.Join(t.TempDir(), "key.json")}, http.Header{}
	if _, err := b.Stat(t.Context(), "a"); !errors.Is(err, store.ErrDenied) || !strings.Contains(err.Error(), "key_file") {
		t.Errorf("without the file: error %v", err)
	}
	if err := errors.Join(err, os.WriteFile(b.keyFile, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	server, err := b.signIn(t.Context(), header)
	if err != nil || server != "https://storage.googleapis.com" || !strings.HasPrefix(header.Get("Authorization"), "Bearer ey") || header.Get("X-Goog-User-Project") != "payer" {
		t.Errorf("server %q, headers %v, error %v", server, header, err)
	}
}

// The service may keep only a part of a piece, and may need several calls for a copy. The fake does neither.
func TestWhatTheServerLeavesUndoneIsContinued(t *testing.T) {
	var cut, paused atomic.Int32
	handler := fake(t).HTTPHandler()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var first, last int
		if n, _ := fmt.Sscanf(r.Header.Get("Content-Range"), "bytes %d-%d/", &first, &last); n == 2 && last-first > 4<<20 {
			data, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(data[:4<<20]))
			r.Header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/*", first, first+4<<20-1))
			cut.Add(1)
		}
		if strings.Contains(r.URL.Path, "/rewriteTo/") && r.URL.Query().Get("rewriteToken") != "more" {
			paused.Add(1)
			_, _ = io.WriteString(w, `{"done": false, "rewriteToken": "more"}`)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	ctx, f := t.Context(), folder(t, "lake", proxy.URL)
	for _, size := range []int{16 << 20, 14<<20 + 5} {
		key, data := fmt.Sprint(size), make([]byte, size)
		_, _ = rand.Read(data)
		draft, err := f.Create(ctx, key, store.DraftOptions{})
		if err != nil {
			t.Fatal(err)
		}
		_, err = draft.Write(data)
		if err := errors.Join(err, draft.Publish(ctx, store.IfAbsent())); err != nil {
			t.Fatal(err)
		}
		if err := f.Copy(ctx, f, key, "", key+" copied"); err != nil {
			t.Fatal(err)
		}
		if got, err := f.Get(ctx, key+" copied"); err != nil || !bytes.Equal(got, data) {
			t.Errorf("read %d bytes of %d, error %v", len(got), size, err)
		}
	}
	if cut.Load() != 4 || paused.Load() != 2 {
		t.Errorf("%d pieces were cut and %d copies paused", cut.Load(), paused.Load())
	}
}
