package main

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/internal/app"
	"github.com/lakedrop/lakedrop/shared/event/azureevent"
)

const (
	// binding names the trigger in every function.json.
	binding = "event"
	// maxRequest is far above an event of 1 MB, Event Grid's largest, in all its layers.
	maxRequest = 16 << 20
)

// function answers the host's calls of one handler.
type function struct {
	name      dispatch.Function
	handle    app.Handler
	log       *slog.Logger
	timeLimit time.Duration
}

// routes answers 404 to anything else, which is all that the host's start-up probe needs.
func routes(handle app.Handler, log *slog.Logger, timeLimit time.Duration) http.Handler {
	mux := http.NewServeMux()
	for _, name := range app.Functions {
		mux.Handle("POST /"+string(name), function{name: name, handle: handle, log: log, timeLimit: timeLimit})
	}
	return mux
}

func (f function) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status := f.call(r.Context(), http.MaxBytesReader(w, r.Body, maxRequest))
	// The host fails a call whose answer is not JSON, whatever its status.
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, `{"Outputs":{},"Logs":[],"ReturnValue":null}`) // A host that has gone sends the event again.
}

// call answers 200 to an unreadable event: it would be no more readable next time, and the timer
// finds any file that it stood for.
func (f function) call(ctx context.Context, body io.Reader) int {
	ctx, cancel := app.Within(ctx, f.timeLimit)
	defer cancel()
	var request struct{ Data map[string]json.RawMessage }
	if err := json.NewDecoder(body).Decode(&request); err != nil {
		f.log.Warn("dropped an event that cannot be read", "function", f.name, "error", err)
		return http.StatusOK
	}
	events, err := azureevent.Decode(request.Data[binding])
	if err != nil {
		f.log.Warn("dropped an event that cannot be read", "function", f.name, "error", err)
	}
	if !f.handle.Each(ctx, f.log, f.name, events) {
		return http.StatusInternalServerError
	}
	return http.StatusOK
}
