package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/lakedrop/lakedrop/local/internal/doctor"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

// statement is one of a policy, with what it is about.
type statement struct{ Action, Resource []string }

func (s statement) covers(action, resource string) bool {
	return slices.Contains(s.Action, action) && slices.ContainsFunc(s.Resource, func(pattern string) bool {
		return regexp.MustCompile("^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern)) + "$").MatchString(resource)
	})
}

// deployedFunction is what the stack gives a function.
type deployedFunction struct {
	Grants    []statement
	Queue     string
	BatchSize int
	Timed     bool
}

// motoCloud is the packed template on moto. The test stands in for Lambda's polling and for IAM.
type motoCloud struct {
	awsCloud
	t        *testing.T
	endpoint string
	deployed map[string]deployedFunction
}

func (c *motoCloud) startStore(s *stack) (root string, env []string, err error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return "", nil, err
	}
	c.stack, c.endpoint = s, "http://"+addresses[0]
	command := []string{"moto_server", "-H", "127.0.0.1", "-p", strings.TrimPrefix(addresses[0], "127.0.0.1:")}
	return "s3://lake/", []string{
		"AWS_ACCESS_KEY_ID=owner", "AWS_SECRET_ACCESS_KEY=secret", "AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1", "AWS_ENDPOINT_URL=" + c.endpoint,
		"AWS_ALLOW_HTTP=true", "AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}, s.launch(s.dir, nil, command, addresses[0], func(string) bool { return false })
}

func (c *motoCloud) startFunctions(s *stack) error {
	app, err := s.pack("lakedrop-lambda.zip", "-cloud", "aws")
	if err != nil {
		return err
	}
	script, err := os.ReadFile("testdata/deploy.py")
	if err != nil {
		return err
	}
	if err := json.Unmarshal(testenv.Python(c.t, string(script), "../../infra/aws/template.yaml", filepath.Join(s.dir, "aws.parameters"), "lake", "drop"), &c.deployed); err != nil {
		return err
	}
	c.functions = map[string]*lambda{}
	for name, function := range c.deployed {
		guarded, err := s.serve(c.guard(name, advisedPolicy(c.t)))
		if err == nil {
			c.functions[name], err = startLambda(s, app, name, "AWS_ENDPOINT_URL="+guarded)
		}
		if err != nil {
			return err
		}
		if function.Queue != "" {
			s.group.Go(func() {
				for s.pause(pollEvery) {
					s.complain(name, c.poll(name))
				}
			})
		}
	}
	return nil
}

// advisedPolicy is what the manual has a bucket refuse unless the write is conditional.
func advisedPolicy(t *testing.T) statement {
	manual, err := os.ReadFile("../../docs/aws.md")
	var advised struct{ Action, Resource string }
	if block := regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(manual); err != nil || block == nil || json.Unmarshal(block[1], &advised) != nil {
		t.Fatalf("the manual has no bucket policy: %v", err)
	}
	return statement{[]string{advised.Action}, []string{strings.Replace(advised.Resource, "my-lake", "lake", 1)}}
}

// guard lets through what the function's role allows, and the bucket's policy does not deny.
func (c *motoCloud) guard(name string, conditional statement) http.Handler {
	moto := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(c.endpoint, "http://")})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action := map[string]string{"GET": "s3:GetObject", "HEAD": "s3:GetObject", "PUT": "s3:PutObject", "POST": "s3:PutObject", "DELETE": "s3:DeleteObject"}[r.Method]
		resource := "arn:aws:s3:::" + strings.Trim(r.URL.Path, "/")
		if r.URL.Query().Has("list-type") {
			action = "s3:ListBucket"
		}
		allowed := slices.ContainsFunc(c.deployed[name].Grants, func(s statement) bool { return s.covers(action, resource) })
		if !allowed || conditional.covers(action, resource) && r.Header.Get("If-None-Match") == "" {
			c.stack.complain(name, fmt.Errorf("denied %s on %s", action, resource))
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		moto.ServeHTTP(w, r)
	})
}

func (c *motoCloud) sqs(action string, request map[string]any, result any) error {
	body, _ := json.Marshal(request) // Strings and numbers only.
	out, err := http.NewRequestWithContext(c.stack.ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	out.Header.Set("Content-Type", "application/x-amz-json-1.0")
	out.Header.Set("X-Amz-Target", "AmazonSQS."+action)
	// moto reads the service and the Region from this, and checks nothing.
	out.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=owner/20260101/us-east-1/sqs/aws4_request")
	response, err := http.DefaultClient.Do(out)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s %s: %w", action, response.Status, body, err)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(body, result)
}

// poll hands one batch of a function's queue to it, and deletes the messages if all went well.
func (c *motoCloud) poll(name string) error {
	queue := c.deployed[name].Queue
	var received struct{ Messages []events.SQSMessage }
	err := c.sqs("ReceiveMessage", map[string]any{"QueueUrl": queue, "MaxNumberOfMessages": c.deployed[name].BatchSize, "WaitTimeSeconds": 1}, &received)
	if err != nil || len(received.Messages) == 0 {
		return err
	}
	c.stack.events.pending.Add(1)
	defer c.stack.events.pending.Add(-1)
	for i := range received.Messages {
		received.Messages[i].EventSource = "aws:sqs"
	}
	payload, _ := json.Marshal(events.SQSEvent{Records: received.Messages}) // Strings only.
	if failed, err := c.functions[name].invoke(c.stack.ctx, payload); err != nil || len(failed) > 0 {
		return fmt.Errorf("failed messages %v: %w", failed, err)
	}
	for _, message := range received.Messages {
		if err := c.sqs("DeleteMessage", map[string]any{"QueueUrl": queue, "ReceiptHandle": message.ReceiptHandle}, nil); err != nil {
			return err
		}
	}
	return nil
}

const (
	secondBucketFlow = `  partner:
    source: {url: s3://drop/in}
    table: {url: ROOT/tables/partner}
  changes:
    source: {url: s3://drop/changes, control: {name: "{{.Stem}}.ctl", rows: 'rows=(\d+)'}}
    table: {url: ROOT/tables/changes, mode: merge, keys: [id], compact: true, vacuum: true}
    archive: {url: ROOT/archive/changes}
`
	// checkpointedTable gets a checkpoint with every commit.
	checkpointedTable = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}
{"metaData":{"id":"1","format":{"provider":"parquet"},"partitionColumns":[],"configuration":{"delta.checkpointInterval":"1"},` +
		`"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}}]}"}}
`
)

func TestTheTemplateOnMoto(t *testing.T) {
	testenv.Tool(t, "moto_server")
	testenv.Tool(t, lambdaEmulator)
	parquet := []string{filepath.Join(t.TempDir(), "1"), filepath.Join(t.TempDir(), "2")}
	testenv.Python(t, writeParquet, parquet...)
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	var logs logBuffer
	c := &motoCloud{t: t}
	s, err := start(ctx, c, configuration+secondBucketFlow+moreFlows, &logs)
	if err != nil {
		t.Fatalf("%v\n%s", err, &logs)
	}
	defer func() {
		if err := s.stop(); err != nil || t.Failed() {
			t.Errorf("%v\n%s", err, &logs)
		}
	}()
	before, after := round{T: t, s: s, logs: &logs, number: 1, folder: "before"}, round{T: t, s: s, logs: &logs, number: 2, folder: "after"}
	cfg, err := config.Load(filepath.Join(s.dir, configName))
	before.must(err)
	examine := func(wait time.Duration, ok bool, words string) {
		t.Helper()
		findings := slices.Collect(doctor.Deployed(ctx, cfg, store.Openers{store.S3: c.open}, wait))
		wrong := func(f doctor.Finding) bool {
			return f.OK != ok || f.Check != "timer" && !strings.Contains(f.Detail+f.Fix, words)
		}
		if len(findings) != 4+len(cfg.Flows) || slices.ContainsFunc(findings, wrong) {
			t.Fatalf("doctor found %+v", findings)
		}
	}

	// Until attach has run, no event is raised and the timer does everything.
	examine(time.Second, false, "infra/attach")
	if !c.deployed["list"].Timed {
		t.Fatal("the schedule does not call list")
	}
	before.drop(parquet[0])
	before.await(func() { before.must(c.tick(ctx)) })
	before.check()

	for _, changes := range []bool{true, false} {
		said, err := exec.CommandContext(ctx, "go", "run", "../../infra/attach", "-config", filepath.Join(s.dir, configName)).CombinedOutput()
		// moto keeps the setting for EventBridge but never shows it, so only the rules are seen to stay.
		if err != nil || bytes.Contains(said, []byte(" now go after ")) != changes {
			t.Fatalf("attach: %v\n%s", err, said)
		}
	}
	examine(time.Minute, true, "an event reached")

	drop, err := store.NewResolver(store.Openers{store.S3: c.open}, nil).Folder(ctx, "s3://drop")
	after.must(err)
	after.must(s.drop(ctx, "tables/partner/_delta_log/00000000000000000000.json", []byte(checkpointedTable)))
	// Each bucket's prefix in the other bucket is nobody's business.
	after.must(s.drop(ctx, "in/stray.csv", []byte("id\n8\n")))
	after.must(drop.Put(ctx, "landing/orders/stray.csv", []byte("id\n9\n"), store.IfAbsent()))
	after.must(drop.Put(ctx, "in/a.csv", []byte("id\n7\n"), store.IfAbsent()))
	after.drop(parquet[1])
	after.await(func() {})
	after.check()
	_, err = s.await(ctx, "partner", 1)
	after.must(err)
	// An ordered merge with control files asks the most of the roles.
	for i, name := range []string{"changes/1", "changes/2"} {
		after.must(drop.Put(ctx, name+".csv", fmt.Appendf(nil, "id,v\n5,%d\n", i+10), store.IfAbsent()))
		after.must(drop.Put(ctx, name+".ctl", []byte("rows=1"), store.IfAbsent()))
		_, err = s.await(ctx, "changes", i+1)
		after.must(err)
	}
	after.await(func() { after.must(c.tick(ctx)) })
	after.get("tables/partner/_delta_log/_last_checkpoint")

	left := slices.DeleteFunc(after.keys(""), func(key string) bool { return !strings.Contains(key, "ping-") && !strings.Contains(key, "answer-") })
	if strings.Contains(logs.String(), "stray") || len(left) > 0 {
		t.Errorf("a stray event came through, or doctor left %q", left)
	}
	got := strings.Fields(strings.ReplaceAll(string(testenv.Python(t, readIDs, "s3://lake/tables/orders", "s3://lake/tables/parquet", "s3://lake/tables/partner", "s3://lake/tables/changes")), ", ", ","))
	if want := []string{"[11,12,13,15,21,22,23,25]", "[1,2,3,4]", "[7]", "[5]"}; !slices.Equal(got, want) {
		t.Errorf("delta-rs read %s, want %s", got, want)
	}
}
