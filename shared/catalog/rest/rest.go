// Package rest keeps a table's entry in an Iceberg REST catalog. Such a catalog writes metadata files of its own,
// so it is sent each snapshot as a commit, which names the mirror's manifests.
package rest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/catalog/web"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/store"
)

// home is the entry's location below the table, which keeps the catalog's own files apart from the mirror's.
const home = iceberg.Home + "/catalog"

func init() { catalog.Register(config.IcebergREST, open) }

type rest struct {
	config.Catalog
	client web.Client
	// namespaces and tables are URLs, once the catalog has said how they start.
	namespaces, tables string
}

func open(_ context.Context, c config.Catalog, _ store.Settings) (catalog.Catalog, error) {
	c.URL = strings.TrimSuffix(c.URL, "/v1")
	return &rest{Catalog: c, client: web.Client{SignIn: web.Bearer(c, c.URL+"/v1/oauth/tokens", "catalog")}}, nil
}

func (r *rest) do(ctx context.Context, what, method, address string, body, reply any) error {
	if err := r.client.Do(ctx, web.Request{Method: method, URL: address, Body: body}, reply); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// connect takes only the form of paths from the catalog's settings. Another address would get the token.
func (r *rest) connect(ctx context.Context) error {
	if r.tables != "" {
		return nil
	}
	address := r.URL + "/v1/config"
	if r.Warehouse != "" {
		address += "?warehouse=" + url.QueryEscape(r.Warehouse)
	}
	var settings struct{ Defaults, Overrides map[string]any }
	if err := r.do(ctx, "read the catalog's settings", http.MethodGet, address, nil, &settings); err != nil {
		return err
	}
	setting := func(name string) string {
		override, _ := settings.Overrides[name].(string)
		usual, _ := settings.Defaults[name].(string)
		return cmp.Or(override, usual)
	}
	levels := r.levels()
	for i, level := range levels {
		levels[i] = escape(level)
	}
	r.namespaces = strings.TrimSuffix(r.URL+"/v1/"+strings.Trim(setting("prefix"), "/"), "/") + "/namespaces"
	r.tables = r.namespaces + "/" + strings.Join(levels, cmp.Or(setting("namespace-separator"), "%1F")) + "/tables"
	return nil
}

// escape leaves no plus sign, which some catalogs take for a space.
func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

func (r *rest) levels() []string { return strings.Split(r.Schema, ".") }

func (r *rest) table() string { return r.tables + "/" + escape(r.Name) }

func notFound(err error) bool { return web.RefusalOf(err).Status == http.StatusNotFound }

// find returns nil if the name is free.
func (r *rest) find(ctx context.Context, t catalog.Table) (*iceberg.Metadata, error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	var reply struct{ Metadata iceberg.Metadata }
	err := r.do(ctx, "load the table", http.MethodGet, r.table(), nil, &reply)
	switch found := &reply.Metadata; {
	case notFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case !catalog.SamePlace(found.Location, t.Location+"/"+home):
		return nil, catalog.Taken(r.Schema+"."+r.Name, found.Location)
	case found.Current().ID != 0 && found.Current().DeltaVersion() < 0:
		return nil, fmt.Errorf("%w: another engine has written to %s.%s, which the Delta log knows nothing of: "+
			"save those rows, and drop the entry without purging it", catalog.ErrTaken, r.Schema, r.Name)
	default:
		return found, nil
	}
}

// Sync implements catalog.Catalog.
func (r *rest) Sync(ctx context.Context, t catalog.Table) error {
	if t.Iceberg == nil {
		return nil
	}
	return web.UntilSettled(ctx, func() error {
		found, err := r.find(ctx, t)
		if err != nil {
			return err
		}
		if found == nil {
			return r.create(ctx, t)
		}
		c, err := catchUp(found, &t.Iceberg.Metadata)
		if err != nil || len(c.Updates) == 0 {
			return err
		}
		return r.do(ctx, "commit to the table", http.MethodPost, r.table(), c, nil)
	})
}

// create stages the table first, so that no reader meets it without its rows.
func (r *rest) create(ctx context.Context, t catalog.Table) error {
	ours := &t.Iceberg.Metadata
	stage := struct {
		Name       string            `json:"name"`
		Location   string            `json:"location"`
		Schema     iceberg.Schema    `json:"schema"`
		Spec       iceberg.Spec      `json:"partition-spec"`
		Stage      bool              `json:"stage-create"`
		Properties map[string]string `json:"properties"`
	}{r.Name, t.Location + "/" + home, iceberg.Schema{Type: "struct", Fields: ours.Columns()}, ours.Specs[0], true, map[string]string{"format-version": "2"}}
	var staged struct{ Metadata iceberg.Metadata }
	err := r.do(ctx, "create the table", http.MethodPost, r.tables, stage, &staged)
	if notFound(err) {
		if err = r.createNamespace(ctx, r.levels()); err == nil {
			err = r.do(ctx, "create the table", http.MethodPost, r.tables, stage, &staged)
		}
	}
	if err != nil {
		return err
	}
	return r.do(ctx, "create the table", http.MethodPost, r.table(), creation(staged.Metadata.UUID, stage.Location, ours), nil)
}

// createNamespace makes the outer levels only for a catalog that misses them.
func (r *rest) createNamespace(ctx context.Context, levels []string) error {
	try := func() error {
		return r.do(ctx, "create the namespace", http.MethodPost, r.namespaces, map[string][]string{"namespace": levels}, nil)
	}
	err := try()
	if notFound(err) && len(levels) > 1 {
		if err = r.createNamespace(ctx, levels[:len(levels)-1]); err == nil {
			err = try()
		}
	}
	return err
}

// Examine implements catalog.Catalog.
func (r *rest) Examine(ctx context.Context, t catalog.Table) (string, error) {
	found, err := r.find(ctx, t)
	if found == nil {
		return r.Schema + "." + r.Name + " is free, and the right to create it has not been tried", err
	}
	if t.Iceberg != nil {
		if _, err := catchUp(found, &t.Iceberg.Metadata); err != nil {
			return "", err
		}
	}
	// A catalog checks the right to commit before it finds that this one cannot hold.
	doomed := commit{Requirements: []requirement{{Type: "assert-current-schema-id", SchemaID: new(-2)}}, Updates: []update{{Action: "set-properties", Properties: map[string]string{ownFiles: "true"}}}}
	if err := r.do(ctx, "commit to the table", http.MethodPost, r.table(), doomed, nil); err != nil && !web.RefusalOf(err).Conflict() {
		return "", err
	}
	return r.Schema + "." + r.Name + " is this table", nil
}
