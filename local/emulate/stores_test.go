package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/blob"
)

const otherStores = `work: ROOT/work
stores:
  - {url: "gs://feed", endpoint: %q}
  - {url: "az://lake/feed", profile: FEED_ACCOUNT}
  - {url: %q, key_file: %q, known_hosts: %q}
flows:
  google:
    source: {url: "gs://feed/in"}
    table: {url: "ROOT/tables/all"}
  azure:
    source: {url: "az://lake/feed"}
    table: {url: "ROOT/tables/all"}
  sftp:
    source: {url: %q, min_age: 0s}
    table: {url: "ROOT/tables/all"}
`

// The custom handler links the same stores through the same code, so one binary stands for both.
func TestThePackedBinaryReadsTheOtherStores(t *testing.T) {
	testenv.Tool(t, "minio")
	testenv.Tool(t, lambdaEmulator)
	sshd, azurite := testenv.SSHD(t), testenv.Azurite(t)
	var logs logBuffer
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%v\n%s", err, &logs)
		}
	}
	google, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1", PublicHost: "127.0.0.1"})
	must(err)
	defer google.Stop()
	google.CreateObject(fakestorage.Object{ObjectAttrs: fakestorage.ObjectAttrs{BucketName: "feed", Name: "in/a.csv"}, Content: []byte("id\n1\n")})
	feed, err := store.NewResolver(store.Openers{store.Blob: blob.Open}, nil).Folder(t.Context(), azurite.URL("feed"))
	must(err)
	must(feed.Put(t.Context(), "a.csv", []byte("id\n2\n"), store.Condition{}))
	t.Setenv("FEED_ACCOUNT", azurite.ConnectionString())
	must(os.WriteFile(filepath.Join(sshd.Dir, "a.csv"), []byte("id\n3\n"), 0o644))

	sftp := sshd.Settings()
	s, err := start(t.Context(), &awsCloud{}, fmt.Sprintf(otherStores, google.URL(), sftp.URL, sftp.KeyFile, sftp.KnownHosts, sshd.URL("")), &logs)
	must(err)
	defer func() { must(s.stop()) }()
	s.group.Go(func() { s.tickEvery(5 * pollEvery) })
	for _, flow := range []string{"google", "azure", "sftp"} {
		_, err := s.await(t.Context(), flow, 1)
		must(err)
	}
	if got := strings.TrimSpace(string(testenv.Python(t, readIDs, "s3://lake/tables/all"))); got != "[1, 2, 3]" {
		t.Errorf("delta-rs read %s\n%s", got, &logs)
	}
}
