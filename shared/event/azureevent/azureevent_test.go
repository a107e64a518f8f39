package azureevent

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	topic = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Storage/storageAccounts/Acct"
	blobs = "/blobServices/default/containers/lake/blobs/"
	odd   = "in/blobs/a b+c%20é#?.csv"
)

func grid(kind, api, subject string) string {
	return fmt.Sprintf(`{"id":"e1","topic":%q,"subject":%q,"eventType":"Microsoft.Storage.%s","dataVersion":"","data":{"api":%q,"contentLength":42}}`,
		topic, subject, kind, api)
}

func cloudEvent(kind, api, subject string) string {
	return fmt.Sprintf(`{"id":"e1","specversion":"1.0","source":%q,"subject":%q,"type":"Microsoft.Storage.%s","data":{"api":%q}}`,
		topic, subject, kind, api)
}

func at(kind event.Kind, key string) []event.Event {
	return []event.Event{{Kind: kind, At: store.Location{Scheme: store.ADLS, Host: "acct.dfs.core.windows.net", Bucket: "lake", Key: key}}}
}

func sameKindAndPlace(a, b event.Event) bool { return a.Kind == b.Kind && a.At == b.At }

func encode(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func TestEveryEventInEveryWrapping(t *testing.T) {
	wrappings := map[string]func(string) string{
		"object":                func(s string) string { return s },
		"array":                 func(s string) string { return "[" + s + "]" },
		"one string":            strconv.Quote,
		"two strings":           func(s string) string { return strconv.Quote(strconv.Quote(s)) },
		"base64 in one string":  func(s string) string { return strconv.Quote(encode(s)) },
		"base64 in two strings": func(s string) string { return strconv.Quote(strconv.Quote(encode("[" + s + "]"))) },
	}
	for _, c := range []struct {
		kind, api, key string
		want           []event.Event
	}{
		{"BlobCreated", "PutBlob", odd, at(event.Created, odd)},
		{"BlobCreated", "PutBlockList", odd, at(event.Created, odd)},
		{"BlobCreated", "CopyBlob", odd, at(event.Created, odd)},
		{"BlobCreated", "FlushWithClose", odd, at(event.Created, odd)},
		{"BlobCreated", "SftpCommit", odd, at(event.Created, odd)},
		{"BlobCreated", "CreateFile", odd, nil},
		{"BlobCreated", "SftpCreate", odd, nil},
		{"BlobCreated", "SftpWrite", odd, nil},
		{"BlobCreated", "PutBlob", "in/", nil},
		{"BlobRenamed", "RenameFile", odd, at(event.Created, odd)},
		{"DirectoryRenamed", "RenameDirectory", "in/day", at(event.DirectoryCreated, "in/day")},
		{"DirectoryRenamed", "SftpRename", "in/day/", at(event.DirectoryCreated, "in/day")},
		{"DirectoryCreated", "CreateDirectory", "in/day", nil},
		{"BlobDeleted", "DeleteBlob", odd, nil},
	} {
		for name, wrap := range wrappings {
			for _, body := range []string{grid(c.kind, c.api, blobs+c.key), cloudEvent(c.kind, c.api, blobs+c.key)} {
				if got, err := Decode([]byte(wrap(body))); err != nil || !slices.EqualFunc(got, c.want, sameKindAndPlace) {
					t.Errorf("%s as %s: got %v, %v; want %v", body, name, got, err, c.want)
				}
			}
		}
	}
}

func TestAnEventMatchesOnlyFoldersOfItsAccount(t *testing.T) {
	found, err := Decode([]byte(grid("BlobCreated", "PutBlob", blobs+"in/a.csv")))
	if err != nil {
		t.Fatal(err)
	}
	for url, want := range map[string]bool{
		"az://lake/in": true,
		"abfss://lake@acct.dfs.core.usgovcloudapi.net/in": true,
		"abfss://lake@other.dfs.core.windows.net/in":      false,
	} {
		folder, _ := store.Parse(url)
		if _, got := folder.Rel(found[0].At); got != want {
			t.Errorf("within %s: got %v", url, got)
		}
	}
}

func TestAClosingEventSpeaksOnlyForTheBytesThatItSaw(t *testing.T) {
	for _, c := range []struct {
		kind, api string
		size      int64
		want      bool
	}{
		{"BlobCreated", "FlushWithClose", 42, true}, {"BlobCreated", "PutBlockList", 42, true},
		{"BlobCreated", "FlushWithClose", 7, false}, {"BlobRenamed", "RenameFile", 7, true},
	} {
		got, err := Decode([]byte(grid(c.kind, c.api, blobs+"a")))
		if err != nil || len(got) != 1 || got[0].Closed.Covers(store.Object{Size: c.size}) != c.want {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}

func TestOnlyAFinishedFileOfNoBytesIsEmpty(t *testing.T) {
	for api, want := range map[string]bool{"FlushWithClose": true, "SftpCommit": true, "PutBlob": false, "PutBlockList": false, "CopyBlob": false} {
		got, err := Decode([]byte(strings.Replace(grid("BlobCreated", api, blobs+"a"), ":42", ":0", 1)))
		if err != nil || len(got) != 1 || got[0].Closed.Covers(store.Object{}) != want {
			t.Errorf("%s: got %v, %v", api, got, err)
		}
	}
}

func TestTimer(t *testing.T) {
	got, err := Decode([]byte(`{"Schedule":{"AdjustForDST":true},"ScheduleStatus":null,"IsPastDue":false}`))
	if err != nil || !slices.Equal(got, []event.Event{{Kind: event.Timer}}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAnUnreadableEventIsNamedAndSparesItsNeighbour(t *testing.T) {
	good := grid("BlobCreated", "PutBlob", blobs+"a")
	deep := good
	for range maxLayers {
		deep = strconv.Quote(deep)
	}
	for _, bad := range []string{
		`""`, `"hello!"`, `"{"`, `7`, `null`, `{}`, `{"subject":7}`, deep,
		grid("BlobCreated", "PutBlob", "/queueServices/default"), grid("BlobCreated", "PutBlob", blobs),
	} {
		got, err := Decode([]byte("[" + bad + "," + good + "]"))
		if err == nil || !slices.EqualFunc(got, at(event.Created, "a"), sameKindAndPlace) {
			t.Errorf("%s: got %v, %v", bad, got, err)
		}
	}
}
