package main

import (
	"fmt"
	"strings"
)

// badInput shows that memory stays bounded on the worst files.
func (b *bench) badInput() ([]line, error) {
	// At any scale, the line has to be past the limit on a record.
	allBad, size := orders, max(b.scaled(1e9), 50e6)
	allBad.badEvery = 1
	rows, err := b.reject(fmt.Sprintf("%d bad rows", b.rows), func(path string) error { return allBad.generate(path, b.rows, 1) })
	if err != nil {
		return nil, err
	}
	endless, err := b.reject(fmt.Sprintf("a line of %s MB", megabytes(int64(size))), func(path string) error {
		return repeat(path, "order_id,note\n1,", strings.Repeat("no end ", 100), size)
	})
	return []line{rows, endless}, err
}

func (b *bench) reject(what string, write func(path string) error) (line, error) {
	l := line{what: what, note: "rejected"}
	err := b.inSite(tableFlow(".", orders), func(s site) (err error) {
		if err := write(s.path("landing", orders.file)); err != nil {
			return err
		}
		l.cost, err = s.run(expected{outcome: "reject", files: 1})
		return err
	})
	return l, err
}
