package flow

import (
	"context"
	"log/slog"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// Event is what a handler reports of one step of a file, or of a flow. Lines of the log, metrics and notifications
// are all made from it. At most one of the fields after Took is set.
type Event struct {
	// Flow is filled in by the Reporter.
	Flow   string
	Step   string
	Key    ledger.Key
	Source string

	// Took goes with Ended. It is the time from the modification of a new file that has loaded to its commit.
	Took time.Duration
	// Read is the record that the step has stored.
	Read *ledger.Record
	// WaitsFor is the older file that holds this one up.
	WaitsFor ledger.ID
	// Settled is the outcome that waits to be archived, and Ended the line of history that has been written.
	Settled, Ended *ledger.Entry
	// Alert is a flow's trouble that has begun or ended, and Health how the timer has found the flow.
	Alert  *ledger.Alert
	Health *Health
	// Err is why the step has failed. Key then has no attempt, and for a whole flow no id.
	Err error
}

// Configuration is the step at which a blocked flow fails.
const Configuration = "configuration"

// Health is how a flow stands.
type Health struct {
	Waiting                int
	Blocked, Late, Damaged bool
}

// Report gives an event to the metrics and the log, and tells the program of an attempt that has ended.
// Those that a receiver asks for have gone to it before, by [Reporter.Send].
func (r *Reporter) Report(ctx context.Context, e Event) {
	e.Flow = r.name
	if r.Measured() || e.Err != nil && r.set.options.Metrics != nil {
		r.set.options.Metrics(e)
	}
	switch {
	case e.Health != nil:
		return
	case e.Alert != nil:
		r.set.Log.InfoContext(ctx, e.Step, "flow", r.name, "kind", e.Alert.Kind, "ended", e.Alert.Ended)
		return
	}
	level, attrs := slog.LevelInfo, []slog.Attr{slog.String("flow", r.name), slog.String("id", string(e.Key.ID))}
	if e.Err == nil {
		attrs = append(attrs, slog.Int("attempt", e.Key.Attempt))
	} else {
		level = slog.LevelError
	}
	r.set.Log.LogAttrs(ctx, level, e.Step, append(append(attrs, slog.String("source", e.Source)), e.details()...)...)
	if e.Ended != nil && r.set.options.Ended != nil && !r.silent {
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
