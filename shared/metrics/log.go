package metrics

import (
	"context"
	"log/slog"
	"time"

	"github.com/lakedrop/lakedrop/shared/flow"
)

// Spelling gives the fields of a sample's line in a JSON log.
type Spelling func(Sample) []slog.Attr

// ToLog writes a line for each sample.
func ToLog(log *slog.Logger, spell Spelling) func(flow.Event) {
	return func(e flow.Event) {
		for _, s := range Of(e) {
			attrs := append(spell(s), slog.String("flow", s.Flow))
			if s.Label != "" {
				attrs = append(attrs, slog.String(s.Label, s.Of))
			}
			log.LogAttrs(context.Background(), slog.LevelInfo, "metric", attrs...)
		}
	}
}

// Plain is for a log that is queried, as that of Application Insights is.
func Plain(s Sample) []slog.Attr {
	return []slog.Attr{slog.String("name", s.Name), slog.Float64("value", s.Value)}
}

// Embedded is CloudWatch's embedded metric format, from which CloudWatch Logs makes metrics by itself.
func Embedded(s Sample) []slog.Attr {
	type definition struct{ Name, Unit string }
	type directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []definition
	}
	type metadata struct {
		Timestamp         int64
		CloudWatchMetrics []directive
	}
	dimensions, unit := []string{"flow"}, "Count"
	if s.Label != "" {
		dimensions = append(dimensions, s.Label)
	}
	if s.Kind == Seconds {
		unit = "Seconds"
	}
	about := metadata{time.Now().UnixMilli(), []directive{{"lakedrop", [][]string{dimensions}, []definition{{s.Name, unit}}}}}
	return []slog.Attr{slog.Any("_aws", about), slog.Float64(s.Name, s.Value)}
}
