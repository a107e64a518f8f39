package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// Event Grid allows a subscription's filter 25 values, each of 512 characters.
	filterValues, filterValueSize = 25, 512
	// mostSubscriptions leaves others most of the 500 that an account's topic allows.
	mostSubscriptions = 200
	// mostContainers leaves others half of the 4,000 role assignments that an Azure subscription allows.
	mostContainers = 2000
)

// App is the part of a deployment to Azure that follows from the configuration. The Bicep template
// takes it as parameters, and the Terraform module reads it as plan.json.
type App struct {
	StorageAccount  string         `json:"storageAccount"`
	Subscriptions   []Subscription `json:"subscriptions"`
	ReadContainers  []string       `json:"readContainers"`
	WriteContainers []string       `json:"writeContainers"`
	Vaults          []Vault        `json:"vaults"`
	Trigger         string         `json:"trigger"`

	// Outside has the folders that the deployment grants nothing on.
	Outside []string `json:"-"`
}

// Subscription is one of Event Grid's, which sends a function the events whose subjects pass its operator.
type Subscription struct {
	Name       string            `json:"name"`
	Function   dispatch.Function `json:"function"`
	EventTypes []string          `json:"eventTypes"`
	Operator   string            `json:"operator"`
	Subjects   []string          `json:"subjects"`
}

// Azure plans an app for one storage account: that of the work area, which for an az:// URL is the one given.
func (l Loaded) Azure(account, trigger string) (App, error) {
	if account = cmp.Or(l.Work.Account(), account); account == "" {
		return App{}, errors.New("an az:// URL names no storage account: give it with --account")
	}
	p, outside := l.split(func(at store.Location) bool { return at.InAzure() && cmp.Or(at.Account(), account) == account })
	app := App{StorageAccount: account, Trigger: trigger, Outside: outside, Subscriptions: p.subscriptions()}
	app.WriteContainers = p.spell(bucket, slices.Concat(written, []use{archivedSource})...)
	app.ReadContainers = slices.DeleteFunc(p.spell(bucket, source), func(name string) bool { return slices.Contains(app.WriteContainers, name) })
	if n := len(app.ReadContainers) + len(app.WriteContainers); n > mostContainers {
		return App{}, fmt.Errorf("the flows use %d containers, and one deployment grants roles on %d: %s", n, mostContainers, divide)
	}
	var err error
	app.Vaults, err = l.vaults()
	return app, err
}

// subscriptions shortens the sources' prefixes if there is no room for them, as [Plan.rules] does.
func (p Plan) subscriptions() []Subscription {
	return p.subscribeTo(shorten(p.spell(filter, watched...), func(prefixes []string) bool {
		return len(p.subscribeTo(prefixes)) <= mostSubscriptions &&
			!slices.ContainsFunc(prefixes, func(prefix string) bool { return len(subject(prefix)) > filterValueSize })
	}))
}

func (p Plan) subscribeTo(sources []string) (all []Subscription) {
	const created, renamed, moved = "Microsoft.Storage.BlobCreated", "Microsoft.Storage.BlobRenamed", "Microsoft.Storage.DirectoryRenamed"
	add := func(r route, operator string, types ...string) {
		for i, paths := range slices.Collect(slices.Chunk(r.prefixes, filterValues)) {
			s := Subscription{Name: fmt.Sprint(r.name, i+1), Function: r.function, EventTypes: types, Operator: operator}
			for _, path := range paths {
				s.Subjects = append(s.Subjects, subject(path))
			}
			all = append(all, s)
		}
	}
	for _, r := range append(p.markerRoutes(), route{"source", dispatch.Upload, sources}) {
		add(r, "StringBeginsWith", created, renamed, moved)
	}
	add(route{"renamed", dispatch.Upload, foldersOnTheWay(sources)}, "StringIn", moved)
	return all
}

// subject is how an event spells container/key.
func subject(path string) string {
	return "/blobServices/default/containers/" + strings.Replace(path, "/", "/blobs/", 1)
}

// foldersOnTheWay names each folder in the prefixes. The event for a directory that is renamed to
// one of them has no final slash, so the prefix does not match it.
func foldersOnTheWay(prefixes []string) []string {
	var folders []string
	for _, prefix := range prefixes {
		for dir := path.Dir(prefix); strings.Contains(dir, "/"); dir = path.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	return distinct(folders)
}

// ParameterFile spells the plan as Azure Resource Manager takes it.
func (a App) ParameterFile() ([]byte, error) {
	var values map[string]json.RawMessage
	text, err := json.Marshal(a)
	if err = cmp.Or(err, json.Unmarshal(text, &values)); err != nil {
		return nil, err
	}
	parameters := map[string]map[string]json.RawMessage{}
	for name, value := range values {
		parameters[name] = map[string]json.RawMessage{"value": value}
	}
	return json.MarshalIndent(struct {
		Schema         string                                `json:"$schema"`
		ContentVersion string                                `json:"contentVersion"`
		Parameters     map[string]map[string]json.RawMessage `json:"parameters"`
	}{"https://schema.management.azure.com/schemas/2019-04-01/deploymentParameters.json#", "1.0.0.0", parameters}, "", "  ")
}
