package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

//go:embed alter.py
var alterScript string

// alteration has each program give a column another type, in a fresh copy of the table.
func (b *bench) alteration() (lines []line, err error) {
	perFile, programs := max(b.scaled(10*fullRows)/mergeFiles, 1), []string{"lakedrop"}
	if len(b.peers) > 0 {
		programs = append(programs, "delta-rs")
	}
	rows, costs, names := perFile*mergeFiles, make([][]cost, len(programs)), make([]string, len(programs))
	err = b.inSite(tableFlow(".", orders), func(base site) error {
		err := base.loadRanges(perFile, plainMerge)
		for run := 0; run < b.runs*len(programs) && err == nil; run++ {
			i := run % len(programs)
			err = b.inSite(tableFlow(".", orders), func(s site) error {
				if err := linkTree(base.path("table"), s.path("table")); err != nil {
					return err
				}
				spent, version, err := s.alterWith(programs[i], rows)
				costs[i], names[i] = append(costs[i], spent), strings.TrimSpace(programs[i]+" "+version)
				return err
			})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		note := fmt.Sprintf("%.2f× lakedrop's time", float64(typical(costs[i]).wall)/float64(typical(costs[0]).wall))
		lines = append(lines, line{fmt.Sprintf("%d rows: %s", rows, name), typical(costs[i]), note})
	}
	return lines, nil
}

func (s site) alterWith(program string, rows int) (spent cost, version string, err error) {
	const wider = "decimal(38,6)"
	cmd := s.command("alter", "bench", "--type", "order_id="+wider, "--json")
	if program != "lakedrop" {
		cmd = exec.CommandContext(s.ctx, installedPython("peer"), "-c", alterScript, s.path("table"), wider)
	}
	var stdout bytes.Buffer
	if spent, err = measure(cmd, &stdout); err != nil {
		return cost{}, "", fmt.Errorf("%s: %w", program, err)
	}
	var got struct {
		Rows      int `json:"rows_rewritten"`
		Version   string
		Wall, CPU time.Duration
	}
	if err := json.Unmarshal(stdout.Bytes(), &got); err != nil || got.Rows != rows {
		return cost{}, "", fmt.Errorf("expected %s to rewrite %d rows, and got %s", program, rows, &stdout)
	}
	if got.Wall > 0 {
		spent.wall, spent.cpu = got.Wall, got.CPU
	}
	return spent, got.Version, nil
}
