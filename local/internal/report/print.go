package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/verify"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// printedPending is how many files of a backlog a terminal is given.
const printedPending = 5

// PrintAll gives each healthy flow one line, unless all are wanted in full. The others follow, so that they stay on the screen.
func PrintAll(p *term.Printer, statuses []*Status, now time.Time, inFull bool) {
	var troubled []*Status
	for _, s := range statuses {
		if inFull || s.Verdict().Urgency > Calm || s.Waiting > 0 {
			troubled = append(troubled, s)
		} else {
			s.printLine(p, now)
		}
	}
	for i, s := range troubled {
		if i > 0 || len(troubled) < len(statuses) {
			p.Printf("\n")
		}
		s.Print(p, now)
	}
	printOverview(p, statuses)
}

func (s *Status) printLine(p *term.Printer, now time.Time) {
	var more string
	if s.Last != nil {
		more = fmt.Sprintf("; last file %s; %s", distance(s.Last.Time, now), term.Count(s.Files.Files(), "file"))
		if s.Files.RowsLoaded > 0 {
			more += " and " + term.Count(s.Files.RowsLoaded, "row")
		}
		more += " since " + s.Since
	}
	if !s.Due.IsZero() {
		more += "; next due " + distance(s.Due, now)
	}
	p.Printf("%s: %s%s\n", term.Cell{Text: s.Flow, Style: term.Bold}, term.Cell{Text: s.progress(), Style: term.Green}, more)
}

// Print shows the status to a person.
func (s *Status) Print(p *term.Printer, now time.Time) {
	worst := s.Verdict()
	verdict := term.Cell{Text: worst.Verdict, Style: [...]term.Style{term.Green, term.Yellow, term.Yellow, term.Red}[worst.Urgency]}
	if worst.Urgency == Wrong {
		verdict.Text = s.progress() + ", with " + worst.Verdict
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
	if s.Late {
		line("late", "%s", term.Cell{Text: "a file was due at " + moment(s.LateSince, now), Style: term.Red})
	} else if !s.Due.IsZero() {
		line("next due", "%s", moment(s.Due, now))
	}
	if s.OpenRejects > 0 {
		line("rejects", "%s not dealt with%s: see %s", term.Count(s.OpenRejects, "file"), s.FromEarlier(), s.spell.Command("rejects", "--flow", s.Flow))
	}
	if s.LeftOut > 0 {
		line("left out", "%s", term.Count(s.LeftOut, "file"))
	}
	if s.Postponed > 0 {
		line("postponed", "%s, the oldest since %s", term.Count(s.Postponed, "notification"), moment(s.PostponedSince, now))
	}
	if s.Last == nil {
		line("last file", "none yet")
	} else {
		line("last file", "%s: %s, %s", p.Path(s.Last.Source), term.Outcome(s.LastState()), moment(s.Last.Time, now))
	}
	if s.Files.Files() == 0 {
		line("files", "none since %s", s.Since)
	} else {
		line("files", "%s since %s: %s", term.Number(s.Files.Files()), s.Since, byOutcome(s.Files))
	}
	if s.Files.RowsLoaded+s.Files.RowsRejected > 0 {
		line("rows", "%s loaded, %s rejected", term.Number(s.Files.RowsLoaded), term.Number(s.Files.RowsRejected))
	}
	s.printTrouble(p, now)
}

func (s *Status) printTrouble(p *term.Printer, now time.Time) {
	if problem := s.OtherSourceError(); problem != "" {
		p.Printf("\n  %s\n", term.Cell{Text: sourceErrorTitle, Style: term.Red})
		p.Paragraph(indent, term.Cell{Text: problem})
	}
	if len(s.Damaged) > 0 {
		p.Printf("\n  %s\n", term.Cell{Text: damageTitle(s), Style: term.Red})
		for _, text := range firstOf(s.Damaged, printedPending) {
			p.Paragraph(indent, term.Cell{Text: text})
		}
		p.Paragraph(indent, term.Cell{Text: damageRemedy})
	}
	if s.Failure != nil {
		p.Printf("\n  %s\n", term.Cell{Text: failureTitle(s.Failure, now), Style: term.Red})
		p.Paragraph(indent, term.Cell{Text: s.Failure.Error})
		if remedy := s.failureRemedy(); remedy != "" {
			p.Paragraph(indent, term.Cell{Text: remedy})
		}
	}
	s.printUnpublished(p, now)
	named := s.printBlocked(p, now) + s.printWaiting(p)
	if left := s.Waiting - named; left > 0 {
		p.Printf("  … and %s; --json and --html name more\n", term.Count(left, "more file"))
	}
	for i, file := range firstOf(s.LeftOutFiles, min(s.overlooked, printedPending)) {
		if i == 0 {
			p.Printf("\n")
		}
		p.Printf("  %s, changed %s, is left out: %s\n", term.Cell{Text: p.Path(file.Source), Style: term.Bold}, distance(file.Modified, now), file.Reason)
	}
}

// printBlocked prints each cause once, and returns how many files it has accounted for.
func (s *Status) printBlocked(p *term.Printer, now time.Time) (files int) {
	for _, group := range firstOf(s.Blockages(), printedPending) {
		file, name := group[0], p.Path(group[0].Source)
		files += len(group)
		if len(group) > 1 {
			name += " and " + term.Count(len(group)-1, "more file")
		}
		p.Printf("\n  %s: %s at %s since %s\n", term.Cell{Text: name, Style: term.Bold},
			term.Cell{Text: "blocked", Style: term.Red}, file.Step, moment(file.Since, now))
		p.Paragraph(indent, term.Cell{Text: file.Reason})
		p.Paragraph(indent, term.Cell{Text: file.Remedy})
		if !file.NextTry.IsZero() {
			p.Printf(indent+"Next try: %s.\n", nextTry(file.NextTry, now))
		}
	}
	return files
}

func (s *Status) printWaiting(p *term.Printer) (files int) {
	waiting := firstOf(s.Backlog[min(s.Blocked, len(s.Backlog)):], printedPending)
	var rows [][]term.Cell
	for _, file := range waiting {
		awaited := string(file.Step)
		if file.forSender {
			awaited = "its sender"
		} else if file.Reason != "" {
			awaited = "another file"
		}
		rows = append(rows, term.Cells("  "+file.Since.Format(time.DateTime), awaited, p.Path(file.Source)))
	}
	if len(rows) > 0 {
		p.Printf("\n")
		p.Table([]term.Column{{Title: "  SINCE (UTC)", Whole: true}, {Title: "WAITS FOR"}, {Title: "FILE", KeepEnd: true}}, rows)
	}
	for _, file := range waiting {
		if file.Reason != "" {
			p.Paragraph("  ", term.Cell{Text: p.Path(file.Source) + ": " + file.Reason})
		}
	}
	if overdue := s.overdue(); len(overdue) > 0 {
		p.Paragraph("  ", term.Cell{Text: p.Path(overdue[0].Source) + " has waited for over a day. " + overdue[0].Remedy})
	}
	return len(waiting)
}

// printOverview ends the statuses of several flows with those in which someone has to act.
func printOverview(p *term.Printer, statuses []*Status) {
	urgent := AtLeast(Wrong, statuses)
	if len(statuses) < 2 || len(urgent) == 0 {
		return
	}
	p.Printf("\nAction is needed in %s of %s:\n", term.Number(len(urgent)), term.Count(len(statuses), "flow"))
	for _, s := range urgent {
		var details []string
		for _, trouble := range s.Troubles() {
			details = append(details, trouble.Detail)
		}
		p.Printf("  %s: %s\n", term.Cell{Text: s.Flow, Style: term.Bold}, strings.Join(details, ", "))
	}
}

const (
	indent           = "    "
	sourceErrorTitle = "The source could not be read, so more files may be waiting"
	damageRemedy     = "Restore each from a backup. Or forget that attempt: delete the file of the same name under records/, and then this one."
)

// FromEarlier says how many of the open rejects are older than the totals, if any are.
func (s *Status) FromEarlier() string {
	if s.earlier.Files() == 0 {
		return ""
	}
	return fmt.Sprintf(", %s of them from before %s", term.Number(s.earlier.Files()), s.Since)
}

// OtherSourceError is SourceError, unless the flow's own listing has failed in the same words.
func (s *Status) OtherSourceError() string {
	if s.Failure != nil && s.Failure.Error == s.SourceError {
		return ""
	}
	return s.SourceError
}

func (s *Status) failureRemedy() string {
	switch s.Failure.Step {
	case string(ledger.Reload), verify.Step:
		return "" // Its error ends with the command.
	case flow.Configuration:
		return "The flow takes no file where it lacks this value. A secret is read again by itself; a variable needs a new start."
	}
	return "Mend the cause. Each listing tries again, and so does " + s.spell.Command("run") + "."
}

func (s *Status) lastLoaded(now time.Time) string {
	const remedy = " If none is waiting, rejected or left out, ask the sender."
	if s.survey.LastLoaded.IsZero() {
		return "History shows none that has loaded." + remedy
	}
	return "The last one loaded at " + moment(s.survey.LastLoaded, now) + "." + remedy
}

func damageTitle(s *Status) string {
	return "The figures lack " + term.Count(len(s.Damaged), "damaged line") + " of history"
}

func failureTitle(failure *ledger.Failure, now time.Time) string {
	return fmt.Sprintf("The flow's %s step failed at %s", failure.Step, moment(failure.Time, now))
}

// byOutcome gives "3 processed, 1 reject", or nothing.
func byOutcome(t ledger.Totals) string {
	var parts []string
	for _, state := range ledger.States {
		if n := t.Of(state); n > 0 {
			parts = append(parts, term.Number(n)+" "+string(state))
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
