package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/functions/internal/app"
	"github.com/lakedrop/lakedrop/shared/event/awsevent"
)

type function struct {
	name   dispatch.Function
	handle app.Handler
	log    *slog.Logger
}

// invoke names the queue messages that have to come again. Other senders know only whether the
// whole call failed.
func (f function) invoke(ctx context.Context, payload json.RawMessage) (response events.SQSEventResponse, err error) {
	if deadline, limited := ctx.Deadline(); limited {
		var cancel context.CancelFunc
		ctx, cancel = app.Within(ctx, time.Until(deadline))
		defer cancel()
	}
	dispatch.Batch(ctx, f.name, func(ctx context.Context) { response, err = f.handleAll(ctx, awsevent.Decode(payload)) })
	return response, err
}

func (f function) handleAll(ctx context.Context, messages []awsevent.Message) (events.SQSEventResponse, error) {
	response := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
	var err error
	for _, message := range messages {
		if message.Err != nil {
			// It would be no more readable next time, and the timer finds any file that it stood for.
			f.log.Warn("dropped an event that cannot be read", "function", f.name, "message_id", message.ID, "error", message.Err)
		}
		switch {
		case f.handle.Each(ctx, f.log, f.name, message.Events):
		case message.ID == "":
			err = errors.New("an event failed: the log has the cause")
		default:
			response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: message.ID})
		}
	}
	return response, err
}
