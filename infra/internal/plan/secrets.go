package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
)

// mostVaultSecrets is how many resources one Azure deployment may make.
const mostVaultSecrets = 800

// Secrets names those of one kind that the configuration refers to.
func (l Loaded) Secrets(kind config.ReferenceKind) []string {
	var names []string
	for _, r := range l.Config.References {
		if r.Kind == kind {
			names = append(names, r.Name)
		}
	}
	return distinct(names)
}

func (l Loaded) secretARNs(arn func(rest string) string) (arns []string) {
	// Secrets Manager ends an ARN with six random characters, which a reference may leave out.
	const random = "-??????"
	for _, name := range l.Secrets(config.AWSSecret) {
		if strings.HasPrefix(name, "arn:") {
			arns = append(arns, name, name+random)
		} else {
			arns = append(arns, arn("secretsmanager:*:*:secret:"+name+random))
		}
	}
	return arns
}

// Vault is a key vault, with the secrets that the app may read there.
type Vault struct {
	Name    string   `json:"name"`
	Secrets []string `json:"secrets"`
}

func (l Loaded) vaults() ([]Vault, error) {
	secrets := map[string][]string{}
	for _, url := range l.Secrets(config.AzureSecret) {
		// Loading has checked the form, https://VAULT.DOMAIN/secrets/NAME. Azure ignores case in both names.
		parts := strings.Split(strings.ToLower(url), "/")
		vault, _, _ := strings.Cut(parts[2], ".")
		secrets[vault] = append(secrets[vault], parts[4])
	}
	vaults := []Vault{}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		vault := Vault{Name: name, Secrets: distinct(secrets[name])}
		if len(vault.Secrets) > mostVaultSecrets {
			return nil, fmt.Errorf("the flows use %d secrets of the vault %s, and one deployment grants roles on %d: %s", len(vault.Secrets), name, mostVaultSecrets, divide)
		}
		vaults = append(vaults, vault)
	}
	return vaults, nil
}
