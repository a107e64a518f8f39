package ledger

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/store"
)

func readStored(t *testing.T, blob string) (*Record, error) {
	t.Helper()
	l, key := emptyLedger(), recordOf("a").Key
	noError(t, l.folder(records).Put(t.Context(), key.dated(), []byte(blob), store.Condition{}))
	return l.Record(t.Context(), key)
}

func TestEarlierRecordsAreUpgraded(t *testing.T) {
	const common = `"id":"20260131-0123456789abcdef0123","attempt":2,"source":{"key":"a.csv"},"first":{"key":"b.csv"},"replay":true,"verdict":"partial","rows_read":3`
	for parts, want := range map[string]string{
		`"load":{"table":"t"}`:                                  "table append",
		`"requires":["replace"],"load":{"write":{"group":"s"}}`: "table replace",
		`"requires":["merge"],"load":{"write":{"group":"m"}}`:   "table merge",
		`"requires":["database"],"load":{"table":"t"}`:          "database append",
		`"delivery":{"target":"t"}`:                             "copy",
		`"requires":["action"],"action":"dismiss"`:              "",
	} {
		r, err := readStored(t, `{"format":2,"data":{`+common+","+parts+"}}")
		noError(t, err)
		got := string(r.Kind)
		if r.Load != nil {
			got += " " + string(r.Load.Mode)
		}
		if rest := fmt.Sprintln(r.Attempt, r.Source.Key, r.First.Key, r.Replay, r.Verdict, r.RowsRead); got != want || rest != "2 a.csv b.csv true partial 3\n" {
			t.Errorf("%s: got %q and %s", parts, got, rest)
		}

		l := emptyLedger()
		_, err = l.CreateRecord(t.Context(), r)
		noError(t, err)
		blob, err := l.folder(records).Get(t.Context(), r.dated())
		noError(t, err)
		again, err := l.Record(t.Context(), r.Key)
		if err != nil || !strings.HasPrefix(string(blob), `{"format":3,`) || !reflect.DeepEqual(again, r) {
			t.Errorf("%s is stored as %s, and read as %+v (%v)", parts, blob, again, err)
		}
	}
}

func TestWhatALaterReleaseMayStoreIsRefusedByName(t *testing.T) {
	for data, want := range map[string]string{
		`"inputs":[{},{}],"effects":[]`: "2 inputs",
		`"inputs":[{}],"effects":[{"kind":"copy","delivery":{}},{"kind":"copy","delivery":{}}]`: "2 effects",
		`"inputs":[{}],"effects":[{"kind":"iceberg"}]`:                                          `"iceberg"`,
		`"inputs":[{}],"effects":[{"kind":"table","load":{"mode":"ledger"}}]`:                   `"ledger"`,
	} {
		_, err := readStored(t, `{"format":3,"data":{`+data+"}}")
		if !errors.Is(err, ErrNewerFormat) || errors.Is(err, errDamaged) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", data, err)
		}
	}
}
