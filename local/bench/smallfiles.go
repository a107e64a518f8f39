package main

import (
	"fmt"
	"path/filepath"
)

const smallFileRows = 10

// dropSmallFiles fills the landing folder with files that all differ.
func (s site) dropSmallFiles(count int) error {
	for i := range count {
		if err := orders.generate(s.path("landing", fmt.Sprintf("orders-%05d.csv", i)), smallFileRows, uint64(i)); err != nil {
			return err
		}
	}
	return nil
}

// smallFiles shows whether the cost of a file grows with the number that wait. The two sizes take
// turns, since a file system may be slower for a while after many deletions.
func (b *bench) smallFiles() (lines []line, err error) {
	counts := []int{b.scaled(300), b.scaled(3000)}
	costs, commits := make([][]cost, len(counts)), make([][]int, len(counts))
	for range b.runs {
		for i, count := range counts {
			err := b.inSite(tableFlow(".", orders), func(s site) error {
				if err := s.dropSmallFiles(count); err != nil {
					return err
				}
				spent, err := s.run(expected{outcome: "processed", files: count, loadedInEach: smallFileRows})
				entries, _ := filepath.Glob(s.path("table", "_delta_log", "*.json"))
				costs[i], commits[i] = append(costs[i], spent), append(commits[i], len(entries))
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	for i, count := range counts {
		lines = append(lines, line{what: fmt.Sprintf("%d files", count), cost: typical(costs[i]), note: fmt.Sprintf("%d commits", median(commits[i]))})
	}
	lines[1].note += fmt.Sprintf(", %.1f× the time", float64(lines[1].wall)/float64(lines[0].wall))
	return lines, nil
}
