// Package azureevent reads what the Azure Functions host passes for a trigger: a timer, or storage
// events in the Event Grid or CloudEvents schema, straight from Event Grid or through a queue.
package azureevent

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/eventgrid/azsystemevents"

	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/store"
)

// maxLayers bounds the work that a value nested without end can cause. The most that is expected
// is two strings from the host, base64 from Event Grid, and an array.
const maxLayers = 6

// stillOpen lists the calls that raise BlobCreated for a file whose writer has not finished.
var stillOpen = []string{"CreateFile", "SftpCreate", "SftpWrite"}

// closing lists the calls after which an empty file stays empty. A streaming writer begins with an
// empty Put Blob or Put Block List, and a copy may raise its event when it starts.
var closing = []string{"FlushWithClose", "SftpCommit"}

// Decode returns the events in the value of a trigger binding. The error describes the parts that
// could not be read, and comes with the events of all the others. What announces no complete
// file, such as a deletion, gives neither an event nor an error.
func Decode(value []byte) ([]event.Event, error) { return peel(value, 0) }

func peel(value []byte, depth int) ([]event.Event, error) {
	value = bytes.TrimSpace(value)
	switch {
	case depth > maxLayers:
		return nil, fmt.Errorf("more than %d layers round one event", maxLayers)
	case len(value) == 0:
		return nil, errors.New("the event is empty")
	case value[0] == '{':
		return fromObject(value)
	case value[0] == '[':
		return fromArray(value, depth)
	case value[0] == '"':
		var inner string
		if err := json.Unmarshal(value, &inner); err != nil {
			return nil, err
		}
		return peel([]byte(inner), depth+1)
	default:
		inner, err := base64.StdEncoding.AppendDecode(nil, value)
		if err != nil {
			return nil, errors.New("the event is neither JSON nor base64")
		}
		return peel(inner, depth+1)
	}
}

func fromArray(value []byte, depth int) ([]event.Event, error) {
	var items []json.RawMessage
	if err := json.Unmarshal(value, &items); err != nil {
		return nil, err
	}
	var all []event.Event
	var faults []error
	for _, item := range items {
		found, err := peel(item, depth+1)
		all, faults = append(all, found...), append(faults, err)
	}
	return all, errors.Join(faults...)
}

// envelope has the members of both schemas, and the one that every timer has.
type envelope struct {
	EventType, Topic string // Event Grid's schema
	Type, Source     string // CloudEvents
	Subject          string
	Data             json.RawMessage
	IsPastDue        *bool
}

func fromObject(value []byte) ([]event.Event, error) {
	var e envelope
	if err := json.Unmarshal(value, &e); err != nil {
		return nil, err
	}
	if e.IsPastDue != nil {
		return []event.Event{{Kind: event.Timer}}, nil
	}
	if e.EventType == "" {
		e.EventType, e.Topic = e.Type, e.Source
	}
	switch e.EventType {
	case azsystemevents.TypeStorageBlobCreated:
		var data azsystemevents.StorageBlobCreatedEventData
		if err := json.Unmarshal(e.Data, &data); err != nil {
			return nil, fmt.Errorf("the data of %s: %w", e.Subject, err)
		}
		if data.API != nil && slices.Contains(stillOpen, *data.API) {
			return nil, nil
		}
		return e.place(event.Event{Kind: event.Created, Closed: closedBy(data)})
	case azsystemevents.TypeStorageBlobRenamed:
		return e.place(event.Event{Kind: event.Created, Closed: event.Closed{Said: true, Size: event.AnySize}})
	case azsystemevents.TypeStorageDirectoryRenamed:
		return e.place(event.Event{Kind: event.DirectoryCreated})
	case "":
		return nil, errors.New("not an Event Grid event, a CloudEvent or a timer")
	default:
		return nil, nil
	}
}

// closedBy takes every call that leaves bytes for the end of an upload. An append blob's only event is of an empty one.
func closedBy(data azsystemevents.StorageBlobCreatedEventData) event.Closed {
	if data.API == nil || data.ContentLength == nil || *data.ContentLength == 0 && !slices.Contains(closing, *data.API) {
		return event.Closed{}
	}
	return event.Closed{Said: true, Size: *data.ContentLength}
}

// place fills in ev.At from the subject, which is not escaped and names the destination of a rename.
// The URL in the data is no use: it has been seen with a raw # in it.
func (e envelope) place(ev event.Event) ([]event.Event, error) {
	path, inBlobs := strings.CutPrefix(e.Subject, "/blobServices/default/containers/")
	container, path, _ := strings.Cut(path, "/")
	key, named := strings.CutPrefix(path, "blobs/")
	if !inBlobs || !named || container == "" || key == "" {
		return nil, fmt.Errorf("the subject %q names no blob", e.Subject)
	}
	if ev.Kind == event.Created && strings.HasSuffix(key, "/") {
		return nil, nil // a placeholder for a folder
	}
	ev.At = store.Location{Scheme: store.Blob, Bucket: container, Key: strings.TrimSuffix(key, "/")}
	// Only the account in a host name takes part in matching, so this also suits sovereign clouds.
	if _, account, found := strings.Cut(strings.ToLower(e.Topic), "/storageaccounts/"); found {
		ev.At.Scheme, ev.At.Host = store.ADLS, account+".dfs.core.windows.net"
	}
	return []event.Event{ev}, nil
}
