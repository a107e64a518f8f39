package main

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/functions/deltalog"
	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
)

const shortestInterval = 100 * time.Millisecond

func (a *app) runCommand() *cobra.Command {
	var watch bool
	var only []string
	var listen string
	interval := durationFlag(30 * time.Second)
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Take every waiting file through its flow",
		Long: `Lists each flow's source once, takes up all unfinished work, and exits.
With --watch it goes on, on file events and a timer, until it is told to stop.`,
		Example: `  lakedrop run
  lakedrop run --flow orders
  lakedrop run --watch --interval 5m
  lakedrop run --watch --listen 127.0.0.1:9464
  lakedrop run -c /etc/lakedrop.yaml --json`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case time.Duration(interval) < shortestInterval:
				return usagef("--interval must be at least %v", shortestInterval)
			case watch:
				return a.watch(cmd.Context(), only, watchFlags{time.Duration(interval), listen})
			case cmd.Flags().Changed("interval"):
				return usagef("--interval needs --watch")
			case cmd.Flags().Changed("listen"):
				return usagef("--listen needs --watch")
			default:
				return a.run(cmd.Context(), only)
			}
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "go on until interrupted")
	cmd.Flags().Var(&interval, "interval", "`TIME` between listings, with --watch")
	cmd.Flags().StringVar(&listen, "listen", "", "serve /metrics and /healthz at this `ADDRESS`, with --watch")
	a.flowsFlag(cmd, &only)
	return cmd
}

// loadFlows returns the configuration with only the flows of those names, or with all if none is named.
func (a *app) loadFlows(names []string) (*config.Config, error) {
	cfg, err := a.loadEvenBlocked()
	if err != nil {
		return nil, err
	}
	return cfg, keepFlows(cfg, names)
}

func keepFlows(cfg *config.Config, names []string) error {
	names, err := pickNames(flowNamesOf(cfg), names)
	maps.DeleteFunc(cfg.Flows, func(_ string, f *config.Flow) bool { return !slices.Contains(names, cmp.Or(f.Parent, f).Name) })
	cfg.Blocked = slices.DeleteFunc(cfg.Blocked, func(f *config.Flow) bool { return !slices.Contains(names, f.Name) })
	return err
}

func (a *app) run(ctx context.Context, only []string) error {
	cfg, err := a.loadFlows(only)
	if err != nil {
		return err
	}
	s, err := a.startSession(ctx, cfg, once)
	if err != nil {
		return err
	}
	s.Pausing = s.explainPause
	err = s.end(s.Run(ctx))
	held := a.explainHeld(ctx, s.Set.OwnFlows())
	held = a.explainUnfinished(s.Unfinished()) || held
	if _, some := s.summary.Worst(); !some && !held && err == nil && !a.json {
		a.out.Printf("No new files.\n")
		a.explainWaits(s.Set.OwnFlows())
	}
	s.suggest()
	return err
}

// explainHeld reports whether change files wait for an older one, and says so. They have no outcome to print.
func (a *app) explainHeld(ctx context.Context, flows []*flow.Flow) (some bool) {
	if a.json {
		return false
	}
	for _, f := range flows {
		if held, err := deltalog.Held(ctx, f); err == nil && len(held) > 0 {
			some = true
			a.hint("In flow %s, later changes wait for an older file. See which:  %s", f.Name, a.command("status"))
		}
	}
	return some
}

func (s *session) explainPause(length time.Duration, files int) {
	s.progress.Aside(func() {
		s.app.hint("Waiting %s for %s: the store cannot tell whether a file is still being written. To change that, set source.min_age.",
			length.Round(time.Second), term.Count(files, "file"))
	})
}

// explainUnfinished reports whether a run has left files for their senders, and names the first few.
func (a *app) explainUnfinished(files []inbox.Waiting) bool {
	const few = 5
	for _, waiting := range files[:min(len(files), few)] {
		a.hint("%s is left for the next run: %s.", term.Path(waiting.File.URL()), waiting.Reason)
	}
	if len(files) > few {
		a.hint("%s more wait. See which:  %s", term.Number(len(files)-few), a.command("status"))
	}
	return len(files) > 0
}

// explainWaits names the settings under which a run passes over a file that has just been dropped.
func (a *app) explainWaits(flows []*flow.Flow) {
	for _, f := range flows {
		if f.Source == nil {
			continue
		}
		if age := time.Duration(f.Source.MinAge); age > 0 {
			a.hint("In flow %s, a file waits until it is %s old (min_age).", f.Name, age)
		}
		if f.Source.Tracking == config.Timestamps && f.Archive == nil {
			a.hint("In flow %s, the newest files wait for the next run (tracking: timestamps).", f.Name)
		}
	}
}
