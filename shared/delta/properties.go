package delta

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/interval"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	statsNamesProperty  = "delta.dataSkippingStatsColumns"
	statsCountProperty  = "delta.dataSkippingNumIndexedCols"
	codecProperty       = "delta.parquet.compression.codec"
	defaultStatsColumns = 32
	week                = 7 * 24 * time.Hour
)

func (d definition) property(name string) string { return d.metadata.Configuration[name] }

func (d definition) enabled(name string) bool { return strings.EqualFold(d.property(name), "true") }

// feedsChanges goes by the property's old name only where the new one is absent, as Spark does.
func (d definition) feedsChanges() bool {
	return strings.EqualFold(cmp.Or(d.property("delta.enableChangeDataFeed"), d.property("delta.enableChangeDataCapture")), "true")
}

func (d definition) txnCutoff(now time.Time) int64 {
	return cutoff(now, d.property("delta.setTransactionRetentionDuration"))
}

func (d definition) tombstoneCutoff(now time.Time) int64 {
	if retention := d.property(fileRetentionProperty); retention != "" {
		return cutoff(now, retention)
	}
	return now.Add(-week).UnixMilli()
}

// cutoff returns the time in milliseconds before which things have outlived a retention such as
// "interval 1 week 2 days". Under a retention that is absent or unreadable nothing expires.
func cutoff(now time.Time, retention string) int64 {
	length, ok := interval.Parse(retention)
	if !ok {
		return math.MinInt64
	}
	return now.Add(-length).UnixMilli()
}

// leaf is a column, or a member of a struct, that can have statistics.
type leaf struct{ logical, physical columnPath }

func leaves(fields columns, parent leaf) []leaf {
	var found []leaf
	for _, f := range fields {
		at := leaf{parent.logical.child(f.Name), parent.physical.child(f.PhysicalName())}
		if f.Type.Kind == schema.Struct {
			found = append(found, leaves(f.Type.Fields, at)...)
		} else {
			found = append(found, at)
		}
	}
	return found
}

// dataFields are the columns that the table is not partitioned by.
func (d definition) dataFields() columns {
	partitionBy := d.partitionBy()
	return slices.DeleteFunc(d.fields(), func(f schema.Field) bool { return slices.Contains(partitionBy, f.Name) })
}

// statsColumns lists the leaves that get statistics, or is nil if the table leaves that to the default.
func (d definition) statsColumns() [][]string {
	if d.property(statsNamesProperty) == "" && d.property(statsCountProperty) == "" && d.clusteringColumns() == nil {
		return nil
	}
	return d.chooseStatsColumns()
}

func (d definition) chooseStatsColumns() [][]string {
	count, err := strconv.Atoi(d.property(statsCountProperty))
	if err != nil {
		count = defaultStatsColumns
	}
	named, clustering := parseColumnList(d.property(statsNamesProperty)), d.clusteringColumns()
	chosen := [][]string{}
	for i, l := range leaves(d.dataFields(), leaf{}) {
		if l.logical.within(named) || l.physical.within(clustering) || named == nil && (count < 0 || i < count) {
			chosen = append(chosen, l.logical)
		}
	}
	return chosen
}

func (p columnPath) within(parents []columnPath) bool {
	return slices.ContainsFunc(parents, func(parent columnPath) bool {
		return len(parent) <= len(p) && slices.EqualFunc(parent, p[:len(parent)], strings.EqualFold)
	})
}

var columnListToken = lazy.Compile("`(?:[^`]|``)*`|[^`,.\\s]+|,")

// parseColumnList reads a list such as a, b.c, `d.e`.
func parseColumnList(text string) []columnPath {
	var list []columnPath
	var path columnPath
	for _, token := range append(columnListToken().FindAllString(text, -1), ",") {
		switch {
		case token[0] == '`':
			path = append(path, strings.ReplaceAll(token[1:len(token)-1], "``", "`"))
		case token != ",":
			path = append(path, token)
		case path != nil:
			list, path = append(list, path), nil
		}
	}
	return list
}

// clusteringColumns gives physical paths. The feature's preview, liquid, spelled them differently.
func (d definition) clusteringColumns() []columnPath {
	var current struct{ ClusteringColumns []columnPath }
	if json.Unmarshal([]byte(d.domains["delta.clustering"]), &current) == nil {
		return current.ClusteringColumns
	}
	var preview struct {
		ClusteringColumns []struct{ PhysicalName columnPath }
	}
	var paths []columnPath
	if json.Unmarshal([]byte(d.domains["delta.liquid"]), &preview) == nil {
		for _, column := range preview.ClusteringColumns {
			paths = append(paths, column.PhysicalName)
		}
	}
	return paths
}
