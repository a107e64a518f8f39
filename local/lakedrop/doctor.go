package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/local/internal/doctor"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
)

func (a *app) doctorCommand() *cobra.Command {
	var deployed bool
	wait := time.Minute
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Try each store, permission and table, and say what to fix",
		Long: `Tries all that the configuration's flows need: listing, reading, writing and
deleting in each store, each table's features and columns, and each command.
It lists the questions that files like the earlier ones would now be asked.
It removes what it writes, and exits 1 if something is wrong.

With --deployed it shows instead that events reach each deployed function and
that the timer runs. It loads no row.`,
		Example: `  lakedrop doctor
  lakedrop doctor -c production.yaml --json
  lakedrop doctor --deployed`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !deployed && cmd.Flags().Changed("wait") || wait <= 0 {
				return &config.Error{Message: "--wait goes with --deployed, and takes a length of time such as 90s or 6m"}
			}
			return a.doctor(cmd.Context(), deployed, wait)
		},
	}
	cmd.Flags().BoolVar(&deployed, "deployed", false, "check the deployed functions: their events and their timer")
	cmd.Flags().Var((*durationFlag)(&wait), "wait", "`TIME` that --deployed waits for an answer")
	return cmd
}

func (a *app) doctor(ctx context.Context, deployed bool, wait time.Duration) error {
	cfg, err := a.loadEvenBlocked()
	if err != nil {
		return err
	}
	findings, problems, questions := doctor.Examine(ctx, cfg, openers()), 0, 0
	if deployed {
		findings = doctor.Deployed(ctx, cfg, openers(), wait)
	}
	for finding := range findings {
		if !finding.OK {
			problems++
		}
		if finding.Question != "" {
			questions++
		}
		a.printFinding(finding)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case a.json:
	case problems == 0 && questions > 0:
		a.out.Printf("\nNothing to fix, but %s to decide.\n", term.Count(questions, "question"))
	case problems == 0:
		a.out.Printf("\nAll is well. To check what has loaded so far:  %s\n", a.command("verify"))
	default:
		a.out.Printf("\n%s to fix.\n", term.Count(problems, "problem"))
	}
	if problems > 0 {
		return errReported
	}
	return nil
}

func (a *app) printFinding(f doctor.Finding) {
	if a.json {
		a.out.JSON(f)
		return
	}
	const indent = "      "
	mark, what := term.Cell{Text: "ok  ", Style: term.Green}, f.Check
	if !f.OK {
		mark = term.Cell{Text: "FAIL", Style: term.Red}
	}
	if f.Question != "" {
		mark, what = term.Cell{Text: "ask ", Style: term.Yellow}, string(f.Question)
	}
	if f.Flow != "" {
		what = f.Flow + ": " + what
	}
	if f.URL != "" {
		what += " " + term.Path(f.URL)
	}
	a.out.Printf("%s  %s\n", mark, term.Cell{Text: what, Style: term.Bold})
	a.out.Paragraph(indent, term.Cell{Text: f.Detail})
	if f.Fix != "" {
		a.out.Paragraph(indent, term.Cell{Text: "fix: " + f.Fix, Style: term.Yellow})
	}
}
