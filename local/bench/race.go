package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

//go:embed peer.py
var peerScript string

// race is how each program did on one shape. lakedrop comes first.
type race struct {
	shape      string
	inputBytes int64
	results    []result
	// floor is the time that the disk alone needs.
	floor cost
}

// committers are the peers that write a Delta table, with the environment of each. They race on the plain orders only.
var committers = map[string]string{"polars+delta-rs": "peer", "dlt": "peer", "spark": "spark"}

type result struct {
	program string
	cost
	output
}

// fastestPeer is lakedrop itself if it ran alone.
func (r race) fastestPeer() result {
	return slices.MinFunc(r.results[min(1, len(r.results)-1):], func(a, b result) int { return cmp.Compare(a.wall, b.wall) })
}

// race runs the programs in turn, so that a slow spell of the machine falls on all of them.
func (b *bench) race(s shape) (_ race, err error) {
	input, rows := filepath.Join(b.dir, s.file), b.scaled(s.rows)
	fmt.Fprintf(os.Stderr, "%s: %d rows\n", s.name, rows)
	if err := s.generate(input, rows, 1); err != nil {
		return race{}, err
	}
	defer func() { err = errors.Join(err, os.Remove(input)) }()
	info, err := os.Stat(input)
	if err != nil {
		return race{}, err
	}
	programs := append([]string{"lakedrop"}, b.peers...)
	if s.dialect == escaped {
		programs = slices.DeleteFunc(programs, func(program string) bool { return program == "polars" }) // It reads no escapes.
	}
	if s.name != orders.name {
		programs = slices.DeleteFunc(programs, func(program string) bool { return committers[program] != "" })
	}
	results, costs := make([]result, len(programs)), make([][]cost, len(programs))
	floors := make([]cost, b.runs)
	for run := range b.runs {
		for i, program := range programs {
			if results[i], err = b.convert(program, s, input, s.goodRows(rows), rows); err != nil {
				return race{}, fmt.Errorf("%s: %w", program, err)
			}
			costs[i] = append(costs[i], results[i].cost)
			results[i].cost = typical(costs[i])
		}
		if floors[run], err = b.floor(input, results[0].bytes); err != nil {
			return race{}, err
		}
	}
	return race{shape: s.name, inputBytes: info.Size(), results: results, floor: typical(floors)}, nil
}

// convert runs one program once, and checks that it wrote the good rows.
func (b *bench) convert(program string, s shape, input string, good, rows int) (r result, err error) {
	within := b.inSite
	if s.partitionBy != "" {
		// Without a journal, ext4 creates files slowly after many were deleted. The next program would pay for that.
		within = b.inKeptSite
	}
	if s.shaped {
		rows = good // The others are skipped, and not rejected.
	}
	err = within(tableFlow(".", s), func(at site) error {
		switch program {
		case "lakedrop":
			r, err = at.load(input, good, rows)
		case earlierBuild:
			r, err = at.loadWithEarlier(input, good, rows)
		default:
			r, err = at.peer(program, s, input)
		}
		if err != nil {
			return err
		}
		if r.output, err = inspect(at.path("table")); err == nil && r.rows != int64(good) {
			return fmt.Errorf("wrote %d rows of %d", r.rows, good)
		}
		return err
	})
	return r, err
}

func (s site) load(input string, good, rows int) (result, error) {
	// A dropped file has one name. One with a second would be archived by copying its bytes.
	if err := os.Rename(input, s.path("landing", filepath.Base(input))); err != nil {
		return result{}, err
	}
	want := expected{outcome: "processed", files: 1, loadedInEach: good}
	if good < rows {
		want.outcome = "partial"
	}
	spent, err := s.run(want)
	if err != nil {
		return result{}, err
	}
	archived, err := filepath.Glob(s.path("archive", want.outcome, "*", "*"))
	if len(archived) == 0 {
		return result{}, errors.Join(errors.New("the input was not archived"), err)
	}
	return result{program: "lakedrop", cost: spent}, os.Rename(archived[0], input)
}

const earlierBuild = "earlier build"

func (s site) loadWithEarlier(input string, good, rows int) (result, error) {
	old := *s.bench
	old.lakedrop, s.bench = s.earlier, &old
	r, err := s.load(input, good, rows)
	r.program = earlierBuild
	return r, err
}

// peerJob is peer.py's Job.
type peerJob struct {
	Source      string   `json:"source"`
	Target      string   `json:"target"`
	Columns     []column `json:"columns"`
	PartitionBy string   `json:"partition_by"`
	BadRows     bool     `json:"bad_rows"`
	Dialect     string   `json:"dialect"`
	Inferred    bool     `json:"inferred"`
	Shaped      bool     `json:"shaped"`
}

func (s site) peer(program string, of shape, input string) (result, error) {
	job, err := json.Marshal(peerJob{Source: input, Target: s.path("table"), Columns: of.columns, PartitionBy: of.partitionBy, BadRows: of.badEvery > 0, Dialect: of.dialect, Inferred: of.inferred, Shaped: of.shaped})
	if err := errors.Join(err, os.Mkdir(s.path("table"), 0o777)); err != nil {
		return result{}, err
	}
	python := s.python
	if env := committers[program]; env != "" {
		python = installedPython(env)
	}
	cmd := exec.CommandContext(s.ctx, python, "-c", peerScript, program)
	cmd.Stdin, cmd.Dir, cmd.Env = bytes.NewReader(job), s.dir, withSpark()
	var stdout bytes.Buffer
	whole, err := measure(cmd, &stdout)
	if err != nil {
		return result{}, err
	}
	var own struct {
		Version   string
		Wall, CPU time.Duration
	}
	err = json.Unmarshal(stdout.Bytes(), &own)
	return result{program: program + " " + own.Version, cost: cost{wall: own.Wall, cpu: own.CPU, peak: whole.peak}}, err
}
