package database_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	_ "github.com/lakedrop/lakedrop/shared/database/mysql"
	_ "github.com/lakedrop/lakedrop/shared/database/postgres"
	_ "github.com/lakedrop/lakedrop/shared/database/sqlserver"
)

// The names of a server that is not local, as far as lakedrop can tell. Its certificate has only the first.
const (
	remote      = "db.test"
	otherRemote = "other.test"
)

// Every name is 127.0.0.1 here, and no question leaves the process.
func init() {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		client, server := net.Pipe()
		go answerWithLoopback(server)
		return client, nil
	}}
}

func answerWithLoopback(conn net.Conn) {
	defer conn.Close()
	var m dnsmessage.Message
	buffer := make([]byte, 1024)
	if n, err := conn.Read(buffer); err != nil || m.Unpack(buffer[2:n]) != nil {
		return
	}
	m.Response, m.Authoritative, m.Additionals = true, true, nil
	if q := m.Questions[0]; q.Type == dnsmessage.TypeA {
		m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}}}
	}
	packed, _ := m.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packed))), packed...))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// says checks that an error has the words, or without any that there is none.
func says(t *testing.T, err error, words ...string) {
	t.Helper()
	if len(words) == 0 {
		must(t, err)
	}
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(err), word) {
			t.Errorf("%v does not say %q", err, word)
		}
	}
}

// identity is a certificate for remote that has signed itself, in files that a server without rights can read.
type identity struct {
	pem, der, key string
	pair          tls.Certificate
}

func newIdentity(t *testing.T) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{remote}, NotAfter: time.Now().Add(24 * time.Hour), NotBefore: time.Now().Add(-time.Hour)}
	template.Subject.CommonName = remote
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	dir, err := os.MkdirTemp("", "lakedrop-tls-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	id := identity{
		pem: filepath.Join(dir, "ca.crt"), der: filepath.Join(dir, "ca.cer"), key: filepath.Join(dir, "key"),
		pair: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key},
	}
	for path, content := range map[string][]byte{
		id.der: der, id.pem: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), id.key: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	} {
		must(t, os.WriteFile(path, content, 0o600))
	}
	if os.Geteuid() == 0 {
		const nobody = 65534
		for _, path := range []string{dir, id.pem, id.key} {
			must(t, os.Chown(path, nobody, nobody))
		}
	}
	return id
}

// listen serves each connection until the test ends, and returns the port.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			stop := context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			go func() {
				defer stop()
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// wire keeps all that a server has read.
type wire struct {
	mu   sync.Mutex
	read []byte
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.read = append(w.read, p...)
	return len(p), nil
}

func (w *wire) has(text string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Contains(string(w.read), text)
}

func (w *wire) tap(conn net.Conn) net.Conn { return tapped{conn, io.TeeReader(conn, w)} }

type tapped struct {
	net.Conn
	reader io.Reader
}

func (c tapped) Read(p []byte) (int, error) { return c.reader.Read(p) }
