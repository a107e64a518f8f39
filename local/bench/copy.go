package main

import (
	"fmt"
	"os"
	"strings"
)

// largeCopy shows that a copy flow streams.
func (b *bench) largeCopy() ([]line, error) {
	const piece = 1000
	size := (b.scaled(2e9) + piece - 1) / piece * piece
	l := line{what: fmt.Sprintf("one file of %s MB", megabytes(int64(size)))}
	err := b.inSite(copyFlow("./delivered"), func(s site) (err error) {
		if err := repeat(s.path("landing", "large.bin"), "", strings.Repeat("x", piece), size); err != nil {
			return err
		}
		if l.cost, err = s.run(expected{outcome: "processed", files: 1}); err != nil {
			return err
		}
		info, err := os.Stat(s.path("delivered", "large.bin"))
		if err == nil && info.Size() != int64(size) {
			return fmt.Errorf("the copy has %d bytes of %d", info.Size(), size)
		}
		return err
	})
	return []line{l}, err
}
