package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// ReferenceKind says where the value of a ${…} comes from.
type ReferenceKind string

// The kinds, as a file spells them before the colon.
const (
	Variable    ReferenceKind = ""
	FileSecret  ReferenceKind = "file"
	AWSSecret   ReferenceKind = "aws-secret"
	AzureSecret ReferenceKind = "azure-secret"
)

// Reference is one ${…}.
type Reference struct {
	Kind ReferenceKind
	// Name is that of a variable, an absolute path, an AWS secret's name or ARN, or an Azure secret's URL.
	Name string
	// Field, if set, picks one key of a secret that is a JSON object.
	Field string
}

// Lookup gives the value of a reference. Its error is shown, so it holds no value.
type Lookup func(Reference) (string, error)

// Environment is the Lookup that reads variables, and no secret.
func Environment(r Reference) (string, error) {
	if r.Kind != Variable {
		return "", errors.New("secrets are not read here")
	}
	value, set := os.LookupEnv(r.Name)
	if !set {
		return "", fmt.Errorf("the environment variable %s is not set", r.Name)
	}
	return value, nil
}

var (
	reference    = lazy.Compile(`\$?\$\{[^}]*\}?`)
	variableName = lazy.Compile(`^[A-Za-z_]\w*$`)
	awsSecret    = lazy.Compile(`^[\w/+=.@:-]+$`)
	azureSecret  = lazy.Compile(`^https://[\w.-]+/secrets/[A-Za-z0-9-]+(/[0-9a-fA-F]*)?$`)
)

// expand replaces each ${…}, and reports whether all had values. It runs after parsing, so a value cannot add keys.
func (d *decoder) expand(key, text string) (_ string, whole bool) {
	whole = true
	return reference().ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasPrefix(found, "$$") {
			return found[1:]
		}
		r := d.parseReference(key, found)
		if d.fault != nil {
			return ""
		}
		if !slices.Contains(d.references, r) {
			d.references = append(d.references, r)
		}
		value, err := d.lookup(r)
		if err != nil {
			whole = false
			d.unread = append(d.unread, unread{d.flow, &Error{Line: d.line(key), Key: key, Message: err.Error()}})
		}
		d.expanded[key] = true
		return value
	}), whole
}

func (d *decoder) parseReference(key, written string) (r Reference) {
	text, closed := strings.CutSuffix(written[len("${"):], "}")
	if closed && variableName.MatchString(text) {
		return Reference{Name: text}
	}
	kind, name, _ := strings.Cut(text, ":")
	switch r = (Reference{Kind: ReferenceKind(kind), Name: name}); {
	case closed && r.Kind == FileSecret && name != "":
		r.Name = d.absolute(key, name)
	case closed && r.Kind == AWSSecret:
		if r.Name, r.Field, _ = strings.Cut(name, "#"); !awsSecret.MatchString(r.Name) {
			d.fail(key, "an AWS secret is written ${aws-secret:NAME}, with its name or ARN")
		}
	case closed && r.Kind == AzureSecret:
		if r.Name, r.Field, _ = strings.Cut(name, "#"); !azureSecret.MatchString(r.Name) {
			d.fail(key, "an Azure secret is written ${azure-secret:https://VAULT.vault.azure.net/secrets/NAME}")
		}
	default:
		d.fail(key, "a variable is written ${NAME}, with no default, and a secret ${file:PATH}, ${aws-secret:NAME} or ${azure-secret:URL}; write $${ for a plain ${")
	}
	return r
}
