// Command emulate runs the packed function binaries on this machine: the Lambda binary in AWS's
// emulator against MinIO, or the Azure custom handler against Azurite. All listens on 127.0.0.1.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	usage = `Usage: go run ./local/emulate aws|azure [-stay] [FILE...]

Sends three sample files through the functions, or your FILEs into a table of their own.
`
	timerEvery = 10 * time.Second
)

var clouds = map[string]func() cloud{
	"aws":   func() cloud { return &awsCloud{} },
	"azure": func() cloud { return &azureCloud{} },
}

func main() {
	flags := flag.NewFlagSet("emulate", flag.ExitOnError)
	stay := flags.Bool("stay", false, "keep running for more files, until interrupted")
	flags.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flags.PrintDefaults()
	}
	if len(os.Args) < 2 || clouds[os.Args[1]] == nil {
		flags.Usage()
		os.Exit(2)
	}
	_ = flags.Parse(os.Args[2:]) // It exits on an error.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, clouds[os.Args[1]](), flags.Args(), *stay)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "emulate:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, c cloud, paths []string, stay bool) (err error) {
	flow, files := "orders", samples()
	if len(paths) > 0 {
		flow = "own"
		if files, err = readFiles(paths); err != nil {
			return err
		}
	}
	fmt.Fprintln(os.Stderr, "Building the functions and starting the servers…")
	s, err := start(ctx, c, configuration, os.Stderr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.stop()) }()
	s.group.Go(func() { s.tickEvery(timerEvery) })

	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := s.drop(ctx, "landing/"+flow+"/"+name, files[name]); err != nil {
			return err
		}
	}
	history, err := s.await(ctx, flow, len(files))
	if err != nil {
		return err
	}
	if err := report(os.Stdout, history); err != nil || !stay {
		return err
	}
	fmt.Printf("\nStill running; Ctrl-C stops it and deletes everything. Files in %s go to the table %s.\nIn another shell:\n\n",
		s.bucket.URL("landing/own/"), s.bucket.URL("tables/own"))
	for _, variable := range s.env {
		fmt.Printf("  export '%s'\n", variable)
	}
	fmt.Printf("  %s\n  lakedrop history -c '%s'\n\n", c.uploadCommand("landing/own/"), filepath.Join(s.dir, configName))
	<-ctx.Done()
	return nil
}

func readFiles(paths []string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, path := range paths {
		name := filepath.Base(path)
		if _, taken := files[name]; taken {
			return nil, fmt.Errorf("two files are named %s", name)
		}
		// Nothing would ever be said about a file that no flow picks up.
		if !pickedUp(name) {
			return nil, fmt.Errorf("%s is named like a hidden or unfinished file, which lakedrop leaves alone", name)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files[name] = data
	}
	return files, nil
}

func report(out io.Writer, history []ledger.Entry) error {
	lines := []string{"", "FILE\tOUTCOME\tLOADED\tREJECTED\tARCHIVED TO"}
	var reasons []string
	for _, e := range history {
		lines = append(lines, fmt.Sprintf("%q\t%s\t%d\t%d\t%q", e.Source, e.Outcome, e.RowsLoaded, e.RowsRejected, e.ArchivedTo))
		if e.Reason != "" {
			reasons = append(reasons, fmt.Sprintf("%q: %q", e.Source, e.Reason))
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprintln(table, strings.Join(slices.Concat(lines, []string{""}, reasons), "\n"))
	return errors.Join(err, table.Flush())
}
