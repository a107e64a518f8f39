package upload

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	// slowFile is the size above which reading a file twice costs more than a note does.
	slowFile = 4 << 20
	// longestReading bounds the note of a function that has next to no time limit.
	longestReading = 2 * time.Hour
)

// errBusy is no failure: another call has the file, and if that one dies the timer comes back to it.
var errBusy = errors.New("another call is reading the file")

func unlessBusy(err error) error {
	if errors.Is(err, errBusy) || errors.Is(err, target.ErrSpread) {
		return nil
	}
	return err
}

// needsLease says whether a reading takes a note. Only a function has a deadline, and only there do the
// queue's retries and the timer's meet.
func needsLease(ctx context.Context, file ledger.File) bool {
	_, limited := ctx.Deadline()
	return limited && file.Size > slowFile
}

// Occupied reports whether a function is reading the file of a listed marker, or was cut off too lately for another try.
func Occupied(ctx context.Context, f *flow.Flow, marker ledger.Marker) bool {
	file := marker.Source
	if marker.Part != nil {
		file = marker.Part.File
	}
	if !needsLease(ctx, file) {
		return false
	}
	note, _ := f.Ledger.Lease(ctx, file.ID()) // The upload meets the same error, and reports it.
	return note != nil && time.Now().Before(note.NextTry(f.Backoff))
}

// underLease calls read unless another call has the file, so that it takes one function's time however
// many events it has.
func underLease(ctx context.Context, f *flow.Flow, file ledger.File, read func() error) error {
	if !needsLease(ctx, file) {
		return read()
	}
	deadline, _ := ctx.Deadline()
	mine := ledger.Lease{By: uuid.NewString(), Until: time.Now().UTC().Add(min(time.Until(deadline), longestReading))}
	standing, err := f.Ledger.TakeLease(ctx, file.ID(), mine, f.Backoff)
	switch {
	case err != nil:
		f.Warn(ctx, "the reading could not be noted", err)
	case standing.By == mine.By:
	case time.Now().Before(standing.Until):
		return errBusy
	default:
		return fmt.Errorf("its last reading ran out of time or memory, so the next waits until %s: raise the function's limits, or load the file with `lakedrop run`",
			standing.NextTry(f.Backoff).Format(time.RFC3339))
	}
	err = read()
	// The note of a reading that was cut off stays, to space out the next ones.
	if err == nil || ctx.Err() == nil {
		f.Warn(ctx, "the note of the reading remains", f.Ledger.EndLease(ctx, file.ID()))
	}
	return err
}
