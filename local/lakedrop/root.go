package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/secret"
)

// app is what every command shares: the global flags and the two streams.
type app struct {
	configFlag, logFormat string
	json, verbose         bool
	// out takes results, and notes takes logs, progress and hints.
	out, notes *term.Printer
	// started is set once the command line has been accepted. Any error before that is bad usage.
	started bool
	// table is the value of --table, and severalFlows says that a command has to name its flow.
	// checks says that the files shown have only been checked. All three decide how an answer is spelled.
	table                string
	severalFlows, checks bool
	// secrets has loaded the configuration, if there is one, and observe is set while metrics are served.
	secrets *secret.Loader
	observe func(flow.Event)
}

// execute runs a command line and returns its exit code.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{out: term.NewPrinter(stdout), notes: term.NewPrinter(stderr)}
	a.out.AnswerWith(a.steps)
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...))
	return a.finish(ctx, root.ExecuteContext(ctx))
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use: "lakedrop",
		Long: `lakedrop loads dropped files into Delta tables exactly once, and says what
became of each.

Exit codes: 0 done; 3 done, and a file was rejected; 1 could not finish, and is
safe to run again; 2 bad usage or configuration.`,
		Example: `  lakedrop demo                                  see it work
  lakedrop load orders.csv --table lake/orders   load a file once
  lakedrop init orders.csv && lakedrop run       set up a landing folder`,
		Version: versionText(), SilenceErrors: true, SilenceUsage: true,
		Args: subcommandOnly, RunE: showHelp,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			a.started = true
			return oneOf("log format", a.logFormat, "text", "json")
		},
	}
	root.SetOut(a.out)
	root.SetErr(a.notes)
	root.SetVersionTemplate("lakedrop {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlag)
	flags := root.PersistentFlags()
	flags.StringVarP(&a.configFlag, "config", "c", "", "configuration `FILE` (default $LAKEDROP_CONFIG, or lakedrop.yaml)")
	flags.BoolVar(&a.json, "json", false, "print results as JSON, one object a line")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log one line for each file and step")
	flags.StringVar(&a.logFormat, "log-format", "text", "`FORMAT` of the log: text, or json, which implies -v")
	complete(root, "log-format", "text", "json")

	addGroup(root, "Start:", a.demoCommand(), a.loadCommand(), a.initCommand(), a.doctorCommand())
	addGroup(root, "Run:", a.runCommand(), a.checkCommand())
	addGroup(root, "Deploy:", a.packCommand(), a.attachCommand())
	addGroup(root, "Put right:", a.replayCommand(), a.undoCommand(), a.reloadCommand(), a.dismissCommand())
	addGroup(root, "Keep up:", a.alterCommand(), a.compactCommand(), a.vacuumCommand())
	addGroup(root, "Look:", a.statusCommand(), a.verifyCommand(), a.historyCommand(), a.rejectsCommand(), a.showCommand(), a.listCommand(), a.sqlCommand())

	refuseRepeats(root)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, builtIn := range root.Commands() {
		switch builtIn.Name() {
		case "help":
			builtIn.Args = func(_ *cobra.Command, args []string) error {
				found, rest, _ := root.Find(args)
				return subcommandOnly(found, rest)
			}
		case "completion":
			builtIn.Args, builtIn.RunE = subcommandOnly, showHelp
		}
	}
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

func subcommandOnly(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, command := range cmd.Commands() {
		if command.IsAvailableCommand() {
			names = append(names, command.Name())
		}
	}
	return unknown("command", args[0], names)
}

// arguments accepts from least to most arguments; a negative most sets no limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usagef("an argument is missing: the usage is lakedrop %s", cmd.Use)
		case most >= 0 && len(args) > most:
			return usagef("%q is one argument too many: the usage is lakedrop %s", args[most], cmd.Use)
		}
		return nil
	}
}

func explainFlag(cmd *cobra.Command, err error) error {
	// The flags of a misspelt command are unknown too, but are not the mistake.
	if before := cmd.Flags().Args(); cmd.HasSubCommands() && len(before) > 0 {
		return subcommandOnly(cmd, before)
	}
	if missing, ok := errors.AsType[*pflag.NotExistError](err); ok && missing.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
		return unknown("flag", "--"+missing.GetSpecifiedName(), names)
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		if errors.Is(err, errRepeated) {
			return usagef("--%s is given twice, as %q and as %q, and takes one value here", flag.Name, flag.Value, invalid.GetValue())
		}
		wanted := map[string]string{"int": "a whole number", "bool": "true or false", "duration": "a length of time, such as 90s, 15m or 12h"}
		if kind := wanted[flag.Value.Type()]; kind != "" {
			return usagef("--%s: %q is not %s", flag.Name, invalid.GetValue(), kind)
		}
	}
	return usagef("%v: see %s --help", err, cmd.CommandPath())
}

func oneOf(what, value string, values ...string) error {
	if slices.Contains(values, value) {
		return nil
	}
	return unknown(what, value, values)
}

// complete has the shell offer these values for a flag.
func complete(cmd *cobra.Command, flag string, values ...string) {
	completeWith(cmd, flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

func completeWith(cmd *cobra.Command, flag string, offer cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, offer); err != nil {
		panic(err) // The flag has not been declared.
	}
}

// logger returns the log that the flags ask for. Unasked, it shows errors only where they would
// otherwise never be reported, in work that has no end.
func (a *app) logger(endless bool) *slog.Logger {
	switch {
	case a.logFormat == "json":
		return slog.New(slog.NewJSONHandler(a.notes.JSONText(), nil))
	case a.verbose:
		return slog.New(slog.NewTextHandler(a.notes, nil))
	default:
		return slog.New(term.NewPlainLog(a.notes, endless))
	}
}

// hint tells a person what to do next. A program that reads the log gets none.
func (a *app) hint(format string, args ...any) {
	if a.logFormat != "json" {
		a.notes.Printf(format+"\n", args...)
	}
}

// command spells a command line for a hint, with this run's -c.
func (a *app) command(args ...string) string {
	if a.configFlag != "" {
		args = append(args, "-c", a.configFlag)
	}
	return "lakedrop " + words(args)
}

// words quotes arguments for a shell.
func words(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = term.Word(arg)
	}
	return strings.Join(quoted, " ")
}

// startProgress keeps its lines out of a log that a program reads.
func (a *app) startProgress(counts bool) *term.Progress {
	if a.logFormat == "json" && !a.notes.Terminal() {
		return term.StartProgress(term.NewPrinter(io.Discard), counts)
	}
	return term.StartProgress(a.notes, counts)
}
