package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
)

// lineCounter counts the lines that are written to it.
type lineCounter int

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// listing shows how lakedrop list grows with a folder tree, of 1,000 files to a folder.
func (b *bench) listing() (lines []line, err error) {
	for _, count := range []int{b.scaled(10_000), b.scaled(100_000)} {
		var costs []cost
		err := b.inSite(tableFlow(".", orders), func(s site) error {
			for i := range count {
				dir := s.path("landing", fmt.Sprint(i/1000))
				if err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(fmt.Sprintf("%s/%d.csv", dir, i), []byte("x"), 0o666)); err != nil {
					return err
				}
			}
			for range b.runs {
				var listed lineCounter
				spent, err := measure(s.command("list", "--flow", "bench", "--format", "jsonl"), &listed)
				if err != nil {
					return err
				}
				if int(listed) != count {
					return fmt.Errorf("lakedrop listed %d files of %d", listed, count)
				}
				costs = append(costs, spent)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		lines = append(lines, line{what: fmt.Sprintf("%d files", count), cost: typical(costs)})
	}
	lines[1].note = fmt.Sprintf("%.1f× the time", float64(lines[1].wall)/float64(lines[0].wall))
	return lines, nil
}
