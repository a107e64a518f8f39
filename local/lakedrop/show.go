package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/local/internal/inspect"
	"github.com/lakedrop/lakedrop/shared/catalog"
)

const mostShownRows = 10_000

func (a *app) showCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "show TABLE",
		Short: "Show a table's columns, version, row count and first rows",
		Long:  "Shows a Delta table, named by its path, its URL or the flow that loads it.",
		Example: `  lakedrop show orders
  lakedrop show ./lake/orders --limit 50
  lakedrop show s3://bucket/orders --json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: a.completeTable,
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 0 || limit > mostShownRows {
				return usagef("--limit must be 0 to %d", mostShownRows)
			}
			return a.show(cmd.Context(), args[0], limit)
		},
	}
	cmd.Flags().IntVar(&limit, "limit", 10, "show at most `N` rows")
	return cmd
}

func (a *app) show(ctx context.Context, name string, limit int) error {
	named, err := a.nameTable(name)
	if err != nil {
		return err
	}
	resolver := catalog.Resolver(openers(), named.cfg)
	folder, err := resolver.Folder(ctx, named.url)
	if err != nil {
		return err
	}
	table, err := inspect.Read(ctx, folder, limit)
	switch {
	case err != nil:
		return named.explain(ctx, resolver.Folder, err)
	case a.json:
		a.out.JSON(table)
	default:
		table.Print(a.out)
	}
	return nil
}
