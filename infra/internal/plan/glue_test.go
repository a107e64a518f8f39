package plan

import (
	"slices"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
)

func TestGluesRightNamesOnlyTheEntries(t *testing.T) {
	cfg, err := config.Parse([]byte(`
defaults: {source: {url: "s3://b/in/{flow}"}, table: {url: "s3://b/t/{flow}"}}
flows:
  a: {table: {iceberg: true}, catalog: {type: glue, schema: raw}}
  b: {catalog: {type: iceberg_rest, schema: raw, url: "https://c.example"}}
`), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	rights := Loaded{Config: cfg}.otherRights(func(rest string) string { return rest })
	want := []string{"glue:*:*:catalog", "glue:*:*:database/raw", "glue:*:*:table/raw/a", "glue:*:*:table/raw/a_iceberg"}
	if !slices.ContainsFunc(rights, func(r right) bool {
		return slices.Contains(r.actions, "glue:UpdateTable") && slices.Equal(r.resources, want)
	}) {
		t.Errorf("the rights are %v", rights)
	}
}
