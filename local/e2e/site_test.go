package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/local/internal/runner"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/adls"
	"github.com/lakedrop/lakedrop/shared/store/blob"
	"github.com/lakedrop/lakedrop/shared/store/disk"
	"github.com/lakedrop/lakedrop/shared/store/gcs"
	"github.com/lakedrop/lakedrop/shared/store/hdfs"
	"github.com/lakedrop/lakedrop/shared/store/s3"
	"github.com/lakedrop/lakedrop/shared/store/sftp"
)

func allOpeners() store.Openers {
	return store.Openers{
		store.Disk: disk.Open, store.S3: s3.Open, store.Blob: blob.Open, store.ADLS: adls.Open,
		store.GCS: gcs.Open, store.SFTP: sftp.Open, store.HDFS: hdfs.Open,
	}
}

// server is a store in which tests make their sites.
type server interface {
	URL(key string) string
	Settings() store.Settings
}

// onEveryStore runs a test once for each kind of store. newSite gives it an empty folder there.
func onEveryStore(t *testing.T, test func(t *testing.T, newSite func(*testing.T) *site)) {
	t.Run("disk", func(t *testing.T) { test(t, diskSite) })
	t.Run("MinIO", func(t *testing.T) { test(t, sitesOn(testenv.MinIO(t))) })
	t.Run("Azurite", func(t *testing.T) { test(t, sitesOn(testenv.Azurite(t))) })
	t.Run("ADLS simulation", func(t *testing.T) { test(t, sitesOn(testenv.ADLSSimulation(t))) })
}

func diskSite(t *testing.T) *site { return newSite(t, t.TempDir()) }

func sitesOn(s server) func(*testing.T) *site {
	return func(t *testing.T) *site { return newSite(t, s.URL(uuid.NewString()), s.Settings()) }
}

// site is a folder that holds a test's source, table, archive and work area.
type site struct {
	t        *testing.T
	root     store.Folder
	settings []store.Settings
	yaml     string
	// options are what each run starts from.
	options flow.Options
	fail    faults
}

func newSite(t *testing.T, url string, settings ...store.Settings) *site {
	t.Helper()
	root, err := store.NewResolver(allOpeners(), settings).Folder(t.Context(), url)
	must(t, err)
	return &site{t: t, root: root, settings: settings, options: flow.Options{Openers: allOpeners()}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q does not say %q", text, part)
		}
	}
}

// configure sets the configuration, in which @ stands for the site.
func (s *site) configure(yaml string) {
	yaml = strings.ReplaceAll("work: @/work\n"+strings.ReplaceAll(yaml, "\t", ""), "@/", s.root.URL("")+"/")
	if s.root.Location().Scheme == store.ADLS || runtime.GOOS == "darwin" {
		// These cannot tell that a file is closed, and put writes it whole.
		yaml = "defaults: {source: {min_age: 0s}}\n" + yaml
	}
	if len(s.settings) > 0 {
		yaml += "\nstores:\n"
	}
	for _, e := range s.settings {
		yaml += fmt.Sprintf("  - {url: %q", e.URL)
		for key, value := range map[string]string{
			"endpoint": e.Endpoint, "region": e.Region, "profile": e.Profile, "key_file": e.KeyFile, "known_hosts": e.KnownHosts,
			"password": e.Password, "principal": e.Principal, "krb5_conf": e.Krb5Conf, "hadoop_conf": e.HadoopConf, "ca_file": e.CAFile,
		} {
			if value != "" {
				yaml += fmt.Sprintf(", %s: %q", key, value)
			}
		}
		yaml += "}\n"
	}
	s.yaml = yaml
}

// flow configures one flow, named f, whose keys are given one a line.
func (s *site) flow(keys ...string) {
	s.configure("flows:\n  f:\n    " + strings.Join(keys, "\n    "))
}

func (s *site) config() *config.Config {
	s.t.Helper()
	cfg, err := config.Parse([]byte(s.yaml), os.TempDir())
	must(s.t, err)
	return cfg
}

// open returns a fresh runner, and what it has ended so far, by source, without superseded attempts.
func (s *site) open() (*runner.Runner, func() []ledger.Entry) {
	s.t.Helper()
	var mu sync.Mutex
	var ended []ledger.Entry
	options := s.options
	options.Openers = store.Openers{}
	for scheme, open := range s.options.Openers {
		options.Openers[scheme] = s.faulty(open)
	}
	options.Ended = func(e ledger.Entry) {
		mu.Lock()
		defer mu.Unlock()
		if e.Outcome != ledger.Superseded {
			ended = append(ended, e)
		}
	}
	r, err := runner.New(s.t.Context(), s.config(), options)
	must(s.t, err)
	return r, func() []ledger.Entry {
		mu.Lock()
		defer mu.Unlock()
		return slices.SortedStableFunc(slices.Values(ended), func(a, b ledger.Entry) int { return strings.Compare(a.Source, b.Source) })
	}
}

func (s *site) tryRun() ([]ledger.Entry, error) {
	s.t.Helper()
	r, ended := s.open()
	err := r.Run(s.t.Context())
	return ended(), err
}

// run is one `lakedrop run` that must end its files with these outcomes, in the order of their names.
func (s *site) run(want ...ledger.Outcome) []ledger.Entry {
	s.t.Helper()
	entries, err := s.tryRun()
	must(s.t, err)
	var got []ledger.Outcome
	for _, e := range entries {
		got = append(got, e.Outcome)
	}
	equal(s.t, fmt.Sprintf("outcomes of %+v", entries), got, want...)
	return entries
}

func (s *site) put(key, content string) {
	s.t.Helper()
	must(s.t, s.root.Put(s.t.Context(), key, []byte(content), store.Condition{}))
}

func (s *site) get(key string) string {
	s.t.Helper()
	data, err := s.root.Get(s.t.Context(), strings.TrimPrefix(key, s.root.URL("")+"/"))
	must(s.t, err)
	return string(data)
}

// files lists the keys below a folder of the site.
func (s *site) files(dir string) []string {
	s.t.Helper()
	var keys []string
	for object, err := range s.root.Sub(dir).List(s.t.Context(), store.ListOptions{Recursive: true}) {
		must(s.t, err)
		keys = append(keys, object.Key)
	}
	return keys
}

// copyOf returns a site on disk that holds a copy of one folder, for delta-rs to read.
func (s *site) copyOf(dir string) *site {
	copied := diskSite(s.t)
	for _, key := range s.files(dir) {
		copied.put(dir+"/"+key, s.get(dir+"/"+key))
	}
	return copied
}

// quiet checks that no marker is left.
func (s *site) quiet() {
	s.t.Helper()
	for _, stage := range ledger.Stages() {
		markers := slices.DeleteFunc(s.files("work/v1/"+string(stage)), func(key string) bool { return !strings.HasSuffix(key, ".json") })
		equal(s.t, string(stage)+" markers", markers)
	}
}

// query has delta-rs run SQL on the table at url, which is named t there. Each row comes as its cells joined by |.
func query(t *testing.T, url, sql string) []string {
	t.Helper()
	var rows []string
	must(t, json.Unmarshal(testenv.Python(t, `
import json, sys, pyarrow
from deltalake import DeltaTable, QueryBuilder
result = pyarrow.table(QueryBuilder().register("t", DeltaTable(sys.argv[1])).execute(sys.argv[2]).read_all())
print(json.dumps(["|".join(str(cell) for cell in row.values()) for row in result.to_pylist()]))
`, url, sql), &rows))
	return rows
}

var errInjected = errors.New("injected fault")

// faults fails the store calls that its test picks. The calls are put, copy, delete, write, publish and discard.
type faults func(call, key string) bool

// inject makes the site's runs meet the faults, until it is called with nil.
func (s *site) inject(fail faults) { s.fail = fail }

func (s *site) faulty(open store.Opener) store.Opener {
	return func(ctx context.Context, at store.Location, settings store.Settings) (store.Backend, error) {
		backend, err := open(ctx, at, settings)
		if s.fail == nil {
			return backend, err
		}
		return &faultyBackend{Backend: backend, fail: s.fail}, err
	}
}

type faultyBackend struct {
	store.Backend
	fail faults
}

func (b *faultyBackend) Unwrap() store.Backend { return b.Backend }

func (b *faultyBackend) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	if b.fail("put", key) {
		return errInjected
	}
	return b.Backend.Put(ctx, key, data, when)
}

func (b *faultyBackend) Copy(ctx context.Context, from, version, to string) error {
	if b.fail("copy", to) {
		return errInjected
	}
	return b.Backend.Copy(ctx, from, version, to)
}

func (b *faultyBackend) Delete(ctx context.Context, key, version string) error {
	if b.fail("delete", key) {
		return errInjected
	}
	return b.Backend.Delete(ctx, key, version)
}

func (b *faultyBackend) Create(ctx context.Context, key string, o store.DraftOptions) (store.Draft, error) {
	draft, err := b.Backend.Create(ctx, key, o)
	return faultyDraft{Draft: draft, key: key, fail: b.fail}, err
}

type faultyDraft struct {
	store.Draft
	key  string
	fail faults
}

func (d faultyDraft) Write(p []byte) (int, error) {
	if d.fail("write", d.key) {
		n, err := d.Draft.Write(p[:len(p)/2])
		return n, errors.Join(errInjected, err)
	}
	return d.Draft.Write(p)
}

func (d faultyDraft) Publish(ctx context.Context, when store.Condition) error {
	if d.fail("publish", d.key) {
		return errors.Join(errInjected, d.Discard(ctx))
	}
	return d.Draft.Publish(ctx, when)
}

func (d faultyDraft) Discard(ctx context.Context) error {
	if d.fail("discard", d.key) {
		return errInjected
	}
	return d.Draft.Discard(ctx)
}
