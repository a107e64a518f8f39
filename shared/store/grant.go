package store

import (
	"context"
	"time"
)

// Grant is short-lived credentials that a catalog has handed out. It has those of one cloud.
type Grant struct {
	AccessKeyID, SecretAccessKey, SessionToken string
	// Signature is Azure's shared access signature, and Token Google's OAuth token.
	Signature, Token string
	Expires          time.Time
}

// Grantor is asked before each request, so that an upload may outlast the credentials with which it began.
// It has to be comparable.
type Grantor interface {
	Grant(ctx context.Context) (Grant, error)
}

// Owner finds an optional interface of the back end that serves a folder.
func Owner[T any](f Folder) (T, bool) { return as[T](f.backend) }
