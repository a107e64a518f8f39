package emulator

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	minioUser     = "lakedrop"
	minioPassword = "lakedrop-emulator"
	minioRegion   = "us-east-1"
	// bucket also names Azurite's container.
	bucket = "lake"

	notifyOnCreate = `<NotificationConfiguration><QueueConfiguration>` +
		`<Queue>arn:minio:sqs::LAKEDROP:webhook</Queue><Event>s3:ObjectCreated:*</Event>` +
		`</QueueConfiguration></NotificationConfiguration>`
)

// MinIOOptions adjusts [StartMinIO].
type MinIOOptions struct {
	// Webhook, if set, is a URL that is already listening. MinIO posts the bucket's
	// s3:ObjectCreated:* notifications to it.
	Webhook string
}

// MinIO is a running S3 server with one bucket. Stop ends it.
type MinIO struct {
	*process
	// Endpoint is the server's address, as http://127.0.0.1:port.
	Endpoint string
	Bucket   string
}

// StartMinIO returns once the bucket exists. The context bounds the start only.
func StartMinIO(ctx context.Context, o MinIOOptions) (*MinIO, error) {
	server, err := program{
		name:    "minio",
		install: "micromamba install -c conda-forge minio-server",
		ports:   1,
		command: o.command,
		prepare: o.prepare,
	}.start(ctx)
	if err != nil {
		return nil, err
	}
	return &MinIO{process: server, Endpoint: "http://127.0.0.1:" + server.ports[0], Bucket: bucket}, nil
}

func (o MinIOOptions) command(dir string, ports []string) (args, env []string) {
	env = []string{"MINIO_ROOT_USER=" + minioUser, "MINIO_ROOT_PASSWORD=" + minioPassword, "MINIO_UPDATE=off", "MINIO_BROWSER=off"}
	if o.Webhook != "" {
		env = append(env, "MINIO_NOTIFY_WEBHOOK_ENABLE_LAKEDROP=on", "MINIO_NOTIFY_WEBHOOK_ENDPOINT_LAKEDROP="+o.Webhook)
	}
	return []string{
		"server", filepath.Join(dir, "data"), "--quiet",
		"--address", "127.0.0.1:" + ports[0], "--certs-dir", filepath.Join(dir, "certs"),
	}, env
}

func (o MinIOOptions) prepare(ctx context.Context, ports []string) error {
	url := "http://127.0.0.1:" + ports[0] + "/" + bucket
	if err := putS3(ctx, minioUser, minioPassword, url, ""); err != nil || o.Webhook == "" {
		return err
	}
	return putS3(ctx, minioUser, minioPassword, url+"?notification=", notifyOnCreate)
}

// putS3 uses the signer alone, so that tests of other stores need not link the S3 client.
func putS3(ctx context.Context, key, secret, url, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(body))
	hash := hex.EncodeToString(sum[:])
	request.Header.Set("X-Amz-Content-Sha256", hash)
	keys := aws.Credentials{AccessKeyID: key, SecretAccessKey: secret}
	if err := v4.NewSigner().SignHTTP(ctx, keys, request, hash, "s3", minioRegion, time.Now()); err != nil {
		return err
	}
	return send(request)
}

// URL spells out a key of the bucket, for lakedrop and for delta-rs.
func (m *MinIO) URL(key string) string { return "s3://" + m.Bucket + "/" + key }

// Settings is the entry of stores that leads to the bucket. The keys are in [MinIO.Env].
func (m *MinIO) Settings() store.Settings {
	return store.Settings{URL: m.URL(""), Endpoint: m.Endpoint, Region: minioRegion}
}

// Env lists, as NAME=value, what leads lakedrop and delta-rs to this server and to no other.
func (m *MinIO) Env() []string { return s3Env(minioUser, minioPassword, m.Endpoint) }

func s3Env(key, secret, endpoint string) []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + key,
		"AWS_SECRET_ACCESS_KEY=" + secret,
		"AWS_REGION=" + minioRegion,
		"AWS_ENDPOINT_URL=" + endpoint,
		"AWS_ALLOW_HTTP=true",
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}
