package ledger

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/shared/store"
)

// RejectedRow is a line of a rejects file. Line 0 stands for a file that was rejected as a whole.
type RejectedRow struct {
	ID     ID     `json:"id"`
	Source string `json:"source"`
	// Line is the physical line on which the row starts.
	Line   int64  `json:"line"`
	Column string `json:"column"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	Raw    string `json:"raw"`
	// Cause is the reason without the value, to group by.
	Cause string `json:"cause"`
}

// Rejects is the folder where rejected rows lie until they are archived, or for good if the flow has no archive.
func (l *Ledger) Rejects() store.Folder { return l.folder("rejects") }

// RejectWriter streams one upload's rejected rows to the work area. It touches no store until there is a row.
type RejectWriter struct {
	ledger *Ledger
	name   string
	guard  func(store.Folder) (store.Folder, error)
	draft  store.Draft
	buffer *bufio.Writer
	lines  *json.Encoder
}

// NewRejectWriter picks a name of its own, since racing uploads may reject different rows.
// guard gives the work area the permissions for them.
func (l *Ledger) NewRejectWriter(key Key, guard func(store.Folder) (store.Folder, error)) *RejectWriter {
	return &RejectWriter{ledger: l, guard: guard, name: fmt.Sprintf("%s.%d.%s.jsonl", key.ID, key.Attempt, uuid.NewString())}
}

// NewSharedRejectWriter is for rows that are the same whichever call writes them.
func (l *Ledger) NewSharedRejectWriter(key Key, guard func(store.Folder) (store.Folder, error)) *RejectWriter {
	return &RejectWriter{ledger: l, guard: guard, name: fmt.Sprintf("%s.%d.jsonl", key.ID, key.Attempt)}
}

// Write adds a row.
func (w *RejectWriter) Write(ctx context.Context, row RejectedRow) error {
	if w.draft == nil {
		work, err := w.guard(w.ledger.work)
		if err != nil {
			return err
		}
		dir, _ := work.Location().Rel(w.ledger.Rejects().Location())
		draft, err := work.Create(ctx, dir+"/"+w.name, store.DraftOptions{})
		if err != nil {
			return err
		}
		w.draft, w.buffer = draft, bufio.NewWriterSize(draft, 64<<10)
		w.lines = json.NewEncoder(w.buffer)
		w.lines.SetEscapeHTML(false)
	}
	return w.lines.Encode(row)
}

// Publish returns the file's name in Rejects, or "" if no row was written.
func (w *RejectWriter) Publish(ctx context.Context) (string, error) {
	if w.draft == nil {
		return "", nil
	}
	if err := w.buffer.Flush(); err != nil {
		return "", errors.Join(err, w.draft.Discard(ctx))
	}
	// Nobody else uses the name, so an object there has these rows.
	if err := w.draft.Publish(ctx, store.IfAbsent()); err != nil && !errors.Is(err, store.ErrExists) {
		return "", err
	}
	return w.name, nil
}

// Discard drops the rows.
func (w *RejectWriter) Discard(ctx context.Context) error {
	if w.draft == nil {
		return nil
	}
	return w.draft.Discard(ctx)
}
