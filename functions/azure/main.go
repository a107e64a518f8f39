// Command azure runs the four handlers as an Azure Functions custom handler.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lakedrop/lakedrop/functions/internal/app"
	"github.com/lakedrop/lakedrop/shared/metrics"
)

// version is set by the linker in a release.
var version = "devel"

// grace is how long calls that were told to stop may take to discard their drafts.
const grace = 30 * time.Second

func main() {
	if err := run(app.NewLog()); err != nil {
		// When a handler exits, the host reports only what it wrote to stderr.
		fmt.Fprintln(os.Stderr, "lakedrop cannot run:", err)
		os.Exit(1)
	}
}

func run(log *slog.Logger) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	host, err := readHost()
	if err != nil {
		return err
	}
	handle, err := app.Open(ctx, host.memoryMB, log, metrics.Plain)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", host.port))
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           routes(handle, log, host.timeLimit),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
	log.Info("ready", "version", version, "time_limit", host.timeLimit.String(), "memory_mb", host.memoryMB)
	return serve(ctx, server, listener)
}

func serve(ctx context.Context, server *http.Server, listener net.Listener) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	err := server.Shutdown(ctx)
	if served := <-failed; !errors.Is(served, http.ErrServerClosed) {
		return served
	}
	return err
}
