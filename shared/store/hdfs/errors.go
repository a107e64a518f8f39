package hdfs

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

// The server's exceptions that are told apart.
const (
	accessControl = "AccessControlException"
	alreadyExists = "FileAlreadyExistsException"
	notDirectory  = "ParentNotDirectoryException"
	notFound      = "FileNotFoundException"
	standby       = "StandbyException"
)

// broken is a request that got no whole answer.
type broken struct{ error }

func (b broken) Unwrap() error { return b.error }

// refusal is a server's answer to a request that it did not carry out.
type refusal struct {
	host   string
	status int
	// Exception is empty if the answer was not HDFS's own, but that of a filter or a gateway before it.
	Exception string `json:"exception"`
	Message   string `json:"message"`
}

var (
	tokenText = lazy.Compile(`(?i)(delegation=|token[ :]+\()[^&\s)]*`)
	pageTitle = lazy.Compile(`(?s)<title>(.*?)</title>`)
)

func refusalIn(response *http.Response) error {
	defer response.Body.Close()
	// A body that breaks off still leaves the status.
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16))
	var answer struct{ RemoteException refusal }
	if json.Unmarshal(body, &answer) != nil {
		if title := pageTitle().FindSubmatch(body); title != nil {
			answer.RemoteException.Message = string(title[1])
		}
	}
	r := answer.RemoteException
	r.host, r.status = response.Request.URL.Host, response.StatusCode
	r.Message, _, _ = strings.Cut(r.Message, "\n\tat ")
	if token := response.Request.URL.Query().Get(tokenParameter); token != "" {
		r.Message = strings.ReplaceAll(r.Message, token, "…")
	}
	r.Message = tokenText.ReplaceAllString(strings.Join(strings.Fields(r.Message), " "), "$1…")
	switch {
	case r.Exception == accessControl && strings.Contains(r.Message, "is not a directory"):
		r.Exception = notDirectory
	case strings.Contains(r.Message, standby):
		// A standby cannot check a token, and says so inside another exception.
		r.Exception = standby
	}
	return r
}

func (r refusal) Error() string {
	text := fmt.Sprintf("%s answered %s: %s", r.host, cmp.Or(r.Exception, fmt.Sprint(r.status)), cmp.Or(r.Message, http.StatusText(r.status)))
	if r.status == http.StatusUnauthorized {
		text += " (a cluster with Kerberos needs principal under stores, and a gateway user and password)"
	}
	return text
}

// Is goes by the exception: HDFS answers 403 to nearly anything, and a gateway's 404 says nothing about a file.
func (r refusal) Is(class error) bool {
	switch r.Exception {
	case notFound, notDirectory:
		return class == fs.ErrNotExist
	case alreadyExists:
		return class == fs.ErrExist
	}
	return (r.Exception == accessControl || r.unauthenticated()) && class == store.ErrDenied
}

func (r refusal) unauthenticated() bool {
	switch r.Exception {
	case "InvalidToken", "SecurityException", "AuthenticationException":
		return true
	}
	return r.status == http.StatusUnauthorized || r.status == http.StatusForbidden && r.Exception == ""
}

func is(err error, exception string) bool {
	r, _ := errors.AsType[refusal](err)
	return r.Exception == exception
}

func unauthenticated(err error) bool {
	r, _ := errors.AsType[refusal](err)
	return r.unauthenticated()
}

// passing reports whether another try, perhaps of another name node, may do better.
func passing(err error) bool {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return false
	}
	if _, is := errors.AsType[broken](err); is {
		return true
	}
	r, _ := errors.AsType[refusal](err)
	switch r.Exception {
	case standby, "RetriableException", "ObserverRetryOnActiveException":
		return true
	}
	return r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests
}
