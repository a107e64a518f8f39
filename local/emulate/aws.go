package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/aws/aws-lambda-go/events"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/s3"
)

const lambdaEmulator = "aws-lambda-rie"

// awsCloud joins MinIO's own notifications to four Lambda emulators, through stand-ins for SQS
// that can double, delay and lose them.
type awsCloud struct {
	stack     *stack
	minio     *emulator.MinIO
	functions map[string]*lambda
}

func (c *awsCloud) startStore(s *stack) (root string, env []string, err error) {
	if _, err := exec.LookPath(lambdaEmulator); err != nil {
		return "", nil, fmt.Errorf("%s %w: install it with `micromamba install -c conda-forge aws-lambda-runtime-interface-emulator`",
			lambdaEmulator, emulator.ErrNotInstalled)
	}
	c.stack = s
	webhook, err := s.serve(http.HandlerFunc(c.notified))
	if err != nil {
		return "", nil, err
	}
	if c.minio, err = emulator.StartMinIO(s.ctx, emulator.MinIOOptions{Webhook: webhook}); err != nil {
		return "", nil, err
	}
	s.cleanups = append(s.cleanups, c.minio.Stop)
	return c.minio.URL(""), c.minio.Env(), nil
}

func (c *awsCloud) startFunctions(s *stack) error {
	app, err := s.pack("")
	if err != nil {
		return err
	}
	c.functions = map[string]*lambda{}
	for _, name := range []string{"upload", "deltalog", "archive", "list"} {
		if c.functions[name], err = startLambda(s, app, name); err != nil {
			return err
		}
	}
	var plan struct {
		Rules []struct{ Function, Pattern string }
	}
	if err := readJSON(filepath.Join(s.dir, "aws", "terraform", "plan.json"), &plan); err != nil {
		return err
	}
	var routes []route
	for _, rule := range plan.Rules {
		// There is only one bucket.
		var pattern struct {
			Detail struct {
				Object struct{ Key []struct{ Prefix string } }
			}
		}
		if err := json.Unmarshal([]byte(rule.Pattern), &pattern); err != nil {
			return err
		}
		for _, key := range pattern.Detail.Object.Key {
			routes = append(routes, route{c.minio.Bucket + "/" + key.Prefix, rule.Function})
		}
	}
	s.events.routes.Store(&routes)
	return nil
}

// notified queues a notification as MinIO sent it. A repeat goes in EventBridge's envelope, which
// is what the template delivers.
func (c *awsCloud) notified(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || len(body) == 0 { // MinIO's check that the webhook is up
		return
	}
	var notification events.S3Event
	c.stack.complain("MinIO's notification", json.Unmarshal(body, &notification))
	for _, record := range notification.Records {
		bucket, object := record.S3.Bucket.Name, record.S3.Object
		c.stack.events.raise(bucket, object.URLDecodedKey, func(function string, repeated bool) {
			message := string(body)
			if repeated {
				message = fmt.Sprintf(`{"source":"aws.s3","detail-type":"Object Created","detail":{"bucket":{"name":%q},"object":{"key":%q}}}`,
					bucket, strings.ReplaceAll(object.Key, "%2F", "/"))
			}
			c.functions[function].enqueue(message)
		})
	}
}

func (c *awsCloud) tick(ctx context.Context) error {
	_, err := c.functions["list"].invoke(ctx, []byte(`{"source":"aws.events","detail-type":"Scheduled Event","detail":{}}`))
	return err
}

func (c *awsCloud) open(ctx context.Context, at store.Location, settings store.Settings) (store.Backend, error) {
	return s3.Open(ctx, at, settings)
}

func (c *awsCloud) uploadCommand(folder string) string {
	return "aws s3 cp FILE " + c.minio.URL(folder)
}
