package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/messaging"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/eventgrid/azeventgrid"

	"github.com/lakedrop/lakedrop/shared/config"
)

// webhook posts events in the structured mode of CloudEvents, or as chat messages.
type webhook struct {
	client   client
	settings *config.Notify
}

func (w webhook) encode(event messaging.CloudEvent) (body []byte, contentType string, err error) {
	switch w.settings.Format {
	case config.Chat:
		body, err = json.Marshal(newChatMessage(event))
		return body, "application/json; charset=utf-8", err
	case config.Teams:
		body, err = json.Marshal(newTeamsMessage(newChatMessage(event)))
		return body, "application/json; charset=utf-8", err
	}
	body, err = json.Marshal(event)
	return body, "application/cloudevents+json; charset=utf-8", err
}

func (w webhook) send(ctx context.Context, event messaging.CloudEvent) error {
	body, contentType, err := w.encode(event)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.settings.Webhook, bytes.NewReader(body))
	if err != nil {
		return errors.New("the webhook's URL is not valid")
	}
	request.Header.Set("Content-Type", contentType)
	for name, value := range w.settings.Headers {
		request.Header.Set(name, value)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// topic is an Event Grid topic whose input schema is CloudEvents 1.0.
type topic struct{ client *azeventgrid.Client }

func newTopic(client client, settings *config.Notify) (topic, error) {
	options := &azeventgrid.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: client, Retry: policy.RetryOptions{MaxRetries: -1}}}
	if settings.Key != "" {
		publisher, err := azeventgrid.NewClientWithSharedKeyCredential(settings.EventGrid, azcore.NewKeyCredential(settings.Key), options)
		return topic{publisher}, err
	}
	identity, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return topic{}, err
	}
	publisher, err := azeventgrid.NewClient(settings.EventGrid, identity, options)
	return topic{publisher}, err
}

func (t topic) send(ctx context.Context, event messaging.CloudEvent) error {
	_, err := t.client.PublishCloudEvents(ctx, []messaging.CloudEvent{event}, nil)
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return statusError(response.StatusCode)
	}
	return err
}
