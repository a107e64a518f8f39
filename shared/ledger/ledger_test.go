package ledger

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

func emptyLedger() *Ledger {
	return New(store.NewFolder(memory.New(), store.Location{Scheme: store.S3, Bucket: "b", Key: "work"}), "f")
}

func recordOf(name string) *Record {
	file := File{Folder: "s3://b/in", Object: store.Object{Key: name, Version: "v", Modified: time.Date(2026, 1, 31, 23, 0, 0, 0, time.UTC)}}
	return &Record{Key: Key{ID: file.ID(), Attempt: 1}, Nonce: name, Time: file.Modified, Move: Move{Source: file}}
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestVerdictIsExactAtTheThreshold(t *testing.T) {
	for _, c := range []struct {
		threshold                config.Threshold
		rejected, read, fileRows int64
		want                     Outcome
	}{
		{"0%", 0, 0, 0, Processed},
		{"0", 1, 100, 100, Reject},
		{"7%", 7, 100, 100, Partial},
		{"7%", 8, 100, 100, Reject},
		{"0.1%", 1, 1000, 1000, Partial},
		{"0.1%", 1, 999, 999, Reject},
		{"10", 10, 11, 11, Partial},
		{"10", 11, 1000, 1000, Reject},
		{"100%", 99, 100, 100, Partial},
		{"100%", 100, 100, 100, Reject},
		{"5%", 2, 5, 100, Partial},
	} {
		if got := Verdict(c.threshold, c.rejected, c.read, c.fileRows); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestFirstRecordAndFirstOutcomeStand(t *testing.T) {
	ctx, l, first, second := t.Context(), emptyLedger(), recordOf("a"), recordOf("a")
	second.Nonce = "other"
	for _, r := range []*Record{first, second} {
		standing, err := l.CreateRecord(ctx, r)
		if noError(t, err); standing.Nonce != first.Nonce {
			t.Fatalf("the record of %q stands", standing.Nonce)
		}
	}
	noError(t, l.Settle(ctx, first, first.Entry("f", Processed, "")))
	noError(t, l.Settle(ctx, first, first.Entry("f", Superseded, "")))
	marker, err := l.Marker(ctx, Ref{Stage: Settled, Key: first.Key})
	if noError(t, err); marker.Settlement.Entry.Outcome != Processed {
		t.Fatalf("settled as %s", marker.Settlement.Entry.Outcome)
	}
}

func TestBlobsThatCannotBeTrustedAreErrors(t *testing.T) {
	l, key := emptyLedger(), recordOf("a").Key
	for blob, want := range map[string]string{`{"format":4,"data":[]}`: "format v4", `{"format":1,"da`: "damaged", `{}`: "damaged"} {
		noError(t, l.folder(records).Put(t.Context(), key.dated(), []byte(blob), store.Condition{}))
		_, err := l.Record(t.Context(), key)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrNewerFormat) != (want == "format v4") {
			t.Errorf("%s: %v", blob, err)
		}
	}
}

func TestOnlyMarkersAreLocated(t *testing.T) {
	key := recordOf("a").Key
	if flow, ref, found := Locate("v1/staged/f/" + key.fileName()); !found || flow != "f" || ref != (Ref{Stage: Staged, Key: key}) {
		t.Errorf("got %s %v %v", flow, ref, found)
	}
	for _, other := range []string{"v1/outbox/f/" + key.fileName(), "v2/staged/f/" + key.fileName(), "v1/staged/f/.lakedrop-1.tmp", "v1/staged/f/x.1.json"} {
		if _, _, found := Locate(other); found {
			t.Errorf("%s is taken for a marker", other)
		}
	}
}

func TestAuditGoesOnWhereItBrokeOff(t *testing.T) {
	ctx, l := t.Context(), emptyLedger()
	var want, got []ID
	for i, name := range strings.Fields("a b c d e f") {
		r, err := l.CreateRecord(ctx, recordOf(name))
		if noError(t, err); i%2 == 0 {
			want = append(want, r.ID)
			continue
		}
		_, _, err = l.CreateHistory(ctx, r.Entry("f", Processed, ""))
		noError(t, err)
	}
	// One record a call, one call to reach the end, and then none is due.
	for range 10 {
		_, err := l.Audit(ctx, time.Hour, func() bool { return true }, func(key Key) error {
			got = append(got, key.ID)
			return nil
		})
		noError(t, err)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
