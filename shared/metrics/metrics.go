// Package metrics turns the handlers' events into figures, for any system that collects them. No figure names a file.
package metrics

import (
	"github.com/lakedrop/lakedrop/shared/flow"
)

// Kind is how the samples of a metric add up.
type Kind int

// The kinds.
const (
	Counter Kind = iota
	Gauge
	// Seconds is a distribution of lengths of time.
	Seconds
)

// Metric is one figure, for each flow.
type Metric struct {
	Name, Help string
	Kind       Kind
	// Label, if set, divides it further. Usual are the values that it has even before they occur.
	Label string
	Usual []string
}

var (
	files = &Metric{
		"lakedrop_files_total", "Lines of history that this process has written, by outcome.", Counter,
		"outcome", []string{"processed", "partial", "reject", "duplicate", "skipped"},
	}
	rows = &Metric{
		"lakedrop_rows_total", "Rows in those lines of history, by what became of them.", Counter,
		"kind", []string{"loaded", "rejected", "skipped", "removed"},
	}
	failures = &Metric{Name: "lakedrop_failures_total", Help: "Steps that have failed, and will be tried again.", Kind: Counter, Label: "step"}
	delay    = &Metric{Name: "lakedrop_arrival_to_commit_seconds", Help: "Time from a new file's modification to its commit or delivery.", Kind: Seconds}
	waiting  = &Metric{Name: "lakedrop_waiting_files", Help: "Files that have been found, and have not ended.", Kind: Gauge}
	blocked  = &Metric{Name: "lakedrop_blocked", Help: "1 while a file or the whole flow cannot go on.", Kind: Gauge}
	late     = &Metric{Name: "lakedrop_late", Help: "1 while no file has loaded in the time that expect gives.", Kind: Gauge}
	damaged  = &Metric{Name: "lakedrop_damaged", Help: "1 while the check of recent commits finds the table at odds with history.", Kind: Gauge}
)

// All lists every metric.
func All() []*Metric { return []*Metric{files, rows, failures, delay, waiting, blocked, late, damaged} }

// Sample is an amount to add to a counter, a gauge's new value, or one length of time.
type Sample struct {
	*Metric
	// Of is the value of the metric's Label.
	Flow, Of string
	Value    float64
}

// Of returns the samples that an event gives.
func Of(e flow.Event) (samples []Sample) {
	add := func(m *Metric, of string, value float64) {
		if value > 0 || m.Kind == Gauge {
			samples = append(samples, Sample{m, e.Flow, of, value})
		}
	}
	switch line, health := e.Ended, e.Health; {
	case line != nil:
		add(files, string(line.Outcome), 1)
		for i, count := range []int64{line.RowsLoaded, line.RowsRejected, line.RowsSkipped, line.RowsRemoved} {
			add(rows, rows.Usual[i], float64(count))
		}
		add(delay, "", e.Took.Seconds())
	case health != nil:
		add(waiting, "", float64(health.Waiting))
		add(blocked, "", flag(health.Blocked))
		add(late, "", flag(health.Late))
		add(damaged, "", flag(health.Damaged))
	case e.Err != nil:
		add(failures, e.Step, 1)
	}
	return samples
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
