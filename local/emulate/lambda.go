package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/google/uuid"
)

const (
	sqsBatch    = 10
	sqsReceives = 5
)

// lambda is one function in AWS's emulator, with a stand-in for its queue.
type lambda struct {
	name, url string
	// call is held during an invocation: the emulator takes one at a time.
	call sync.Mutex

	mu    sync.Mutex
	queue []events.SQSMessage
}

func startLambda(s *stack, app, name string) (*lambda, error) {
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	// Without both flags the emulator listens on every interface.
	command := []string{lambdaEmulator, "--runtime-interface-emulator-address", addresses[0], "--runtime-api-address", addresses[1], "./bootstrap"}
	env := []string{"LAKEDROP_FUNCTION=" + name, "AWS_LAMBDA_FUNCTION_MEMORY_SIZE=1769"}
	ours := func(line string) bool { return strings.HasPrefix(line, "{") }
	if err := s.launch(app, env, command, addresses[0], ours); err != nil {
		return nil, err
	}
	l := &lambda{name: name, url: "http://" + addresses[0] + "/2015-03-31/functions/function/invocations"}
	s.group.Go(func() {
		for s.pause(pollEvery / 5) {
			if batch := l.receive(); len(batch) > 0 {
				l.deliver(s, batch)
			}
		}
	})
	return l, nil
}

func (l *lambda) enqueue(body string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, events.SQSMessage{EventSource: "aws:sqs", MessageId: uuid.NewString(), Body: body})
}

func (l *lambda) receive() []events.SQSMessage {
	l.mu.Lock()
	defer l.mu.Unlock()
	batch := slices.Clone(l.queue[:min(sqsBatch, len(l.queue))])
	l.queue = l.queue[len(batch):]
	return batch
}

// deliver sends again the messages that the function names as failed, or all if the call failed.
func (l *lambda) deliver(s *stack, batch []events.SQSMessage) {
	defer s.events.pending.Add(-int32(len(batch)))
	for range sqsReceives {
		payload, _ := json.Marshal(events.SQSEvent{Records: batch}) // Strings only.
		failures, err := l.invoke(s.ctx, payload)
		s.complain(l.name, err)
		batch = slices.DeleteFunc(batch, func(m events.SQSMessage) bool {
			return err == nil && !slices.Contains(failures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId})
		})
		if len(batch) == 0 || !s.pause(time.Second) {
			return
		}
	}
	s.complain(l.name, fmt.Errorf("%d messages are now dead letters", len(batch)))
}

func (l *lambda) invoke(ctx context.Context, payload []byte) ([]events.SQSBatchItemFailure, error) {
	l.call.Lock()
	defer l.call.Unlock()
	answer, _, err := post(ctx, l.url, payload)
	if err != nil {
		return nil, err
	}
	// The emulator answers 200 to an error and to a time-out too.
	var response events.SQSEventResponse
	if json.Unmarshal(answer, &response) != nil || response.BatchItemFailures == nil {
		return nil, fmt.Errorf("the call failed: %s", answer)
	}
	return response.BatchItemFailures, nil
}
