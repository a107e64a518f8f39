package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
)

// stage is one timed command of a case that is run at two sizes.
type stage struct {
	what string
	cost
}

// atTwoSizes runs a case at a tenth of its full size and at all of it.
func (b *bench) atTwoSizes(full int, run func(size int) ([]stage, error)) (lines []line, _ error) {
	sizes := []int{b.scaled(full / 10), b.scaled(full)}
	costs, order := map[string]*[2][]cost{}, []string{}
	for i := range 2 * b.runs {
		stages, err := run(sizes[i%2])
		if err != nil {
			return nil, err
		}
		for _, s := range stages {
			if costs[s.what] == nil {
				costs[s.what], order = &[2][]cost{}, append(order, s.what)
			}
			costs[s.what][i%2] = append(costs[s.what][i%2], s.cost)
		}
	}
	for _, what := range order {
		small, large := typical(costs[what][0]), typical(costs[what][1])
		lines = append(lines, line{what: fmt.Sprintf(what, sizes[0]), cost: small}, line{fmt.Sprintf(what, sizes[1]), large, growth(small, large)})
	}
	return lines, nil
}

func tableWith(s shape, keys ...string) string {
	return strings.Replace(tableFlow(".", s), "      columns:\n", "      "+strings.Join(keys, "\n      ")+"\n      columns:\n", 1)
}

// send drops small files. The ids of each start within those of the one before.
func (s site) send(files, version int) error {
	for n := range files {
		err := ordersWith(func(row int) int { return n*(smallFileRows-2) + row }).
			generate(s.path("landing", fmt.Sprintf("orders-%05d.csv", n)), smallFileRows, uint64(version*files+n))
		if err != nil {
			return err
		}
	}
	return nil
}

// reports times a command that must print so many lines with an outcome.
func (s site) reports(outcome string, count int, args ...string) (cost, []byte, error) {
	var stdout bytes.Buffer
	spent, err := measure(s.command(append(args, "--json")...), &stdout)
	if got := bytes.Count(stdout.Bytes(), []byte(`"outcome":"`+outcome+`"`)); err == nil && got != count {
		err = fmt.Errorf("%s reported %d files as %s, not %d", args[0], got, outcome, count)
	}
	return spent, stdout.Bytes(), err
}

// mergedFiles shows whether a merge costs more for those that the table has seen.
func (b *bench) mergedFiles() ([]line, error) {
	return b.atTwoSizes(2000, func(files int) (stages []stage, _ error) {
		err := b.inSite(tableWith(orders, "mode: merge", "keys: [order_id]"), func(s site) error {
			err := s.send(files, 0)
			spent, _, runErr := s.reports("processed", files, "run")
			stages = []stage{{"%d merged files", spent}}
			return errors.Join(err, runErr)
		})
		return stages, err
	})
}

// replacedPartitions does so for files that each bring a partition, and replace that of the one before.
func (b *bench) replacedPartitions() ([]line, error) {
	return b.atTwoSizes(2000, func(files int) (stages []stage, _ error) {
		byID := orders
		byID.partitionBy = orders.columns[0].Name
		err := b.inSite(tableWith(byID, "mode: replace_partitions")+"    accept: [manifest]\n", func(s site) (err error) {
			for n := 0; n < files && err == nil; n++ {
				err = ordersWith(func(row int) int { return n + row%2 }).generate(s.path("landing", fmt.Sprintf("orders-%05d.csv", n)), smallFileRows, uint64(n))
			}
			spent, _, runErr := s.reports("processed", files, "run")
			stages = []stage{{"%d files under replace_partitions", spent}}
			return errors.Join(err, runErr)
		})
		return stages, err
	})
}

// correctedFiles does so for a correction of each of a table's files, and for their reload.
func (b *bench) correctedFiles() ([]line, error) {
	return b.atTwoSizes(1500, func(files int) (stages []stage, _ error) {
		err := b.inSite(tableWith(orders, "resend: replace"), func(s site) error {
			var corrected cost
			for version := range 2 {
				err := s.send(files, version)
				if err == nil {
					corrected, _, err = s.reports("processed", files, "run")
				}
				if err != nil {
					return err
				}
			}
			reloaded, _, err := s.reports("processed", files, "reload", "--since", "1d")
			stages = []stage{{"%d corrections", corrected}, {"reload --since of %d corrections", reloaded}}
			return err
		})
		return stages, err
	})
}

// manyKeys updates every row of a table, in another order than the table's, with more keys than fit in memory.
func (b *bench) manyKeys() ([]line, error) {
	const stride, noteBytes = 1_000_003, 100
	keyed := func(id func(row int) int, wide bool) shape {
		s := ordersWith(id)
		s.columns = append(slices.Clip(s.columns[:1]), column{"amount", "long", func(out []byte, r *rand.Rand, _ int) []byte { return strconv.AppendInt(out, r.Int64N(1000), 10) }})
		if wide {
			s.columns = append(s.columns, column{"note", "string", func(out []byte, r *rand.Rand, _ int) []byte {
				return append(out, strings.Repeat(fmt.Sprintf("%020d", r.Uint64()), noteBytes/20)...)
			}})
		}
		return s
	}
	return b.atTwoSizes(4*fullRows, func(keys int) (stages []stage, _ error) {
		whole := keyed(func(row int) int { return row }, true)
		config := tableWith(whole, "mode: merge", "keys: [order_id]", "repeated_keys: last", "missing_columns: warn")
		err := b.inSite(config, func(s site) error {
			merge := func(what, name string, rows shape) (id string, err error) {
				if err := rows.generate(s.path("landing", name), keys, uint64(len(stages))); err != nil {
					return "", err
				}
				forgetPeak()
				spent, stdout, err := s.reports("processed", 1, "run")
				if updated := fmt.Sprintf(`"rows_updated":%d,`, keys); err == nil && what != "" && !bytes.Contains(stdout, []byte(updated)) {
					err = fmt.Errorf("expected %s and got %s", updated, stdout)
				}
				_, rest, _ := strings.Cut(string(stdout), `"id":"`)
				id, _, _ = strings.Cut(rest, `"`)
				stages = append(stages, stage{what, spent})
				return id, errors.Join(err, os.RemoveAll(s.path("archive")))
			}
			scattered := func(row int) int { return row * stride % keys }
			if _, err := merge("", "1.csv", whole); err != nil {
				return err
			}
			id, err := merge("a merge of %d keys", "2.csv", keyed(scattered, true))
			if err != nil {
				return err
			}
			undone, _, err := s.reports("undone", 1, "undo", id)
			if stages = append(stages[1:], stage{"the undo of %d", undone}); err == nil {
				_, err = merge("%d that lack a wide column", "3.csv", keyed(scattered, false))
			}
			return err
		})
		return stages, err
	})
}
