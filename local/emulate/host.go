package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue"
)

// hiddenFor is how many seconds a message stays hidden while it is being handled.
const hiddenFor = 600

// functionsHost stands in for the Azure Functions host. It knows the functions only from the
// packed host.json and function.json files.
type functionsHost struct {
	url       string
	settings  hostSettings
	functions map[string]*hosted
}

type hostSettings struct {
	CustomHandler struct {
		Description struct{ DefaultExecutablePath string }
	}
	Extensions struct {
		Queues struct {
			BatchSize       int32
			MaxDequeueCount int64
			MessageEncoding string
		}
	}
}

// hosted is a function with its trigger.
type hosted struct {
	folder                string
	Type, Name, QueueName string
	queue                 *azqueue.QueueClient
	// woken saves polling an empty queue, which keeps Azurite busy.
	woken chan struct{}
}

func startHost(s *stack, app, connection string) (*functionsHost, error) {
	addresses, err := freeAddresses(1)
	if err != nil {
		return nil, err
	}
	h := &functionsHost{url: "http://" + addresses[0], functions: map[string]*hosted{}}
	if err := readJSON(filepath.Join(app, "host.json"), &h.settings); err != nil {
		return nil, err
	}
	declarations, err := filepath.Glob(filepath.Join(app, "*", "function.json"))
	if err != nil {
		return nil, err
	}
	for _, path := range declarations {
		if err := h.add(s, path, connection); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	_, port, _ := net.SplitHostPort(addresses[0])
	command := []string{filepath.Join(app, h.settings.CustomHandler.Description.DefaultExecutablePath)}
	env := []string{"FUNCTIONS_CUSTOMHANDLER_PORT=" + port, "LAKEDROP_MEMORY_MB=2048"}
	return h, s.launch(app, env, command, addresses[0], func(string) bool { return true })
}

func (h *functionsHost) add(s *stack, path, connection string) (err error) {
	var declaration struct{ Bindings []*hosted }
	if err := readJSON(path, &declaration); err != nil {
		return err
	}
	if len(declaration.Bindings) != 1 {
		return errors.New("the stand-in knows only functions with one binding")
	}
	f := declaration.Bindings[0]
	f.folder, f.woken = filepath.Base(filepath.Dir(path)), make(chan struct{}, 1)
	h.functions[f.folder] = f
	if f.Type != "queueTrigger" {
		return nil
	}
	if f.queue, err = azqueue.NewQueueClientFromConnectionString(connection, f.QueueName, nil); err != nil {
		return err
	}
	if _, err := f.queue.Create(s.ctx, nil); err != nil {
		return err
	}
	s.group.Go(func() { h.listen(s, f) })
	return nil
}

func (h *functionsHost) enqueue(ctx context.Context, function, message string) error {
	f := h.functions[function]
	_, err := f.queue.EnqueueMessage(ctx, message, nil)
	select {
	case f.woken <- struct{}{}:
	default:
	}
	return err
}

// listen handles the messages of a batch at once, as the host does.
func (h *functionsHost) listen(s *stack, f *hosted) {
	options := &azqueue.DequeueMessagesOptions{NumberOfMessages: &h.settings.Extensions.Queues.BatchSize, VisibilityTimeout: new(int32(hiddenFor))}
	for s.pause(pollEvery / 5) {
		batch, err := f.queue.DequeueMessages(s.ctx, options)
		s.complain(f.QueueName, err)
		var calls sync.WaitGroup
		for _, message := range batch.Messages {
			calls.Go(func() { s.complain(f.folder, h.deliver(s, f, message)) })
		}
		calls.Wait()
		if len(batch.Messages) == 0 {
			select {
			case <-f.woken:
			case <-s.ctx.Done():
			}
		}
	}
}

// deliver puts a failed message back at once, where the host would wait.
func (h *functionsHost) deliver(s *stack, f *hosted, m *azqueue.DequeuedMessage) error {
	value, err := h.triggerValue(*m.MessageText)
	if err == nil {
		err = h.call(s.ctx, f, value)
	}
	if err != nil && *m.DequeueCount < h.settings.Extensions.Queues.MaxDequeueCount {
		_, putBack := f.queue.UpdateMessage(s.ctx, *m.MessageID, *m.PopReceipt, *m.MessageText, nil)
		return errors.Join(err, putBack)
	}
	defer s.events.pending.Add(-1)
	if err != nil {
		err = fmt.Errorf("a message is now a dead letter: %w", err)
	}
	_, deleted := f.queue.DeleteMessage(s.ctx, *m.MessageID, *m.PopReceipt, nil)
	return errors.Join(err, deleted)
}

// triggerValue wraps a message's text in the two layers of JSON string that the host gives it.
func (h *functionsHost) triggerValue(text string) (json.RawMessage, error) {
	if h.settings.Extensions.Queues.MessageEncoding != "none" {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil, err
		}
		text = string(decoded)
	}
	once, err := json.Marshal(text)
	if err != nil {
		return nil, err
	}
	return json.Marshal(string(once))
}

func (h *functionsHost) tick(ctx context.Context) error {
	for _, f := range h.functions {
		if f.Type == "timerTrigger" {
			return h.call(ctx, f, json.RawMessage(`{"Schedule":{"AdjustForDST":true},"ScheduleStatus":null,"IsPastDue":false}`))
		}
	}
	return errors.New("no function has a timer")
}

func (h *functionsHost) call(ctx context.Context, f *hosted, value json.RawMessage) error {
	request, err := json.Marshal(map[string]map[string]json.RawMessage{"Data": {f.Name: value}, "Metadata": {}})
	if err != nil {
		return err
	}
	answer, contentType, err := post(ctx, h.url+"/"+f.folder, request)
	if err == nil && (!strings.HasPrefix(contentType, "application/json") || !json.Valid(answer)) {
		return fmt.Errorf("the answer is not JSON: %s", answer)
	}
	return err
}
