// Package changes makes seeded change logs, and says what a table has to hold once they are applied.
// It imports nothing of the product, so that it cannot share a mistake with it.
package changes

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// Op is what a change does to its key.
type Op string

// The operations, as a file spells them.
const (
	Insert Op = "I"
	Update Op = "U"
	Delete Op = "D"
)

// Values are the columns of a row other than its key and sequence. An empty Note is a null.
type Values struct {
	Amount int64
	Note   string
}

// Change is one line of a log. A deletion carries the values that it removes.
type Change struct {
	Op  Op
	Key int64
	Seq int64
	Values
}

// File is a part of a log. The newer of two files has both the higher name and the later time.
type File struct {
	Name     string
	Modified time.Time
	Changes  []Change
}

// Header names the columns of File.CSV.
const Header = "op,id,seq,amount,note"

// CSV is the file with its header.
func (f File) CSV() []byte {
	out := []byte(Header + "\n")
	for _, c := range f.Changes {
		out = fmt.Appendf(out, "%s,%d,%d,%d,%s\n", c.Op, c.Key, c.Seq, c.Amount, c.Note)
	}
	return out
}

// Shape says what log to make.
type Shape struct {
	Keys, Changes int
	// Files is the most files. None is empty, and no two have the same lines.
	Files int
	// Ties lets a change have the sequence of its key's last one.
	Ties bool
	// Scattered puts some changes into any file, at any line, and some into a second file too.
	// Otherwise the files, oldest first, are the log in its order.
	Scattered bool
}

// Log is a change log as its receiver gets it.
type Log struct {
	// Files has each file once, oldest first.
	Files []File
	// Deliveries has each file twice, in a random order.
	Deliveries []File
}

// Generate makes the log of a seed: inserts, updates, updates that change nothing, deletions and inserts of deleted keys.
func Generate(seed uint64, shape Shape) Log {
	random := rand.New(rand.NewPCG(seed, 0))
	parts := cut(random, write(random, shape), shape.Files)
	if shape.Scattered {
		scatter(random, parts)
	}
	var log Log
	start := time.Date(2024, time.March, 1, 0, 0, 0, 0, time.UTC)
	for _, part := range parts {
		same := func(f File) bool { return slices.Equal(f.Changes, part) }
		if len(part) == 0 || slices.ContainsFunc(log.Files, same) {
			continue
		}
		n := len(log.Files)
		log.Files = append(log.Files, File{Name: fmt.Sprintf("changes-%04d.csv", n), Modified: start.Add(time.Duration(n) * time.Minute), Changes: part})
	}
	log.Deliveries = slices.Concat(log.Files, log.Files)
	shuffle(random, log.Deliveries)
	return log
}

// write plays the source. Few values occur, so that a key often returns to ones that it had before.
func write(random *rand.Rand, shape Shape) []Change {
	log := make([]Change, 0, shape.Changes)
	last := map[int64]Change{}
	for i := range shape.Changes {
		next := Change{Op: Update, Key: 1 + random.Int64N(int64(shape.Keys)), Seq: int64(i + 1)}
		next.Values = Values{Amount: random.Int64N(3), Note: strings.Repeat("n", random.IntN(3))}
		before, seen := last[next.Key]
		switch dice := random.IntN(8); {
		case !seen || before.Op == Delete:
			next.Op = Insert
		case dice < 2:
			next.Op, next.Values = Delete, before.Values
		case dice < 4:
			next.Values = before.Values
		}
		if shape.Ties && seen && random.IntN(5) == 0 {
			next.Seq = before.Seq
		}
		last[next.Key] = next
		log = append(log, next)
	}
	return log
}

func cut(random *rand.Rand, log []Change, files int) [][]Change {
	ends := []int{len(log)}
	for range files - 1 {
		ends = append(ends, random.IntN(len(log)+1))
	}
	slices.Sort(ends)
	parts, from := make([][]Change, len(ends)), 0
	for i, end := range ends {
		parts[i], from = slices.Clone(log[from:end]), end
	}
	return parts
}

func scatter(random *rand.Rand, parts [][]Change) {
	log := make([][]Change, len(parts))
	for i, part := range parts {
		for _, c := range part {
			dice, other := random.IntN(10), random.IntN(len(parts))
			if dice >= 3 {
				log[i] = append(log[i], c)
			}
			if dice <= 3 {
				log[other] = append(log[other], c)
			}
		}
	}
	for i, part := range log {
		shuffle(random, part)
		parts[i] = part
	}
}

func shuffle[T any](random *rand.Rand, list []T) {
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}
