// Package iceberg describes the Iceberg metadata that may lie beside a Delta log, and finds its newest version.
// What writes it is in the package mirror, which a program links only if it needs it.
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// Home is the Iceberg table's location, below the Delta table's. Delta's vacuums pass over a folder that starts
	// with _, and whatever cleans up an Iceberg table's location finds neither the log nor a data file in it.
	Home = "_iceberg"
	// Dir holds the metadata, laid out as a Hadoop table's.
	Dir = Home + "/metadata"
	// Hint is the file in Dir that has the newest version's number, or for a moment an older one.
	Hint = "version-hint.text"
)

// ErrStopped means that the metadata cannot follow the table until somebody acts.
var ErrStopped = errors.New("the Iceberg metadata cannot follow the table")

// Version is one metadata file.
type Version struct {
	Number int64
	// URL is the file's, as engines spell it.
	URL string
	Metadata
}

// Options says how far a Mirror goes.
type Options struct {
	// Create makes the metadata of a table that has none.
	Create bool
	// Thorough takes nothing that the process has seen for granted, expires snapshots, and mends what a crash has left.
	Thorough bool
	DryRun   bool
}

// Mirror keeps the Iceberg metadata of the Delta table in a folder.
type Mirror interface {
	// Follow brings it up to a snapshot at least. It returns the newest version that it knows of, or nil, also with an error.
	Follow(ctx context.Context, table store.Folder, s *delta.Snapshot, o Options) (*Version, error)
	// Clean deletes the metadata's files that no reader has needed for a day, and reports whether it got through them.
	Clean(ctx context.Context, table store.Folder, o delta.VacuumOptions) (done bool, err error)
}

var linked Mirror

// Register is called by the mirror's package when it is imported.
func Register(m Mirror) { linked = m }

// Linked returns nil in a program without the mirror.
func Linked() Mirror { return linked }

// FileName is that of a version's metadata file in Dir.
func FileName(number int64) string { return fmt.Sprintf("v%d.metadata.json", number) }

var fileName = lazy.Compile(`^v([1-9]\d{0,17})\.metadata\.json$`)

// NumberOf is the reverse of FileName. It gives 0 for any other name.
func NumberOf(name string) (number int64) {
	if match := fileName.FindStringSubmatch(name); match != nil {
		number, _ = strconv.ParseInt(match[1], 10, 64) // The pattern admits nothing else.
	}
	return number
}

// URL spells the place of a file in Dir for other engines.
func URL(table store.Folder, name string) string { return table.Portable() + "/" + Dir + "/" + name }

// Newest finds the number of a table's newest metadata file, or 0, and the one that the hint has.
func Newest(ctx context.Context, table store.Folder) (number, hinted int64, _ error) {
	dir := table.Sub(Dir)
	text, err := dir.Get(ctx, Hint)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return 0, 0, err
	}
	hinted, _ = strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64) // The listing stands in for one that is damaged.
	if hinted > 0 {
		if number, err = LastFrom(ctx, dir, hinted); number > 0 || err != nil {
			return number, hinted, err
		}
	}
	for object, err := range dir.List(ctx, store.ListOptions{}) {
		if err != nil {
			return 0, 0, err
		}
		number = max(number, NumberOf(object.Key))
	}
	return number, hinted, nil
}

// LastFrom gives the last of the metadata files that follow each other from a number on, or 0 if that one is absent.
func LastFrom(ctx context.Context, dir store.Folder, first int64) (last int64, _ error) {
	for number := first; ; number++ {
		if _, found, err := dir.Find(ctx, FileName(number)); !found {
			return last, err
		}
		last = number
	}
}
