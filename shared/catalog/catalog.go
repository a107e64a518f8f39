// Package catalog is what lakedrop needs of a catalog in which a table has a name. Each kind has a package below
// this one, and is linked by importing that.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/store"
)

// These two, and store.ErrDenied, are the failures that another try does not mend.
var (
	// ErrTaken means that the name is that of something else, which stays as it is.
	ErrTaken = errors.New("the name is taken")
	// ErrRefused means that the catalog, or this program, cannot do what was asked.
	ErrRefused = errors.New("refused")
)

// Lasting reports whether somebody has to act on a failure.
func Lasting(err error) bool {
	return errors.Is(err, ErrTaken) || errors.Is(err, ErrRefused) || errors.Is(err, store.ErrDenied)
}

// Table is what an entry is to say.
type Table struct {
	// Location is the Delta table's folder, as other engines spell it.
	Location string
	// Delta is nil only for Examine, while there is no table.
	Delta *delta.Snapshot
	// Mirrored says that the flow keeps Iceberg metadata. Iceberg is its newest version, or nil if there is none yet.
	Mirrored bool
	Iceberg  *iceberg.Version
	// Work is the work area. Examine is given none.
	Work store.Folder
}

// Catalog keeps one table's entries. Its methods are called one at a time in a process, but race with other processes.
// No error holds a secret.
type Catalog interface {
	// Sync makes the entries, and their schema if need be, or brings them in step. It never takes one back to an older version.
	Sync(ctx context.Context, t Table) error
	// Examine tries the sign-in, the name and as many rights as it can without changing anything, and says what it found.
	Examine(ctx context.Context, t Table) (string, error)
}

// Opener makes no request. It is given the entry of stores that applies to the table.
type Opener func(ctx context.Context, c config.Catalog, table store.Settings) (Catalog, error)

var openers = map[config.CatalogType]Opener{}

// Register is called by a kind's package when it is imported.
func Register(kind config.CatalogType, open Opener) { openers[kind] = open }

// Open is the Opener of all kinds that are linked.
func Open(ctx context.Context, c config.Catalog, table store.Settings) (Catalog, error) {
	if openers[c.Type] == nil {
		return nil, errUnlinked(c.Type)
	}
	return openers[c.Type](ctx, c, table)
}

func errUnlinked(kind config.CatalogType) error {
	return fmt.Errorf("%w: this function was built without %s: pack it again with this configuration", ErrRefused, kind)
}

// SamePlace reports whether two URLs name one folder, in any engine's spelling.
func SamePlace(a, b string) bool {
	parse := func(url string) (store.Location, bool) {
		if rest, onDisk := strings.CutPrefix(url, "file:"); onDisk {
			url = "/" + strings.TrimLeft(rest, "/")
		}
		at, err := store.Parse(url)
		return at, err == nil
	}
	one, oneParsed := parse(a)
	other, otherParsed := parse(b)
	key, within := one.Rel(other)
	return oneParsed && otherParsed && within && key == ""
}

// Taken is the ErrTaken of a name that leads to another place.
func Taken(name, place string) error {
	// Another's URL may have a signature.
	place, _, _ = strings.Cut(place, "?")
	return fmt.Errorf("%w: %s leads to %q, and is left as it is: give the catalog another name or schema", ErrTaken, name, place)
}
