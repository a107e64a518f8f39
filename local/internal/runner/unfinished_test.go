package runner

import (
	"context"
	"iter"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// blind is a store that shows files while they grow, on a server whose clock may be ahead.
type blind struct {
	store.Backend
	ahead time.Duration
}

func (b blind) Writing(context.Context, string) (store.Writing, error) { return store.Untold, nil }

func (b blind) List(ctx context.Context, dir string, o store.ListOptions) iter.Seq2[store.Object, error] {
	return func(yield func(store.Object, error) bool) {
		for object, err := range b.Backend.List(ctx, dir, o) {
			if object.Modified = object.Modified.Add(b.ahead); !yield(object, err) {
				return
			}
		}
	}
}

func TestARunWaitsOnceForFilesThatNobodyCanSayAreClosed(t *testing.T) {
	for name, c := range map[string]struct {
		source       string
		ahead, takes time.Duration
		grows        bool
		loaded       int64
	}{
		"unset":                {takes: 40 * time.Second, loaded: 1},
		"a clock that is off":  {ahead: 3 * time.Hour, takes: time.Minute, loaded: 1},
		"written to meanwhile": {takes: 40 * time.Second, grows: true},
		"min_age of zero":      {source: "min_age: 0s", loaded: 1},
		"a longer min_age":     {source: "min_age: 5m"},
		"a short max_age":      {source: "max_age: 50s", takes: 5 * time.Second, loaded: 1},
		"a control file":       {source: "control: {name: '{{.Name}}.done'}, filter: '.*csv'", loaded: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				must := func(err error) {
					if err != nil {
						t.Fatal(err)
					}
				}
				cfg, err := config.Parse([]byte("work: s3://b/work\nflows: {f: {source: {url: 'sftp://u@h/in', "+c.source+"}, table: {url: s3://b/t}}}"), t.TempDir())
				must(err)
				server := blind{memory.New(), c.ahead}
				var loaded int64
				r, err := New(t.Context(), cfg, flow.Options{Ended: func(e ledger.Entry) { loaded += e.RowsLoaded }, Openers: store.Openers{
					store.S3: memory.Open, store.SFTP: func(context.Context, store.Location, store.Settings) (store.Backend, error) { return server, nil },
				}})
				must(err)
				var told time.Duration
				r.Pausing = func(length time.Duration, _ int) {
					if told = length; c.grows {
						must(server.Put(t.Context(), "in/a.csv", []byte("n\n125"), store.Condition{}))
					}
				}
				must(server.Put(t.Context(), "in/a.csv", []byte("n\n12"), store.Condition{}))
				if cfg.Flows["f"].Source.Control != nil {
					must(server.Put(t.Context(), "in/a.csv.done", nil, store.Condition{}))
				}
				time.Sleep(20 * time.Second)
				began := time.Now()
				must(r.Run(t.Context()))
				// On SFTP a listing also watches its files for a second.
				took := time.Since(began)
				if loaded != c.loaded || told != c.takes || took < c.takes || took > c.takes+2*time.Second || len(r.Unfinished()) > 0 != c.grows {
					t.Errorf("loaded %d rows in %v, having told of %v, and left %v", loaded, took, told, r.Unfinished())
				}
			})
		})
	}
}
