// Package app is what the Lambda binary and the Azure custom handler have in common: one
// configuration read at start, a size that fits the instance, and a guarded call of a handler.
package app

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/flow"
	_ "github.com/lakedrop/lakedrop/shared/heapfloor" // It shortens a cold start.
	"github.com/lakedrop/lakedrop/shared/metrics"
	"github.com/lakedrop/lakedrop/shared/secret"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Functions are the four handlers.
var Functions = []dispatch.Function{dispatch.Upload, dispatch.Deltalog, dispatch.Archive, dispatch.List}

// Handler does what one event asks of a function. An error means "deliver it again".
type Handler func(context.Context, dispatch.Function, event.Event) error

// NewLog returns a logger of JSON lines on stdout, since Azure takes all of stderr for errors.
func NewLog() *slog.Logger { return slog.New(slog.NewJSONHandler(os.Stdout, nil)) }

// Open reads the configuration and fits the heap to the instance's memory. It connects only to the stores of its secrets.
func Open(ctx context.Context, memoryMB int, log *slog.Logger, spell metrics.Spelling) (Handler, error) {
	// Both clouds start the program in the folder that the zip was unpacked to.
	secrets, cfg, err := secret.Load(ctx, config.Path(""))
	if err != nil {
		return nil, err
	}
	if work, err := store.Parse(cfg.Work); err == nil && work.Scheme == store.Disk {
		return nil, fmt.Errorf("the work area %s is on local disk, which functions neither share nor keep: "+
			"set work to a folder in a bucket or container, such as s3://bucket/work or az://container/work", work)
	}
	size := sizeFor(memoryMB, runtime.GOMAXPROCS(0))
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(size.heap)
	}
	f := &flows{secrets: secrets, options: flow.Options{Openers: openers(), Log: log, Workers: size.workers, Memory: size.loads, Spreads: true, Failed: secrets.Doubt}}
	if os.Getenv("LAKEDROP_METRICS") != "off" {
		f.options.Metrics = metrics.ToLog(log, spell)
	}
	if err := f.open(ctx, cfg); err != nil {
		return nil, err
	}
	return func(ctx context.Context, fn dispatch.Function, ev event.Event) error {
		err := dispatch.Handle(ctx, f.current(ctx), fn, ev)
		if err != nil {
			secrets.Doubt() // The work area's own refusal belongs to no flow.
		}
		return err
	}, nil
}

// Each handles every event, whatever becomes of the others, and reports whether all are done.
func (h Handler) Each(ctx context.Context, log *slog.Logger, fn dispatch.Function, events []event.Event) bool {
	done := true
	for _, ev := range events {
		if err := h.guarded(ctx, fn, ev); err != nil {
			done = false
			about := string(ev.Kind)
			if ev.Kind != event.Timer {
				about = ev.At.String()
			}
			log.Error("event failed, and will be tried again", "function", fn, "event", about, "error", err)
		}
	}
	return done
}

func (h Handler) guarded(ctx context.Context, fn dispatch.Function, ev event.Event) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("not started: %w", err)
	}
	return h(ctx, fn, ev)
}

// Within returns a context that ends early enough to clean up and answer inside the time limit.
// The margin is a share of the limit, which may be seconds.
func Within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	const longestMargin = 30 * time.Second
	return context.WithTimeout(ctx, limit-min(limit/5, longestMargin))
}
