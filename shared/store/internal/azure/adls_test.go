package azure_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator/adlssim"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
)

func TestADraftIsCreatedAppendedClosedAndRenamed(t *testing.T) {
	sim, _, f := simulated(t)
	is(t, draft(t, f, "file", large, store.DraftOptions{}).Publish(t.Context(), store.IfAbsent()), nil)
	for call, want := range map[adlssim.Call]int{
		adlssim.CreateFile: 1, adlssim.Append: 2, adlssim.FlushWithClose: 1, adlssim.Rename: 1,
		adlssim.Flush: 0, adlssim.GetProperties: 0, adlssim.DeleteBlob: 0, adlssim.PutBlob: 0,
	} {
		if got := sim.Count(call); got != want {
			t.Errorf("%s: %d requests, want %d", call, got, want)
		}
	}
}

func TestNamesThatTheSDKWouldAlter(t *testing.T) {
	_, viaBlob, f := simulated(t)
	for _, name := range []string{"a.blob.csv", "a.dfs.csv", "100%", "%41", "what?x=1", " outer ", "é+日本#", "_"} {
		is(t, draft(t, f, name+"/"+name, small, store.DraftOptions{TempDir: name}).Publish(t.Context(), store.IfAbsent()), nil)
		only(t, viaBlob.Sub(name), name)
		_, err := f.Stat(t.Context(), name+"/"+name)
		is(t, err, nil)
	}
}

func TestARenameWhoseAnswerWasLostIsRecognised(t *testing.T) {
	sim, _, f := simulated(t)
	version := put(t, f, "old", nil).Version
	for key, when := range map[string]store.Condition{"new": store.IfAbsent(), "old": store.IfVersion(version), "any": {}} {
		sim.Inject(adlssim.Fault{Effect: adlssim.LoseResponse, Call: adlssim.Rename, Times: 1})
		is(t, draft(t, f, key, small, store.DraftOptions{}).Publish(t.Context(), when), nil)
		holds(t, f, key, small)
	}

	d := draft(t, f, "rewritten", nil, store.DraftOptions{Named: true})
	temp, err := d.Seal(t.Context())
	is(t, err, nil)
	put(t, f, temp, small)
	sim.Inject(adlssim.Fault{Effect: adlssim.LoseResponse, Call: adlssim.Rename, Times: 1})
	is(t, d.Publish(t.Context(), store.IfAbsent()), nil)
	holds(t, f, "rewritten", small)
	only(t, f, "any", "new", "old", "rewritten")
}

func TestAnotherFileIsNotTakenForOurRename(t *testing.T) {
	_, _, f := simulated(t)
	put(t, f, "file", small)
	d := draft(t, f, "file", small, store.DraftOptions{})
	temp, err := d.Seal(t.Context())
	is(t, err, nil)
	is(t, f.Delete(t.Context(), temp, ""), nil)
	unclassed(t, d.Publish(t.Context(), store.Condition{}), "SourcePathNotFound")
}

func TestWhatADLSKnowsOfAFile(t *testing.T) {
	_, viaBlob, f := simulated(t)
	is(t, draft(t, f, "full", small, store.DraftOptions{}).Publish(t.Context(), store.IfAbsent()), nil)
	put(t, f, "empty", nil)
	only(t, f, "empty", "full")
	for listed, err := range f.List(t.Context(), store.ListOptions{Recursive: true}) {
		is(t, err, nil)
		if listed.Owner != "$superuser" || listed.Group != "$superuser" || listed.Permissions != "rw-r-----" || listed.MaybeOpen != (listed.Key == "empty") {
			t.Errorf("listed %#v", listed)
		}
		if seen, err := f.Stat(t.Context(), listed.Key); err != nil || seen != listed {
			t.Errorf("Stat gives %#v (error %v), and List %#v", seen, err, listed)
		}
		if seen, err := viaBlob.Stat(t.Context(), listed.Key); err != nil || seen.Version != listed.Version {
			t.Errorf("version %q through the Blob API (error %v), and %q through dfs", seen.Version, err, listed.Version)
		}
	}
	only(t, f.Sub("full"))
}

func TestAnUnreadableDirectoryIsReportedAndPassed(t *testing.T) {
	sim, _, f := simulated(t)
	for _, key := range []string{"in/a/1", "in/locked/2", "in/z/3"} {
		put(t, f, key, small)
	}
	// The service refuses a recursive listing that would pass through the directory.
	sim.Inject(adlssim.Fault{Effect: adlssim.Deny, Call: adlssim.ListPaths, Times: 1})
	sim.Inject(adlssim.Fault{Effect: adlssim.Deny, Call: adlssim.ListPaths, Path: "locked"})
	keys, err := list(t, f.Sub("in"), store.ListOptions{Recursive: true})
	if is(t, err, store.ErrDenied); !slices.Equal(keys, []string{"a/1", "z/3"}) {
		t.Errorf("listed %q", keys)
	}
}

func TestAListingMakesNoRequestForEachDirectory(t *testing.T) {
	sim, _, f := simulated(t)
	for i := range 20 {
		put(t, f, fmt.Sprintf("in/%d/file", i), small)
	}
	put(t, f, "skipped/file", small)
	keys, err := list(t, f, store.ListOptions{Recursive: true, Skip: func(dir string) bool { return dir == "skipped/" }})
	if requests := sim.Count(adlssim.ListPaths); err != nil || len(keys) != 20 || requests != 2 {
		t.Errorf("%d keys in %d requests, error %v", len(keys), requests, err)
	}
}

func TestDeltaRSUsesTheSimulation(t *testing.T) {
	sim, _, f := simulated(t)
	got := testenv.Python(t, `
import json, sys, deltalake, pyarrow
options = json.loads(sys.argv[2])
deltalake.write_deltalake(sys.argv[1], pyarrow.table({"n": [1, 2]}), storage_options=options)
print(deltalake.DeltaTable(sys.argv[1], storage_options=options).to_pyarrow_table()["n"].to_pylist())
`, sim.URL("table"), sim.DeltaOptions())
	if string(got) != "[1, 2]\n" {
		t.Errorf("read %q", got)
	}
	only(t, f.Sub("table/_delta_log"), "00000000000000000000.json")
}
