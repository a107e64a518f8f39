package input

import (
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// NamesOf indexes a struct's members, which a file may still have under their former names.
func NamesOf(fields []schema.Field) *Names {
	names, from := make([]string, len(fields)), map[string][]string{}
	for i, f := range fields {
		names[i] = f.Name
		if len(f.FormerNames()) > 0 {
			from[strings.ToLower(f.Name)] = append(f.FormerNames(), f.Name)
		}
	}
	return NewNamesFrom(names, from)
}
