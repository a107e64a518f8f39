package convert

import (
	"path"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// maxStrayBytes bounds the text that is kept of a file's stray lines.
const maxStrayBytes = 8 << 20

// Strays are the lines that an output has skipped, and that no other output's format.lines matches.
// One of them may still be another's header.
type Strays struct {
	Rows RowSet
	// Listed are the first of them.
	Listed []Stray
	bytes  int
}

// Stray is one such line.
type Stray struct {
	Reject
	id   int64
	part int
}

const strayReason = "no output takes the line: see to their format.lines"

func (s *Strays) add(row input.Row, member string, hidden bool) {
	s.Rows.add(row.ID)
	stray := Stray{Reject: Reject{Line: row.Line, Member: member, Reason: strayReason, Cause: strayReason}, id: row.ID, part: -1}
	if !hidden {
		stray.Raw = input.Clip(row.Raw, maxStoredRaw)
	}
	s.list(stray)
}

func (s *Strays) list(stray Stray) {
	if len(s.Listed) < input.MaxStoredRejects && s.bytes < maxStrayBytes {
		s.Listed, s.bytes = append(s.Listed, stray), s.bytes+len(stray.Raw)
	}
}

// addPart takes in those of a delivery's part.
func (s *Strays) addPart(number int, part *Part, own Strays) error {
	text, err := own.Rows.MarshalText()
	s.Rows.setPart(number, string(text))
	for _, stray := range own.Listed {
		stray.Part, stray.part = part, number
		s.list(stray)
	}
	return err
}

// Common returns the lines that two outputs which read the same members have both skipped.
func (s Strays) Common(other Strays) Strays {
	common := Strays{Rows: s.Rows.Without(s.Rows.Without(other.Rows))}
	within, part := &common.Rows, -1
	for _, stray := range s.Listed {
		if stray.part != part {
			within, _ = common.Rows.ofPart(stray.part) // It has just been made.
			part = stray.part
		}
		if within.Has(stray.id) {
			common.list(stray)
		}
	}
	return common
}

// checkShared finds a file that is of another kind than an output picks its rows from.
func (l *load) checkShared() error {
	format, kind := l.Format, l.file.kind
	if format.Sharing == nil || l.file.archive == unpack.ZipArchive || l.file.archive == unpack.TarArchive {
		return nil
	}
	if format.Sheet+format.Sheets != "" && kind != config.Workbook && typeByName(l.Name) != config.Workbook {
		return input.RefuseAbsent("the file is no workbook, and so has no sheets")
	}
	return l.file.CheckLone(path.Base(l.Path))
}
