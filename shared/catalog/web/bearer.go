package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

// bearer signs in with a token, with an OAuth client, or not at all.
type bearer struct {
	fixed  string
	client clientcredentials.Config
	mu     sync.Mutex
	token  *oauth2.Token
}

// Bearer returns the sign-in that a catalog's settings ask for. tokenURL and scope serve where those have none.
func Bearer(c config.Catalog, tokenURL, scope string) SignIn {
	return &bearer{fixed: c.Token, client: clientcredentials.Config{
		ClientID: c.ClientID, ClientSecret: c.ClientSecret, TokenURL: cmp.Or(c.TokenURL, tokenURL), Scopes: strings.Fields(cmp.Or(c.Scope, scope)),
	}}
}

func (b *bearer) Sign(request *http.Request, _ []byte) (secrets []string, err error) {
	token := b.fixed
	if b.client.ClientID != "" {
		token, err = b.fetch(request.Context())
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return []string{token, b.client.ClientSecret}, err
}

func (b *bearer) Renew() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	had := b.token != nil
	b.token = nil
	return had
}

// fetch gives errors of its own, since the library's quote the answer.
func (b *bearer) fetch(ctx context.Context) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.token.Valid() {
		return b.token.AccessToken, nil
	}
	token, err := b.client.Token(context.WithValue(ctx, oauth2.HTTPClient, plain))
	if err == nil {
		b.token = token
		return token.AccessToken, nil
	}
	if refused, is := errors.AsType[*oauth2.RetrieveError](err); is {
		err = fmt.Errorf("%s answered %d %q", b.client.TokenURL, refused.Response.StatusCode, clip(refused.ErrorCode, []string{b.client.ClientSecret}))
		if status := refused.Response.StatusCode; status < 500 && status != http.StatusTooManyRequests {
			err = fmt.Errorf("%w: %w: check client_id, client_secret, scope and token_url", store.ErrDenied, err)
		}
		return "", err
	}
	if cause, is := errors.AsType[*net.OpError](err); is {
		return "", fmt.Errorf("%s gave no token: %w", b.client.TokenURL, cause)
	}
	return "", fmt.Errorf("%s gave no token", b.client.TokenURL)
}
