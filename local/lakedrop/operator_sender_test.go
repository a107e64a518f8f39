package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// The sender of the operator's test, and what is true of its files. It knows nothing of lakedrop's code.

// rowVersions has a number for each row's id, which goes up whenever the sender changes the row.
type rowVersions map[int]int

func (r rowVersions) ids() []int { return slices.Sorted(maps.Keys(r)) }

// covers reports whether r has all of other's rows, and none of them older.
func (r rowVersions) covers(other rowVersions) bool {
	return !slices.ContainsFunc(other.ids(), func(id int) bool { return r[id] < other[id] })
}

func (r rowVersions) meets(other rowVersions) bool {
	return slices.ContainsFunc(other.ids(), func(id int) bool { return r[id] > 0 })
}

// flaw is what keeps a file from loading.
type flaw string

const (
	flawless flaw = ""
	// These are the sender's faults.
	badValue  flaw = "a bad value"
	badValues flaw = "only bad values"
	cutShort  flaw = "cut short"
	emptyFile flaw = "empty"
	// With these the file is as it should be, and needs a setting.
	oneDayFirst flaw = "one date with the day first"
	daysFirst   flaw = "dates with the day first"
	latin       flaw = "in windows-1252"
	backslashN  flaw = `\N for null`
	moreColumns flaw = "a new column"
)

var flaws = []flaw{badValue, badValue, badValue, badValues, badValues, cutShort, emptyFile, oneDayFirst, daysFirst, latin, backslashN, moreColumns}

func (f flaw) isFault() bool {
	return f == badValue || f == badValues || f == cutShort || f == emptyFile
}

type sentFile struct {
	name string
	rows rowVersions
	flaw flaw
	// bad is the row that a flaw of one row is in.
	bad int
	// state is what the page has last said of it.
	state string
}

func (f *sentFile) text() string {
	text := "id,shop,day,version,note"
	if f.flaw == moreColumns {
		text += ",extra"
	}
	for _, id := range f.rows.ids() {
		day, version, note := "2026-04-03", fmt.Sprint(f.rows[id]), "ok"
		switch hit := id == f.bad; {
		case f.flaw == badValues, f.flaw == badValue && hit:
			version = "v" + version
		case f.flaw == daysFirst, f.flaw == oneDayFirst && hit:
			day = "03/04/2026"
		case f.flaw == latin && hit:
			note = "caf\xe9"
		case f.flaw == backslashN && hit:
			note = `\N`
		case f.flaw == moreColumns:
			note += ",x"
		}
		text += fmt.Sprintf("\n%d,%d,%s,%s,%s", id, id/100, day, version, note)
	}
	switch f.flaw {
	case emptyFile:
		return ""
	case cutShort:
		return text[:strings.LastIndex(text, ",2026")]
	default:
		return text + "\n"
	}
}

// habit is what a sender's files mean.
type habit int

const (
	// newRows sends each row once, corrections sends all of a file's rows again under its name.
	newRows habit = iota
	corrections
	everything
	// wholeShops sends all rows of some shops, and changes some rows.
	wholeShops
	changes
)

type sender struct {
	*rand.Rand
	habit habit
	// oneName says that it calls each day's file export.csv.
	oneName bool
	// today is its own data, and sent its files in their order.
	today rowVersions
	sent  []*sentFile
	// orders are the files that it has been asked for, and has yet to send.
	orders []order
}

type order struct {
	about *sentFile
	fill  func() *sentFile
}

// newName has no digits, which could pass for a date or the number of a part.
func (s *sender) newName() string {
	return fmt.Sprintf("%c%c.csv", 'a'+len(s.sent)/26, 'a'+len(s.sent)%26)
}

func (s *sender) current(ids []int) rowVersions {
	rows := rowVersions{}
	for _, id := range ids {
		rows[id] = s.today[id]
	}
	return rows
}

func shop(n int) []int { return []int{n*100 + 11, n*100 + 23, n*100 + 37, n*100 + 52} }

// next is the sender's daily file.
func (s *sender) next() *sentFile {
	var ids []int
	switch s.habit {
	case newRows, corrections:
		ids = shop(10 + len(s.sent))
	case everything:
		ids = shop(10)
	case wholeShops:
		ids = slices.Compact(slices.Sorted(slices.Values(append(shop(10+s.IntN(3)), shop(10+s.IntN(3))...))))
	case changes:
		ids = append(shop(10), shop(11)...)
		s.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
		ids = ids[:3]
	}
	for _, id := range ids {
		s.today[id]++
	}
	if s.oneName {
		return &sentFile{name: "export.csv", rows: s.current(ids)}
	}
	return &sentFile{name: s.newName(), rows: s.current(ids)}
}

// again is a file that the sender sends once more by itself: corrected if it has that habit, or as it was.
func (s *sender) again() *sentFile {
	last := s.sent[len(s.sent)-1]
	if s.habit != corrections || len(last.rows) < len(shop(0)) {
		if !last.rows.covers(s.current(last.rows.ids())) {
			return s.next()
		}
		return new(*last)
	}
	if earlier := s.sent[s.IntN(len(s.sent))]; !s.oneName && len(earlier.rows) == len(shop(0)) {
		last = earlier
	}
	ids := last.rows.ids()
	s.today[ids[s.IntN(len(ids))]]++
	return s.spoil(&sentFile{name: last.name, rows: s.current(ids)})
}

// spoil gives a file a flaw, as often as not.
func (s *sender) spoil(f *sentFile) *sentFile {
	if ids := f.rows.ids(); s.IntN(2) == 0 {
		f.flaw, f.bad = flaws[s.IntN(len(flaws))], ids[s.IntN(len(ids))]
	}
	return f
}

// ask takes an operator's request, to the letter. listed are the rows that came with it. It is false for words that it does not know.
func (s *sender) ask(words string, about *sentFile, listed []int) bool {
	var fill func() *sentFile
	says := func(text string) bool { return strings.Contains(words, text) }
	switch {
	case says("today's values of its keys, under a new name"), says("have the rows that are to change sent as a new file"):
		fill = func() *sentFile { return &sentFile{name: s.newName(), rows: s.current(about.rows.ids())} }
	case says("again under the same name, with today's rows"), says("again under the same name, with any corrections since"):
		fill = func() *sentFile { return &sentFile{name: about.name, rows: s.current(about.rows.ids())} }
	case says("only the rejected rows, mended, under a new name"), says("have only its other rows sent"):
		rows := maps.Clone(about.rows)
		maps.DeleteFunc(rows, func(id, _ int) bool { return !slices.Contains(listed, id) })
		if len(rows) == 0 {
			return true
		}
		fill = func() *sentFile { return &sentFile{name: s.newName(), rows: rows} }
	case says("send all of it again under the same name"):
		fill = func() *sentFile { return &sentFile{name: about.name, rows: about.rows} }
	default:
		return false
	}
	// It does not send the same thing twice because it was asked twice.
	if !slices.ContainsFunc(s.orders, func(o order) bool { return o.about.name == about.name && maps.Equal(o.about.rows, about.rows) }) {
		s.orders = append(s.orders, order{about, fill})
	}
	return true
}

// isSo says whether a case that advice names is that of a file. named is the first other file that the reason names,
// and table what has loaded. known is false for words that it does not know.
func (s *sender) isSo(when string, f, named *sentFile, table rowVersions) (so, known bool) {
	corrected := func(loaded bool) bool {
		return slices.ContainsFunc(s.sent[slices.Index(s.sent, f)+1:], func(l *sentFile) bool {
			return l.name == f.name && l.rows.covers(f.rows) && l.text() != f.text() &&
				(l.state == "reject" && !loaded || (l.state == "processed" || l.state == "partial") && loaded)
		})
	}
	for start, so := range map[string]bool{
		"a later file that has loaded is a correction":  corrected(true),
		"a later file that is rejected is a correction": corrected(false),
		"the file is as it should be":                   !f.flaw.isFault(),
		"the fault is in the file":                      f.flaw.isFault(),
		"the values are right":                          false,
		"its rejected rows are not needed":              table.covers(f.rows),
		"the table is right without it":                 table.covers(f.rows),
		"it repeats an earlier file of its name":        table.meets(f.rows),
		"it corrects that file":                         named != nil && f.rows.covers(named.rows),
		"its rows are new":                              !table.meets(f.rows),
		"only its other rows are new":                   false,
		"files of one name always bring new rows":       false,
		"each file always takes the place":              !s.oneName && named != nil && f.rows.covers(named.rows),
		"it is a copy":                                  table.covers(f.rows),
		"it is, ":                                       f.flaw == cutShort,
		"it is whole":                                   false,
		"rows may leave out their last fields":          false,
		"a database wrote the file":                     true,
		"it means null":                                 true,
		"it is text":                                    false,
		"the file is in windows-1252":                   f.flaw == latin,
		"it is in another encoding":                     false,
		"they are to be kept":                           true,
		"they are to be left out":                       true,
		"equal files":                                   false,
		"it is an older file, corrected":                !f.rows.covers(table.of(f.rows)),
		"its changes are the newest":                    f.rows.covers(table.of(f.rows)),
		"a file's changes always are":                   false,
		"the values have gone back to those":            false,
		"the earlier file was only sent again":          true,
		"this file is to stand in place of the newer":   false,
	} {
		if strings.HasPrefix(when, start) {
			return so, true
		}
	}
	return false, false
}

// of returns the rows of r that other has too.
func (r rowVersions) of(other rowVersions) rowVersions {
	both := maps.Clone(r)
	maps.DeleteFunc(both, func(id, _ int) bool { return other[id] == 0 })
	return both
}
