// Command bench times the whole of lakedrop run beside DuckDB and Polars, and measures its memory
// and store requests in harder cases. Run it inside the checkout, on a quiet machine:
//
//	go run ./local/bench [flags] [name...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
)

// fullRows is the size of the orders file, to which every other size is tied.
const fullRows = 2_000_000

// scenario is a measurement of lakedrop alone.
type scenario struct {
	name, about string
	run         func(*bench) ([]line, error)
}

var scenarios = []scenario{
	{"small-files", "300 and 3,000 files of ten rows", (*bench).smallFiles},
	{"bad-input", "every row bad, and a 1 GB line with no end", (*bench).badInput},
	{"copy", "a 2 GB file through a copy flow", (*bench).largeCopy},
	{"corrections", "replacing and undoing one file in a table of 100,000", (*bench).corrections},
	{"zstd-files", "twelve small zstd files that each unpack to over 100 MB", (*bench).packedFiles},
	{"alter", "another type for a column of 20 million orders, beside delta-rs", (*bench).alteration},
	{"compact", "joining 10,000 small data files, beside delta-rs", (*bench).compaction},
	{"listing", "listing 10,000 and 100,000 files", (*bench).listing},
	{"verify", "verify of 10,000 and 100,000 loaded files", (*bench).verification},
	{"idle-flows", "a pass of the timer over 100 and 1,000 flows with nothing to do", (*bench).idleFlows},
	{"minio", "a 1 GB file on MinIO, also with 20 ms added to each request", (*bench).largeInBucket},
	{"minio-small", "small files on MinIO, with 20 ms added to each request", (*bench).smallInBucket},
	{"merge", "200,000 changes into 20 million orders, beside delta-rs and Spark from .ci/tools", (*bench).merge},
	{"remembered", "the scattered changes with a sequence, and a million remembered deletions", (*bench).remembered},
	{"versions", "the scattered changes into a history", (*bench).versions},
	{"merged-files", "200 and 2,000 small change files", (*bench).mergedFiles},
	{"replaced", "200 and 2,000 small files under replace_partitions", (*bench).replacedPartitions},
	{"corrected", "150 and 1,500 corrections, and their reload", (*bench).correctedFiles},
	{"iceberg", "the Iceberg metadata of 200 and 2,000 commits", (*bench).iceberg},
	{"many-keys", "a merge of 0.8 and 8 million keys, its undo, and one that lacks a wide column", (*bench).manyKeys},
	{"postgres", `the orders into PostgreSQL, beside psql's \copy`, (*bench).postgres},
	{"upsert", `200,000 changes into 2 million orders in PostgreSQL, beside \copy and INSERT … ON CONFLICT`, (*bench).upsert},
	{"deliveries", "a 1 GB file on MinIO, in a zip, under OpenPGP and both", (*bench).deliveries},
	{"parts", "one delivery of 100 and of 1,000 parts, on a disk and on MinIO", (*bench).parts},
	{"members", "a zip with a new column in each of 198 and 1,980 members", (*bench).driftingMembers},
	{"workbook", "a sheet of a million orders, and one of 200,000 that LibreOffice saved, beside Polars", (*bench).workbook},
	{"avro", "the orders as Avro, beside Polars and DuckDB", (*bench).avro},
	{"xml", "100 MB of orders as XML beside Spark, and ten times that alone", (*bench).xml},
	{"cold-start", "both function binaries, and Python importing DuckDB and delta-rs", (*bench).coldStart},
}

// bench is one run of the command.
type bench struct {
	ctx         context.Context
	dir, python string
	// inputs, unless empty, keeps the shapes' files for the next run.
	inputs     string
	rows, runs int
	peers      []string
	// lakedrop is the path of the built program, and earlier that of one to compare it with.
	lakedrop, earlier string
}

// scaled shrinks or grows a full size as -rows asks.
func (b *bench) scaled(full int) int { return max(1, int(int64(full)*int64(b.rows)/fullRows)) }

func main() {
	b := &bench{}
	flag.IntVar(&b.rows, "rows", fullRows, "rows in the orders file; every other size follows")
	flag.IntVar(&b.runs, "runs", 5, "runs of each program on each shape")
	flag.StringVar(&b.dir, "dir", "", "folder for inputs and outputs, on the disk to be measured (default: the temporary folder)")
	flag.StringVar(&b.python, "python", installedPython("speed"), "a Python that has the peers, and tpchgen-cli beside it")
	flag.StringVar(&b.inputs, "inputs", "", "a `folder` on that disk, which keeps the shapes' files for the next run")
	peers := flag.String("peers", "duckdb,polars,chdb,datafusion", "programs to compare with, also polars+delta-rs, dlt and spark; empty for none")
	flag.StringVar(&b.earlier, "earlier", "", "an earlier build of lakedrop to compare with, as a `path`; cold-start takes the programs lambda and azure from beside it")
	flag.Usage = usage
	flag.Parse()
	b.peers = strings.FieldsFunc(*peers, func(c rune) bool { return c == ',' })
	if b.earlier != "" {
		b.peers = append(b.peers, earlierBuild)
	}
	chosenShapes, chosenScenarios, err := choose(flag.Args())
	if err == nil && (b.rows < 1 || b.runs < 1) {
		err = errors.New("-rows and -runs must be at least 1")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := b.run(chosenShapes, chosenScenarios); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: go run ./local/bench [flags] [name...]\n\nNames (default: orders):")
	describe := func(name, about string) { fmt.Fprintf(os.Stderr, "  %-12s %s\n", name, about) }
	for _, s := range shapes {
		describe(s.name, s.about)
	}
	describe("shapes", "all of the above")
	for _, s := range extremeShapes {
		describe(s.name, s.about)
	}
	for _, s := range scenarios {
		describe(s.name, s.about)
	}
	describe("all", "everything")
	fmt.Fprintln(os.Stderr, "\nFlags:")
	flag.PrintDefaults()
}

func choose(names []string) (chosenShapes []shape, chosenScenarios []scenario, err error) {
	if len(names) == 0 {
		names = []string{"orders"}
	}
	for _, name := range names {
		before := len(chosenShapes) + len(chosenScenarios)
		for _, s := range shapes {
			if slices.Contains([]string{s.name, "shapes", "all"}, name) {
				chosenShapes = append(chosenShapes, s)
			}
		}
		for _, s := range extremeShapes {
			if name == s.name || name == "all" {
				chosenShapes = append(chosenShapes, s)
			}
		}
		for _, s := range scenarios {
			if name == s.name || name == "all" {
				chosenScenarios = append(chosenScenarios, s)
			}
		}
		if len(chosenShapes)+len(chosenScenarios) == before {
			return nil, nil, fmt.Errorf("there is no benchmark %q: -help lists them", name)
		}
	}
	return chosenShapes, chosenScenarios, nil
}

func (b *bench) run(chosenShapes []shape, chosenScenarios []scenario) (err error) {
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.dir, err = scratch(b.dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if b.lakedrop, err = b.build("local/lakedrop"); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	var races []race
	for _, s := range chosenShapes {
		result, err := b.race(s)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		races = append(races, result)
	}
	if err := b.reportRaces(races); err != nil {
		return err
	}
	for _, s := range chosenScenarios {
		lines, err := s.run(b)
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		if err := printLines(s.name, lines); err != nil {
			return err
		}
	}
	return nil
}
