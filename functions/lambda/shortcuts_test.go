package main

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/upload"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/s3"
)

func (d *deployment) meddleWith(meddle func(http.ResponseWriter, *http.Request) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.meddle = meddle
}

// operator opens the flow as a command does.
func (d *deployment) operator() *flow.Flow {
	cfg, err := config.Load(config.Path(""))
	d.must(err)
	set, err := flow.Open(d.Context(), cfg, flow.Options{Openers: store.Openers{store.S3: s3.Open}})
	d.must(err)
	return set.Flows[0]
}

// through takes the one file in the source to its end, and returns its line of history.
func (d *deployment) through(f *flow.Flow) *ledger.Entry {
	d.deliver(dispatch.Upload, "in/")
	waiting, err := f.Ledger.AllMarkers(d.Context())
	d.must(err)
	d.deliver(dispatch.Deltalog, "work/v1/staged/")
	d.deliver(dispatch.Archive, "work/v1/settled/")
	e, err := f.Ledger.History(d.Context(), waiting[0].Key)
	d.must(err)
	return e
}

func TestAFileSentAfterItsUndoLoadsWhateverTheStoresClockSays(t *testing.T) {
	for name, date := range map[string]func() []string{
		"an hour behind": func() []string { return []string{time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat)} },
		"untold":         func() []string { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			d := deploy(t)
			d.meddleWith(func(w http.ResponseWriter, _ *http.Request) bool {
				w.Header()["Date"] = date()
				return false
			})
			f := d.operator()
			d.put("in/a.csv", "id\n7\n", time.Now().Add(-time.Hour-time.Minute))
			first := d.through(f)
			// With this file, upload sees the first in the log.
			d.put("in/b.csv", "id\n8\n", time.Now())
			d.through(f)
			_, err := upload.Ask(d.Context(), f, first.ID, upload.Request{Action: ledger.Undo})
			d.must(err)
			d.through(f)
			d.put("in/a.csv", "id\n7\n", time.Now().Add(-time.Hour))
			if e := d.through(f); e.Outcome != ledger.Processed || e.RowsLoaded != 1 {
				t.Errorf("it is %s: %s", e.Outcome, e.Reason)
			}
		})
	}
}

func TestAnEmptyFileComesToAnEnd(t *testing.T) {
	d := deploy(t)
	d.put("in/empty.csv", "", time.Now())
	if e := d.through(d.operator()); e == nil || len(d.keys("in/")) > 0 {
		t.Errorf("history has %v, and the source %q", e, d.keys("in/"))
	}
}

func TestMarkersGoOneByOneWhereTheyDoNotGoTogether(t *testing.T) {
	for status, answer := range map[int]string{
		http.StatusOK:             "<DeleteResult><Error><Key>a</Key><Code>InternalError</Code></Error></DeleteResult>",
		http.StatusBadRequest:     "<Error><Code>MissingContentMD5</Code></Error>",
		http.StatusForbidden:      "<Error><Code>AccessDenied</Code></Error>",
		http.StatusNotImplemented: "",
	} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			d := deploy(t)
			d.meddleWith(func(w http.ResponseWriter, r *http.Request) bool {
				if !r.URL.Query().Has("delete") {
					return false
				}
				w.WriteHeader(status)
				_, _ = w.Write([]byte(answer))
				return true
			})
			d.send(3)
		})
	}
}
