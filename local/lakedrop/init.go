package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/local/internal/starter"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/store"
)

func (a *app) initCommand() *cobra.Command {
	request, flow := starter.Request{}, config.NewFlow("")
	cmd := &cobra.Command{
		Use:   "init SAMPLE",
		Short: "Write a configuration from a sample file, or add a flow to one",
		Long: `Writes a commented lakedrop.yaml with the sample's columns, and puts a copy of
the sample in a new landing folder, so that lakedrop run loads it. If the file
is there, the flow is added to it, and all else in it stays. The format flags
are for a sample that cannot be read without them.`,
		Example: `  lakedrop init orders.csv
  lakedrop init export.txt --flow orders --encoding windows-1252`,
		Args: arguments(1, 1),
	}
	cmd.Flags().StringVar(&request.Flow, "flow", "", "`NAME` of the flow and its folders (default from the sample's name)")
	cmd.Flags().StringSliceVar(&request.Keys, "keys", nil, "`COLUMNS` of the primary key, if the sample is a change feed")
	accepted, checkFormat := acceptFlag(cmd), formatFlags(cmd, &flow.Format)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		accept, err := accepted()
		if err := cmp.Or(err, checkFormat()); err != nil {
			return err
		}
		for _, key := range question.Keys {
			if cmd.Flags().Changed(flagFor(string(key))[2:]) {
				flow.Decide(key)
			}
		}
		request.Format, request.Decided = flow.Format, flow.Decided.With(accept...)
		return a.initialise(cmd.Context(), args[0], request)
	}
	return cmd
}

func (a *app) initialise(ctx context.Context, sample string, request starter.Request) error {
	request.Config = config.Path(a.configFlag)
	taken := usagef("%s is there already, and init overwrites nothing: move it away, or name another file with -c", request.Config)
	resolver := store.NewResolver(openers(), nil)
	file, err := findFile(ctx, resolver.Folder, sample)
	if err != nil {
		return err
	}
	folder, err := resolver.Folder(ctx, file.Folder)
	if err != nil {
		return err
	}
	request.Sample = convert.File{Folder: folder, Object: file.Object}

	made, err := starter.Write(ctx, request)
	if refusal, ok := errors.AsType[starter.Refusal](err); ok {
		sentences := append([]string{refusal.Error() + "."}, flagHints(refusal.Error())...)
		return usagef("%s", strings.Join(sentences, " "))
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return taken
	case err != nil:
		return err
	case a.json:
		a.out.JSON(made)
	default:
		a.printStart(made)
	}
	return nil
}

func (a *app) printStart(made starter.Start) {
	did := "Wrote"
	if made.Added {
		did = "Added to"
	}
	a.out.Printf("%s %s: flow %s, with %s.\n", did, term.Cell{Text: made.Config, Style: term.Bold}, made.Flow, term.Count(made.Columns, "column"))
	if made.Copied {
		a.out.Printf("Files go in %s, where a copy of the sample is waiting.\n", term.Path(made.Source))
	} else {
		a.out.Printf("Files go in %s, where the sample is. A run moves what is there to the archive.\n", term.Path(made.Source))
	}
	for _, warning := range made.Warnings {
		a.out.Paragraph("", term.Cell{Text: "warning: " + warning, Style: term.Yellow})
	}
	for _, question := range made.Questions {
		a.out.Printf("\n")
		a.out.Paragraph("", term.Cell{Text: "To fill in: " + question, Style: term.Yellow})
	}
	a.out.Printf("\nNext:\n  %s\n  %s\n", a.command("run"), a.command("show", made.Flow))
}
