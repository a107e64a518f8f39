package main

import (
	"fmt"
	"os"
	"strings"
)

// copyPiece is the length of the text that the copied file repeats.
const copyPiece = 1000

// largeCopy shows that a copy flow streams.
func (b *bench) largeCopy() ([]line, error) {
	size := (b.scaled(2e9) + copyPiece - 1) / copyPiece * copyPiece
	return b.inTurns(trial{fmt.Sprintf("one file of %s MB", megabytes(int64(size))), func(build *bench) (cost, error) { return build.copyOnce(size) }})
}

func (b *bench) copyOnce(size int) (spent cost, err error) {
	err = b.inSite(copyFlow("./delivered"), func(s site) (err error) {
		if err := repeat(s.path("landing", "large.bin"), "", strings.Repeat("x", copyPiece), size); err != nil {
			return err
		}
		if spent, err = s.run(expected{outcome: "processed", files: 1}); err != nil {
			return err
		}
		info, err := os.Stat(s.path("delivered", "large.bin"))
		if err == nil && info.Size() != int64(size) {
			return fmt.Errorf("the copy has %d bytes of %d", info.Size(), size)
		}
		return err
	})
	return spent, err
}
