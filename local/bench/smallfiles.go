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

// smallFiles shows whether the cost of a file grows with the number that wait. Each site is kept to
// the end, since a file system may be slower for a while after many deletions.
func (b *bench) smallFiles() ([]line, error) {
	counts := []int{b.scaled(300), b.scaled(3000)}
	trials, commits := make([]trial, len(counts)), make([][]int, len(counts))
	for i, count := range counts {
		trials[i] = trial{fmt.Sprintf("%d files", count), func(build *bench) (spent cost, err error) {
			err = build.inKeptSite(tableFlow(".", orders), func(s site) error {
				if err := s.dropSmallFiles(count); err != nil {
					return err
				}
				spent, err = s.run(expected{outcome: "processed", files: count, loadedInEach: smallFileRows})
				if entries, _ := filepath.Glob(s.path("table", "_delta_log", "*.json")); build == b {
					commits[i] = append(commits[i], len(entries))
				}
				return err
			})
			return spent, err
		}}
	}
	lines, err := b.inTurns(trials...)
	if err != nil {
		return nil, err
	}
	for i := range counts {
		lines[i].note = fmt.Sprintf("%d commits", median(commits[i]))
	}
	lines[1].note += fmt.Sprintf(", %.1f× the time", float64(lines[1].wall)/float64(lines[0].wall))
	return lines, nil
}
