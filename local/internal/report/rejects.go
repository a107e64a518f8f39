// Package report answers an operator's questions from the work area: what waits, what is blocked,
// and which rows were rejected and why.
package report

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"path"
	"slices"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// mostCauses bounds the causes that are told apart. The rest are counted as otherCauses.
	mostCauses  = 1000
	otherCauses = "other causes"
)

// HasRejects reports whether an attempt rejected rows, or its file as a whole.
func HasRejects(e ledger.Entry) bool { return e.Outcome == ledger.Reject || e.RowsRejected > 0 }

// RejectedWhole reports whether a file was rejected for a reason that no one row is to blame for.
func RejectedWhole(e ledger.Entry) bool { return e.Outcome == ledger.Reject && e.RowsRejected == 0 }

// RejectedRows streams an attempt's stored rows, or one of line 0 for a file that was rejected as a
// whole. Rows that have since been deleted are no error: there are then fewer than the entry counts.
func RejectedRows(ctx context.Context, set *flow.Set, e ledger.Entry) iter.Seq2[ledger.RejectedRow, error] {
	return func(yield func(ledger.RejectedRow, error) bool) {
		if RejectedWhole(e) {
			yield(ledger.RejectedRow{ID: e.ID, Source: e.Source, Reason: e.Reason, Cause: e.Reason}, nil)
			return
		}
		if e.RejectsAt == "" {
			return
		}
		body, err := open(ctx, set, e.RejectsAt)
		if err != nil {
			if !errors.Is(err, store.ErrNotFound) {
				yield(ledger.RejectedRow{}, err)
			}
			return
		}
		defer body.Close()
		for lines := json.NewDecoder(body); ; {
			var row ledger.RejectedRow
			if err := lines.Decode(&row); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				yield(row, fmt.Errorf("read %s: %w", e.RejectsAt, err))
				return
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

func open(ctx context.Context, set *flow.Set, url string) (io.ReadCloser, error) {
	file, err := set.Folder(ctx, url)
	if err != nil {
		return nil, err
	}
	return file.Parent().Read(ctx, path.Base(file.Location().Key), store.ReadOptions{})
}

// Cause counts the stored rows that were rejected for one cause, and the files that have any.
// Files that were rejected as a whole have no rows.
type Cause struct {
	Cause string `json:"cause"`
	Rows  int64  `json:"rows"`
	Files int64  `json:"files"`

	lastFile fileKey
}

type fileKey struct {
	flow string
	ledger.Key
}

// Weight is how common the cause is.
func (c Cause) Weight() int64 { return max(c.Rows, c.Files) }

// Causes groups rejected rows.
type Causes map[string]*Cause

// Add counts a row of that attempt. An attempt's rows must come together.
func (c Causes) Add(e ledger.Entry, row ledger.RejectedRow) {
	cause := c.find(row.Cause)
	if row.Line > 0 {
		cause.Rows++
	}
	if file := (fileKey{e.Flow, e.Key()}); file != cause.lastFile {
		cause.Files, cause.lastFile = cause.Files+1, file
	}
}

func (c Causes) find(text string) *Cause {
	if c[text] == nil && len(c) >= mostCauses {
		text = otherCauses
	}
	if c[text] == nil {
		c[text] = &Cause{Cause: text}
	}
	return c[text]
}

// merge adds the counts of other files.
func (c Causes) merge(other Causes) {
	for text, counted := range other {
		cause := c.find(text)
		cause.Rows, cause.Files = cause.Rows+counted.Rows, cause.Files+counted.Files
	}
}

// Commonest returns all causes, the commonest first.
func (c Causes) Commonest() []*Cause {
	return slices.SortedFunc(maps.Values(c), func(a, b *Cause) int {
		return cmp.Or(cmp.Compare(b.Weight(), a.Weight()), cmp.Compare(a.Cause, b.Cause))
	})
}
