package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

const (
	// mostCauses bounds the causes that are told apart. The rest are counted as otherCauses.
	mostCauses  = 1000
	otherCauses = "other causes"
)

var (
	position = lazy.Compile(`\b(line|row|record) \d+`)
	// particular is a word that differs from file to file: a count, a date, an id or a path.
	particular = lazy.Compile(`\S*(\d|/|\\)\S*`)
	// commonestCause is how the reason of a file with rejected rows ends.
	commonestCause = lazy.Compile(`(?s); in (\d+) (?:row|case)s?, (.*)`)
)

// pattern is the same for the reasons that different files give for one fault.
func pattern(reason string) string { return particular.ReplaceAllString(reason, "#") }

// shared keeps the words that two reasons of one pattern have in common.
func shared(a, b string) string {
	words, others := strings.Split(a, " "), strings.Split(b, " ")
	for i := range min(len(words), len(others)) {
		if words[i] != others[i] {
			words[i] = "…"
		}
	}
	return strings.Join(words, " ")
}

// Cause counts the rows that were rejected for one cause, and the files that have any. Files that
// were rejected as a whole have no rows.
type Cause struct {
	Cause string `json:"cause"`
	Rows  int64  `json:"rows"`
	Files int64  `json:"files"`

	// lost counts those of the files of which nothing loaded.
	lost     int64
	lastFile fileKey
}

type fileKey struct {
	flow string
	ledger.Key
}

// Weight is how much harm the cause does. It goes by files, since one that is rejected as a whole
// has no count of rows, and a file of which nothing loaded counts twice.
func (c Cause) Weight() int64 { return c.Files + c.lost }

// Causes groups rejected rows.
type Causes map[string]*Cause

// Add counts a row of that attempt. An attempt's rows must come together.
func (c Causes) Add(e ledger.Entry, row ledger.RejectedRow) {
	if RejectedWhole(e) {
		text := position.ReplaceAllString(Unanswered(e).Reason, "a $1")
		c.count(e, pattern(text), text, 0)
	} else {
		c.count(e, row.Cause, row.Cause, 1)
	}
}

// AddUnstored counts an attempt whose rows are no longer to be had, by the cause that its reason names.
func (c Causes) AddUnstored(e ledger.Entry) {
	text, rows := "rejected rows that are no longer stored", e.RowsRejected
	if found := commonestCause.FindStringSubmatch(e.Reason); found != nil {
		text = found[2]
		rows, _ = strconv.ParseInt(found[1], 10, 64) // It is a count that lakedrop wrote.
	}
	c.count(e, text, text, rows)
}

func (c Causes) count(e ledger.Entry, key, text string, rows int64) {
	cause := c.find(key, text)
	cause.Rows += rows
	if file := (fileKey{e.Flow, e.Key()}); file != cause.lastFile {
		cause.Files, cause.lastFile = cause.Files+1, file
		if e.Outcome == ledger.Reject {
			cause.lost++
		}
	}
}

func (c Causes) find(key, text string) *Cause {
	if c[key] == nil && len(c) >= mostCauses {
		key, text = otherCauses, otherCauses
	}
	if c[key] == nil {
		c[key] = &Cause{Cause: text}
	}
	if cause := c[key]; cause.Cause != text {
		cause.Cause = shared(cause.Cause, text)
	}
	return c[key]
}

// merge adds the counts of other files.
func (c Causes) merge(other Causes) {
	for key, counted := range other {
		cause := c.find(key, counted.Cause)
		cause.Rows, cause.Files, cause.lost = cause.Rows+counted.Rows, cause.Files+counted.Files, cause.lost+counted.lost
	}
}

// Commonest returns all causes, the weightiest first.
func (c Causes) Commonest() []*Cause {
	return slices.SortedFunc(maps.Values(c), func(a, b *Cause) int {
		return cmp.Or(cmp.Compare(b.Weight(), a.Weight()), cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.Cause, b.Cause))
	})
}

// Blockage is the files of a backlog that one cause blocks at one step. The first stands for all.
type Blockage []Pending

// Blockages groups the blocked files of the backlog, the oldest cause first.
func (s *Status) Blockages() (all []Blockage) {
	places := map[string]int{}
	for _, file := range s.Backlog {
		if !file.Blocked {
			continue
		}
		key := string(file.Step) + " " + pattern(strings.ReplaceAll(file.Reason, s.name(file.Source), "/"))
		if _, known := places[key]; !known {
			places[key], all = len(all), append(all, nil)
		}
		all[places[key]] = append(all[places[key]], file)
	}
	return all
}
