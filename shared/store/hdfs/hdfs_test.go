package hdfs

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns the cluster's root, and its back end.
func open(t *testing.T, s store.Settings) (store.Folder, backend) {
	t.Helper()
	root := store.Location{Scheme: store.HDFS, Bucket: "cluster"}
	b, err := Open(t.Context(), root, s)
	must(t, err)
	return store.NewFolder(b, root), b.(backend)
}

func conform(t *testing.T, s store.Settings) {
	root, b := open(t, s)
	storetest.Run(t, func(t *testing.T) store.Folder {
		dir := uuid.NewString()
		must(t, remote{ctx: t.Context(), client: b.client}.Mkdir(dir))
		return root.Sub(dir)
	}, storetest.Options{Directories: true, RacyReplace: true})
}

// TestCluster has all that needs the servers, since they are slow to start.
func TestCluster(t *testing.T) {
	cluster := testenv.HDFS(t)
	t.Run("Conformance", func(t *testing.T) { conform(t, cluster.Settings()) })
	for name, test := range map[string]func(*testing.T, *emulator.HDFS){
		"Attributes": attributes, "OpenFile": openFile, "SlowWriter": slowWriter, "Password": password, "Renewal": renewal,
		"RefusedSignIn": refusedSignIn, "SafeMode": safeMode, "Gateway": gateway,
	} {
		t.Run(name, func(t *testing.T) { test(t, cluster) })
	}
	if os.Getenv("LAKEDROP_HTTPFS") != "" {
		t.Run("HttpFS", func(t *testing.T) { httpFS(t, cluster) })
	}
}

func attributes(t *testing.T, cluster *emulator.HDFS) {
	s := cluster.Settings()
	s.Hadoop = &map[string]string{"dfs.replication": "2", "fs.permissions.umask-mode": "027"}
	root, _ := open(t, s)
	must(t, root.Put(t.Context(), "attributes/a", []byte("x"), store.IfAbsent()))
	var got []store.Object
	for object, err := range root.Sub("attributes").List(t.Context(), store.ListOptions{}) {
		must(t, err)
		got = append(got, object)
	}
	if len(got) != 1 || got[0].Owner != "etl" || got[0].Group != "supergroup" || got[0].Permissions != "rw-r-----" || got[0].Replication != 2 {
		t.Fatalf("%+v", got)
	}
}

func openFile(t *testing.T, cluster *emulator.HDFS) { openFileThrough(t, cluster, cluster.Settings()) }

func openFileThrough(t *testing.T, cluster *emulator.HDFS, reader store.Settings) {
	_, b := open(t, cluster.Settings())
	root, _ := open(t, reader)
	ctx, key := t.Context(), "open/"+uuid.NewString()
	upload, err := b.stream(ctx, key)
	must(t, err)
	must(t, upload.write(ctx, make([]byte, 1<<20)))
	object, err := root.Stat(ctx, key)
	for deadline := time.Now().Add(time.Minute); errors.Is(err, store.ErrNotFound) && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
		object, err = root.Stat(ctx, key)
	}
	must(t, err)
	if writing, err := root.Writing(ctx, object); writing != store.Open || err != nil {
		t.Errorf("while it is written: %v, %v", writing, err)
	}
	if _, err := root.Read(ctx, key, store.ReadOptions{Version: object.Version}); !errors.Is(err, store.ErrChanged) {
		t.Errorf("Read: %v", err)
	}
	if err := root.Delete(ctx, key, object.Version); !errors.Is(err, store.ErrChanged) {
		t.Errorf("Delete: %v", err)
	}
	must(t, upload.close(ctx))
	if writing, err := root.Writing(ctx, object); writing != store.Closed || err != nil {
		t.Errorf("once it is closed: %v, %v", writing, err)
	}
}

// slowWriter pauses for longer than a server may, which is not the server's fault.
func slowWriter(t *testing.T, cluster *emulator.HDFS) {
	s := cluster.Settings()
	s.StallAfter = 2 * time.Second
	root, b := open(t, s)
	upload, err := b.stream(t.Context(), "slow")
	must(t, err)
	must(t, upload.write(t.Context(), []byte("a")))
	time.Sleep(s.StallAfter + time.Second)
	must(t, upload.write(t.Context(), make([]byte, 4<<20)))
	must(t, upload.close(t.Context()))
	if object, err := root.Stat(t.Context(), "slow"); err != nil || object.Size != 4<<20+1 {
		t.Fatalf("%+v, %v", object, err)
	}
}

func byPassword(cluster *emulator.HDFS, principal string) store.Settings {
	s := cluster.Settings()
	s.Principal, s.KeyFile, s.Password = principal, "", cluster.Password()
	return s
}

func password(t *testing.T, cluster *emulator.HDFS) {
	root, _ := open(t, byPassword(cluster, "etl"))
	must(t, root.Put(t.Context(), "by-password", []byte("x"), store.IfAbsent()))
	root, _ = open(t, byPassword(cluster, "brief"))
	if err := root.Put(t.Context(), "forbidden", []byte("x"), store.IfAbsent()); !errors.Is(err, store.ErrDenied) || !strings.Contains(err.Error(), "user=brief") {
		t.Fatalf("a user without rights: %v", err)
	}
}

// renewal outlives a ticket, and has the name node drop the token, as a day of run --watch does.
func renewal(t *testing.T, cluster *emulator.HDFS) {
	root, b := open(t, byPassword(cluster, "brief"))
	k := b.signer.(*kerberos)
	_, err := root.Stat(t.Context(), "")
	must(t, err)
	first := k.token.Load().text

	cancel, err := http.NewRequestWithContext(t.Context(), http.MethodPut,
		address(cluster.Endpoint(), request{op: "CANCELDELEGATIONTOKEN", query: url.Values{"token": {first}}}), http.NoBody)
	must(t, err)
	must(t, k.negotiate(cancel))
	response, err := b.send(cancel)
	must(t, err)
	must(t, response.Body.Close())
	time.Sleep(3 * time.Second)
	_, err = root.Stat(t.Context(), "")
	second := k.token.Load().text
	if err != nil || second == first {
		t.Fatalf("after the token was cancelled: %v", err)
	}

	k.token.Store(&token{text: second, issued: time.Now().Add(-tokenLife)})
	if _, err = root.Stat(t.Context(), ""); err != nil || k.token.Load().text == second {
		t.Fatalf("an old token was kept: %v", err)
	}
}

func refusedSignIn(t *testing.T, cluster *emulator.HDFS) {
	good := cluster.Settings()
	keys, err := os.ReadFile(good.KeyFile)
	must(t, err)
	conf, err := os.ReadFile(good.Krb5Conf)
	must(t, err)
	write := func(data []byte) string {
		path := filepath.Join(t.TempDir(), "file")
		must(t, os.WriteFile(path, data, 0o600))
		return path
	}
	// A keytab starts with 2 bytes of version and the first entry's length, and the entry ends in its key and 4 bytes more.
	stale := bytes.Clone(keys)
	stale[6+int(keys[5])-8] ^= 1
	for _, c := range []struct {
		want   string
		change func(*store.Settings)
	}{
		{"the password or the keytab is wrong", func(s *store.Settings) { s.KeyFile, s.Password = "", "wrong-s3cret" }},
		{"the password or the keytab is wrong", func(s *store.Settings) { s.KeyFile = write(stale) }},
		{"has no key for this principal", func(s *store.Settings) { s.Principal = "brief" }},
		{"does not know this principal", func(s *store.Settings) { s.Principal = "nobody" }},
		{"is not a keytab", func(s *store.Settings) { s.KeyFile = write(append(keys[:2:2], "\x00\x00\x01\x00s3cret"...)) }},
		{"no such file", func(s *store.Settings) { s.KeyFile += ".missing" }},
		{"too far apart", func(s *store.Settings) {
			s.Krb5Conf = write(bytes.Replace(conf, []byte("[realms]"), []byte(" clockskew = 0s\n[realms]"), 1))
		}},
		{"a cluster with Kerberos needs principal", func(s *store.Settings) { *s = store.Settings{Endpoint: cluster.Endpoint(), User: "etl"} }},
	} {
		s := good
		c.change(&s)
		root, _ := open(t, s)
		_, err := root.Stat(t.Context(), "any")
		if !errors.Is(err, store.ErrDenied) || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("error %v, want %q", err, c.want)
		}
	}
}

func safeMode(t *testing.T, cluster *emulator.HDFS) {
	root, b := open(t, cluster.Settings())
	ctx := t.Context()
	must(t, root.Put(ctx, "safe/a", []byte("x"), store.IfAbsent()))
	must(t, cluster.SafeMode(ctx, true))
	fresh, _ := open(t, cluster.Settings())
	for _, err := range []error{root.Put(ctx, "safe/b", nil, store.IfAbsent()), root.Delete(ctx, "safe/a", ""), fresh.Put(ctx, "safe/b", nil, store.IfAbsent())} {
		if err == nil || !strings.Contains(err.Error(), "safe mode") || errors.Is(err, store.ErrDenied) || errors.Is(err, store.ErrExists) ||
			strings.Contains(err.Error(), b.signer.(*kerberos).token.Load().text) {
			t.Errorf("in safe mode: %v", err)
		}
	}
	must(t, cluster.SafeMode(ctx, false))
	must(t, fresh.Put(ctx, "safe/b", nil, store.IfAbsent()))
}

func readAll(t *testing.T, f store.Folder, key string) string {
	t.Helper()
	object, err := f.Stat(t.Context(), key)
	must(t, err)
	body, err := f.Read(t.Context(), key, store.ReadOptions{Version: object.Version})
	must(t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	must(t, err)
	return string(data)
}
