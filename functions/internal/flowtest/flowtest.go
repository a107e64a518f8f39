// Package flowtest gives the handlers' tests a flow over a store in memory, which raises no events.
package flowtest

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// The keys of a flow, one a line, for Site.Open.
const (
	Source   = "source: {url: s3://b/in}"
	Table    = "table: {url: s3://b/table, columns: [{name: id, type: long}]}"
	Register = "table: {url: s3://b/table, register: true}"
	Copy     = "copy: {url: s3://b/out}"
	Archive  = "archive: {url: s3://b/archive}"
)

// Site is one bucket, with the work area in work/.
type Site struct {
	store.Folder
	// BeforePut, if set, is called with each key that a flow puts, and may fail or panic. BeforePutData sees the bytes too.
	BeforePut     func(key string) error
	BeforePutData func(key string, data []byte) error
	// BeforeRead, if set, is called for each object that a flow reads.
	BeforeRead func()
	// Notifier is that of the flows which are opened next.
	Notifier flow.Notifier

	t       *testing.T
	backend store.Backend
}

// New returns an empty site.
func New(t *testing.T) *Site {
	backend := memory.New()
	return &Site{t: t, backend: backend, Folder: store.NewFolder(backend, store.Location{Scheme: store.S3, Bucket: "b"})}
}

type hooked struct {
	store.Backend
	site *Site
}

func (h hooked) Put(ctx context.Context, key string, data []byte, when store.Condition) error {
	if hook := h.site.BeforePut; hook != nil {
		if err := hook(key); err != nil {
			return err
		}
	}
	if hook := h.site.BeforePutData; hook != nil {
		if err := hook(key, data); err != nil {
			return err
		}
	}
	return h.Backend.Put(ctx, key, data, when)
}

func (h hooked) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	if hook := h.site.BeforeRead; hook != nil {
		hook()
	}
	return h.Backend.Read(ctx, key, o)
}

// Must fails the test on an error.
func (s *Site) Must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Open starts a process whose one flow, f, has these keys.
func (s *Site) Open(keys ...string) *flow.Flow {
	s.t.Helper()
	cfg, err := config.Parse([]byte("work: s3://b/work\nflows:\n  f:\n    "+strings.Join(keys, "\n    ")), s.t.TempDir())
	s.Must(err)
	open := func(context.Context, store.Location, store.Settings) (store.Backend, error) {
		return hooked{s.backend, s}, nil
	}
	set, err := flow.Open(s.t.Context(), cfg, flow.Options{Openers: store.Openers{store.S3: open}, Notifier: s.Notifier})
	s.Must(err)
	return set.Flows[0]
}

// Drop puts a file in the source, and returns the key of its first attempt.
func (s *Site) Drop(name, text string) ledger.Key {
	s.t.Helper()
	source := s.Sub("in")
	s.Must(source.Put(s.t.Context(), name, []byte(text), store.Condition{}))
	object, err := source.Stat(s.t.Context(), name)
	s.Must(err)
	return ledger.Key{ID: ledger.File{Folder: source.URL(""), Object: object}.ID(), Attempt: 1}
}

// Keys lists what is below a folder.
func (s *Site) Keys(dir string) (keys []string) {
	s.t.Helper()
	for object, err := range s.Sub(dir).List(s.t.Context(), store.ListOptions{Recursive: true}) {
		s.Must(err)
		keys = append(keys, object.Key)
	}
	return keys
}

// WantMarkers checks the stages of the flow's markers, in order.
func (s *Site) WantMarkers(want ...ledger.Stage) {
	s.t.Helper()
	var got []ledger.Stage
	for _, stage := range ledger.Stages() {
		got = append(got, slices.Repeat([]ledger.Stage{stage}, len(s.Keys("work/v1/"+string(stage))))...)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("markers: got %v, want %v", got, want)
	}
}
