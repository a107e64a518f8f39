package main

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azdatalake/file"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azdatalake/filesystem"

	"github.com/lakedrop/lakedrop/functions/internal/app"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/metrics"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/adls"
)

const adlsConfig = `work: %[1]swork
stores: [{url: %[1]q, endpoint: %[2]q, profile: %[3]s}]
flows:
  orders: {source: {url: "%[1]sin", recursive: true}, table: {url: "%[1]stable", duplicates: same_name}, archive: {url: "%[1]sarchive"}}
`

// account is the ADLS simulation with the real handlers on it. It raises no events, so the test does.
type account struct {
	*testing.T
	handler http.Handler
	lake    store.Folder
	sender  *filesystem.Client
}

func newAccount(t *testing.T) account {
	a, settings := account{T: t}, testenv.ADLSSimulation(t).Settings()
	t.Chdir(t.TempDir())
	t.Setenv("LAKEDROP_CONFIG", "")
	a.must(os.WriteFile("lakedrop.yaml", fmt.Appendf(nil, adlsConfig, settings.URL, settings.Endpoint, settings.Profile), 0o600))
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	handle, err := app.Open(t.Context(), 2048, log, metrics.Plain)
	a.must(err)
	a.handler = routes(handle, log, time.Minute)
	a.lake, err = store.NewResolver(store.Openers{store.ADLS: adls.Open}, []store.Settings{settings}).Folder(t.Context(), settings.URL)
	a.must(err)
	a.sender, err = filesystem.NewClientFromConnectionString(os.Getenv(settings.Profile), a.lake.Location().Bucket, nil)
	a.must(err)
	return a
}

func (a account) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

// deliver sends one event twice.
func (a account) deliver(route, kind, api, key string, size int) {
	a.Helper()
	at := a.lake.Location()
	ev := fmt.Sprintf(`{"topic":"/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/%s",
		"subject":"/blobServices/default/containers/%s/blobs/%s","eventType":"Microsoft.Storage.%s","data":{"api":%q,"contentLength":%d}}`,
		at.Account(), at.Bucket, key, kind, api, size)
	for range 2 {
		if w := post(a.handler, route, ev); w.Code != http.StatusOK {
			a.Fatalf("%s of %s: answered %d", api, key, w.Code)
		}
	}
}

// raise delivers a sender's event, and then those of the markers that it leads to.
func (a account) raise(kind, api, key string, size int) {
	a.Helper()
	a.deliver("/upload", kind, api, key, size)
	for _, step := range [][2]string{{"listed", "/upload"}, {"staged", "/deltalog"}, {"settled", "/archive"}} {
		dir := "work/v1/" + step[0] + "/"
		for marker, err := range a.lake.Sub(dir).List(a.Context(), store.ListOptions{Recursive: true}) {
			a.must(err)
			a.deliver(step[1], "BlobCreated", "PutBlob", dir+marker.Key, int(marker.Size))
		}
	}
}

func (a account) create(key string) *file.Client {
	client := a.sender.NewFileClient(key)
	_, err := client.Create(a.Context(), nil)
	a.must(err)
	return client
}

func (a account) finish(client *file.Client, text string) {
	if text != "" {
		_, err := client.AppendData(a.Context(), 0, streaming.NopCloser(strings.NewReader(text)), nil)
		a.must(err)
	}
	_, err := client.FlushData(a.Context(), int64(len(text)), &file.FlushDataOptions{Close: new(true)})
	a.must(err)
}

// renameTo writes a temporary file and renames it.
func (a account) renameTo(key, text string) {
	draft, err := a.lake.Create(a.Context(), key, store.DraftOptions{})
	a.must(err)
	_, err = draft.Write([]byte(text))
	a.must(err)
	a.must(draft.Publish(a.Context(), store.IfAbsent()))
}

// outcomes gives, for each source in history, the folder of the archive that holds it.
func (a account) outcomes() map[string]string {
	got := map[string]string{}
	for entry, err := range ledger.Entries(a.Context(), []*ledger.Ledger{ledger.New(a.lake.Sub("work"), "orders")}, ledger.Query{}) {
		a.must(err)
		key := strings.TrimPrefix(entry.ArchivedTo, a.lake.URL(""))
		_, err := a.lake.Stat(a.Context(), key)
		a.must(err)
		got[strings.TrimPrefix(entry.Source, a.lake.URL(""))] += strings.Split(key, "/")[1]
	}
	return got
}

func TestOnTheADLSSimulationOnlyFinishedFilesAreLoaded(t *testing.T) {
	const rows, odd = "id,note\n1,a\n2,b\n", "in/a b+c%20é.csv"
	a := newAccount(t)

	open := a.create("in/slow.csv")
	a.raise("BlobCreated", "CreateFile", "in/slow.csv", 0)
	a.create("in/copying.csv")
	a.raise("BlobCreated", "CopyBlob", "in/copying.csv", 0)
	if w := post(a.handler, "/list", `{"IsPastDue":false}`); w.Code != http.StatusOK {
		t.Fatalf("the timer answered %d", w.Code)
	}
	a.finish(a.create("in/empty.csv"), "")
	a.raise("BlobCreated", "FlushWithClose", "in/empty.csv", 0)
	a.finish(open, rows)
	a.raise("BlobCreated", "FlushWithClose", "in/slow.csv", len(rows))
	a.renameTo(odd, rows)
	a.raise("BlobRenamed", "RenameFile", odd, 0)
	a.renameTo("in/day/inner.csv", rows)
	a.raise("DirectoryRenamed", "RenameDirectory", "in/day", 0)

	want := map[string]string{"in/empty.csv": "reject", "in/slow.csv": "processed", odd: "processed", "in/day/inner.csv": "processed"}
	if got := a.outcomes(); !maps.Equal(got, want) {
		t.Errorf("archived %v, want %v", got, want)
	}
	var left []string
	for object, err := range a.lake.Sub("in").List(t.Context(), store.ListOptions{Recursive: true}) {
		a.must(err)
		left = append(left, object.Key)
	}
	snapshot, err := delta.Open(a.lake.Sub("table")).Snapshot(t.Context())
	a.must(err)
	var loaded int64
	for data, err := range snapshot.Files(t.Context()) {
		a.must(err)
		loaded += data.Rows
	}
	if loaded != 6 || strings.Join(left, " ") != "copying.csv" {
		t.Errorf("the table has %d rows, and the source %q", loaded, left)
	}
}
