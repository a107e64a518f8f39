package sftp

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/storetest"
)

const password = "s3cret-words"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url string, s store.Settings) (store.Folder, *backend) {
	at, err := store.Parse(url)
	must(t, err)
	opened, err := Open(t.Context(), at, s)
	must(t, err)
	b := opened.(*backend)
	t.Cleanup(func() {
		if s := b.session.Load(); s != nil {
			s.hangUp()
		}
	})
	return store.NewFolder(b, at), b
}

func conforms(t *testing.T, root store.Folder) {
	storetest.Run(t, func(*testing.T) store.Folder { return root.Sub(uuid.NewString()) },
		storetest.Options{Directories: true, ManyKeys: 150, RacyReplace: true})
}

func TestOpenSSH(t *testing.T) {
	server := testenv.SSHD(t)
	root, _ := open(t, server.URL(""), server.Settings())
	conforms(t, root)

	t.Run("LinksAndOwners", func(t *testing.T) {
		dir := filepath.Join(server.Dir, "links")
		must(t, errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(dir+"/file", []byte("x"), 0o600),
			os.Symlink(".", dir+"/a-loop"), os.Symlink("file", dir+"/link")))
		var got []string
		for o, err := range root.Sub("links").List(t.Context(), store.ListOptions{Recursive: true}) {
			if err != nil && strings.Contains(err.Error(), "link loop") {
				got = append(got, "loop")
			} else {
				got = append(got, o.Key, o.Owner, o.Permissions)
			}
		}
		attributes := " " + strconv.Itoa(os.Getuid()) + " rw-------"
		if want := "loop file" + attributes + " link" + attributes; strings.Join(got, " ") != want {
			t.Fatalf("listed %q, want %s", got, want)
		}
	})

	t.Run("Passphrase", func(t *testing.T) {
		s := server.Settings()
		plain, err := os.ReadFile(s.KeyFile)
		must(t, err)
		key, err := ssh.ParseRawPrivateKey(plain)
		must(t, err)
		locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(password))
		must(t, err)
		s.KeyFile = writeFile(t, string(pem.EncodeToMemory(locked)))
		refuses(t, server.URL(""), s, "passphrase")
		s.Password = password
		f, _ := open(t, server.URL(""), s)
		_, err = f.Stat(t.Context(), "")
		must(t, err)
	})
}

func writeFile(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func newKey(t *testing.T) ssh.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return signer
}

// passwordServer runs in this process. It has two host keys, of which the client knows the less favoured.
type passwordServer struct {
	url, address string
	settings     store.Settings
	silent       atomic.Bool
	// recovers ends the silence at the next connection.
	recovers atomic.Bool
	// delay is the time that each answer takes.
	delay, connections atomic.Int64
}

func startPasswordServer(t *testing.T) *passwordServer {
	config := &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) {
		if string(given) != password {
			return nil, errors.New("wrong password")
		}
		return nil, nil
	}}
	curve, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	favoured, err := ssh.NewSignerFromKey(curve)
	must(t, err)
	known := newKey(t)
	config.AddHostKey(favoured)
	config.AddHostKey(known)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	s := &passwordServer{address: listener.Addr().String()}
	s.url = "sftp://partner@" + s.address + t.TempDir()
	s.settings = store.Settings{Password: password, KnownHosts: writeFile(t, knownhosts.Line([]string{s.address}, known.PublicKey()))}
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go s.serve(socket, config)
		}
	}()
	return s
}

func (s *passwordServer) serve(socket net.Conn, config *ssh.ServerConfig) {
	_, channels, requests, err := ssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	if s.connections.Add(1); s.recovers.Load() {
		s.silent.Store(false)
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		_ = (<-requests).Reply(true, nil)
		if server, err := sftp.NewServer(muted{channel, s}); err == nil {
			_ = server.Serve()
		}
	}
}

type muted struct {
	io.ReadWriteCloser
	server *passwordServer
}

func (m muted) Write(p []byte) (int, error) {
	if time.Sleep(time.Duration(m.server.delay.Load())); m.server.silent.Load() {
		return len(p), nil
	}
	return m.ReadWriteCloser.Write(p)
}

func refuses(t *testing.T, url string, s store.Settings, words string) {
	t.Helper()
	f, _ := open(t, url, s)
	_, err := f.Stat(t.Context(), "file")
	if err == nil || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), password) {
		t.Errorf("error %v, want one with %q", err, words)
	}
}

func TestSignInAndHostKeys(t *testing.T) {
	server := startPasswordServer(t)
	hosts, missing := server.settings.KnownHosts, filepath.Join(t.TempDir(), "missing")
	other := writeFile(t, knownhosts.Line([]string{server.address}, newKey(t).PublicKey()))
	for words, s := range map[string]store.Settings{
		"refused the key or password": {Password: password + "x", KnownHosts: hosts},
		"set key_file or password":    {KnownHosts: hosts},
		"key_file: ":                  {KeyFile: missing, KnownHosts: hosts},
		"cannot verify the host key":  {Password: password, KnownHosts: missing},
		"is unknown":                  {Password: password, KnownHosts: writeFile(t, "")},
		"host key has changed":        {Password: password, KnownHosts: other},
	} {
		refuses(t, server.url, s, words)
	}
}

func TestLostConnections(t *testing.T) {
	server := startPasswordServer(t)
	f, b := open(t, server.url, server.settings)
	must(t, f.Put(t.Context(), "file", make([]byte, 2*burst), store.IfAbsent()))
	body, err := f.Read(t.Context(), "file", store.ReadOptions{})
	must(t, err)
	defer body.Close()

	must(t, b.session.Load().socket.Close())
	_, err = f.Stat(t.Context(), "file")
	must(t, err)
	if data, err := io.ReadAll(body); err != nil || len(data) != 2*burst {
		t.Fatalf("a read that began on the old connection: %d bytes, error %v", len(data), err)
	}

	body, err = f.Read(t.Context(), "file", store.ReadOptions{})
	must(t, err)
	defer body.Close()
	must(t, b.session.Load().socket.Close())
	must(t, f.Put(t.Context(), "file", make([]byte, 3*burst), store.Condition{}))
	if _, err := io.ReadAll(body); !errors.Is(err, store.ErrChanged) {
		t.Fatalf("a read of a file that was replaced in between: error %v", err)
	}

	server.silent.Store(true)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := f.Stat(ctx, "file"); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a server that does not answer: error %v", err)
	}
	server.silent.Store(false)
	_, err = f.Stat(t.Context(), "file")
	must(t, err)
}
