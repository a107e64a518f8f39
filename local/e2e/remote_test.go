package e2e

import (
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

type fakeGCS struct{ endpoint string }

func startFakeGCS(t *testing.T) fakeGCS {
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", Host: "127.0.0.1", PublicHost: "127.0.0.1"})
	must(t, err)
	t.Cleanup(server.Stop)
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "lake"})
	return fakeGCS{endpoint: server.URL()}
}

func (g fakeGCS) URL(key string) string { return "gs://lake/" + key }

func (g fakeGCS) Settings() store.Settings {
	return store.Settings{URL: g.URL(""), Endpoint: g.endpoint}
}

func TestTimerAloneBringsRemoteFilesToMinIO(t *testing.T) {
	minio := testenv.MinIO(t)
	for name, start := range map[string]func(*testing.T) server{
		"SFTP":     func(t *testing.T) server { return testenv.SSHD(t) },
		"fake GCS": func(t *testing.T) server { return startFakeGCS(t) },
	} {
		t.Run(name, func(t *testing.T) {
			remote, s := sitesOn(start(t))(t), sitesOn(minio)(t)
			s.settings = append(s.settings, remote.settings...)
			s.flow("source: {url: "+remote.root.URL("landing")+", min_age: 0s}", toCustomers, toArchive)
			s.yaml += "retry_after: 0s\n"
			csv, good := customers(0, 20, 1)
			remote.put("landing/sub/a b.csv", csv)

			// These stores raise no events, so the timer has to see that its markers get nowhere.
			for range 3 {
				set, err := flow.Open(t.Context(), s.config(), s.options)
				must(t, err)
				must(t, dispatch.Handle(t.Context(), set, dispatch.List, event.Event{Kind: event.Timer}))
			}
			equal(t, "rows", s.customers(), good...)
			equal(t, "landing", remote.files("landing"))
			equal(t, "archive", []string{s.get("archive/" + s.files("archive")[0])}, csv)
			s.quiet()
		})
	}
}

func TestFakeGCSHoldsEveryPart(t *testing.T) {
	s := sitesOn(startFakeGCS(t))(t)
	s.configure(`flows:
	  first: {source: {url: @/in}, copy: {url: @/landing}}
	  second: {` + fromLanding + ", " + toCustomers + ", " + toArchive + "}")
	csv, good := customers(0, 20, 1)
	s.put("in/a.csv", csv)
	equal(t, "archive", []string{s.get(s.run(ledger.Processed, ledger.Partial)[1].ArchivedTo)}, csv)
	equal(t, "rows", s.copyOf("lake").customers(), good...)
}

func TestCopyToSFTP(t *testing.T) {
	remote, s := sitesOn(testenv.SSHD(t))(t), diskSite(t)
	s.settings = remote.settings
	s.flow(fromLanding, toArchive, "copy: {url: "+remote.root.URL("out")+"}")
	s.put("landing/sub/a.txt", "first")
	s.run(ledger.Processed)
	s.put("landing/sub/a.txt", "second")
	s.run(ledger.Reject)
	remote.holds("sub/a.txt", "first")
}
