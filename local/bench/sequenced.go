package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
)

// mergeKind is a way to apply the changes. Its name is what merge.py is told.
type mergeKind struct {
	name, keys string
	// loaded is the sequence of the table's rows, or 0 if they have none.
	loaded int
}

var (
	plainMerge = mergeKind{name: "merge", keys: "mode: merge"}
	remembered = mergeKind{"sequenced", "mode: merge\n      sequence_by: seq", 1}
	versioned  = mergeKind{"history", "mode: history\n      sequence_by: seq", 1}
)

// at gives orders a sequence, if the kind has one.
func (k mergeKind) at(s shape, sequence func(row int) int) shape {
	if k.loaded > 0 {
		s.columns = append(slices.Clip(s.columns), column{"seq", "long", func(out []byte, _ *rand.Rand, row int) []byte {
			return strconv.AppendInt(out, int64(sequence(row)), 10)
		}})
	}
	return s
}

func (k mergeKind) flow() string {
	return strings.Replace(tableFlow(".", k.at(orders, nil)), "      columns:\n", "      "+k.keys+
		"\n      keys: [order_id]\n      delete_when: \"op = 'D'\"\n      columns:\n        - {name: op, type: string, store: false}\n", 1)
}

func withOp(s shape, op func(row int) string) shape {
	s.columns = append(slices.Clip(s.columns), column{"op", "string", func(out []byte, _ *rand.Rand, row int) []byte { return append(out, op(row)...) }})
	return s
}

func (b *bench) remembered() ([]line, error) { return b.sequenced(remembered) }
func (b *bench) versions() ([]line, error)   { return b.sequenced(versioned) }

func (b *bench) sequenced(kind mergeKind) (lines []line, err error) {
	perFile := b.scaled(10*fullRows) / mergeFiles
	err = b.inSite(kind.flow(), func(base site) error {
		all, rows := changeSet{what: "scattered", kind: kind}, perFile*mergeFiles
		err := errors.Join(base.loadRanges(perFile, kind), all.generate(base.path("scattered.csv"), 0, rows, rows))
		if err == nil && kind == remembered {
			all.what += fmt.Sprintf(", with %d deletions remembered", rows/20)
			err = base.rememberDeletions(2*rows, rows/20)
		}
		if err == nil {
			lines, err = base.raceMerges(all)
		}
		return err
	})
	return lines, err
}

// rememberDeletions deletes ids that the table lacks, in ten files. Their sequences lie among those of the changes, so a merge has to read them all.
func (s site) rememberDeletions(first, count int) error {
	const files = 10
	for n := range files {
		deletions := withOp(remembered.at(ordersWith(func(row int) int { return first + row*files + n }), func(row int) int { return 2 + row }), func(int) string { return "D" })
		err := deletions.generate(s.path("landing", fmt.Sprintf("deleted-%d.csv", n)), count/files, uint64(n))
		if err == nil {
			_, err = s.run(expected{outcome: "processed", files: 1, loadedInEach: count / files})
		}
		if err := errors.Join(err, os.RemoveAll(s.path("archive"))); err != nil {
			return err
		}
	}
	return nil
}
