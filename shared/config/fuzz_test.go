package config

import (
	"errors"
	"testing"
)

func FuzzParse(f *testing.F) {
	for _, text := range sections {
		f.Add(text + "x: &a [1, *a, {<<: *a, ? b: !!str c}]\n")
	}
	f.Add(flows(`source: {url: x, filter: 'a.*'}, copy: {url: y, name: '{{.Name}}'}, archive: {url: z}`, `source: {url: x, filter: 'b+'}, table: {url: t}`))
	f.Fuzz(func(t *testing.T, text string) {
		config, err := Parse([]byte(text), "/absent")
		if _, ours := errors.AsType[*Error](err); ours == (config != nil) {
			t.Errorf("got %v and %v", config, err)
		}
	})
}
