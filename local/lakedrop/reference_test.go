package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
)

const (
	commandsPage = "../../docs/commands.md"
	// endOfHelp ends the part of a section that is made from the help. What follows is written by hand.
	endOfHelp  = "<!--/help-->"
	formatHome = "the [format flags](#format-flags)"
)

var update = flag.Bool("update", false, "write the commands' help into docs/commands.md")

func TestTheCommandsPageIsCurrent(t *testing.T) {
	stored := strings.ReplaceAll(fileText(t, commandsPage), "\r\n", "\n")
	page := "\n" + stored
	put := func(heading, help string) {
		before, rest, _ := strings.Cut(page, "\n"+heading+"\n")
		old, after, found := strings.Cut(rest, endOfHelp)
		if !found || strings.Contains(old, "\n## ") {
			t.Fatalf("docs/commands.md needs the line %q, and below it %q", heading, endOfHelp)
		}
		page = fmt.Sprintf("%s\n%s\n\n%s\n\n%s%s", before, heading, strings.TrimSpace(help), endOfHelp, after)
	}
	silent := term.NewPrinter(io.Discard)
	root := (&app{out: silent, notes: silent}).rootCommand()
	format := &cobra.Command{}
	formatFlags(format, &config.Format{})
	described := flagHomes{}
	var names []string
	format.Flags().VisitAll(func(f *pflag.Flag) {
		names, described[f.Name+f.Usage] = append(names, spelledFlag(f)), formatHome
	})
	put("## Format flags", strings.Join(names, ", "))
	put("## Flags of every command", described.describe(root.Name(), root.PersistentFlags()))

	overview := "| To | Commands |\n|---|---|\n"
	for _, group := range root.Groups() {
		var links []string
		for _, cmd := range root.Commands() {
			if cmd.GroupID != group.ID {
				continue
			}
			if cmd.Example == "" {
				t.Errorf("%s has no example in its help", cmd.Name())
			}
			links = append(links, fmt.Sprintf("[`%s`](#%s)", cmd.Use, cmd.Name()))
			put("## "+cmd.Name(), cmd.Short+".\n\n"+described.describe(cmd.Name(), cmd.Flags()))
		}
		overview += fmt.Sprintf("| %s | %s |\n", strings.TrimSuffix(group.Title, ":"), strings.Join(links, ", "))
	}
	put("# Commands", overview)

	switch page = page[1:]; {
	case *update:
		if err := os.WriteFile(commandsPage, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	case page != stored:
		t.Error("docs/commands.md is out of date: run go test ./local/lakedrop -run TestTheCommandsPageIsCurrent -update")
	}
}

// flagHomes has, by a flag's name and usage, where the page describes it, so that it does so once.
type flagHomes map[string]string

func (h flagHomes) describe(command string, flags *pflag.FlagSet) string {
	var table string
	var elsewhere []string
	flags.VisitAll(func(f *pflag.Flag) {
		switch home := h[f.Name+f.Usage]; {
		case f.Hidden || slices.Contains(elsewhere, home):
		case home != "":
			elsewhere = append(elsewhere, home)
		default:
			h[f.Name+f.Usage] = fmt.Sprintf("[`--%s`](#%s)", f.Name, command)
			_, usage := pflag.UnquoteUsage(f)
			if !slices.Contains([]string{"", "false", "0", "[]"}, f.DefValue) {
				usage += " (default `" + f.DefValue + "`)"
			}
			table += fmt.Sprintf("| %s | %s |\n", spelledFlag(f), strings.ReplaceAll(usage, "|", `\|`))
		}
	})
	if table != "" {
		table = "| Flag | Meaning |\n|---|---|\n" + table
	}
	if len(elsewhere) > 0 {
		table += "\nFlags that it shares: " + strings.Join(elsewhere, ", ") + ".\n"
	}
	return strings.TrimSpace(table)
}

func spelledFlag(f *pflag.Flag) string {
	value, _ := pflag.UnquoteUsage(f)
	spelled := strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		spelled = "-" + f.Shorthand + ", " + spelled
	}
	return "`" + spelled + "`"
}
