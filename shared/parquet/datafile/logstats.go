package datafile

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/numtext"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// defaultStatsColumns is how many columns get statistics if the table does not say.
const defaultStatsColumns = 32

// LeafStats is what is known of one leaf column of a Parquet file that we did not write.
type LeafStats struct {
	// Nulls is negative if unknown.
	Nulls int64
	// Bounds holds values whose least and greatest enclose all of the column's. It is nil if those
	// are unknown, as for floats that have not been read: a footer's bounds leave out NaN.
	Bounds *column.Vector
}

// LogStats returns the statistics of a file's add action. There is a LeafStats for each leaf of a
// batch of the layout's fields.
func LogStats(layout schema.Layout, rows int64, leaves []LeafStats) string {
	summaries := make([]summary, len(leaves))
	for i, known := range leaves {
		if known.Bounds != nil {
			summaries[i] = summarize(known.Bounds)
		}
		summaries[i].nulls = known.Nulls
	}
	return logStats(planStats(layout), rows, summaries)
}

// statsNode is a column that has statistics in the log, or a struct that holds some.
type statsNode struct {
	// key is the physical name as a JSON string.
	key     string
	t       schema.Type
	index   int
	members []statsNode
}

func planStats(layout schema.Layout) []statsNode {
	index, columns := 0, 0
	var walk func(nodes []*column.Node, parents []string) []statsNode
	walk = func(nodes []*column.Node, parents []string) (chosen []statsNode) {
		for _, node := range nodes {
			path := append(slices.Clip(parents), node.Name)
			stats := statsNode{key: string(column.AppendQuoted(nil, node.PhysicalName())), t: node.Type, index: index}
			if node.Type.Kind == schema.Struct {
				if stats.members = walk(node.Children, path); len(stats.members) > 0 {
					chosen = append(chosen, stats)
				}
				continue
			}
			index += len(node.Leaves)
			if len(parents) == 0 && partitionPlace(layout, node.Name) >= 0 {
				continue
			}
			columns++
			wanted := layout.Stats == nil && columns <= defaultStatsColumns || covers(layout.Stats, path)
			if wanted && column.StorageOf(node.Type) != column.None {
				chosen = append(chosen, stats)
			}
		}
		return chosen
	}
	return walk(column.NewBatch(layout.Fields).Columns, nil)
}

// covers reports whether one of the paths names that column, or a struct round it.
func covers(paths [][]string, path []string) bool {
	return slices.ContainsFunc(paths, func(named []string) bool {
		return len(named) <= len(path) && slices.EqualFunc(named, path[:len(named)], sameName)
	})
}

// sameName compares column names as Delta does.
func sameName(a, b string) bool { return strings.EqualFold(a, b) }

func logStats(nodes []statsNode, rows int64, summaries []summary) string {
	least, greatest, nulls := statsMembers(nodes, summaries)
	bounds := `,"minValues":{` + least + `},"maxValues":{` + greatest + `}`
	// When delta-rs filters through pyarrow, it skips a file that has bounds for other columns but
	// not for the one asked about. A file with no bounds at all it reads.
	for _, node := range nodes {
		if node.members != nil || node.t.Kind == schema.Binary || summaries[node.index].nulls == rows {
			continue
		}
		if bound, _ := logBounds(node.t, summaries[node.index]); bound == "" {
			bounds = ""
		}
	}
	return `{"numRecords":` + strconv.FormatInt(rows, 10) + bounds + `,"nullCount":{` + nulls + `}}`
}

// statsMembers returns what goes between the braces of minValues, maxValues and nullCount.
func statsMembers(nodes []statsNode, summaries []summary) (least, greatest, nulls string) {
	var lists [3][]string
	for _, node := range nodes {
		var values [3]string
		if node.members != nil {
			values[0], values[1], values[2] = statsMembers(node.members, summaries)
		} else {
			s := summaries[node.index]
			values[0], values[1] = logBounds(node.t, s)
			if s.nulls >= 0 {
				values[2] = strconv.FormatInt(s.nulls, 10)
			}
		}
		for i, value := range values {
			switch {
			case value == "":
			case node.members != nil:
				lists[i] = append(lists[i], node.key+":{"+value+"}")
			default:
				lists[i] = append(lists[i], node.key+":"+value)
			}
		}
	}
	return strings.Join(lists[0], ","), strings.Join(lists[1], ","), strings.Join(lists[2], ",")
}

// logBounds spells a column's bounds as JSON, or returns empty strings if the log cannot hold them.
func logBounds(t schema.Type, s summary) (string, string) {
	least, greatest, found := s.bounds(t)
	low, high := int64(least.number.LowBits()), int64(greatest.number.LowBits())
	if !found {
		return "", ""
	}
	switch t.Kind {
	case schema.Binary:
		return "", ""
	case schema.Float, schema.Double:
		if math.IsInf(least.float, 0) || math.IsInf(greatest.float, 0) {
			return "", ""
		}
		return floatJSON(least.float), floatJSON(greatest.float)
	case schema.Decimal:
		least.number, greatest.number = roundOutward(least.number, -1), roundOutward(greatest.number, 1)
		if !least.number.FitsInPrecision(int32(t.Precision)) || !greatest.number.FitsInPrecision(int32(t.Precision)) {
			return "", ""
		}
	case schema.Date:
		if !column.InCalendar(t.Kind, low) || !column.InCalendar(t.Kind, high) {
			return "", ""
		}
	case schema.Timestamp, schema.TimestampNTZ:
		if !column.InCalendar(t.Kind, low) || !column.InCalendar(t.Kind, high) {
			return "", ""
		}
		// The log keeps milliseconds, so the maximum is rounded up, unless that would pass the year 9999.
		if column.InCalendar(t.Kind, high+999) {
			high = time.UnixMicro(high+999).UnixMilli() * 1000
		}
		return timeJSON(t.Kind, time.UnixMicro(low).UnixMilli()*1000), timeJSON(t.Kind, high)
	}
	return string(new(least.vector(t)).AppendJSON(nil, 0)), string(new(greatest.vector(t)).AppendJSON(nil, 0))
}

// roundOutward moves a decimal of over 15 digits down (-1) or up (1) to one of 15 significant digits,
// by at least one in the last of them. Trino takes bounds through a double, and would else skip rows.
func roundOutward(n decimal128.Num, direction int64) decimal128.Num {
	const exactDigits = 15
	extra := len(n.Abs().BigInt().String()) - exactDigits
	if extra <= 0 {
		return n
	}
	unit := decimal128.GetScaleMultiplier(extra)
	units, rest := n.Div(unit)
	if int64(rest.Sign()) == direction {
		direction *= 2
	}
	return units.Add(decimal128.FromI64(direction)).Mul(unit)
}

func timeJSON(kind schema.Kind, microseconds int64) string {
	layout := "2006-01-02T15:04:05.000"
	if microseconds%1000 != 0 {
		layout += "000"
	}
	if kind == schema.Timestamp {
		layout += "Z"
	}
	return `"` + time.UnixMicro(microseconds).UTC().Format(layout) + `"`
}

// floatJSON gives even a float all the digits of a double, which is exact whichever of the two a
// reader parses it as, and always a point or an exponent, without which -0 loses its sign.
func floatJSON(f float64) string {
	text := numtext.Float(f, 64)
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return text
}
