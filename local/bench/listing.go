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
func (b *bench) listing() ([]line, error) {
	var trials []trial
	for _, count := range []int{b.scaled(10_000), b.scaled(100_000)} {
		err := b.inKeptSite(tableFlow(".", orders), func(s site) error {
			for i := range count {
				dir := s.path("landing", fmt.Sprint(i/1000))
				if err := errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(fmt.Sprintf("%s/%d.csv", dir, i), []byte("x"), 0o666)); err != nil {
					return err
				}
			}
			trials = append(trials, trial{fmt.Sprintf("%d files", count), func(build *bench) (cost, error) { return site{bench: build, dir: s.dir}.list(count) }})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	lines, err := b.inTurns(trials...)
	if err != nil {
		return nil, err
	}
	lines[1].note = fmt.Sprintf("%.1f× the time", float64(lines[1].wall)/float64(lines[0].wall))
	return lines, nil
}

// list times lakedrop list, which has to find that many files.
func (s site) list(count int) (cost, error) {
	var listed lineCounter
	spent, err := measure(s.command("list", "--flow", "bench", "--format", "jsonl"), &listed)
	if err == nil && int(listed) != count {
		err = fmt.Errorf("lakedrop listed %d files of %d", listed, count)
	}
	return spent, err
}
