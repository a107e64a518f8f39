package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/lakedrop/lakedrop/infra/attach"
	"github.com/lakedrop/lakedrop/local/internal/doctor"
	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/local/testkit/testenv"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// deployedCloud is the packed template and zip on MiniStack, which routes the events, polls the
// queues, fires the timer and enforces the policies.
type deployedCloud struct {
	awsCloud
	program, python string
	account         *emulator.MiniStack
	outputs         struct{ LogGroup, ListFunction string }
	// commits counts the functions' writes of log entries, and unconditional those that would overwrite one.
	commits, unconditional atomic.Int32
}

// countCommits stands in for the manual's bucket policy, whose condition MiniStack does not know.
func (c *deployedCloud) countCommits(w http.ResponseWriter, r *http.Request) {
	if entry, _ := path.Match("/lake/tables/*/_delta_log/*.json", r.URL.Path); entry && r.Method == http.MethodPut {
		c.commits.Add(1)
		if r.Header.Get("If-None-Match") == "" {
			c.unconditional.Add(1)
		}
	}
	httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimPrefix(c.account.Endpoint, "http://")}).ServeHTTP(w, r)
}

func (c *deployedCloud) startStore(s *stack) (root string, env []string, err error) {
	front, err := s.serve(http.HandlerFunc(c.countCommits))
	if err != nil {
		return "", nil, err
	}
	// The functions inherit this from MiniStack.
	if err := useOnly([]string{"AWS_ENDPOINT_URL_S3=" + front}); err != nil {
		return "", nil, err
	}
	if c.account, err = emulator.StartMiniStack(s.ctx, emulator.MiniStackOptions{Path: c.program, IAM: true}); err != nil {
		return "", nil, err
	}
	s.cleanups = append(s.cleanups, c.account.Stop)
	return c.account.URL(""), c.account.Env(), nil
}

func (c *deployedCloud) startFunctions(s *stack) error {
	if _, err := s.pack(""); err != nil {
		return err
	}
	if _, err := c.script(s.ctx, "buckets", "drop", "quiet"); err != nil {
		return err
	}
	printed, err := c.script(s.ctx, "deploy", filepath.Join(s.dir, "aws", "template.yaml"), "Schedule=rate(1 minute)")
	if err != nil {
		return err
	}
	return json.Unmarshal(printed, &c.outputs)
}

func (c *deployedCloud) script(ctx context.Context, args ...string) ([]byte, error) {
	printed, err := exec.CommandContext(ctx, c.python, append([]string{"../../infra/testdata/account.py"}, args...)...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", args[0], err, printed)
	}
	return printed, nil
}

// call posts to one of the account's services as its owner.
func (c *deployedCloud) call(ctx context.Context, service, resource, target, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.account.Endpoint+resource, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if target != "" {
		request.Header.Set("Content-Type", "application/x-amz-json-1.1")
		request.Header.Set("X-Amz-Target", target)
	}
	keys := aws.Credentials{AccessKeyID: os.Getenv("AWS_ACCESS_KEY_ID"), SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY")}
	if err := v4.NewSigner().SignHTTP(ctx, keys, request, fmt.Sprintf("%x", sha256.Sum256([]byte(body))), service, os.Getenv("AWS_REGION"), time.Now()); err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK || response.Header.Get("X-Amz-Function-Error") != "" {
		return nil, fmt.Errorf("%s: %s: %s", service, response.Status, answer)
	}
	return answer, err
}

// tick runs list at once, as the manual says to.
func (c *deployedCloud) tick(ctx context.Context) error {
	_, err := c.call(ctx, "lambda", "/2015-03-31/functions/"+c.outputs.ListFunction+"/invocations", "", `{"detail-type": "Scheduled Event"}`)
	return err
}

// fetchLogs puts the stack's log group in place of what the buffer holds.
func (c *deployedCloud) fetchLogs(ctx context.Context, logs *logBuffer) error {
	answer, err := c.call(ctx, "logs", "/", "Logs_20140328.FilterLogEvents", fmt.Sprintf(`{"logGroupName": %q}`, c.outputs.LogGroup))
	if err != nil {
		return err
	}
	var found struct{ Events []struct{ Message string } }
	err = json.Unmarshal(answer, &found)
	var text bytes.Buffer
	for _, e := range found.Events {
		text.WriteString(e.Message + "\n")
	}
	logs.mu.Lock()
	defer logs.mu.Unlock()
	logs.text = text
	return err
}

const (
	secondBucketFlow = `  partner:
    source: {url: s3://drop/in}
    table: {url: ROOT/tables/partner}
  unwatched:
    source: {url: s3://quiet/in}
    table: {url: ROOT/tables/unwatched}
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

func TestTheTemplateOnMiniStack(t *testing.T) {
	c := &deployedCloud{program: testenv.Installed(t, "ministack/bin/ministack"), python: testenv.Installed(t, "ministack/bin/python")}
	parquet := []string{filepath.Join(t.TempDir(), "1"), filepath.Join(t.TempDir(), "2")}
	testenv.Python(t, writeParquet, parquet...)
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	var logs logBuffer
	s, err := start(ctx, c, configuration+secondBucketFlow+moreFlows, &logs)
	if err != nil {
		t.Fatalf("%v\n%s", err, &logs)
	}
	defer func() {
		if err := errors.Join(c.fetchLogs(ctx, &logs), s.stop()); err != nil || t.Failed() {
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
			return f.Check != "timer" && (f.OK != ok || !strings.Contains(f.Detail+f.Fix, words))
		}
		if len(findings) != 4+len(cfg.Flows) || slices.ContainsFunc(findings, wrong) {
			t.Fatalf("doctor found %+v", findings)
		}
	}
	// A call's lines reach the log only after it has ended.
	awaitLogs := func(r round) {
		for ; ; time.Sleep(pollEvery) {
			r.must(c.fetchLogs(ctx, &logs))
			history, err := s.history(ctx, "orders")
			r.must(err)
			if !slices.ContainsFunc(history, func(e ledger.Entry) bool {
				return strings.Count(logs.String(), fmt.Sprintf(`"flow":"orders","id":%q`, e.ID)) < 3
			}) {
				r.await(func() {})
				return
			}
		}
	}

	// Until attach has run, no event is raised and list does everything.
	examine(time.Second, false, "lakedrop attach")
	before.drop(parquet[0])
	before.await(func() { before.must(c.tick(ctx)) })
	awaitLogs(before)
	before.check()

	for _, changes := range []bool{true, false} {
		var said []string
		before.must(attach.Run(ctx, filepath.Join(s.dir, configName), nil, func(step attach.Step) { said = append(said, step.Message) }))
		if slices.Equal(said, []string{"ready", "ready", "ready"}) == changes {
			t.Fatalf("attach said %q", said)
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
	after.await(func() { after.must(c.fetchLogs(ctx, &logs)) })
	awaitLogs(after)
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

	// With this bucket's events off again, only the stack's own schedule finds its file.
	_, err = c.script(ctx, "mute", "quiet")
	after.must(err)
	quiet, err := store.NewResolver(store.Openers{store.S3: c.open}, nil).Folder(ctx, "s3://quiet")
	after.must(err)
	after.must(quiet.Put(ctx, "in/a.csv", []byte("id\n6\n"), store.IfAbsent()))
	_, err = s.await(ctx, "unwatched", 1)
	after.must(err)
	awaitLogs(after)

	if c.commits.Load() == 0 || c.unconditional.Load() > 0 {
		t.Errorf("%d of %d commits had no condition", c.unconditional.Load(), c.commits.Load())
	}
	left := slices.DeleteFunc(after.keys(""), func(key string) bool { return !strings.Contains(key, "ping-") && !strings.Contains(key, "answer-") })
	if strings.Contains(logs.String(), "stray") || len(left) > 0 {
		t.Errorf("a stray event came through, or doctor left %q", left)
	}
	got := strings.Fields(strings.ReplaceAll(string(testenv.Python(t, readIDs, "s3://lake/tables/orders", "s3://lake/tables/parquet", "s3://lake/tables/partner", "s3://lake/tables/changes", "s3://lake/tables/unwatched")), ", ", ","))
	if want := []string{"[11,12,13,15,21,22,23,25]", "[1,2,3,4]", "[7]", "[5]", "[6]"}; !slices.Equal(got, want) {
		t.Errorf("delta-rs read %s, want %s", got, want)
	}
}
