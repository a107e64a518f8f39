package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed merge.py
var mergeScript string

// mergeFiles is how many data files the table has, each with a range of order ids.
const mergeFiles = 100

// merged counts what a merge did, under the names that lakedrop and merge.py print.
type merged struct {
	Inserted int `json:"rows_inserted"`
	Updated  int `json:"rows_updated"`
	Deleted  int `json:"rows_deleted"`
}

// changeSet is a change file, and what it must come to.
type changeSet struct {
	what, path string
	kind       mergeKind
	want       merged
}

func (b *bench) merge() (lines []line, err error) {
	perFile := b.scaled(10*fullRows) / mergeFiles
	err = b.inSite(tableFlow(".", orders), func(base site) error {
		if err := base.loadRanges(perFile, plainMerge); err != nil {
			return err
		}
		all, one := changeSet{what: "scattered", kind: plainMerge}, changeSet{what: "in one file", kind: plainMerge}
		err := errors.Join(
			all.generate(base.path("scattered.csv"), 0, perFile*mergeFiles, perFile*mergeFiles),
			one.generate(base.path("local.csv"), perFile*mergeFiles/2, perFile, perFile*mergeFiles))
		if err != nil {
			return err
		}
		lines, err = base.raceMerges(all, one)
		return err
	})
	return lines, err
}

func ordersWith(id func(row int) int) shape {
	s := orders
	s.columns = slices.Clone(s.columns)
	s.columns[0].make = func(out []byte, _ *rand.Rand, row int) []byte { return strconv.AppendInt(out, int64(id(row)), 10) }
	return s
}

// loadRanges loads the orders, one data file at a time.
func (s site) loadRanges(perFile int, kind mergeKind) error {
	fmt.Fprintf(os.Stderr, "merge: loading %d orders\n", perFile*mergeFiles)
	for n := range mergeFiles {
		part := ordersWith(func(row int) int { return n*perFile + row })
		if kind.loaded > 0 {
			part = withOp(kind.at(part, func(int) int { return kind.loaded }), func(int) string { return "I" })
		}
		err := part.generate(s.path("landing", fmt.Sprintf("%d.csv", n)), perFile, uint64(n))
		if err == nil {
			_, err = s.run(expected{outcome: "processed", files: 1, loadedInEach: perFile})
		}
		if err := errors.Join(err, os.RemoveAll(s.path("archive"))); err != nil {
			return err
		}
	}
	return nil
}

// generate writes one change for each hundred ids of a range, in random order. Of ten, eight update,
// one deletes and one inserts a new id above all.
func (c *changeSet) generate(path string, first, count, above int) error {
	const spacing = 100
	r := rand.New(rand.NewPCG(2, 0))
	slots := r.Perm(max(count/spacing, 1))
	op := func(row int) string { return [10]string{"I", "D", "U", "U", "U", "U", "U", "U", "U", "U"}[(row+2)%10] }
	s := ordersWith(func(row int) int {
		switch op(row) {
		case "I":
			c.want.Inserted++
			return above + row
		case "D":
			c.want.Deleted++
		default:
			c.want.Updated++
		}
		return first + slots[row]*spacing + r.IntN(min(spacing, count))
	})
	s = withOp(c.kind.at(s, func(row int) int { return 2 + row }), op)
	c.path = path
	return s.generate(path, len(slots), 3)
}

// raceMerges has each program merge each set into a fresh copy of the site's table, in turn.
func (s site) raceMerges(sets ...changeSet) (lines []line, _ error) {
	programs := []string{"lakedrop"}
	if len(s.peers) > 0 {
		programs = append(programs, "delta-rs", "spark")
	}
	for _, set := range sets {
		costs, names := make([][]cost, len(programs)), slices.Clone(programs)
		for run := range s.runs {
			for i, program := range programs {
				// Spark gets another run only while it is near delta-rs.
				if run > 0 && program == "spark" && farBehind(typical(costs[i]), typical(costs[i-1])) {
					continue
				}
				err := s.inSite(set.kind.flow(), func(at site) error {
					if err := linkTree(s.path("table"), at.path("table")); err != nil {
						return err
					}
					spent, version, err := at.mergeWith(program, set)
					costs[i], names[i] = append(costs[i], spent), strings.TrimSpace(program+" "+version)
					return err
				})
				if err != nil {
					return nil, fmt.Errorf("%s: %w", program, err)
				}
			}
		}
		for i, name := range names {
			spent, changes := typical(costs[i]), set.want.Inserted+set.want.Updated+set.want.Deleted
			note := fmt.Sprintf("%.2f× lakedrop's time", float64(spent.wall)/float64(typical(costs[0]).wall))
			lines = append(lines, line{fmt.Sprintf("%d changes %s: %s", changes, set.what, name), spent, note})
		}
	}
	return lines, nil
}

// linkTree copies a table by hard links. No program changes a file of it in place.
func linkTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		switch target := filepath.Join(to, strings.TrimPrefix(path, from)); {
		case err != nil:
			return err
		case entry.IsDir():
			return os.Mkdir(target, 0o777)
		case entry.Name() == "_last_checkpoint":
			return nil
		default:
			return os.Link(path, target)
		}
	})
}

func (s site) mergeWith(program string, set changeSet) (spent cost, version string, err error) {
	changes, err := os.ReadFile(set.path)
	if err := errors.Join(err, os.WriteFile(s.path("landing", "changes.csv"), changes, 0o666)); err != nil {
		return cost{}, "", err
	}
	cmd := s.command("run", "--json")
	if program != "lakedrop" {
		python := installedPython(map[string]string{"delta-rs": "peer", "spark": "spark"}[program])
		cmd = exec.CommandContext(s.ctx, python, "-c", mergeScript, program, set.kind.name, s.path("table"), s.path("landing", "changes.csv"))
		cmd.Dir, cmd.Env = s.dir, withSpark()
	}
	var stdout bytes.Buffer
	if spent, err = measure(cmd, &stdout); err != nil {
		return cost{}, "", err
	}
	var got struct {
		merged
		Version   string
		Wall, CPU time.Duration
		Peak      int64
	}
	if err := json.Unmarshal(stdout.Bytes(), &got); err != nil || got.merged != set.want {
		return cost{}, "", fmt.Errorf("expected %+v, and got %s", set.want, stdout.Bytes())
	}
	if got.Wall > 0 {
		spent = cost{wall: got.Wall, cpu: got.CPU, peak: max(spent.peak, got.Peak)}
	}
	return spent, got.Version, nil
}
