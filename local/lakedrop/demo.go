package main

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/local/internal/inspect"
	"github.com/lakedrop/lakedrop/local/internal/starter"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/store"
)

// The demo shows the first rows, and after its correction all of them.
const demoRows, correctedRows = 5, 11

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Run three sample files through the real pipeline",
		Long: `Drops a clean, a partly bad and a bad file in a landing folder, runs them, and
shows the table and the archive. Then it sends a correction of the first. It
works in DIR if that is empty or missing, else in a new folder inside it, and
by default in a new temporary folder.`,
		Example: `  lakedrop demo
  lakedrop demo ./try`,
		Args: arguments(0, 1), ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error { return a.demo(cmd.Context(), append(args, "")[0]) },
	}
}

func (a *app) demo(ctx context.Context, wanted string) error {
	file, err := starter.WriteDemo(wanted)
	if refusal, ok := errors.AsType[starter.Refusal](err); ok {
		return usagef("%s", refusal)
	} else if err != nil {
		return err
	}
	cfg, err := config.Load(file)
	if err != nil {
		return err
	}
	s, err := a.startSession(ctx, cfg, once)
	if err != nil {
		return err
	}
	dir := filepath.Dir(file)
	a.out.From(dir)
	if !a.json {
		a.out.Printf("Three files have landed in %s, and are run through its lakedrop.yaml.\n\n", term.Cell{Text: term.Path(dir), Style: term.Bold})
	}
	// The rejected file is the point of the demo, not its failure.
	if err := s.end(s.Run(ctx)); err != nil && !errors.Is(err, errRejected) {
		return err
	}
	if a.json {
		return nil
	}
	if err := a.showDemo(ctx, s.Set.Flows[0]); err != nil {
		return err
	}
	if err := a.showCorrection(ctx, cfg, dir); err != nil {
		return err
	}
	rejected, _ := s.summary.Worst()
	title := "Try next:"
	if _, err := exec.LookPath("lakedrop"); err != nil {
		title = "Try next, with lakedrop on your PATH (from a clone: go install ./local/lakedrop):"
	}
	a.out.Printf("\n%s\n", term.Cell{Text: title, Style: term.Bold})
	a.out.Printf("  cd %s\n  lakedrop rejects\n", term.Word(term.Path(dir)))
	a.out.Printf("  # In lakedrop.yaml, take the # off date_order. Then:\n")
	a.out.Printf("  lakedrop replay %s\n  lakedrop show %s\n", rejected.ID, rejected.Flow)
	return nil
}

func (a *app) showCorrection(ctx context.Context, cfg *config.Config, dir string) error {
	correction, err := starter.CorrectDemo(dir)
	if err != nil {
		return err
	}
	a.out.Printf("\n%s\n\n", correction)
	s, err := a.startSession(ctx, cfg, once)
	if err != nil {
		return err
	}
	if err := s.end(s.Run(ctx)); err != nil {
		return err
	}
	return a.showRows(ctx, s.Set.Flows[0], correctedRows)
}

func (a *app) showRows(ctx context.Context, f *flow.Flow, limit int) error {
	folder, err := f.Set.Folder(ctx, f.Table.URL)
	if err != nil {
		return err
	}
	table, err := inspect.Read(ctx, folder, limit)
	if err != nil {
		return err
	}
	a.out.Printf("\nThe Delta table ")
	table.Print(a.out)

	return nil
}

func (a *app) showDemo(ctx context.Context, f *flow.Flow) error {
	if err := a.showRows(ctx, f, demoRows); err != nil {
		return err
	}
	folder, err := f.Set.Folder(ctx, f.Archive.URL)
	if err != nil {
		return err
	}
	a.out.Printf("\nThe landing folder is empty again. Each file is in %s:\n", term.Cell{Text: a.out.Path(folder.URL("")) + "/", Style: term.Bold})
	for object, err := range folder.List(ctx, store.ListOptions{Recursive: true}) {
		if err != nil {
			return err
		}
		a.out.Printf("  %s\n", object.Key)
	}
	return nil
}
