package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/eventgrid/azsystemevents"
	"github.com/google/uuid"

	"github.com/lakedrop/lakedrop/local/testkit/emulator"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/blob"
)

// azureCloud joins Azurite to the custom handler. Azurite raises no events, so a proxy in front of
// it stands in for Event Grid, and puts a message in Azurite's queues for each blob that is written.
type azureCloud struct {
	stack   *stack
	azurite *emulator.Azurite
	host    *functionsHost
}

func (c *azureCloud) startStore(s *stack) (root string, env []string, err error) {
	c.stack = s
	if c.azurite, err = emulator.StartAzurite(s.ctx); err != nil {
		return "", nil, err
	}
	s.cleanups = append(s.cleanups, c.azurite.Stop)
	target, err := url.Parse(strings.TrimSuffix(c.azurite.Endpoint, "/"+c.azurite.Account))
	if err != nil {
		return "", nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = c.answered
	// A client that gives up on a request is nothing to report.
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
	front, err := s.serve(proxy)
	if err != nil {
		return "", nil, err
	}
	proxied := *c.azurite
	proxied.Endpoint = front + "/" + c.azurite.Account
	return proxied.URL(""), proxied.Env(), nil
}

func (c *azureCloud) startFunctions(s *stack) error {
	app, err := s.pack(c.azurite.Account)
	if err != nil {
		return err
	}
	if c.host, err = startHost(s, app, c.azurite.ConnectionString()); err != nil {
		return err
	}
	var plan struct {
		Subscriptions []struct {
			Function, Operator string
			Subjects           []string
		}
	}
	if err := readJSON(filepath.Join(s.dir, "azure", "terraform", "plan.json"), &plan); err != nil {
		return err
	}
	var routes []route
	for _, subscription := range plan.Subscriptions {
		for _, subject := range subscription.Subjects {
			// The others are for directories, which Azurite lacks.
			if subscription.Operator == "StringBeginsWith" {
				prefix := strings.Replace(strings.TrimPrefix(subject, "/blobServices/default/containers/"), "/blobs/", "/", 1)
				routes = append(routes, route{prefix, subscription.Function})
			}
		}
	}
	s.events.routes.Store(&routes)
	return nil
}

func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

type blobCreated struct {
	ID string `json:"id"`
	// Event Grid's schema
	Topic     string    `json:"topic,omitzero"`
	EventType string    `json:"eventType,omitzero"`
	EventTime time.Time `json:"eventTime,omitzero"`
	// CloudEvents
	SpecVersion string `json:"specversion,omitzero"`
	Source      string `json:"source,omitzero"`
	Type        string `json:"type,omitzero"`

	Subject string                                     `json:"subject"`
	Data    azsystemevents.StorageBlobCreatedEventData `json:"data"`
}

// answered raises an event for a write that has succeeded: in Event Grid's schema and base64, as
// the template delivers it. A repeat goes as a CloudEvent in plain text.
func (c *azureCloud) answered(response *http.Response) error {
	request := response.Request
	api := map[string]string{"": "PutBlob", "blocklist": "PutBlockList"}[request.URL.Query().Get("comp")]
	container, key, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"+c.azurite.Account+"/"), "/")
	if request.Method != http.MethodPut || response.StatusCode/100 != 2 || api == "" || key == "" {
		return nil
	}
	if request.Header.Get("x-ms-copy-source") != "" {
		api = "CopyBlob"
	}
	topic := "/subscriptions/local/resourceGroups/local/providers/Microsoft.Storage/storageAccounts/" + c.azurite.Account
	id := uuid.NewString()
	c.stack.events.raise(container, key, func(function string, repeated bool) {
		e := blobCreated{ID: id, Subject: "/blobServices/default/containers/" + container + "/blobs/" + key}
		e.Data.API = &api
		if repeated {
			e.SpecVersion, e.Source, e.Type = "1.0", topic, azsystemevents.TypeStorageBlobCreated
		} else {
			e.Topic, e.EventType, e.EventTime = topic, azsystemevents.TypeStorageBlobCreated, time.Now().UTC()
		}
		message, err := json.Marshal(e)
		if !repeated {
			message = base64.StdEncoding.AppendEncode(nil, message)
		}
		c.stack.complain("Event Grid", cmp.Or(err, c.host.enqueue(c.stack.ctx, function, string(message))))
	})
	return nil
}

func (c *azureCloud) tick(ctx context.Context) error { return c.host.tick(ctx) }

func (c *azureCloud) open(ctx context.Context, at store.Location, settings store.Settings) (store.Backend, error) {
	return blob.Open(ctx, at, settings)
}

func (c *azureCloud) uploadCommand(folder string) string {
	return "az storage blob upload --file FILE --container-name " + c.azurite.Container + " --name " + folder + "NAME"
}
