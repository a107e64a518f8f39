package gcs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"

	"github.com/lakedrop/lakedrop/shared/internal/backoff"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
)

const (
	attempts   = 6
	signInTime = 30 * time.Second
	scope      = "https://www.googleapis.com/auth/cloud-platform"
)

var pause = backoff.Doubling{First: 250 * time.Millisecond, Longest: 4 * time.Second}

// backend speaks the JSON API itself: each of Google's storage clients links gRPC and
// OpenTelemetry, hundreds of packages, for the seven requests that are made here.
type backend struct {
	bucket string
	client stall.Client
	// emulator is the address of a server that is sent no credentials.
	emulator, keyFile string
	grantor           store.Grantor
	// bucketSeen says that the bucket is known to exist, so that a 404 is about the key.
	bucketSeen atomic.Bool

	mu      sync.Mutex
	account *auth.Credentials
}

// Open is the [store.Opener] for gs:// URLs. It signs in with the key file, or else Application
// Default Credentials. An endpoint, here or in STORAGE_EMULATOR_HOST, is sent no credentials.
func Open(_ context.Context, at store.Location, s store.Settings) (store.Backend, error) {
	emulator := cmp.Or(s.Endpoint, os.Getenv("STORAGE_EMULATOR_HOST"))
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	emulator = strings.TrimSuffix(strings.TrimSuffix(emulator, "/"), "/storage/v1")
	return &backend{bucket: at.Bucket, client: stall.NewClient(s.StallAfter), emulator: emulator, keyFile: s.KeyFile, grantor: s.Grantor}, nil
}

// findAccount runs on first use, since the search for credentials may ask a server.
func (b *backend) findAccount() (_ *auth.Credentials, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	options := &credentials.DetectOptions{Scopes: []string{scope}, UseSelfSignedJWT: true, Client: &http.Client{Timeout: signInTime}}
	switch {
	case b.account != nil:
	case b.keyFile != "":
		b.account, err = credentials.NewCredentialsFromFile(credentials.ServiceAccount, b.keyFile, options)
	default:
		b.account, err = credentials.DetectDefault(options)
	}
	return b.account, err
}

// signIn adds the credentials to a request's headers, and returns the server that they are for.
func (b *backend) signIn(ctx context.Context, header http.Header) (server string, err error) {
	if b.grantor != nil {
		grant, err := b.grantor.Grant(ctx)
		header.Set("Authorization", "Bearer "+grant.Token)
		return cmp.Or(b.emulator, "https://storage.googleapis.com"), err
	}
	if b.emulator != "" {
		return b.emulator, nil
	}
	account, err := b.findAccount()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, signInTime)
	defer cancel()
	token, tokenErr := account.Token(ctx)
	project, projectErr := account.QuotaProjectID(ctx)
	domain, domainErr := account.UniverseDomain(ctx)
	if err := errors.Join(tokenErr, projectErr, domainErr); err != nil {
		return "", err
	}
	header.Set("Authorization", "Bearer "+token.Value)
	if project != "" {
		header.Set("X-Goog-User-Project", project)
	}
	return "https://storage." + domain, nil
}

// request is one call of the API. Its path starts at the server's root.
type request struct {
	method, path string
	query        url.Values
	header       map[string]string
	body         []byte
}

// refusal is an answer with a status of 400 or more.
type refusal struct {
	status  int
	message string
}

func (r refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("Google Cloud Storage answered %d %s %s", r.status, http.StatusText(r.status), r.message))
	if r.Is(store.ErrDenied) {
		text += ": the account, from key_file under stores or the environment, needs the role Storage Object User on the bucket"
	}
	return text
}

func (r refusal) Is(class error) bool {
	return class == store.ErrDenied && (r.status == http.StatusUnauthorized || r.status == http.StatusForbidden)
}

func status(err error) int {
	r, _ := errors.AsType[refusal](err)
	return r.status
}

// call makes a request, and decodes the answer into result unless that is nil.
func (b *backend) call(ctx context.Context, r request, result any) error {
	return b.send(ctx, r, func(response *http.Response) error {
		defer response.Body.Close()
		data, err := io.ReadAll(response.Body)
		if err != nil || result == nil {
			return err
		}
		return json.Unmarshal(data, result)
	})
}

// send repeats a request through throttling and passing faults, those of take among them. take owns the body.
func (b *backend) send(ctx context.Context, r request, take func(*http.Response) error) error {
	ctx = stall.Call(ctx)
	for try := 1; ; try++ {
		response, err := b.sendOnce(ctx, r) //nolint:bodyclose // take owns it.
		if err == nil {
			err = take(response)
		}
		if err == nil || try == attempts || !passing(err) {
			return err
		}
		if err := pause.Sleep(ctx, try-1); err != nil {
			return err
		}
	}
}

func passing(err error) bool {
	if code := status(err); code != 0 {
		return code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code >= http.StatusInternalServerError
	}
	return !errors.Is(err, store.ErrDenied) && !stall.GaveUp(err)
}

func (b *backend) sendOnce(ctx context.Context, r request) (*http.Response, error) {
	header := http.Header{"User-Agent": {"lakedrop"}}
	for name, value := range r.header {
		header.Set(name, value)
	}
	server, err := b.signIn(ctx, header)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		// The cause is not wrapped: a missing key file must not pass for a missing object.
		return nil, fmt.Errorf("%w: no Google credentials: set key_file under stores, or GOOGLE_APPLICATION_CREDENTIALS: %s", store.ErrDenied, err.Error())
	}
	out, err := http.NewRequestWithContext(ctx, r.method, server+r.path+"?"+r.query.Encode(), bytes.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	out.Header = header
	response, err := b.client.Do(out)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// An upload's URL is all that is needed to write to it, and a reader takes io.EOF for the end.
		if err = failed.Err; errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
	}
	if err != nil || response.StatusCode < http.StatusBadRequest {
		return response, err
	}
	defer response.Body.Close()
	var answer struct{ Error struct{ Message string } }
	text, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10)) // The status says enough.
	if json.Unmarshal(text, &answer) != nil {
		answer.Error.Message = strings.Join(strings.Fields(string(text)), " ")
	}
	return nil, refusal{status: response.StatusCode, message: answer.Error.Message}
}
