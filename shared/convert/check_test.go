package convert

import (
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func TestCheckJudgesSettingsWithoutAFile(t *testing.T) {
	long := schema.Type{Kind: schema.Long}
	table := schema.Layout{Fields: []schema.Field{{Name: "id", Type: long}, {Name: "day", Type: long, Nullable: true}}}
	for name, c := range map[string]struct {
		change func(*config.Loading, *schema.Layout)
		words  string
	}{
		"nothing declared": {func(*config.Loading, *schema.Layout) {}, ""},
		"a value from the path": {func(s *config.Loading, _ *schema.Layout) {
			s.Columns, s.Fields = []config.Column{{Name: "day", Type: "long", FromPath: "day"}}, table.Fields[1:]
		}, ""},
		"another type": {func(s *config.Loading, _ *schema.Layout) {
			s.Fields = []schema.Field{{Name: "id", Type: schema.Type{Kind: schema.Date}}}
		}, "declared as date"},
		"a constraint": {func(_ *config.Loading, l *schema.Layout) { l.Checks = map[string]string{"odd": "xxhash64(id) > 1"} }, "constraint odd"},
		"a key":        {func(s *config.Loading, _ *schema.Layout) { s.Mode, s.Keys = config.Merge, []string{"no"} }, `keys names "no"`},
		"delete_when": {func(s *config.Loading, _ *schema.Layout) {
			s.Mode, s.Keys, s.DeleteWhen = config.Merge, []string{"id"}, "op = 'D'"
		}, "no column op"},
		"only partitions": {func(_ *config.Loading, l *schema.Layout) { l.PartitionBy = []string{"id", "day"} }, "not a partition column"},
	} {
		settings, layout := config.Loading{}, table
		c.change(&settings, &layout)
		if err := Check(settings, Output{Layout: &layout}); (err == nil) != (c.words == "") || err != nil && !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s: got %v, want %q", name, err, c.words)
		}
	}
}
