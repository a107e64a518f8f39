package flow

import (
	"context"
	"log/slog"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Event is what a handler reports of one step of a file. At most one of the fields after Source is set.
type Event struct {
	Step   string
	Key    ledger.Key
	Source string

	// Read is the record that the step has stored.
	Read *ledger.Record
	// WaitsFor is the older file that holds this one up.
	WaitsFor ledger.ID
	// Settled is the outcome that waits to be archived, and Ended the line of history that has been written.
	Settled, Ended *ledger.Entry
	// Err is why the step has failed. Key then has no attempt, and for a whole flow no id.
	Err error
}

// Report makes an event's line in the log, and tells the program of an attempt that has ended.
func (r *Reporter) Report(ctx context.Context, e Event) {
	level, attrs := slog.LevelInfo, []slog.Attr{slog.String("flow", r.name), slog.String("id", string(e.Key.ID))}
	if e.Err == nil {
		attrs = append(attrs, slog.Int("attempt", e.Key.Attempt))
	} else {
		level = slog.LevelError
	}
	r.set.Log.LogAttrs(ctx, level, e.Step, append(append(attrs, slog.String("source", e.Source)), e.details()...)...)
	if e.Ended != nil && r.set.options.Ended != nil {
		r.set.options.Ended(*e.Ended)
	}
}

func (e Event) details() []slog.Attr {
	switch {
	case e.Read != nil:
		return []slog.Attr{
			slog.String("verdict", string(e.Read.Verdict)), slog.Int64("bytes", e.Read.Size()),
			slog.Int64("rows_read", e.Read.RowsRead+e.Read.RowsSkipped), slog.Int64("rows_rejected", e.Read.RowsRejected),
		}
	case e.WaitsFor != "":
		return []slog.Attr{slog.String("waits_for", string(e.WaitsFor))}
	case e.Settled != nil && e.Settled.TableVersion != nil:
		return []slog.Attr{slog.String("outcome", string(e.Settled.Outcome)), slog.Int64("table_version", *e.Settled.TableVersion)}
	case e.Settled != nil:
		return []slog.Attr{slog.String("outcome", string(e.Settled.Outcome))}
	case e.Ended != nil:
		return []slog.Attr{slog.String("outcome", string(e.Ended.Outcome)), slog.String("archived_to", e.Ended.ArchivedTo)}
	case e.Err != nil:
		return []slog.Attr{slog.String("error", e.Err.Error())}
	}
	return nil
}
