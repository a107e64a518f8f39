package azure_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/local/testkit/emulator/adlssim"
	"github.com/lakedrop/lakedrop/shared/store"
)

var (
	small = []byte("some bytes")
	// large takes two blocks.
	large = noise(8<<20 + 1000)
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("error %v, want %v", err, want)
	}
}

// unclassed asks for an error that leaves the outcome open.
func unclassed(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) ||
		errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrExists) || errors.Is(err, store.ErrChanged) {
		t.Fatalf("error %v, want one of no class that says %q", err, text)
	}
}

func holds(t *testing.T, f store.Folder, key string, want []byte) {
	t.Helper()
	if got, err := f.Get(t.Context(), key); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s holds %.20q (%d bytes, error %v), want %.20q (%d bytes)", key, got, len(got), err, want, len(want))
	}
}

func put(t *testing.T, f store.Folder, key string, data []byte) store.Object {
	t.Helper()
	is(t, f.Put(t.Context(), key, data, store.Condition{}), nil)
	object, err := f.Stat(t.Context(), key)
	is(t, err, nil)
	return object
}

func draft(t *testing.T, f store.Folder, key string, data []byte, o store.DraftOptions) store.Draft {
	t.Helper()
	d, err := f.Create(t.Context(), key, o)
	is(t, err, nil)
	_, err = d.Write(data)
	is(t, err, nil)
	return d
}

func list(t *testing.T, f store.Folder, o store.ListOptions) (keys []string, failures error) {
	for object, err := range f.List(t.Context(), o) {
		if failures = errors.Join(failures, err); err == nil {
			keys = append(keys, object.Key)
		}
	}
	return keys, failures
}

func only(t *testing.T, f store.Folder, want ...string) {
	t.Helper()
	if got, err := list(t, f, store.ListOptions{Recursive: true}); err != nil || !slices.Equal(got, want) {
		t.Fatalf("the folder holds %q (error %v), want %q", got, err, want)
	}
}

func onBoth(t *testing.T, test func(*testing.T, *adlssim.Server, store.Folder)) {
	t.Run("blob", func(t *testing.T) {
		sim, f, _ := simulated(t)
		test(t, sim, f)
	})
	t.Run("adls", func(t *testing.T) {
		sim, _, f := simulated(t)
		test(t, sim, f)
	})
}

// everyCall makes each kind of call on the file "dir/file", and gives the errors by name.
func everyCall(t *testing.T, f store.Folder, version string) map[string]error {
	ctx, errs := t.Context(), map[string]error{}
	_, errs["Stat"] = f.Stat(ctx, "dir/file")
	_, errs["Read"] = f.Get(ctx, "dir/file")
	_, errs["List"] = list(t, f, store.ListOptions{Recursive: true})
	errs["Put"] = f.Put(ctx, "put", small, store.IfAbsent())
	errs["Publish"] = draft(t, f, "new/draft", small, store.DraftOptions{}).Publish(ctx, store.IfAbsent())
	errs["Copy"] = f.Copy(ctx, f, "dir/file", version, "copy")
	errs["Delete"] = f.Delete(ctx, "dir/file", version)
	return errs
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	onBoth(t, func(t *testing.T, sim *adlssim.Server, f store.Folder) {
		version := put(t, f, "dir/file", small).Version
		for _, call := range []adlssim.Call{
			adlssim.GetProperties, adlssim.GetBlob, adlssim.ListBlobs, adlssim.ListPaths, adlssim.PutBlob, adlssim.DeleteBlob,
			adlssim.CreateFile, adlssim.CreateDirectory, adlssim.Append, adlssim.FlushWithClose, adlssim.Rename,
		} {
			sim.Inject(adlssim.Fault{Effect: adlssim.Throttle, Call: call, Times: 3})
		}
		for name, err := range everyCall(t, f, version) {
			if err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		only(t, f, "copy", "new/draft", "put")
		holds(t, f, "copy", small)

		sim.Inject(adlssim.Fault{Effect: adlssim.Throttle})
		for _, err := range everyCall(t, f, version) {
			unclassed(t, err, "ServerBusy")
		}
	})
}

func TestA403IsNeverAbsent(t *testing.T) {
	onBoth(t, func(t *testing.T, sim *adlssim.Server, f store.Folder) {
		version := put(t, f, "dir/file", small).Version
		lift := sim.Inject(adlssim.Fault{Effect: adlssim.Deny})
		for _, err := range everyCall(t, f, version) {
			is(t, err, store.ErrDenied)
			unclassed(t, err, "AuthorizationPermissionMismatch")
		}
		lift()
		only(t, f, "dir/file")
	})
}

func missingContainer(t *testing.T, f store.Folder) {
	for _, err := range everyCall(t, f, "0x1:1:1") {
		unclassed(t, err, "404")
	}
}

func TestA409IsLostOnlyIfTheConditionFails(t *testing.T) {
	onBoth(t, func(t *testing.T, sim *adlssim.Server, f store.Folder) {
		stale := put(t, f, "taken", nil).Version
		current := put(t, f, "taken", small).Version
		sim.Inject(adlssim.Fault{Effect: adlssim.Conflict, Call: adlssim.PutBlob})
		sim.Inject(adlssim.Fault{Effect: adlssim.Conflict, Call: adlssim.Rename})
		publish := func(key string, when store.Condition) error {
			return draft(t, f, key, []byte("other"), store.DraftOptions{}).Publish(t.Context(), when)
		}
		is(t, publish("taken", store.IfAbsent()), store.ErrExists)
		is(t, publish("taken", store.IfVersion(stale)), store.ErrChanged)
		unclassed(t, publish("taken", store.IfVersion(current)), "409")
		unclassed(t, publish("free", store.IfAbsent()), "409")
		only(t, f, "taken")
		holds(t, f, "taken", small)
	})
}

func TestLostResponses(t *testing.T) {
	onBoth(t, func(t *testing.T, sim *adlssim.Server, f store.Folder) {
		lose := func(calls ...adlssim.Call) {
			for _, call := range calls {
				sim.Inject(adlssim.Fault{Effect: adlssim.LoseResponse, Call: call, Times: 1})
			}
		}
		lose(adlssim.PutBlob)
		is(t, f.Put(t.Context(), "fact", small, store.IfAbsent()), store.ErrExists) // It lost to itself.
		holds(t, f, "fact", small)

		version := put(t, f, "fact", small).Version
		lose(adlssim.DeleteBlob)
		is(t, f.Delete(t.Context(), "fact", version), nil)

		lose(adlssim.PutBlock, adlssim.PutBlockList, adlssim.CreateFile, adlssim.Append, adlssim.FlushWithClose, adlssim.CreateDirectory)
		is(t, draft(t, f, "new/large", large, store.DraftOptions{}).Publish(t.Context(), store.Condition{}), nil)
		sim.Inject(adlssim.Fault{Effect: adlssim.CutResponse, Call: adlssim.GetBlob, Times: 2})
		holds(t, f, "new/large", large)
		only(t, f, "new/large")
	})
}

func TestABodyThatAlwaysBreaksOffIsNotAnEnd(t *testing.T) {
	sim, f, _ := simulated(t)
	put(t, f, "file", small)
	sim.Inject(adlssim.Fault{Effect: adlssim.CutResponse, Call: adlssim.GetBlob})
	_, err := f.Get(t.Context(), "file")
	is(t, err, io.ErrUnexpectedEOF)
}

func TestAFailedPublishLeavesTheTarget(t *testing.T) {
	for _, call := range []adlssim.Call{adlssim.Append, adlssim.FlushWithClose, adlssim.Rename} {
		sim, _, f := simulated(t)
		put(t, f, "file", small)
		sim.Inject(adlssim.Fault{Effect: adlssim.Deny, Call: call})
		is(t, draft(t, f, "file", []byte("other"), store.DraftOptions{}).Publish(t.Context(), store.Condition{}), store.ErrDenied)
		only(t, f, "file")
		holds(t, f, "file", small)
	}
}

func TestAFailedCleanUpSaysWhatRemains(t *testing.T) {
	onBoth(t, func(t *testing.T, sim *adlssim.Server, f store.Folder) {
		put(t, f, "file", small)
		d := draft(t, f, "file", []byte("other"), store.DraftOptions{Named: true})
		temp, err := d.Seal(t.Context())
		is(t, err, nil)
		for _, call := range []adlssim.Call{adlssim.Rename, adlssim.PutBlob, adlssim.DeleteBlob} {
			sim.Inject(adlssim.Fault{Effect: adlssim.Deny, Call: call})
		}
		unclassed(t, d.Publish(t.Context(), store.Condition{}), temp+" remains")
		only(t, f, temp, "file")
		holds(t, f, "file", small)
	})
}
