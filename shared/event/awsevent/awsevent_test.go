package awsevent

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/event"
)

func records(each ...string) string { return `{"Records":[` + strings.Join(each, ",") + `]}` }

func s3(name, key string) string {
	return fmt.Sprintf(`{"eventVersion":"2.1","eventSource":"aws:s3","eventName":%q,"s3":{"bucket":{"name":"b"},"object":{"key":%q,"size":42}}}`, name, key)
}

func put(key string) string { return s3("ObjectCreated:Put", key) }

func sqs(id, body string) string {
	return fmt.Sprintf(`{"eventSource":"aws:sqs","messageId":%q,"body":%q}`, id, body)
}

func bridge(kind, key string) string {
	return fmt.Sprintf(`{"source":"aws.s3","detail-type":%q,"detail":{"bucket":{"name":"b"},"object":{"key":%q}}}`, kind, key)
}

func notification(body string) string {
	return `{"Type":"Notification","Message":` + strconv.Quote(body) + `}`
}

// spell writes a message as its id, its events, and ! if a part was unreadable.
func spell(m Message) string {
	parts := []string{m.ID}
	for _, e := range m.Events {
		if e.Kind == event.Created {
			parts = append(parts, e.At.String())
		} else {
			parts = append(parts, string(e.Kind))
		}
	}
	if m.Err != nil {
		parts = append(parts, "!")
	}
	return strings.Join(parts, "|")
}

func TestDecode(t *testing.T) {
	const test = `{"Service":"Amazon S3","Event":"s3:TestEvent","Bucket":"b"}`
	file := records(put("in/a+b%2Bc.csv"))
	deep := file
	for range maxWrappers + 1 {
		deep = notification(deep)
	}
	for name, c := range map[string]struct {
		payload string
		want    []string
	}{
		"direct":     {file, []string{"|s3://b/in/a b+c.csv"}},
		"multipart":  {records(s3("ObjectCreated:CompleteMultipartUpload", "a")), []string{"|s3://b/a"}},
		"SQS":        {records(sqs("1", file)), []string{"1|s3://b/in/a b+c.csv"}},
		"SNS":        {records(`{"EventSource":"aws:sns","Sns":{"Message":` + strconv.Quote(file) + `}}`), []string{"|s3://b/in/a b+c.csv"}},
		"SNS in SQS": {records(sqs("1", notification(file))), []string{"1|s3://b/in/a b+c.csv"}},
		"MinIO": {
			`{"EventName":"s3:ObjectCreated:Put","Key":"b/in/é","Records":[{"eventSource":"minio:s3","eventName":"s3:ObjectCreated:Put","s3":{"bucket":{"name":"b"},"object":{"key":"in%2F%C3%A9"}}}]}`,
			[]string{"|s3://b/in/é"},
		},
		"EventBridge":               {bridge("Object Created", "in/a.csv"), []string{"|s3://b/in/a.csv"}},
		"EventBridge, two readings": {records(sqs("1", bridge("Object Created", "a+b%2B"))), []string{"1|s3://b/a+b%2B|s3://b/a b+"}},
		"EventBridge, bare percent": {bridge("Object Created", "50%.csv"), []string{"|s3://b/50%.csv"}},
		"EventBridge, deletion":     {bridge("Object Deleted", "a"), []string{""}},
		"rule schedule":             {`{"source":"aws.events","detail-type":"Scheduled Event","detail":{}}`, []string{"|timer"}},
		"Scheduler":                 {`{"source":"aws.scheduler","detail-type":"Scheduled Event","detail":"{}"}`, []string{"|timer"}},
		"test event":                {test, []string{""}},
		"test event in SQS":         {records(sqs("1", test)), []string{"1"}},
		"deletion":                  {records(s3("ObjectRemoved:Delete", "a")), []string{""}},
		"folder placeholder":        {records(put("in/")), []string{""}},
		"no key":                    {records(put("")), []string{"|!"}},
		"not JSON":                  {"<xml>", []string{"|!"}},
		"unknown":                   {`{"hello":1}`, []string{"|!"}},
		"nested without end":        {deep, []string{"|!"}},
		"bad neighbours": {
			records(sqs("1", "{"), `7`, sqs("2", records(put("%zz"), put("a"), `{"eventSource":"aws:kinesis"}`)), sqs("3", file)),
			[]string{"1|!", "|!", "2|s3://b/a|!", "3|s3://b/in/a b+c.csv"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, m := range Decode([]byte(c.payload)) {
				got = append(got, spell(m))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func FuzzEveryKeySurvivesItsEnvelope(f *testing.F) {
	for _, key := range []string{"a b+c%20é.csv", "d=1/x?y#z", "a//b", `"\`} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, key string) {
		if key == "" || strings.HasSuffix(key, "/") {
			return
		}
		got := Decode([]byte(records(sqs("1", notification(records(put(url.QueryEscape(key))))))))
		if len(got) != 1 || spell(got[0]) != "1|s3://b/"+key {
			t.Errorf("key %q came back as %+v", key, got)
		}
	})
}
