package ledger

import (
	"cmp"
	"context"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Fingerprint holds the two digests by which a table knows that a file has come before.
type Fingerprint struct {
	Name string `json:"name"`
	// Content is empty for a file without rows, and for the rest of a partial one.
	Content string `json:"content,omitempty"`
}

// NameDigest is the Name of the fingerprint of a file that was first met under that URL.
func NameDigest(url string) string { return Digest("name", url) }

// Compared says how far an attempt was held against the files before it, so that its commit can go on from there.
type Compared struct {
	// Open are the questions that a file which has loaded since may still raise.
	Open []question.Key `json:"open,omitempty"`
	// Duplicates is the flow's setting.
	Duplicates config.Duplicates `json:"duplicates,omitempty"`
	// Names and Contents count the files that a Delta table had under the fingerprint.
	Names    int64 `json:"names,omitempty"`
	Contents int64 `json:"contents,omitempty"`
	// Ahead are the first files of its name that a new table had before this one was reloaded into it. It is nil for any other attempt.
	Ahead []ID `json:"ahead,omitzero"`
	// NameBefore and ContentBefore are the last that a database had.
	NameBefore    Key `json:"name_before,omitzero"`
	ContentBefore Key `json:"content_before,omitzero"`
	// Late says that a file of its name which came after it had loaded already.
	Late bool `json:"late,omitempty"`
}

// holders has, for a database, the last attempt to set out to load each digest of a fingerprint.
const holders = "holders"

// Holder is an attempt that has set out to load a name or a content. Only the database knows whether it did.
type Holder struct {
	Key   Key    `json:"key"`
	AppID string `json:"app_id"`
	// Before is the last attempt before it that did.
	Before Key `json:"before,omitzero"`

	version string
}

// Holder returns nil if the digest has had none.
func (l *Ledger) Holder(ctx context.Context, digest string) (*Holder, error) {
	h, version, err := getToSwap[Holder](ctx, l.folder(holders), nameKey(digest))
	if h != nil {
		h.version = version
	}
	return h, err
}

// Succeed makes next the holder after last, which is nil for the first. It reports false if another has come in between.
func (l *Ledger) Succeed(ctx context.Context, digest string, last *Holder, next Holder) (bool, error) {
	return swap(ctx, l.folder(holders), nameKey(digest), next, cmp.Or(last, &Holder{}).version)
}
