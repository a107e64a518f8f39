// Package dms reads the CSV and Parquet files that AWS Database Migration Service writes to S3. It takes the
// Op column off them, and gives each row its place: the full load first, then the changes by file and line.
package dms

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

// A full load's parts are counted in hexadecimal. A change file has the time of its writing, to a fraction of a second.
var (
	loadName   = lazy.Compile(`^(?i:LOAD([0-9A-F]{1,16}))(\.|$)`)
	changeName = lazy.Compile(`^(\d{8})-(\d{6})(\d{0,6})(?:[-_](\d{1,6}))?(\.|$)`)
	dateFolder = lazy.Compile(`(?:^|/)(\d{2,10}(?:[-_/]\d{2,4}){0,3})$`)
)

// place is what a file's name says.
type place struct {
	fullLoad bool
	// change is that of a row which deletes nothing.
	change input.Change
}

// Named reports whether a file has a name that DMS gives.
func Named(name string) bool {
	_, err := placeOf(name)
	return err == nil
}

func padded(digits string, width int) string { return strings.Repeat("0", width-len(digits)) + digits }

func placeOf(name string) (place, error) {
	dir, base := path.Split(strings.ReplaceAll(name, `\`, "/"))
	if part := loadName().FindStringSubmatch(base); part != nil {
		return place{fullLoad: true, change: input.Change{Sequence: []byte("0-" + padded(strings.ToUpper(part[1]), 16) + "-"), ByLine: true}}, nil
	}
	if strings.HasPrefix(base, "CDC_TXN") {
		return place{}, input.Refuse("DMS has written the changes of all its tables to this file, as it does under PreserveTransactions: turn that off, so that each table has files of its own")
	}
	part := changeName().FindStringSubmatch(base)
	if part != nil {
		fraction := (part[3] + "000000")[:6]
		if written, err := time.Parse("20060102150405.000000", part[1]+part[2]+"."+fraction); err == nil {
			sequence := "2-" + part[1] + part[2] + fraction + "-" + padded(part[4], 6) + rankOfFolder(dir, written) + "-"
			return place{change: input.Change{Sequence: []byte(sequence), ByLine: true, Micros: written.UnixMicro()}}, nil
		}
	}
	return place{}, input.Refuse("its name is none that DMS gives, such as LOAD00000001.csv or 20260131-235959123.csv, and only that can tell its place among the changes: " +
		"keep DMS's names, and leave other files out with source.filter")
}

// rankOfFolder orders two files of one name. Date folders go by the time of the commit, so a file that is
// written after midnight may have a twin, with earlier changes, in the folder of the day before.
func rankOfFolder(dir string, written time.Time) string {
	folder := dateFolder().FindStringSubmatch(strings.TrimSuffix(dir, "/"))
	if folder == nil {
		return "1"
	}
	digits := strings.NewReplacer("-", "", "_", "", "/", "").Replace(folder[1])
	// These are the choices of DatePartitionSequence.
	if slices.ContainsFunc([]string{"20060102", "2006010215", "200601", "01200602", "02012006"}, func(layout string) bool { return strings.HasSuffix(digits, written.Format(layout)) }) {
		return "1"
	}
	return "0"
}
