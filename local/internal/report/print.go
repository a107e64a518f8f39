package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// printedPending is how many files of a backlog a terminal is given.
const printedPending = 5

// Print shows the status to a person.
func (s *Status) Print(p *term.Printer, now time.Time) {
	words, alarming := s.Verdict()
	verdict := term.Cell{Text: words, Style: term.Green}
	if alarming {
		verdict.Style = term.Red
	}
	p.Printf("%s: %s\n", term.Cell{Text: s.Flow, Style: term.Bold}, verdict)
	line := func(label, format string, args ...any) {
		p.Printf("  %-11s"+format+"\n", append([]any{label}, args...)...)
	}
	if s.Waiting == 0 {
		line("waiting", "none")
	} else {
		line("waiting", "%s, the oldest since %s", term.Count(s.Waiting, "file"), moment(s.WaitingSince, now))
	}
	if s.Blocked > 0 {
		line("blocked", "%s", term.Cell{Text: term.Count(s.Blocked, "file"), Style: term.Red})
	}
	if s.Postponed > 0 {
		line("postponed", "%s, the oldest since %s", term.Count(s.Postponed, "notification"), moment(s.PostponedSince, now))
	}
	if s.Last == nil {
		line("last file", "none yet")
	} else {
		line("last file", "%s: %s, %s", p.Path(s.Last.Source), term.Outcome(s.Last.Outcome), moment(s.Last.Time, now))
	}
	if s.Totals.Files() == 0 {
		line("files", "none since %s", s.Since)
	} else {
		line("files", "%s since %s: %s", term.Number(s.Totals.Files()), s.Since, byOutcome(s.Totals))
	}
	if s.Totals.RowsLoaded+s.Totals.RowsRejected > 0 {
		line("rows", "%s loaded, %s rejected", term.Number(s.Totals.RowsLoaded), term.Number(s.Totals.RowsRejected))
	}
	s.printTrouble(p, now)
}

func (s *Status) printTrouble(p *term.Printer, now time.Time) {
	const indent = "    "
	// What failed the flow's own listing has usually failed ours too, and is said once.
	if s.SourceError != "" && (s.Failure == nil || s.Failure.Error != s.SourceError) {
		p.Printf("\n  %s\n", term.Cell{Text: sourceErrorTitle, Style: term.Red})
		p.Paragraph(indent, term.Cell{Text: s.SourceError})
	}
	if s.Failure != nil {
		p.Printf("\n  %s\n", term.Cell{Text: failureTitle(s.Failure, now), Style: term.Red})
		p.Paragraph(indent, term.Cell{Text: s.Failure.Error})
		p.Paragraph(indent, term.Cell{Text: failureRemedy})
	}
	shown := s.Backlog[:min(len(s.Backlog), printedPending)]
	var rows [][]term.Cell
	for _, file := range shown {
		if !file.Blocked {
			rows = append(rows, term.Cells("  "+file.Since.Format(time.DateTime), string(file.Step), p.Path(file.Source)))
			continue
		}
		p.Printf("\n  %s: %s at %s since %s\n", term.Cell{Text: p.Path(file.Source), Style: term.Bold},
			term.Cell{Text: "blocked", Style: term.Red}, file.Step, moment(file.Since, now))
		p.Paragraph(indent, term.Cell{Text: file.Reason})
		p.Paragraph(indent, term.Cell{Text: file.Remedy})
		if !file.NextTry.IsZero() {
			p.Printf(indent+"Next try: %s.\n", nextTry(file.NextTry, now))
		}
	}
	if len(rows) > 0 {
		p.Printf("\n")
		p.Table([]term.Column{{Title: "  SINCE (UTC)", Whole: true}, {Title: "WAITS FOR"}, {Title: "FILE", KeepEnd: true}}, rows)
	}
	if left := s.Waiting - len(shown); left > 0 {
		p.Printf("  … and %s; --json and --html name more\n", term.Count(left, "more file"))
	}
}

const (
	sourceErrorTitle = "The source could not be read, so more files may be waiting"
	failureRemedy    = "Mend the cause. Each listing tries again, and so does lakedrop run."
)

func failureTitle(failure *ledger.Failure, now time.Time) string {
	return fmt.Sprintf("The flow's %s step failed at %s", failure.Step, moment(failure.Time, now))
}

// byOutcome gives "3 processed, 1 reject", or nothing.
func byOutcome(t ledger.Totals) string {
	var parts []string
	outcomes := []ledger.Outcome{ledger.Processed, ledger.Partial, ledger.Reject, ledger.Duplicate, ledger.Skipped}
	for i, n := range []int64{t.Processed, t.Partial, t.Reject, t.Duplicate, t.Skipped} {
		if n > 0 {
			parts = append(parts, term.Number(n)+" "+string(outcomes[i]))
		}
	}
	return strings.Join(parts, ", ")
}

const minuteLayout = "2006-01-02 15:04"

// moment gives a time, and how far from now it is.
func moment(at, now time.Time) string {
	return at.UTC().Format(minuteLayout) + " UTC (" + distance(at, now) + ")"
}

func distance(at, now time.Time) string {
	var length string
	switch gap := now.Sub(at).Abs(); {
	case gap < time.Minute:
		return "just now"
	case gap < 2*time.Hour:
		length = term.Count(int(gap.Minutes()), "minute")
	case gap < 2*day:
		length = term.Count(int(gap.Hours()), "hour")
	default:
		length = term.Count(int(gap/day), "day")
	}
	if at.After(now) {
		return "in " + length
	}
	return length + " ago"
}

func nextTry(at, now time.Time) string {
	if at.Sub(now) < time.Minute {
		return "with the next listing"
	}
	return moment(at, now)
}
