// Package web makes the JSON requests of catalogs. It follows no redirect, which would carry a token elsewhere,
// and takes secrets out of whatever it repeats of an answer.
package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/internal/backoff"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	requestTime  = 20 * time.Second
	largestReply = 64 << 20
	longestQuote = 300
	mostTries    = 5
)

var (
	plain = &http.Client{Timeout: requestTime, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	pause = backoff.Doubling{First: 20 * time.Millisecond, Longest: time.Second}
)

// SignIn gives requests their credentials.
type SignIn interface {
	// Sign returns the secrets that it has used.
	Sign(request *http.Request, body []byte) (secrets []string, err error)
	// Renew drops credentials that were refused, and reports whether the next may differ.
	Renew() bool
}

// Client calls one catalog.
type Client struct{ SignIn SignIn }

// Request is one call. Body is sent as JSON, unless it is nil.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        any
}

// Refusal is an answer that is no success. Any other error leaves open whether the request has had its effect.
type Refusal struct {
	Status int
	// Type and Message are the catalog's own, where it gives them.
	Type, Message string
}

func (r *Refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the catalog answered %d %s", r.Status, cmp.Or(r.Type, http.StatusText(r.Status))))
	if r.Message != "" {
		text += fmt.Sprintf(": %q", r.Message)
	}
	return text
}

// Conflict reports whether another writer has come first.
func (r *Refusal) Conflict() bool {
	return r.Status == http.StatusConflict || r.Type == "ConcurrentModificationException" || r.Type == "AlreadyExistsException"
}

// Unwrap gives the class of a refusal that will not pass by itself. AWS answers 400 to nearly everything.
func (r *Refusal) Unwrap() error {
	switch {
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden, r.Type == "AccessDeniedException",
		r.Type == "UnrecognizedClientException", r.Type == "InvalidSignatureException":
		return store.ErrDenied
	case r.Status >= 500, r.Status == http.StatusRequestTimeout, r.Status == http.StatusTooManyRequests, r.Conflict(),
		r.Type == "ThrottlingException", r.Type == "OperationTimeoutException":
		return nil
	}
	return catalog.ErrRefused
}

// RefusalOf is the zero value for any other error.
func RefusalOf(err error) *Refusal {
	refusal, _ := errors.AsType[*Refusal](err)
	return cmp.Or(refusal, &Refusal{})
}

// UntilSettled calls try, which reads before it writes, again for as long as other writers come first.
func UntilSettled(ctx context.Context, try func() error) error {
	for tries := 1; ; tries++ {
		err := try()
		if !RefusalOf(err).Conflict() || tries == mostTries || pause.Sleep(ctx, tries) != nil {
			return err
		}
	}
}

// Do decodes the answer into reply, unless that is nil. It sends a request again only if its credentials had expired.
func (c Client) Do(ctx context.Context, r Request, reply any) error {
	err := c.send(ctx, r, reply)
	if RefusalOf(err).Status == http.StatusUnauthorized && c.SignIn.Renew() {
		return c.send(ctx, r, reply)
	}
	return err
}

func (c Client) send(ctx context.Context, r Request, reply any) (err error) {
	var body []byte
	if r.Body != nil {
		if body, err = json.Marshal(r.Body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "lakedrop")
	for name, values := range r.Header {
		request.Header[name] = values
	}
	secrets, err := c.SignIn.Sign(request, body)
	if err != nil {
		return err
	}
	response, err := plain.Do(request)
	if err != nil {
		return fmt.Errorf("the catalog gave no answer: %s", clip(err.Error(), secrets))
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, largestReply))
	switch {
	case err != nil:
		return fmt.Errorf("the catalog's answer broke off: %s", clip(err.Error(), secrets))
	case response.StatusCode/100 != 2:
		return refusalOf(response.StatusCode, data, secrets)
	case reply != nil && json.Unmarshal(data, reply) != nil:
		// The answer is not quoted, since it may hand out credentials.
		return fmt.Errorf("%w: the answer of %s is not that of such a catalog: check its url", catalog.ErrRefused, request.URL.Host)
	}
	return nil
}

// refusalOf knows the forms of Iceberg REST, AWS and Unity Catalog.
func refusalOf(status int, data []byte, secrets []string) *Refusal {
	var said struct {
		Error   struct{ Type, Message string }
		AWSType string `json:"__type"`
		Code    string `json:"error_code"`
		Message string
	}
	_ = json.Unmarshal(data, &said) // A proxy answers in HTML.
	kind := cmp.Or(said.Error.Type, said.AWSType[strings.LastIndexByte(said.AWSType, '#')+1:], said.Code)
	return &Refusal{status, strings.Join(strings.Fields(clip(kind, secrets)), " "), clip(cmp.Or(said.Error.Message, said.Message), secrets)}
}

func clip(text string, secrets []string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return strings.ToValidUTF8(text[:min(len(text), longestQuote)], "")
}
