package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

// line is one measurement of a scenario.
type line struct {
	what string
	cost
	note string
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f", float64(bytes)/1e6) }

func (c cost) cells() string {
	return fmt.Sprintf("%.3f\t%.2f\t%s", c.wall.Seconds(), c.cpu.Seconds(), megabytes(c.peak))
}

func printTable(rows []string) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprint(w, "\n"+strings.Join(rows, "\n")+"\n"); err != nil {
		return err
	}
	return w.Flush()
}

func printLines(name string, lines []line) error {
	rows := []string{name + "\tseconds\tCPU\tpeak MB\t"}
	for _, l := range lines {
		rows = append(rows, l.what+"\t"+l.cells()+"\t"+l.note)
	}
	return printTable(rows)
}

func (b *bench) reportRaces(races []race) error {
	if len(races) == 0 {
		return nil
	}
	rows := []string{"shape\tinput MB\tprogram\tseconds\tCPU\tpeak MB\tspeed\toutput MB\tsize\tfiles\trows"}
	for _, r := range races {
		peer, title := r.fastestPeer(), r.shape+"\t"+megabytes(r.inputBytes)
		for _, each := range r.results {
			rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%.2f×\t%s\t%.2f×\t%d\t%d", title, each.program, each.cells(),
				float64(peer.wall)/float64(each.wall), megabytes(each.bytes), float64(each.bytes)/float64(peer.bytes), each.files, each.rows))
			title = "\t"
		}
		rows = append(rows, fmt.Sprintf("\t\tread, write and sync only\t%.3f\t\t\t\t\t\t\t", r.floor.wall.Seconds()))
	}
	if err := printTable(rows); err != nil {
		return err
	}
	logarithms := 0.0
	for _, r := range races {
		logarithms += math.Log(r.speed())
	}
	worst := slices.MinFunc(races, func(a, b race) int { return cmp.Compare(a.speed(), b.speed()) })
	fmt.Printf("\nGeometric mean of %d shapes: %.2f×. The worst is %s, at %.2f×.", len(races), math.Exp(logarithms/float64(len(races))), worst.shape, worst.speed())
	fmt.Printf("\nMedian times and highest peak of %d runs. Speed and size are relative to the fastest peer.\n"+
		"lakedrop's time is the whole run, with fsync, commit and archive; a peer's is the conversion alone, after its imports.\n", b.runs)
	return nil
}
