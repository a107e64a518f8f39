package flow

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

// noteTime bounds the noting of a failure, which may come after the work's own deadline.
const noteTime = 2 * time.Second

// Step writes the one log line of a file's step.
func (f *Flow) Step(ctx context.Context, step string, key ledger.Key, source string, more ...slog.Attr) {
	attrs := []slog.Attr{
		slog.String("flow", f.Name), slog.String("id", string(key.ID)), slog.Int("attempt", key.Attempt), slog.String("source", source),
	}
	f.Set.Log.LogAttrs(ctx, slog.LevelInfo, step, append(attrs, more...)...)
}

// Warn logs a failure that holds no file up.
func (f *Flow) Warn(ctx context.Context, what string, err error) {
	if err != nil {
		f.Set.Log.WarnContext(ctx, what, "flow", f.Name, "error", err.Error())
	}
}

// Fail logs the error of a step, notes it for status, and returns it with the file's name. An
// empty id is a failure of the flow as a whole. A nil error stays nil.
func (f *Flow) Fail(ctx context.Context, step string, id ledger.ID, source string, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("the function's time limit came first; raise it, or load the file with `lakedrop run`: %w", err)
	}
	// Being told to stop is nobody's fault.
	if !errors.Is(ctx.Err(), context.Canceled) {
		f.Set.Log.ErrorContext(ctx, step, "flow", f.Name, "id", string(id), "source", source, "error", err.Error())
		noteCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), noteTime)
		defer cancel()
		failure := ledger.Failure{ID: id, Source: source, Step: step, Error: err.Error(), Time: time.Now().UTC()}
		f.Warn(ctx, "the failure could not be noted", f.Ledger.NoteFailure(noteCtx, failure))
	}
	if source == "" {
		return fmt.Errorf("flow %s: %w", f.Name, err)
	}
	return fmt.Errorf("flow %s: %s: %w", f.Name, source, err)
}

// End sends an attempt's notification and writes its history. It returns the line that stands.
// A receiver that is down delays nothing: its message is left for the sweep.
func (f *Flow) End(ctx context.Context, step string, e ledger.Entry) (ledger.Entry, error) {
	if err := f.Notify(ctx, e); err != nil {
		f.Warn(ctx, "the notification is postponed", err)
		if err := f.Ledger.Postpone(ctx, e); err != nil {
			return e, err
		}
	}
	standing, ours, err := f.Ledger.CreateHistory(ctx, e)
	if err != nil || !ours {
		return standing, err
	}
	f.Step(ctx, step, e.Key(), e.Source, slog.String("outcome", string(e.Outcome)), slog.String("archived_to", e.ArchivedTo))
	if f.Set.options.Ended != nil {
		f.Set.options.Ended(e)
	}
	return e, nil
}
