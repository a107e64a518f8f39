package main

import (
	"bytes"
	"fmt"
	"os"
)

// verification checks files that have really been loaded: first without the summaries of history, and then with them.
func (b *bench) verification() ([]line, error) {
	return b.atTwoSizes(100_000, func(files int) (stages []stage, _ error) {
		err := b.inSite(tableFlow(".", orders), func(s site) error {
			if err := s.dropSmallFiles(files); err != nil {
				return err
			}
			if _, err := s.run(expected{outcome: "processed", files: files, loadedInEach: smallFileRows}); err != nil {
				return err
			}
			if err := os.RemoveAll(s.path("work", "v1", "totals")); err != nil {
				return err
			}
			for _, what := range []string{"the first verify of %d files", "verify %d files again"} {
				var stdout bytes.Buffer
				forgetPeak()
				spent, err := measure(s.command("verify", "--json"), &stdout)
				if err != nil {
					return err
				}
				if want := fmt.Sprintf(`"ok":true,"files":%d,`, files); !bytes.Contains(stdout.Bytes(), []byte(want)) {
					return fmt.Errorf("expected %s and got %s", want, &stdout)
				}
				stages = append(stages, stage{what, spent})
			}
			return nil
		})
		return stages, err
	})
}
