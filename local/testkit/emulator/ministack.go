package emulator

import (
	"context"
	"fmt"
	"os"
	"strconv"
)

// miniStackKey is the key of the account's root user.
const miniStackKey = "test"

// MiniStackOptions adjusts [StartMiniStack].
type MiniStackOptions struct {
	// Path is where the program lies off PATH.
	Path string
	// IAM has each request held against its caller's policies. The keys in [MiniStack.Env] may do everything.
	IAM bool
}

// MiniStack is a running emulator of an AWS account, with one bucket. It runs Lambda functions as
// processes of this machine. Stop ends it.
type MiniStack struct {
	*process
	// Endpoint is the address of every service, as http://127.0.0.1:port.
	Endpoint string
	Bucket   string
}

// StartMiniStack returns once the bucket exists. The context bounds the start only.
func StartMiniStack(ctx context.Context, o MiniStackOptions) (*MiniStack, error) {
	server, err := program{
		name:    "ministack",
		install: "pip install ministack aws-sam-translator",
		path:    o.Path,
		ports:   1,
		quit:    os.Interrupt,
		command: o.command,
		prepare: func(ctx context.Context, ports []string) error {
			return putS3(ctx, miniStackKey, miniStackKey, "http://127.0.0.1:"+ports[0]+"/"+bucket, "")
		},
	}.start(ctx)
	if err != nil {
		return nil, err
	}
	return &MiniStack{process: server, Endpoint: "http://127.0.0.1:" + server.ports[0], Bucket: bucket}, nil
}

func (o MiniStackOptions) command(dir string, ports []string) (args, env []string) {
	return nil, append(s3Env(miniStackKey, miniStackKey, "http://127.0.0.1:"+ports[0]),
		// Its SFTP and MQTT servers would listen on every interface.
		"BIND_HOST=127.0.0.1", "MINISTACK_HOST=127.0.0.1", "SFTP_ENABLED=0", "IOT_MTLS_ENABLED=0",
		"GATEWAY_PORT="+ports[0], "LAMBDA_EXECUTOR=local", "AUTH="+strconv.FormatBool(o.IAM), "TMPDIR="+dir)
}

// URL spells out a key of the bucket.
func (m *MiniStack) URL(key string) string { return "s3://" + m.Bucket + "/" + key }

// Env lists, as NAME=value, what leads AWS's SDKs and tools to this server and to no other.
func (m *MiniStack) Env() []string {
	return append(s3Env(miniStackKey, miniStackKey, m.Endpoint), "AWS_DEFAULT_REGION="+minioRegion)
}

// Log returns what the server has printed.
func (m *MiniStack) Log() string {
	text, err := os.ReadFile(m.logPath())
	if err != nil {
		return fmt.Sprint(err)
	}
	return string(text)
}
