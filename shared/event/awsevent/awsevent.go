// Package awsevent reads what Lambda is invoked with: S3 and MinIO notifications, EventBridge
// events and schedules, bare or wrapped by SQS, SNS or both.
package awsevent

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/store"
)

// maxWrappers bounds the work that a message nested without end can cause. SNS in SQS needs two.
const maxWrappers = 4

// Message is the part of a payload that succeeds or is delivered again as one.
type Message struct {
	// ID is the SQS message id, or empty if the payload did not come from a queue.
	ID     string
	Events []event.Event
	// Err describes the parts that could not be read. Events holds all the others.
	Err error
}

// Decode splits a payload into messages. What announces no new file, such as S3's test event or a
// deletion, gives neither an event nor an error.
func Decode(payload []byte) []Message {
	var batch struct{ Records []json.RawMessage }
	if json.Unmarshal(payload, &batch) != nil || len(batch.Records) == 0 {
		found, err := unwrap(payload, 0)
		return []Message{{Events: found, Err: err}}
	}
	return messages(batch.Records, 0)
}

func messages(records []json.RawMessage, depth int) []Message {
	all := make([]Message, len(records))
	for i, raw := range records {
		var r record
		if all[i].Err = json.Unmarshal(raw, &r); all[i].Err == nil {
			all[i].ID = r.MessageID
			all[i].Events, all[i].Err = r.events(depth)
		}
	}
	return all
}

// envelope has the members by which the kinds of payload differ.
type envelope struct {
	Records []json.RawMessage
	// Event names S3's test event.
	Event string
	// Type and Message are those of an SNS notification in a queue.
	Type, Message string
	DetailType    string `json:"detail-type"`
	Detail        json.RawMessage
}

func unwrap(body []byte, depth int) ([]event.Event, error) {
	if depth > maxWrappers {
		return nil, fmt.Errorf("more than %d envelopes round one event", maxWrappers)
	}
	var e envelope
	if err := json.Unmarshal(body, &e); err != nil {
		return nil, err
	}
	switch {
	case e.Records != nil:
		return fromRecords(e.Records, depth)
	case e.Type == "Notification":
		return unwrap([]byte(e.Message), depth+1)
	case e.DetailType == "Scheduled Event":
		return []event.Event{{Kind: event.Timer}}, nil
	case e.DetailType == "Object Created":
		return fromEventBridge(e.Detail)
	case e.DetailType != "", e.Event == "s3:TestEvent":
		return nil, nil
	default:
		return nil, errors.New("not an S3, SQS, SNS or EventBridge event")
	}
}

func fromRecords(records []json.RawMessage, depth int) ([]event.Event, error) {
	var all []event.Event
	var faults []error
	for _, m := range messages(records, depth) {
		all, faults = append(all, m.Events...), append(faults, m.Err)
	}
	return all, errors.Join(faults...)
}

// record is an entry of Records, from SQS, SNS, S3 or a store that imitates S3.
type record struct {
	EventSource string
	MessageID   string
	Body        string
	SNS         struct{ Message string }
	EventName   string
	S3          *events.S3Entity
}

func (r record) events(depth int) ([]event.Event, error) {
	switch {
	case r.EventSource == "aws:sqs":
		return unwrap([]byte(r.Body), depth+1)
	case r.EventSource == "aws:sns":
		return unwrap([]byte(r.SNS.Message), depth+1)
	case r.S3 == nil:
		return nil, fmt.Errorf("a record from %q is not from S3, SQS or SNS", r.EventSource)
	case strings.HasPrefix(strings.TrimPrefix(r.EventName, "s3:"), "ObjectCreated:"): // MinIO adds the s3:
		return created(r.S3.Bucket.Name, r.S3.Object.URLDecodedKey)
	default:
		return nil, nil
	}
}

// fromEventBridge gives both readings of a key if they differ, since AWS does not say whether it
// is encoded. The wrong one names no file, or a file that is looked at once more than it needs.
func fromEventBridge(raw json.RawMessage) ([]event.Event, error) {
	var detail struct {
		Bucket struct{ Name string }
		Object struct{ Key string }
	}
	if err := json.Unmarshal(raw, &detail); err != nil {
		return nil, err
	}
	keys := []string{detail.Object.Key}
	if decoded, err := url.QueryUnescape(keys[0]); err == nil && decoded != keys[0] {
		keys = append(keys, decoded)
	}
	return created(detail.Bucket.Name, keys...)
}

func created(bucket string, keys ...string) ([]event.Event, error) {
	var found []event.Event
	for _, key := range keys {
		if bucket == "" || key == "" {
			return nil, errors.New("the event names no bucket or no key")
		}
		// A key that ends in a slash is the console's placeholder for a folder.
		if !strings.HasSuffix(key, "/") {
			found = append(found, event.Event{Kind: event.Created, At: store.Location{Scheme: store.S3, Bucket: bucket, Key: key}})
		}
	}
	return found, nil
}
