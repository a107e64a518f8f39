package unpack

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// MaxMembers is the most entries in an archive, with folders and those that are left out.
const MaxMembers = 10_000

var errTooManyMembers = input.Refuse("the archive is past the limit of %d members: split it", MaxMembers)

// entry is a file, folder or link in an archive.
type entry struct {
	name string
	mode fs.FileMode
	size int64
	open func(context.Context) (io.ReadCloser, error)
}

// Member is a file in an archive, or a sheet of a workbook. It can be read only during the call that gets it.
type Member struct {
	*Source
	// Name is text, never a path.
	Name string
	// Number is its place among all entries, from 1, so that no setting changes it.
	Number int
	// Sheet is the place, from 1, of a sheet whose workbook is the member.
	Sheet int
}

// Members gives visit each member that format.members takes, in the archive's order. kind is
// ZipArchive or TarArchive. One that isData is taken in any case, as ORDERS.CSV is by .*\.csv.
// A refusal of visit's is given the member's name.
func (s *Source) Members(ctx context.Context, kind Kind, isData func(name string) bool, visit func(Member) error) error {
	wanted, err := s.Format.MemberPattern()
	if err != nil {
		return err
	}
	anyCase, err := regexp.Compile("(?i)" + wanted.String())
	if err != nil {
		return err
	}
	takersOf, err := sharers(s.Format.Sharing)
	if err != nil {
		return err
	}
	entries := s.zipEntries
	if kind == TarArchive {
		entries = s.tarEntries
	}
	var leftOut []string
	var hashes []string
	number, taken, room := 0, map[string]bool{}, s.room()
	err = entries(ctx, func(e entry) error {
		if number++; number > MaxMembers {
			return errTooManyMembers
		}
		name := memberName(e.name)
		skipped := e.mode.IsDir() || isHidden(name) || !wanted.MatchString(name) && (!isData(name) || !anyCase.MatchString(name))
		if skipped && !e.mode.IsDir() && !isHidden(name) {
			leftOut = append(leftOut, input.Clip([]byte(name), 100))
		}
		takers := takersOf(name)
		switch {
		case takers != nil && len(takers.Members) == 0 && isData(name) && !e.mode.IsDir() && !isHidden(name):
			return input.Refuse("no output takes the member %s: give it an output, or have it left out of the archive", input.Quote(name))
		case e.size > room && (!skipped || kind == TarArchive):
			return errTooLarge
		case skipped && kind == TarArchive:
			room -= e.size // It has to be read past.
			return nil
		case skipped:
			return nil
		case len(name) > maxMemberName:
			return input.Refuse("the name of member %s is past the limit of %d bytes", input.Quote(name), maxMemberName)
		case !e.mode.IsRegular():
			return input.Refuse("member %s is a link or a device: send the file itself, or leave it out with format.members", input.Quote(name))
		case taken[name]:
			return input.Refuse("the archive has two members named %s: make it afresh, with one", input.Quote(name))
		}
		taken[name] = true
		m := Member{Source: s.inner(e.size, e.open), Name: name, Number: number}
		defer m.Close()
		m.limit, m.Format.Sharing = room, takers
		err := cmp.Or(s.Unpacks(s.room()-room+e.size), ctx.Err())
		if err == nil {
			err = m.Explain(ctx, visit(m))
		}
		room, hashes = room-max(e.size, m.unpacked), append(hashes, m.contentHash)
		return Within("member", name, err)
	})
	switch {
	case err != nil || len(taken) > 0:
		s.contentHash = joinHashes(hashes)
		return err
	case len(leftOut) == 0:
		return input.Refuse("the archive has no files, or only hidden ones")
	}
	return input.RefuseAbsent("format.members matches the whole name of no member; the archive has %s", input.QuoteAll(leftOut))
}

// Within has a refusal or a question say which member or sheet it is about.
func Within(what, name string, err error) error {
	if asked := input.Asked(err); asked != nil {
		named := *asked
		named.Evidence = what + " " + input.Quote(name) + ": " + asked.Evidence
		return input.Advise(&named, input.Advice(err)...)
	}
	if reason := input.Reason(err); reason != "" {
		return input.Advise(input.Refuse("%s %s: %s", what, input.Quote(name), reason), input.Advice(err)...)
	}
	return err
}

const maxMemberName = 1024

// memberName has forward slashes, whichever system made the archive, and no ./ in front.
func memberName(name string) string {
	name = strings.ToValidUTF8(strings.ReplaceAll(name, `\`, "/"), "\uFFFD")
	for strings.HasPrefix(name, "./") {
		name = name[2:]
	}
	return name
}

// isHidden also knows what Windows hides by an attribute: Explorer's files, and the lock of an open workbook.
func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.EqualFold(part, "Thumbs.db") || strings.EqualFold(part, "desktop.ini") || strings.HasPrefix(part, "~$") ||
			part == "__MACOSX" || strings.HasPrefix(part, ".") && part != "." && part != ".."
	})
}
