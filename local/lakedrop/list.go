package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/listing"
)

func (a *app) listCommand() *cobra.Command {
	var flowName, format, template string
	cmd := &cobra.Command{
		Use:   "list --flow NAME",
		Short: "List the files that a flow would pick up next",
		Long: `Prints what the flow's next listing would pick up, with each file's attributes.
It changes nothing. A template may use .Filename .Path .Owner .Group
.LastModified .Length .Replication and .Permissions.`,
		Example: `  lakedrop list --flow orders
  lakedrop list --flow orders --format parquet > waiting.parquet
  lakedrop list --flow orders --template '{{.Filename}} {{.Length}}'`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if template != "" && !cmd.Flags().Changed("format") {
				format = "text"
			}
			if err := a.checkListFormat(format, template); err != nil {
				return err
			}
			return a.list(cmd.Context(), flowName, format, template)
		},
	}
	a.flowFlag(cmd, &flowName, "`NAME` of the flow, if there are several")
	cmd.Flags().StringVar(&format, "format", "jsonl", "`FORMAT` of the listing: "+strings.Join(config.ListingFormats(), ", "))
	cmd.Flags().StringVar(&template, "template", "", "Go `TEMPLATE` of each line of the text format")
	complete(cmd, "format", config.ListingFormats()...)
	return cmd
}

func (a *app) checkListFormat(format, template string) error {
	if err := oneOf("format", format, config.ListingFormats()...); err != nil {
		return err
	}
	switch {
	case template != "" && format != "text":
		return usagef("--template needs --format text")
	case a.json && format != "jsonl" && format != "json":
		return usagef("--json does not go with the %s format", format)
	case a.out.Terminal() && (format == "parquet" || format == "avro"):
		return usagef("%s is not text: send it to a file, as in > listing%s", format, listing.Extension(format))
	}
	if err := listing.Write(io.Discard, "text", template, slices.Values([]listing.Entry{})); err != nil {
		return usagef("--template: %v", err)
	}
	return nil
}

func (a *app) list(ctx context.Context, flowName, format, template string) error {
	set, err := a.openFlows(ctx, "")
	if err != nil {
		return err
	}
	flows, err := pickFlows(set, flowName)
	if err != nil {
		return err
	}
	if flows = slices.DeleteFunc(slices.Clone(flows), (*flow.Flow).Registers); len(flows) == 0 {
		return usagef("a flow that registers has no source to list")
	} else if len(flows) > 1 {
		return usagef("say with --flow which flow to list: %s", strings.Join(namesOf(flows), ", "))
	}
	found, unread := inbox.Preview(ctx, flows[0])
	source, objects := found.Source, found.Ready
	if unread != nil && len(objects) == 0 {
		return unread
	}
	entries := listing.Entries(source, objects)
	if !a.out.Terminal() {
		return errors.Join(listing.Write(a.out, format, template, entries), unread)
	}
	// CSV, for one, carries a name's control characters as they are.
	var text strings.Builder
	err = listing.Write(&text, format, template, entries)
	for line := range strings.Lines(text.String()) {
		a.out.Printf("%s\n", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  "))
	}
	if len(objects) == 0 {
		a.hint("No files are waiting in %s.", source.URL(""))
	}
	return errors.Join(err, unread)
}
