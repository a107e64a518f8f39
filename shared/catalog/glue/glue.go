// Package glue keeps a table's entries in the AWS Glue Data Catalog. It makes its few calls itself, since
// the SDK's package for Glue is larger than all of lakedrop.
package glue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/lakedrop/lakedrop/shared/catalog"
	"github.com/lakedrop/lakedrop/shared/catalog/web"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/s3"
)

// noSuchVersion fails any update that names it.
const noSuchVersion = "999999999999"

func init() { catalog.Register(config.Glue, open) }

type glue struct {
	config.Catalog
	client web.Client
}

func open(ctx context.Context, c config.Catalog, table store.Settings) (catalog.Catalog, error) {
	if !strings.HasPrefix(table.URL, "s3://") {
		table = store.Settings{}
	}
	table.Region = cmp.Or(c.Region, table.Region)
	account, err := s3.LoadConfig(ctx, table)
	if err != nil {
		return nil, err
	}
	public := "https://glue." + account.Region + ".amazonaws.com"
	if strings.HasPrefix(account.Region, "cn-") {
		public += ".cn"
	}
	if c.URL = cmp.Or(c.URL, os.Getenv("AWS_ENDPOINT_URL_GLUE"), aws.ToString(account.BaseEndpoint)); c.URL == "" {
		// The keys of a compatible store are not for Amazon to see.
		if table.Endpoint != "" && !strings.Contains(table.Endpoint, ".amazonaws.com") {
			return nil, fmt.Errorf("%w: the table's store has an endpoint of its own, so Glue needs a url too", catalog.ErrRefused)
		}
		c.URL = public
	}
	return &glue{c, web.Client{SignIn: signer{account}}}, nil
}

type signer struct{ aws.Config }

func (s signer) Sign(request *http.Request, body []byte) ([]string, error) {
	keys, err := s.Credentials.Retrieve(request.Context())
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256(body)
	err = v4.NewSigner().SignHTTP(request.Context(), keys, request, hex.EncodeToString(hash[:]), "glue", s.Region, time.Now())
	return []string{keys.SecretAccessKey, keys.SessionToken}, err
}

func (signer) Renew() bool { return false }

// call has the arguments of every action that is used.
type call struct {
	CatalogID     string                 `json:"CatalogId,omitempty"`
	DatabaseName  string                 `json:",omitempty"`
	Name          string                 `json:",omitempty"`
	DatabaseInput *struct{ Name string } `json:",omitempty"`
	TableInput    *entry                 `json:",omitempty"`
	VersionID     string                 `json:"VersionId,omitempty"`
	// SkipArchive keeps the commits from using up the account's quota of table versions.
	SkipArchive bool `json:",omitempty"`
}

func (g *glue) do(ctx context.Context, action string, c call, reply any) error {
	c.CatalogID = g.Warehouse
	header := http.Header{"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {"AWSGlue." + action}}
	if err := g.client.Do(ctx, web.Request{Method: http.MethodPost, URL: strings.TrimSuffix(g.URL, "/") + "/", Header: header, Body: c}, reply); err != nil {
		return fmt.Errorf("glue:%s: %w", action, err)
	}
	return nil
}

func notFound(err error) bool { return web.RefusalOf(err).Type == "EntityNotFoundException" }

// forms are the ways in which a table is entered.
func (g *glue) forms(t catalog.Table) []form {
	forms := []form{asDelta{t, g.Name}}
	if t.Mirrored {
		forms = append(forms, asIceberg{t, g.IcebergName()})
	}
	return forms
}

// find returns an entry with only a name, and no version, if there is none.
func (g *glue) find(ctx context.Context, f form) (e *entry, version string, err error) {
	var reply struct {
		Table *struct {
			entry
			VersionID string `json:"VersionId"`
		}
	}
	err = g.do(ctx, "GetTable", call{DatabaseName: g.Schema, Name: f.name()}, &reply)
	switch {
	case notFound(err):
		return &entry{Name: f.name()}, "", nil
	case err != nil:
		return nil, "", err
	case reply.Table == nil:
		return nil, "", fmt.Errorf("%w: %s does not answer as Glue does", catalog.ErrRefused, g.URL)
	}
	if place, ours := f.leadsTo(&reply.Table.entry); !ours {
		return nil, "", catalog.Taken(g.Schema+"."+f.name(), place)
	}
	return &reply.Table.entry, cmp.Or(reply.Table.VersionID, "0"), nil
}

// Sync implements catalog.Catalog.
func (g *glue) Sync(ctx context.Context, t catalog.Table) error {
	var taken, failed error
	for _, f := range g.forms(t) {
		if err := web.UntilSettled(ctx, func() error { return g.enter(ctx, f) }); errors.Is(err, catalog.ErrTaken) {
			taken = errors.Join(taken, err)
		} else if failed = err; err != nil {
			break
		}
	}
	return cmp.Or(failed, taken)
}

func (g *glue) enter(ctx context.Context, f form) error {
	e, version, err := g.find(ctx, f)
	if err != nil || !f.update(e) {
		return err
	}
	if version != "" {
		return g.do(ctx, "UpdateTable", call{DatabaseName: g.Schema, TableInput: e, VersionID: version, SkipArchive: true}, nil)
	}
	create := call{DatabaseName: g.Schema, TableInput: e}
	if err := g.do(ctx, "CreateTable", create, nil); !notFound(err) {
		return err
	}
	if err := g.do(ctx, "CreateDatabase", call{DatabaseInput: &struct{ Name string }{g.Schema}}, nil); err != nil {
		return err
	}
	return g.do(ctx, "CreateTable", create, nil)
}

// Examine implements catalog.Catalog. Glue checks a right before it finds that a call can have no effect.
func (g *glue) Examine(ctx context.Context, t catalog.Table) (string, error) {
	var found []string
	for _, f := range g.forms(t) {
		e, version, err := g.find(ctx, f)
		if err != nil {
			return "", err
		}
		err = g.do(ctx, "UpdateTable", call{DatabaseName: g.Schema, TableInput: e, VersionID: noSuchVersion, SkipArchive: true}, nil)
		if errors.Is(err, store.ErrDenied) {
			return "", err
		}
		state := " is this table"
		if version == "" {
			state = " is free, and the right to create it has not been tried"
		}
		found = append(found, g.Schema+"."+f.name()+state)
	}
	return strings.Join(found, "; "), nil
}
