package azure_test

import (
	"bytes"
	"compress/gzip"
	"slices"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"

	"github.com/lakedrop/lakedrop/local/testkit/emulator/adlssim"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/store"
)

func copyLarge(t *testing.T, root store.Folder) {
	f := root.Sub("copies")
	stale := put(t, f, "a b+c%20é", large[1:]).Version
	version := put(t, f, "a b+c%20é", large).Version
	is(t, f.Copy(t.Context(), f, "a b+c%20é", stale, "copy"), store.ErrChanged)
	only(t, f, "a b+c%20é")
	is(t, f.Copy(t.Context(), f, "a b+c%20é", version, "copy"), nil)
	is(t, f.Copy(t.Context(), f, "a b+c%20é", version, "copy"), store.ErrExists)
	holds(t, f, "copy", large)
}

func TestTheServiceCopiesALargeBlob(t *testing.T) {
	sim, f, _ := simulated(t)
	copyLarge(t, f)
	is(t, draft(t, f, "named", large, store.DraftOptions{Named: true}).Publish(t.Context(), store.IfAbsent()), nil)
	holds(t, f, "named", large)
	if staged, copied := sim.Count(adlssim.PutBlock), sim.Count(adlssim.PutBlockFromURL); staged != 2 || copied != 4 {
		t.Errorf("%d blocks sent and %d copied, want only the named draft's 2 sent, and 4 copied", staged, copied)
	}
}

// rivalLargeDrafts commits one draft while the blocks of others are staged under the same name.
func rivalLargeDrafts(t *testing.T, root store.Folder) {
	f := root.Sub("rivals")
	version := put(t, f, "file", small).Version
	sealed := func(data []byte) store.Draft {
		d := draft(t, f, "file", data, store.DraftOptions{})
		_, err := d.Seal(t.Context())
		is(t, err, nil)
		return d
	}
	winner, second, third, fourth := sealed(large), sealed(large[1:]), sealed(large[2:]), sealed(large[3:])
	is(t, winner.Publish(t.Context(), store.IfVersion(version)), nil)
	is(t, second.Publish(t.Context(), store.IfVersion(version)), store.ErrChanged)
	is(t, third.Publish(t.Context(), store.IfAbsent()), store.ErrExists)
	unclassed(t, fourth.Publish(t.Context(), store.Condition{}), "InvalidBlockList")
	holds(t, f, "file", large)
}

func TestASmallDraftIsOneRequest(t *testing.T) {
	sim, f, _ := simulated(t)
	is(t, draft(t, f, "file", small, store.DraftOptions{}).Publish(t.Context(), store.IfAbsent()), nil)
	if puts, others := sim.Count(adlssim.PutBlob), sim.Count(adlssim.PutBlock)+sim.Count(adlssim.GetProperties); puts != 1 || others != 0 {
		t.Errorf("%d Put Blob and %d other requests", puts, others)
	}
}

func TestAListingFetchesOnlyThePagesThatItNeeds(t *testing.T) {
	sim, f, _ := simulated(t)
	sim.SetPageSize(2)
	for _, key := range []string{"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"} {
		put(t, f, "log/"+key+".json", nil)
	}
	for object, err := range f.Sub("log").List(t.Context(), store.ListOptions{After: "5.json"}) {
		if is(t, err, nil); object.Key != "6.json" {
			t.Errorf("first key %q", object.Key)
		}
		break
	}
	if pages := sim.Count(adlssim.ListBlobs); pages != 1 {
		t.Errorf("%d pages", pages)
	}
}

func TestBlobsAsOtherToolsLeaveThem(t *testing.T) {
	azurite := testenv.Azurite(t)
	f := open(t, azurite.URL(""))
	client, err := azblob.NewClientFromConnectionString(azurite.ConnectionString(), nil)
	is(t, err, nil)
	upload := func(key string, data []byte, o azblob.UploadBufferOptions) {
		_, err := client.UploadBuffer(t.Context(), azurite.Container, key, data, &o)
		is(t, err, nil)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(small)
	is(t, err, nil)
	is(t, packer.Close(), nil)
	upload("dir/a.gz", packed.Bytes(), azblob.UploadBufferOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentEncoding: new("gzip")}})
	upload("dir", nil, azblob.UploadBufferOptions{Metadata: map[string]*string{"hdi_isfolder": new("true")}})
	upload("dir/", nil, azblob.UploadBufferOptions{})
	put(t, f, "😀", nil)
	put(t, f, "ｆ", nil)

	holds(t, f, "dir/a.gz", packed.Bytes())
	only(t, f, "dir/a.gz", "ｆ", "😀")
	if keys, err := list(t, f, store.ListOptions{}); err != nil || !slices.Equal(keys, []string{"dir/", "ｆ", "😀"}) {
		t.Errorf("listing %q, error %v", keys, err)
	}
	_, err = f.Stat(t.Context(), "dir")
	is(t, err, store.ErrNotFound)
	_, err = f.Get(t.Context(), "dir")
	is(t, err, store.ErrNotFound)
}
