package convert

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// remembered returns the private columns that the table knows of, but for those that the flow has made public.
func (j *Job) remembered() schema.Private {
	if j.Layout == nil || len(j.Layout.Private) == 0 {
		return nil
	}
	_, public := j.Settings.Privacy(j.Layout.Private)
	return j.Layout.Private.Without(public)
}

// checkRemembered keeps what another flow has made private from being stored in the clear. fields are the table's, with those that it is to get.
func (j *Job) checkRemembered(fields []schema.Field) error {
	declared, _ := j.Settings.Privacy(nil)
	remembered := j.remembered()
	if len(declared)+len(remembered) == 0 {
		return nil
	}
	const wayOut = "declare it with store: false or a hash_key; or with private: false, if its values are no longer a secret"
	for _, field := range fields {
		c := j.Settings.Declared(field.Name)
		if c.Masked() || c.Public() || !c.InFile() {
			continue
		}
		if holder := nestedPrivate(field, c, declared); holder != "" {
			return misconfigured("column %s would hold what column %s keeps private: %s", field.Name, holder, wayOut)
		}
		if len(config.RememberedAs(remembered, field.Name, c.From)) == 0 && nestedPrivate(field, c, remembered) == "" {
			continue
		}
		if c.Name == "" && schema.Index(j.Layout.Fields, field.Name) < 0 {
			return input.Refuse("the file has column %s, which the table knows to be private: leave it out with new_columns: ignore, or %s", field.Name, wayOut)
		}
		return misconfigured("the table knows column %s to be private, and the flow would store it as it is: %s", field.Name, wayOut)
	}
	return nil
}

// nestedPrivate names a private column that lies inside a field's value in a file, or round it.
func nestedPrivate(field schema.Field, c config.Column, private schema.Private) string {
	headers := c.From
	if len(headers) == 0 {
		headers = []string{field.Name}
	}
	for _, name := range slices.Sorted(maps.Keys(private)) {
		secrets := private[name]
		if len(secrets) == 0 {
			secrets = []string{name}
		}
		isPath := func(header string) bool { return input.PathOf(header) != nil }
		if slices.ContainsFunc(slices.Concat(headers, secrets), isPath) && config.Overlaps(headers, field.Type, secrets) {
			return name
		}
	}
	return ""
}

// withPrivacy gives the layout that a commit of the file's rows is to be admitted with.
func (j *Job) withPrivacy(layout schema.Layout) schema.Layout {
	layout.Private, layout.Public = j.Settings.Privacy(cmp.Or(j.Layout, &schema.Layout{}).Private)
	return layout
}
