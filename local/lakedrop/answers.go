package main

import (
	"cmp"
	"encoding/csv"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// acceptFlag declares --accept. The function that it returns gives the questions, once the flags are parsed.
func acceptFlag(cmd *cobra.Command) func() (question.Decided, error) {
	names := make([]string, len(question.Keys))
	for i, key := range question.Keys {
		names[i] = string(key)
	}
	given := cmd.Flags().StringSlice("accept", nil, "answer the question of this `KEY` with no, and read the file as it is")
	complete(cmd, "accept", names...)
	return func() (accepted question.Decided, _ error) {
		for _, name := range *given {
			name = strings.ReplaceAll(name, "-", "_")
			if err := oneOf("question", name, names...); err != nil {
				return nil, err
			}
			accepted = accepted.With(question.Key(name))
		}
		return accepted, nil
	}
}

func keyOfFlag(flag *pflag.Flag) string { return strings.ReplaceAll(flag.Name, "-", "_") }

// flagWords spells a flag with its values, as they would be typed.
func flagWords(name string, values ...string) []string {
	value := strings.Join(values, "")
	if len(values) > 1 {
		var list strings.Builder
		_ = csv.NewWriter(&list).WriteAll([][]string{values}) // A Builder cannot fail.
		value = strings.TrimSuffix(list.String(), "\n")
	}
	if value == "true" || value == "false" {
		return []string{name + "=" + value}
	}
	return []string{name, value}
}

func givenWords(flag *pflag.Flag) []string {
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return flagWords("--"+flag.Name, list.GetSlice()...)
	}
	return flagWords("--"+flag.Name, flag.Value.String())
}

// settingWords gives nothing for a setting that has no flag.
func settingWords(s question.Setting) []string {
	if s.Key == string(question.Restart) {
		return []string{s.Flag()}
	}
	if name := flagFor(s.Key); name == "--accept" || strings.Count(s.Key, ".") == 1 && loadFlags().Lookup(name[2:]) != nil {
		return flagWords(name, config.PlainValues(s.Value)...)
	}
	return nil
}

// steps spells an answer as the lines to write and the commands to run, for files that were asked alike.
func (a *app) steps(answer question.Answer, files []ledger.Entry) (steps []term.Step) {
	e := files[0]
	if e.Question != nil && e.Question.Key == question.Resend {
		e.Given.Resend = "" // That answer has not done, and would override this one.
	}
	byLoad := a.table != ""
	var flags []string
	var written []question.Setting
	for _, s := range answer.Settings {
		if words := settingWords(s); words != nil && (answer.Once || byLoad) {
			flags = append(flags, words...)
		} else {
			written = append(written, s)
		}
	}
	if answer.Do != "" {
		steps = append(steps, term.Step{Text: answer.Do})
	}
	if len(written) > 0 && byLoad {
		return append(steps, term.Step{Text: "load it with a flow that has", Lines: yamlLines(written)})
	}
	if len(written) > 0 {
		steps = append(steps, term.Step{Text: "write in flow " + e.Flow, Lines: yamlLines(written)})
	}
	place := a.placeOf(e)
	if a.checks {
		// A file that was only checked has no id to act on.
		if len(flags) > 0 {
			steps = append(steps, term.Step{Text: "once it is rejected, replay it with", Lines: []string{words(flags)}})
		}
		if answer.Dismiss {
			steps = append(steps, term.Step{Text: "leave it out"})
		}
		return steps
	}
	var ids []string
	for _, file := range files {
		ids = append(ids, string(file.ID))
	}
	run := term.Step{Text: "run"}
	if answer.Undo != "" {
		run.Lines = append(run.Lines, a.command(slices.Concat([]string{"undo", answer.Undo}, place)...))
	}
	switch {
	case answer.Dismiss:
		run.Lines = append(run.Lines, a.command(slices.Concat([]string{"dismiss"}, ids, place)...))
	case len(answer.Settings) > 0 || answer.Undo != "":
		run.Lines = append(run.Lines, a.command(slices.Concat([]string{"replay"}, ids, place, overridden(earlierWords(e.Given, byLoad), flags))...))
	default:
		return steps
	}
	return append(steps, run)
}

// speller spells the advice of reports.
type speller struct{ *app }

func (s speller) Command(args ...string) string {
	if args[0] == "alter" {
		return s.command(args...) // It names its table itself.
	}
	return s.commandOn(s.table, args...)
}

func (s speller) On(e ledger.Entry, verb string, flags ...string) string {
	subject := string(e.ID)
	if verb == "load" {
		subject = term.Path(e.Source)
	}
	if verb == "load" || verb == "replay" {
		flags = overridden(earlierWords(e.Given, s.table != ""), flags)
	}
	return s.command(slices.Concat([]string{verb, subject}, s.placeOf(e), flags)...)
}

func (s speller) Answer(answer question.Answer, files []ledger.Entry) []term.Step {
	return s.steps(answer, files)
}

// placeOf gives the flags that lead a command to a file's flow.
func (a *app) placeOf(e ledger.Entry) []string {
	switch {
	case a.table != "":
		return []string{"--table", a.table}
	case a.severalFlows:
		return []string{"--flow", e.Flow}
	}
	return nil
}

// earlierWords spells what the attempt that was asked had been given, since its replay needs that too.
func earlierWords(g ledger.Given, byLoad bool) []string {
	all := slices.Clone(g.Flags)
	if !byLoad {
		for _, s := range g.Format {
			all = append(all, settingWords(s)...)
		}
	}
	for _, key := range g.Accept {
		all = append(all, "--accept", string(key))
	}
	if g.Resend != "" {
		all = append(all, "--resend", string(g.Resend))
	}
	return all
}

// overridden joins two lists of flags, of which the later one counts where both have a flag.
func overridden(earlier, later []string) (all []string) {
	for len(earlier) > 0 {
		name, _, joined := strings.Cut(earlier[0], "=")
		size := 2
		if joined || name == "--force" {
			size = 1
		}
		if name == "--accept" || !slices.ContainsFunc(later, func(word string) bool { return word == name || strings.HasPrefix(word, name+"=") }) {
			all = append(all, earlier[:size]...)
		}
		earlier = earlier[size:]
	}
	return append(all, later...)
}

// yamlLines nests settings under their sections.
func yamlLines(settings []question.Setting) (lines []string) {
	var open []string
	for _, s := range slices.SortedStableFunc(slices.Values(settings), func(a, b question.Setting) int {
		return cmp.Compare(strings.Split(a.Key, ".")[0], strings.Split(b.Key, ".")[0])
	}) {
		path := strings.Split(s.Key, ".")
		last := len(path) - 1
		for depth := range last {
			if depth >= len(open) || open[depth] != path[depth] {
				open = append(open[:depth], path[depth])
				lines = append(lines, strings.Repeat("  ", depth)+path[depth]+":")
			}
		}
		lines = append(lines, strings.Repeat("  ", last)+path[last]+": "+s.Value)
	}
	return lines
}
