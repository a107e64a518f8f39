package main

import (
	"fmt"
	"slices"
)

// trial is one run of a case, by the build that it is given.
type trial struct {
	what string
	run  func(build *bench) (cost, error)
}

// asEarlier returns the bench with the earlier build in this one's place.
func (b *bench) asEarlier() *bench {
	old := *b
	old.lakedrop = b.earlier
	return &old
}

// inTurns runs the trials in turn, so that a slow spell of the machine falls on all of them. It returns a
// line for each, and then those of the earlier build, which goes first in every other round.
func (b *bench) inTurns(trials ...trial) (lines []line, _ error) {
	builds := []*bench{b}
	if b.earlier != "" {
		builds = append(builds, b.asEarlier())
	}
	costs := make([]map[*bench][]cost, len(trials))
	for i := range costs {
		costs[i] = map[*bench][]cost{}
	}
	order := slices.Clone(builds)
	for range b.runs {
		for i, t := range trials {
			for _, build := range order {
				spent, err := t.run(build)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", t.what, err)
				}
				costs[i][build] = append(costs[i][build], spent)
			}
		}
		slices.Reverse(order)
	}
	for _, build := range builds {
		for i, t := range trials {
			l := line{what: t.what, cost: typical(costs[i][build])}
			if build != b {
				l.what += ", " + earlierBuild
				l.note = fmt.Sprintf("this build takes %.2f× its time, and %.2f× its CPU", float64(lines[i].wall)/float64(l.wall), float64(lines[i].cpu)/float64(l.cpu))
			}
			lines = append(lines, l)
		}
	}
	return lines, nil
}
