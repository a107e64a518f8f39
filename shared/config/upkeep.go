package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/interval"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Upkeep says how a table is kept. Compact and Vacuum ask the timer for that work.
type Upkeep struct {
	Properties map[string]string `yaml:"properties"`
	Compact    bool              `yaml:"compact"`
	Vacuum     bool              `yaml:"vacuum"`
}

const fileRetention = "delta.deletedFileRetentionDuration"

// propertyValue is what a property takes.
type propertyValue struct {
	valid   func(string) bool
	example string
}

func matching(pattern, example string) propertyValue {
	return propertyValue{lazy.Compile("^(" + pattern + ")$").MatchString, example}
}

var (
	// delta-rs takes one unit only, and only after the word interval.
	retentionValue = matching(`interval \d{1,6} (second|minute|hour|day|week)s?`, "one such as interval 30 days")
	switchValue    = matching("true|false", "true or false")

	// deltaProperties are those of Delta's own that need no table feature, or one that only writers have to know.
	deltaProperties = map[string]propertyValue{
		fileRetention:                           retentionValue,
		"delta.logRetentionDuration":            retentionValue,
		"delta.setTransactionRetentionDuration": retentionValue,
		"delta.enableChangeDataFeed":            switchValue,
		"delta.enableExpiredLogCleanup":         switchValue,
		"delta.checkpoint.writeStatsAsStruct":   switchValue,
		"delta.checkpointInterval":              matching(`[1-9]\d{0,8}`, "a number of commits"),
		"delta.dataSkippingNumIndexedCols":      matching(`-1|\d{1,9}`, "a number of columns, or -1 for all"),
		"delta.dataSkippingStatsColumns":        matching(`.*\S.*`, "names with commas between them"),
		"delta.parquet.compression.codec":       matching("snappy|zstd|gzip|none|uncompressed", "snappy, zstd, gzip or none"),
	}
)

func (c *checker) checkUpkeep(key string, table *Table) {
	known := slices.Sorted(maps.Keys(deltaProperties))
	for _, name := range slices.Sorted(maps.Keys(table.Properties)) {
		at, value := key+".properties."+name, table.Properties[name]
		wanted, isDelta := deltaProperties[name]
		switch lower := strings.ToLower(name); {
		case isDelta && !wanted.valid(value):
			c.fail(at, "%s is no usable value: give %s", c.quote(at, value), wanted.example)
		case isDelta:
		case strings.HasPrefix(lower, "delta.") && Nearest(name, known) != "":
			c.fail(at, "is no property that lakedrop sets: did you mean %s?", Nearest(name, known))
		case strings.HasPrefix(lower, "delta."):
			c.fail(at, "is no property that lakedrop sets, since it may need a table feature: set it with another engine, or choose from %s", strings.Join(known, ", "))
		case strings.HasPrefix(lower, "lakedrop."):
			c.fail(at, "is a name that lakedrop keeps for itself")
		}
	}
	if retention, set := interval.Parse(table.Properties[fileRetention]); set && table.Vacuum && retention < 7*24*time.Hour {
		c.fail(key+".vacuum", "needs a %s of 7 days or more; under a shorter one, run lakedrop vacuum --force yourself", fileRetention)
	}
}

// checkSharedUpkeep holds flows that share a table against each other.
func (c *checker) checkSharedUpkeep(config *Config) {
	sharing := map[string][]*Flow{}
	for _, flow := range c.flowsInOrder(config) {
		if flow.Table == nil {
			continue
		}
		place, key := RealPlace(flow.Table.URL).String(), flowKey(flow)+".table"
		sharing[place] = append(sharing[place], flow)
		for _, other := range sharing[place] {
			if flow.Table.Types == WidenTypes && other.Table.Register || flow.Table.Register && other.Table.Types == WidenTypes {
				c.fail(key, "has types: widen and register: true, in this flow or in %s, and register cannot go on once files have been rewritten", other.Name)
			}
			if flow.Table.Compact && other.Table.Register || flow.Table.Register && other.Table.Compact {
				c.fail(key, "has compact: true and register: true, in this flow or in %s, and register cannot go on once files have been removed", other.Name)
			}
			for _, name := range slices.Sorted(maps.Keys(flow.Table.Properties)) {
				if value, set := other.Table.Properties[name]; set && value != flow.Table.Properties[name] {
					c.fail(key+".properties."+name, "has another value in flow %s, which has the same table", other.Name)
				}
			}
		}
	}
}
