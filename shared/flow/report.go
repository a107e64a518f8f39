package flow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/panics"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// noteTime bounds the noting of a failure, which may come after the work's own deadline.
const noteTime = 2 * time.Second

// Reporter tells what becomes of a flow's files: in the log, in the work area and by notification.
type Reporter struct {
	name  string
	notes *ledger.Ledger
	set   *Set
	// receiver is nil for a flow that notifies nobody.
	receiver *config.Notify
	// silent is set for an output, whose flow tells the program of the file as a whole.
	silent bool
}

// Progress reports how much of a file has been read.
func (r *Reporter) Progress(file ledger.File, read int64) {
	if report := r.set.options.Progress; report != nil {
		report(file, read)
	}
}

// ErrPanic marks the failure of a step that has panicked.
var ErrPanic = panics.ErrPanic

// Guard runs a step, and gives its error to Fail. A panic fails that step only.
func (r *Reporter) Guard(ctx context.Context, step string, id ledger.ID, source string, do func() error) error {
	return r.Fail(ctx, step, id, source, panics.Catch(do))
}

// Warn logs a failure that holds no file up.
func (r *Reporter) Warn(ctx context.Context, what string, err error) {
	if err != nil {
		r.set.failed()
		r.set.Log.WarnContext(ctx, what, "flow", r.name, "error", err.Error())
	}
}

// Fail logs the error of a step, notes it for status, and returns it with the file's name. An
// empty id is a failure of the flow as a whole. A nil error stays nil.
func (r *Reporter) Fail(ctx context.Context, step string, id ledger.ID, source string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("the function's time limit came first; raise it, or load the file with `lakedrop run`: %w", err)
	}
	// Being told to stop is nobody's fault.
	if !errors.Is(ctx.Err(), context.Canceled) {
		r.set.failed()
		r.Report(ctx, Event{Step: step, Key: ledger.Key{ID: id}, Source: source, Err: err})
		noteCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), noteTime)
		defer cancel()
		failure := ledger.Failure{ID: id, Source: source, Step: step, Error: err.Error(), Time: time.Now().UTC()}
		r.Warn(ctx, "the failure could not be noted", r.notes.NoteFailure(noteCtx, failure))
	}
	if source == "" {
		return fmt.Errorf("flow %s: %w", r.name, err)
	}
	return fmt.Errorf("flow %s: %s: %w", r.name, source, err)
}

// End sends an attempt's notification and writes its history. It returns the line that stands.
// A receiver that is down delays nothing: its message is left for the sweep.
func (r *Reporter) End(ctx context.Context, step string, e ledger.Entry, took time.Duration) (ledger.Entry, error) {
	event := Event{Step: step, Key: e.Key(), Source: e.Source, Ended: &e, Took: took}
	// It goes first, since nothing would send it after a crash that follows history.
	if err := r.Send(ctx, event); err != nil {
		r.Warn(ctx, "the notification is postponed", err)
		if err := r.notes.Postpone(ctx, e); err != nil {
			return e, err
		}
	}
	standing, ours, err := r.notes.CreateHistory(ctx, e)
	if err != nil || !ours {
		return standing, err
	}
	r.Report(ctx, event)
	return e, nil
}

// Send gives an event to the flow's receiver, if that asks for it.
func (r *Reporter) Send(ctx context.Context, e Event) error {
	wanted := e.Alert != nil && r.Alerts(e.Alert.Kind)
	if line := e.Ended; line != nil {
		wanted = r.Alerts(string(line.Outcome)) || len(line.Warnings) > 0 && r.Alerts(config.OnWarning)
	}
	if !wanted {
		return nil
	}
	e.Flow = r.name
	return r.set.options.Notifier.Notify(ctx, e)
}

// Alerts reports whether notifications of a kind are asked for, and can be sent.
func (r *Reporter) Alerts(kind string) bool {
	return r.set.options.Notifier != nil && r.receiver.Wants(kind)
}

// Measured reports whether anybody collects the flow's metrics. An output has none of its own.
func (r *Reporter) Measured() bool { return r.set.options.Metrics != nil && !r.silent }
