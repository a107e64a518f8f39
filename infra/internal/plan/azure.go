package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/store"
)

type value[T any] struct {
	Value T `json:"value"`
}

type azureParameters struct {
	StorageAccount  value[string]   `json:"storageAccount"`
	WorkContainer   value[string]   `json:"workContainer"`
	WorkPrefix      value[string]   `json:"workPrefix"`
	Watched         value[[]string] `json:"watched"`
	WatchedFolders  value[[]string] `json:"watchedFolders"`
	ReadContainers  value[[]string] `json:"readContainers"`
	WriteContainers value[[]string] `json:"writeContainers"`
	Trigger         value[string]   `json:"trigger"`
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

// Azure returns the parameter file of the Bicep template, and the folders that the template grants
// nothing on. The template serves one account: that of the work area, which for an az:// URL is
// the one given.
func (p Plan) Azure(account, trigger string) (parameters string, outside []string, err error) {
	if account = cmp.Or(p.Work.Account(), account); account == "" {
		return "", nil, errors.New("an az:// URL names no storage account: give it with -account")
	}
	p, outside = p.split(func(at store.Location) bool { return at.InAzure() && cmp.Or(at.Account(), account) == account })
	writable := p.spell(bucket, slices.Concat(written, []use{archivedSource})...)
	var v azureParameters
	v.StorageAccount.Value, v.WorkContainer.Value, v.WorkPrefix.Value = account, p.Work.Bucket, p.Work.Prefix()
	v.Watched.Value = outermost(p.spell(func(at store.Location) string { return at.Bucket + "/" + filter(at) }, watched...))
	v.WatchedFolders.Value = foldersOnTheWay(v.Watched.Value)
	v.ReadContainers.Value = slices.DeleteFunc(p.spell(bucket, source), func(name string) bool { return slices.Contains(writable, name) })
	v.WriteContainers.Value, v.Trigger.Value = writable, trigger
	text, err := json.MarshalIndent(struct {
		Schema         string          `json:"$schema"`
		ContentVersion string          `json:"contentVersion"`
		Parameters     azureParameters `json:"parameters"`
	}{"https://schema.management.azure.com/schemas/2019-04-01/deploymentParameters.json#", "1.0.0.0", v}, "", "  ")
	return string(text) + "\n", outside, err
}
