package pack

import (
	"slices"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/infra/internal/bundle"
)

func TestASecretLinksItsStoreAndItsFileIsPackedOnlyWhenAsked(t *testing.T) {
	path := project(t, "work: s3://b/work\nflows: {f: {source: {url: s3://b/in}, table: {url: s3://b/t}}}\n"+
		"notify: {webhook: '${aws-secret:hook}', headers: {Authorization: '${file:id}'}}\n")
	for _, keys := range []bool{false, true} {
		j, err := Options{Config: path, Arch: "amd64", Partition: "aws", Keys: keys}.prepare()
		packed := slices.ContainsFunc(j.configuration, func(f bundle.File) bool { return f.Name == "id" })
		if err != nil || !slices.Equal(j.parts, []string{"awssecret"}) || packed != keys || strings.Contains(strings.Join(j.notes, " "), "--keys") == keys {
			t.Errorf("with keys %t: parts %q, packed %t, notes %q, %v", keys, j.parts, packed, j.notes, err)
		}
	}
}
