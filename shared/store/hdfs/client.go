package hdfs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/backoff"
	"github.com/lakedrop/lakedrop/shared/internal/hadoop"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/internal/stall"
)

const (
	apiPath = "/webhdfs/v1"
	// rounds is how often each name node is tried. The pause after each round doubles.
	rounds = 4
)

var pause = backoff.Doubling{First: 300 * time.Millisecond, Longest: 2 * time.Second}

// client makes the requests to one cluster.
type client struct {
	http stall.Client
	// nameNodes are base URLs, and active counts the turns that have been taken through them.
	nameNodes []string
	active    atomic.Uint32
	signer    signer
	// newFile and newDir are the parameters of what is created.
	newFile, newDir url.Values
}

func newClient(authority string, s store.Settings) (*client, error) {
	var overrides map[string]string
	if s.Hadoop != nil {
		overrides = *s.Hadoop
	}
	conf, err := hadoop.Load(cmp.Or(s.HadoopConf, os.Getenv("HADOOP_CONF_DIR")), overrides)
	if err != nil {
		return nil, err
	}
	c := &client{nameNodes: []string{strings.TrimSuffix(strings.TrimRight(s.Endpoint, "/"), apiPath)}}
	if s.Endpoint == "" {
		if c.nameNodes, err = conf.NameNodes(authority); err != nil {
			return nil, err
		}
	}
	if c.newFile, c.newDir, err = conf.Creation(); err != nil {
		return nil, err
	}
	if c.http, err = newHTTP(s); err != nil {
		return nil, err
	}
	c.signer, err = newSigner(c, conf, s)
	return c, err
}

func newHTTP(s store.Settings) (stall.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	stall.Tune(transport, s.StallAfter)
	if s.CAFile != "" {
		pem, err := os.ReadFile(s.CAFile)
		if err != nil {
			return stall.Client{}, err
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return stall.Client{}, fmt.Errorf("%s holds no certificate in PEM form", s.CAFile)
		}
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return stall.Client{Next: &http.Client{Transport: transport, CheckRedirect: stay}, Limit: s.StallAfter}, nil
}

// request is one WebHDFS operation.
type request struct {
	method, op, key string
	query           url.Values
}

// retry runs a step against the active name node, and against the others if that has stood down.
func (c *client) retry(ctx context.Context, step func(ctx context.Context, nameNode string) error) error {
	ctx = stall.Call(ctx)
	nodes := len(c.nameNodes)
	for try := 1; ; try++ {
		turn := c.active.Load()
		err := step(ctx, c.nameNodes[int(turn)%nodes])
		if err == nil || !passing(err) {
			return err
		}
		c.active.CompareAndSwap(turn, turn+1)
		if try == rounds*nodes || ctx.Err() != nil || stall.GaveUp(err) {
			return err
		}
		if try%nodes == 0 {
			if ended := pause.Sleep(ctx, try/nodes-1); ended != nil {
				return errors.Join(ended, err)
			}
		}
	}
}

// call runs an operation of the name node, and decodes its answer, if it has one, into result.
func (c *client) call(ctx context.Context, r request, result any) error {
	return c.retry(ctx, func(ctx context.Context, nameNode string) error {
		response, err := c.ask(ctx, nameNode, r)
		if err != nil {
			return err
		}
		return decode(response, result)
	})
}

func decode(response *http.Response, result any) error {
	body, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return broken{err}
	}
	if redirects(response) {
		return errors.New("the server answered with a redirect, as to a sign-in page: check endpoint under stores")
	}
	if len(body) > 0 && result != nil && json.Unmarshal(body, result) != nil {
		return fmt.Errorf("%s does not answer as WebHDFS does: check endpoint under stores", response.Request.URL.Host)
	}
	return nil
}

func redirects(response *http.Response) bool {
	return response.StatusCode >= http.StatusMultipleChoices
}

func address(nameNode string, r request) string {
	query := url.Values{"op": {r.op}}
	maps.Copy(query, r.query)
	// Servers differ on which signs they decode in a path, so every one is escaped.
	path := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(strings.TrimSuffix(r.key, "/")))
	return nameNode + apiPath + "/" + path + "?" + query.Encode()
}

// ask makes one signed request to a name node.
func (c *client) ask(ctx context.Context, nameNode string, r request) (*http.Response, error) {
	for again := true; ; again = false {
		outgoing, err := http.NewRequestWithContext(ctx, r.method, address(nameNode, r), http.NoBody)
		if err != nil {
			return nil, err
		}
		if err := c.signer.sign(outgoing, nameNode); err != nil {
			return nil, err
		}
		response, err := c.send(outgoing)
		if !again || !unauthenticated(err) || !c.signer.forget(outgoing) {
			return response, err
		}
	}
}

// follow goes on to the data node that a name node has named. Its address carries the token.
func (c *client) follow(ctx context.Context, redirect *http.Response, body io.Reader) (*http.Response, error) {
	to, err := redirect.Location()
	_ = redirect.Body.Close()
	from := redirect.Request
	if err != nil || !redirects(redirect) {
		return nil, fmt.Errorf("%s named no data node: check endpoint under stores", from.URL.Host)
	}
	if from.URL.Scheme == "https" && to.Scheme != "https" {
		return nil, fmt.Errorf("%s leads from HTTPS to plain HTTP at %s", from.URL.Host, to.Host)
	}
	outgoing, err := http.NewRequestWithContext(ctx, from.Method, to.String(), body)
	if err != nil {
		return nil, errors.New("the data node's address is not usable")
	}
	outgoing.Header.Set("Content-Type", "application/octet-stream")
	// A gateway leads back to itself, and wants its password again.
	if user, password, basic := from.BasicAuth(); basic && to.Host == from.URL.Host {
		outgoing.SetBasicAuth(user, password)
	}
	if to.Host == from.URL.Host && from.URL.Query().Has(tokenParameter) && !to.Query().Has(tokenParameter) {
		setParameter(outgoing, tokenParameter, from.URL.Query().Get(tokenParameter))
	}
	return c.send(outgoing)
}

func (c *client) send(outgoing *http.Request) (*http.Response, error) {
	// A cluster that guards against cross-site requests only asks that this is there.
	outgoing.Header.Set("X-XSRF-HEADER", "lakedrop")
	response, err := c.http.Do(outgoing)
	if err != nil {
		// The URL in such an error holds the token.
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return nil, broken{fmt.Errorf("%s: %w", outgoing.URL.Host, err)}
	}
	if response.StatusCode >= http.StatusBadRequest {
		return nil, refusalIn(response)
	}
	return response, nil
}

// create writes a whole file, and its folder if that is missing.
func (c *client) create(ctx context.Context, key string, data []byte) error {
	return c.retry(ctx, func(ctx context.Context, nameNode string) error {
		redirect, err := c.ask(ctx, nameNode, c.creation(key)) //nolint:bodyclose // Following it closes it.
		if err != nil {
			return err
		}
		return c.upload(ctx, redirect, bytes.NewReader(data))
	})
}

// creation overwrites, since its key is a temporary name that only an earlier try can have used.
func (c *client) creation(key string) request {
	query := url.Values{"overwrite": {"true"}}
	maps.Copy(query, c.newFile)
	return request{method: http.MethodPut, op: "CREATE", key: key, query: query}
}

func (c *client) upload(ctx context.Context, redirect *http.Response, body io.Reader) error {
	response, err := c.follow(ctx, redirect, body)
	if err != nil {
		return err
	}
	return decode(response, nil)
}

func setParameter(outgoing *http.Request, name, value string) {
	outgoing.URL.RawQuery += "&" + name + "=" + url.QueryEscape(value)
}
