package main

import (
	"bytes"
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

func (r result) isPeer() bool {
	return r.program != "" && r.program != "lakedrop" && r.program != earlierBuild
}

// fastestPeer is lakedrop itself if no peer ran.
func (r race) fastestPeer() result {
	fastest := r.results[0]
	for _, each := range r.results {
		if each.isPeer() && (!fastest.isPeer() || each.wall < fastest.wall) {
			fastest = each
		}
	}
	return fastest
}

// speed is lakedrop's, against the fastest peer.
func (r race) speed() float64 { return float64(r.fastestPeer().wall) / float64(r.results[0].wall) }

// race runs the programs in turn, so that a slow spell of the machine falls on all of them.
func (b *bench) race(s shape) (_ race, err error) {
	input, rows, err := b.input(s)
	if err != nil {
		return race{}, err
	}
	fmt.Fprintf(os.Stderr, "%s: %d rows\n", s.name, rows)
	if b.inputs == "" {
		defer func() { err = errors.Join(err, os.Remove(input)) }()
	}
	info, err := os.Stat(input)
	if err != nil {
		return race{}, err
	}
	programs := slices.DeleteFunc(append([]string{"lakedrop"}, b.peers...), func(program string) bool { return committers[program] != "" && s.name != orders.name })
	all := race{shape: s.name, inputBytes: info.Size(), results: make([]result, len(programs))}
	costs, floors := make([][]cost, len(programs)), make([]cost, b.runs)
	for run := range b.runs {
		for i, program := range programs {
			if i > 0 && run > 0 && all.outrun(all.results[i]) {
				continue
			}
			made, err := b.convert(program, s, input, s.goodRows(rows), rows)
			if errors.Is(err, errUnread) {
				continue
			} else if err != nil {
				return race{}, fmt.Errorf("%s: %w", program, err)
			}
			costs[i] = append(costs[i], made.cost)
			made.cost = typical(costs[i])
			all.results[i] = made
		}
		if floors[run], err = b.floor(input, all.results[0].bytes); err != nil {
			return race{}, err
		}
	}
	all.results, all.floor = slices.DeleteFunc(all.results, func(r result) bool { return r.program == "" }), typical(floors)
	return all, nil
}

// outrun reports whether a peer is not worth another run: it cannot read the file, or is far behind the fastest.
func (r race) outrun(peer result) bool {
	return peer.program == "" || peer.isPeer() && farBehind(peer.cost, r.fastestPeer().cost)
}

func farBehind(c, other cost) bool { return c.wall > other.wall*3/2 }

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
	s.bench = s.asEarlier()
	r, err := s.load(input, good, rows)
	r.program = earlierBuild
	return r, err
}

var errUnread = errors.New("the peer does not read such a file")

// peerJob is peer.py's Job.
type peerJob struct {
	Source      string   `json:"source"`
	Target      string   `json:"target"`
	Columns     []column `json:"columns"`
	PartitionBy string   `json:"partition_by"`
	BadRows     bool     `json:"bad_rows"`
	Spelling    spelling `json:"spelling"`
	FileID      bool     `json:"file_id"`
	Inferred    bool     `json:"inferred"`
	Shaped      bool     `json:"shaped"`
}

func (s site) peer(program string, of shape, input string) (result, error) {
	job, err := json.Marshal(peerJob{Source: input, Target: s.path("table"), Columns: of.columns, PartitionBy: of.partitionBy, BadRows: of.badEvery > 0,
		Spelling: of.spelling, FileID: of.fileID, Inferred: of.inferred, Shaped: of.shaped})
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
	if err = json.Unmarshal(stdout.Bytes(), &own); err == nil && own.Version == "" {
		err = errUnread
	}
	return result{program: program + " " + own.Version, cost: cost{wall: own.Wall, cpu: own.CPU, peak: whole.peak}}, err
}
