// Package unity speaks Unity Catalog's Delta API. It keeps the entry of an external table, and is the store behind
// a managed one, whose place, credentials and commits are the catalog's.
package unity

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/catalog/web"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	apiPath   = "/api/2.1/unity-catalog"
	deltaPath = "/delta/v1"

	managedType, externalType = "MANAGED", "EXTERNAL"
)

func init() {
	catalog.Register(config.Unity, func(_ context.Context, c config.Catalog, _ store.Settings) (catalog.Catalog, error) {
		return entry{newAPI(c)}, nil
	})
	catalog.RegisterManager(openManaged)
}

// api makes the requests about one name.
type api struct {
	client                web.Client
	root                  string
	catalog, schema, name string
	connected             atomic.Bool
}

func newAPI(c config.Catalog) *api {
	host := strings.TrimSuffix(c.URL, apiPath)
	a := &api{client: web.Client{SignIn: web.Bearer(c, host+"/oidc/v1/token", "all-apis")}, root: host + apiPath, name: c.Name}
	a.catalog, a.schema, _ = strings.Cut(c.Schema, ".")
	return a
}

func (a *api) String() string { return a.catalog + "." + a.schema + "." + a.name }

func (a *api) schemaPath() string {
	return deltaPath + "/catalogs/" + url.PathEscape(a.catalog) + "/schemas/" + url.PathEscape(a.schema)
}

func (a *api) tablePath() string { return a.schemaPath() + "/tables/" + url.PathEscape(a.name) }

func (a *api) do(ctx context.Context, what, method, path string, body, reply any) error {
	if err := a.client.Do(ctx, web.Request{Method: method, URL: a.root + path, Body: body}, reply); err != nil {
		return fmt.Errorf("%s %s: %w", what, a, err)
	}
	return nil
}

// connect agrees on the version of the API.
func (a *api) connect(ctx context.Context) error {
	if a.connected.Load() {
		return nil
	}
	var agreed struct{}
	err := a.do(ctx, "ask Unity Catalog's Delta API about", http.MethodGet, deltaPath+"/config?protocol-versions=1.0&catalog="+url.QueryEscape(a.catalog), nil, &agreed)
	a.connected.Store(err == nil)
	return err
}

// table is the catalog's answer about a table.
type table struct {
	Metadata struct {
		Etag        string            `json:"etag"`
		Type        string            `json:"table-type"`
		ID          string            `json:"table-uuid"`
		Location    string            `json:"location"`
		Columns     json.RawMessage   `json:"columns"`
		PartitionBy []string          `json:"partition-columns"`
		Properties  map[string]string `json:"properties"`
	} `json:"metadata"`
	// Commits are those that it has accepted, and that may not be in the log's folder yet.
	Commits []commit `json:"commits"`
	Latest  int64    `json:"latest-table-version"`
}

// isAbsent goes by the type, since a proxy's 404 says nothing of the table.
func isAbsent(err error) bool {
	kind := web.RefusalOf(err).Type
	return kind == "NoSuchTableException" || kind == "NoSuchSchemaException"
}

// load returns nil if the name is free.
func (a *api) load(ctx context.Context) (*table, error) {
	if err := a.connect(ctx); err != nil {
		return nil, err
	}
	found := &table{}
	switch err := a.do(ctx, "look up", http.MethodGet, a.tablePath(), nil, found); {
	case isAbsent(err):
		return nil, nil
	case web.RefusalOf(err).Type == "UnsupportedTableFormatException":
		return nil, fmt.Errorf("%w: %s is no Delta table, and is left as it is: give the catalog another name or schema", catalog.ErrTaken, a)
	case err != nil:
		return nil, err
	}
	return found, nil
}

// ensureSchema makes the schema if there is none.
func (a *api) ensureSchema(ctx context.Context, work store.Folder) error {
	exists := func() (bool, error) {
		err := a.do(ctx, "look up", http.MethodGet, a.tablePath(), nil, nil)
		if err != nil && !isAbsent(err) {
			return false, err
		}
		return web.RefusalOf(err).Type != "NoSuchSchemaException", nil
	}
	if found, err := exists(); found || err != nil {
		return err
	}
	return createAlone(ctx, work, a.catalog+"."+a.schema, exists, func(ctx context.Context) error {
		return a.do(ctx, "create the schema of", http.MethodPost, "/schemas", map[string]string{"catalog_name": a.catalog, "name": a.schema}, nil)
	})
}

type protocol struct {
	Reader         int32    `json:"min-reader-version"`
	Writer         int32    `json:"min-writer-version"`
	ReaderFeatures []string `json:"reader-features,omitempty"`
	WriterFeatures []string `json:"writer-features,omitempty"`
}

type creation struct {
	Name        string                     `json:"name"`
	Type        string                     `json:"table-type"`
	Location    string                     `json:"location"`
	Columns     json.RawMessage            `json:"columns"`
	PartitionBy []string                   `json:"partition-columns"`
	Properties  map[string]string          `json:"properties"`
	Protocol    protocol                   `json:"protocol"`
	Domains     map[string]json.RawMessage `json:"domain-metadata,omitempty"`
	Timestamp   int64                      `json:"last-commit-timestamp-ms"`
}

func (a *api) creation(kind, location string, o delta.Outline, timestamp int64) creation {
	return creation{
		Name: a.name, Type: kind, Location: location, Columns: hyphenated(o.Schema), PartitionBy: o.PartitionBy,
		Properties: o.Properties, Protocol: protocol(o.Protocol), Timestamp: timestamp,
	}
}

func (a *api) create(ctx context.Context, c creation) error {
	return a.do(ctx, "create", http.MethodPost, a.schemaPath()+"/tables", c, nil)
}

type requirement struct {
	Type string `json:"type"`
	ID   string `json:"uuid,omitempty"`
	Etag string `json:"etag,omitempty"`
}

type update struct {
	Action      string          `json:"action"`
	Commit      *commit         `json:"commit,omitempty"`
	Published   int64           `json:"latest-published-version,omitempty"`
	Columns     json.RawMessage `json:"columns,omitempty"`
	PartitionBy []string        `json:"partition-columns,omitzero"`
	Protocol    *protocol       `json:"protocol,omitempty"`
	// Values are properties or domains.
	Values   map[string]json.RawMessage `json:"updates,omitempty"`
	Removals []string                   `json:"removals,omitempty"`
}

func setProperties(properties map[string]string) update {
	u := update{Action: "set-properties", Values: map[string]json.RawMessage{}}
	for name, value := range properties {
		u.Values[name], _ = json.Marshal(value) // Text always can be.
	}
	return u
}

// update changes the table of that id and, unless etag is empty, only as it was seen.
func (a *api) update(ctx context.Context, what, id, etag string, updates ...update) (*table, error) {
	requirements := []requirement{{Type: "assert-table-uuid", ID: id}}
	if etag != "" {
		requirements = append(requirements, requirement{Type: "assert-etag", Etag: etag})
	}
	body, after := struct {
		Requirements []requirement `json:"requirements"`
		Updates      []update      `json:"updates"`
	}{requirements, updates}, &table{}
	return after, a.do(ctx, what, http.MethodPost, a.tablePath(), body, after)
}

// nestedKeys are spelled in one way by the log, and in another by the catalog.
var nestedKeys = map[string]string{
	"elementType": "element-type", "containsNull": "contains-null",
	"keyType": "key-type", "valueType": "value-type", "valueContainsNull": "value-contains-null",
}

func hyphenated(columns string) json.RawMessage { return respell([]byte(columns), false) }

// respell touches no name or value: inside those, a quotation mark before a colon has a backslash.
func respell(columns []byte, toLog bool) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, columns) != nil {
		return columns
	}
	columns = compact.Bytes()
	for from, to := range nestedKeys {
		if toLog {
			from, to = to, from
		}
		columns = bytes.ReplaceAll(columns, []byte(`"`+from+`":`), []byte(`"`+to+`":`))
	}
	return columns
}

// locate reads a location as the catalog spells it.
func locate(location string) (store.Location, error) {
	if rest, onDisk := strings.CutPrefix(location, "file:"); onDisk {
		location = "file:///" + strings.TrimLeft(rest, "/")
	}
	if !strings.Contains(location, "://") {
		return store.Location{}, errors.New("it is no URL")
	}
	return store.Parse(location)
}
