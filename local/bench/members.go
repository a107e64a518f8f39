package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
)

const membersFlow = `flows:
  bench:
    source: {url: ./landing}
    format: {members: '.*'}
    table: {url: ./table, missing_columns: warn}
`

// driftingMembers loads a zip in which each member brings a column of its own.
func (b *bench) driftingMembers() (lines []line, err error) {
	for _, count := range []int{b.scaled(198), b.scaled(1980)} {
		packed, err := driftingZip(count)
		if err != nil {
			return nil, err
		}
		var costs []cost
		for range b.runs {
			err := b.inSite(membersFlow, func(s site) error {
				if err := os.WriteFile(s.path("landing", "all.zip"), packed, 0o666); err != nil {
					return err
				}
				spent, err := s.run(expected{outcome: "processed", files: 1, loadedInEach: count})
				costs = append(costs, spent)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
		lines = append(lines, line{what: fmt.Sprintf("%d members", count), cost: typical(costs)})
	}
	lines[1].note = growth(lines[0].cost, lines[1].cost)
	return lines, nil
}

func driftingZip(members int) ([]byte, error) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := range members {
		member, err := w.Create(fmt.Sprintf("%d.csv", i))
		if err != nil {
			return nil, err
		}
		if _, err := fmt.Fprintf(member, "id,c%d\n%d,%d\n", i, i, i); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return packed.Bytes(), err
}
