// Package monitor serves a watch's metrics and its health over HTTP. It changes nothing, and names no file.
package monitor

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/metrics"
)

const (
	requestTime = 10 * time.Second
	idleTime    = time.Minute
	// mostConnections keeps clients from taking the file descriptors that loads need.
	mostConnections = 128
	mostHeader      = 16 << 10
)

// buckets reach from a file that is taken at its event to one that waited for a day.
var buckets = []float64{1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600, 6 * 3600, 24 * 3600}

// Monitor is a listener, and the figures that it serves.
type Monitor struct {
	listener net.Listener
	server   *http.Server
	record   map[*metrics.Metric]func(labels []string, value float64)
	watching atomic.Bool
}

// Listen takes the address, and serves until Close.
func Listen(ctx context.Context, address string) (*Monitor, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	m := &Monitor{listener: listener, record: map[*metrics.Metric]func([]string, float64){}}
	registry := prometheus.NewRegistry()
	for _, metric := range metrics.All() {
		registry.MustRegister(m.collector(metric))
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", m.health)
	m.server = &http.Server{
		Handler: routes, ReadTimeout: requestTime, WriteTimeout: requestTime, IdleTimeout: idleTime, MaxHeaderBytes: mostHeader,
		DisableGeneralOptionsHandler: true, ErrorLog: log.New(io.Discard, "", 0),
	}
	// It retries what passes, so it ends only with Close.
	go func() { _ = m.server.Serve(netutil.LimitListener(listener, mostConnections)) }()
	return m, nil
}

func (m *Monitor) collector(metric *metrics.Metric) prometheus.Collector {
	names := labelsOf(metric, "flow", metric.Label)
	switch metric.Kind {
	case metrics.Counter:
		all := prometheus.NewCounterVec(prometheus.CounterOpts{Name: metric.Name, Help: metric.Help}, names)
		m.record[metric] = func(labels []string, value float64) { all.WithLabelValues(labels...).Add(value) }
		return all
	case metrics.Gauge:
		all := prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: metric.Name, Help: metric.Help}, names)
		m.record[metric] = func(labels []string, value float64) { all.WithLabelValues(labels...).Set(value) }
		return all
	default:
		all := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: metric.Name, Help: metric.Help, Buckets: buckets}, names)
		m.record[metric] = func(labels []string, value float64) { all.WithLabelValues(labels...).Observe(value) }
		return all
	}
}

func labelsOf(metric *metrics.Metric, flow, other string) []string {
	if metric.Label == "" {
		return []string{flow}
	}
	return []string{flow, other}
}

// Address is where it listens.
func (m *Monitor) Address() string { return m.listener.Addr().String() }

// Close ends all connections.
func (m *Monitor) Close() error { return m.server.Close() }

// Observe counts an event.
func (m *Monitor) Observe(e flow.Event) {
	for _, s := range metrics.Of(e) {
		m.record[s.Metric](labelsOf(s.Metric, s.Flow, s.Of), s.Value)
	}
}

// Watching says that the flows run. Their counters start at zero, so that the first file shows as an increase.
func (m *Monitor) Watching(flows []*flow.Flow) {
	for _, f := range flows {
		for _, metric := range metrics.All() {
			for _, of := range metric.Usual {
				m.record[metric](labelsOf(metric, f.Name, of), 0)
			}
		}
	}
	m.watching.Store(true)
}

// health is about the process. A flow's trouble is in its metrics, since no restart would mend it.
func (m *Monitor) health(w http.ResponseWriter, _ *http.Request) {
	if !m.watching.Load() {
		http.Error(w, "starting", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // The client has gone.
}
