package notify

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
)

// client follows no redirect, which would carry the headers elsewhere. Its errors are our own,
// because those of net/http and the Azure SDK quote the URL and the answer.
type client struct{ http *http.Client }

func newClient(transport http.RoundTripper) client {
	return client{&http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Do returns a response only if its status is 2xx, and drops the body, which may never end.
func (c client) Do(request *http.Request) (*http.Response, error) {
	response, err := c.http.Do(request)
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return nil, cause
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return nil, cause
	}
	if err != nil {
		return nil, errors.New("the receiver closed the connection, or gave no valid HTTP answer")
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, statusError(response.StatusCode)
	}
	return &http.Response{StatusCode: response.StatusCode, Header: response.Header, Body: http.NoBody, Request: request}, nil
}

type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("the receiver answered %d %s", int(s), http.StatusText(int(s)))
}

func (s statusError) blamesEvent() bool {
	return s == http.StatusBadRequest || s == http.StatusRequestEntityTooLarge || s == http.StatusUnprocessableEntity
}
