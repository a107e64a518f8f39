package report

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/functions/target/keyed"
	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

var (
	// History keeps a reason as text only. One that a setting can mend names that setting.
	namesSetting = lazy.Compile(`\b(format|source|table|reject|copy)\.[a-z]|new_columns|missing_columns|max_shrink|take_over|` +
		`(give|make|declare) the columns?\b|make it a |column's (format|from)|leave it out of the table`)
	// A reason that asks for the file again is not the setting's fault, even if it names one, unless it says to set it.
	needsNewFile = lazy.Compile(`file is empty|cut short|damaged|checksum|is broken|never closed|past the limit|send (it|the file) again`)
	saysToSet    = lazy.Compile(`\bset format\.[a-z]`)
	saysToResend = lazy.Compile(`^have (?:all of )?(?:it|the file) sent(?: again)?(.*)`)
	namesCommand = lazy.Compile(`\b(undo|replay|dismiss)\b`)
	breaksRule   = lazy.Compile(`\b(minimum|maximum|allowed|pattern|required)\b`)
)

// Speller spells commands with the flags that lead them to the same configuration and flow.
type Speller interface {
	Command(args ...string) string
	// On spells a command that acts on one file. A replay or a load gets the flags of the entry's Given.
	On(e ledger.Entry, verb string, flags ...string) string
	// Answer is a term.Answerer.
	Answer(answer question.Answer, files []ledger.Entry) []term.Step
}

// Advice says what to do about the file. Each step is safe to follow to the letter, also after more files have come.
// Steps that start with "If" are alternatives.
func (f *File) Advice(ctx context.Context, spell Speller) []term.Step {
	switch s := f.Standing; {
	case s.State == ledger.Replaced:
		return []term.Step{{Text: fmt.Sprintf("A later file (%s) has taken its place, so nothing is left to do.", s.ReplacedBy)}}
	case s.State == ledger.Dismissed:
		return []term.Step{{Text: "It has been dismissed, so nothing is left to do."}}
	case s.State == ledger.Skipped && strings.Contains(f.Reason, "replay --force"):
		return term.If("this file is to stand in place of the newer one", run(spell.On(f.Entry, "replay", "--force")))
	case !s.Open():
		return nil
	case kinds.Describe(f.flow.Flow).InPlace:
		return term.Next(term.Step{Text: "mend the file or the configuration, and run", Lines: []string{spell.Command("run")}})
	}
	a := adviser{File: f, spell: spell, given: f.Entry, record: &ledger.Record{}}
	// Without the records the advice is still given, from the flow's settings.
	if records, _ := f.flow.Ledger.Records(ctx, f.ID); len(records) >= f.Attempt {
		a.record = records[f.Attempt-1]
		// Whatever it was to replace, it has, or the answer has not done.
		a.given.Given = a.record.Given
		a.given.Given.Resend = ""
		if ended, err := f.flow.Ledger.History(ctx, records[len(records)-1].Key); ended == nil && err == nil {
			return term.Next(term.Step{Text: "it is under way again, so see what it waits for", Lines: []string{spell.Command("status", "--flow", f.Flow)}})
		}
	}
	return a.steps(ctx)
}

// adviser is what is known of one open reject.
type adviser struct {
	*File
	spell Speller
	// record is that of its entry, and given the entry with all that a command had said of the file.
	record *ledger.Record
	given  ledger.Entry
}

func run(command string) term.Step { return term.Step{Text: "run", Lines: []string{command}} }

func (a adviser) dismiss() term.Step { return run(a.spell.On(a.Entry, "dismiss")) }

func (a adviser) asks(keys ...question.Key) bool {
	return a.Question != nil && slices.Contains(keys, a.Question.Key)
}

func (a adviser) steps(ctx context.Context) []term.Step {
	var choices []term.Step
	if a.takesTurns() && !a.asks(question.OrderBy, question.Duplicates) && a.overtaken(ctx) {
		return append([]term.Step{{Text: "Newer changes have been applied, which its rows could set back."}}, term.Next(a.sendTodaysValues(ctx)...)...)
	}
	if older, found := a.olderReject(ctx); found {
		text := fmt.Sprintf("deal first with the older file %s, which is rejected too and which this one has to follow", older.Order.Path)
		return term.Next(term.Step{Text: text, Lines: []string{a.spell.On(ledger.Entry{ID: older.ID, Flow: a.Flow}, "rejects")}})
	}
	notes := a.ofNamesakes()
	lost := a.flow.Source != nil && a.lost(ctx)
	resend, setting := a.sendAgain(ctx), a.changeSetting()
	if len(notes) > 0 {
		notes = append(notes, term.Step{Text: "Otherwise:"})
	}
	switch {
	case a.asks(question.Resend) && !lost && a.write() == nil && a.flow.Ordered():
		choices = append([]term.Step{{Text: "The flow now decides that by itself."}}, term.Next(run(a.spell.On(a.given, "replay")))...)
	case a.Question != nil && !lost:
		choices = term.Answers(a.Question, a.answerer(resend), []ledger.Entry{a.Entry})
	case a.Question == nil && RejectedWhole(a.Entry) && namesCommand.MatchString(a.Reason):
		choices = term.Next(term.Step{Text: "do as the reason says"})
	case a.Question == nil && !lost && len(a.alterTable()) > 0:
		choices = a.alterTable()
		if setting.Text != "" {
			choices = append(term.If("the file is as it should be", setting), choices...)
		}
		choices = append(choices, term.If("the fault is in the file", resend...)...)
	case a.Question == nil && setting.Text == "":
		choices = append([]term.Step{{Text: "The fault is in the file."}}, term.Next(resend...)...)
	case lost:
		choices = append([]term.Step{{Text: "The file is no longer kept, so it cannot be read again."}}, term.Next(resend...)...)
	default:
		choices = append(term.If("the file is as it should be", setting), term.If("the fault is in the file", resend...)...)
	}
	dismiss := a.dismiss()
	if !slices.ContainsFunc(choices, func(s term.Step) bool { return slices.Equal(s.Lines, dismiss.Lines) }) {
		choices = append(choices, term.If("its rejected rows are not needed", dismiss)...)
	}
	return append(notes, choices...)
}

// ofNamesakes gives the cases in which the file's rows have come under its name before, or since.
func (a adviser) ofNamesakes() (steps []term.Step) {
	s := a.Standing
	if s.LaterLoaded != "" {
		steps = append([]term.Step{{Text: fmt.Sprintf("A later file of its name (%s) has loaded.", s.LaterLoaded)}},
			term.If("a later file that has loaded is a correction of this one", a.dismiss())...)
	}
	if s.LaterRejected != "" {
		step := a.dismiss()
		// While it is open, what is sent again is compared with it, and with the file before it.
		if a.onlyAdds() {
			step = term.Step{Text: "deal first with that one", Lines: []string{a.spell.Command("rejects", "--flow", a.Flow, "--name", path.Base(filepath.ToSlash(a.Source)))}}
		}
		steps = slices.Concat(steps, []term.Step{{Text: fmt.Sprintf("A later file of its name (%s) is rejected too.", s.LaterRejected)}},
			term.If("a later file that is rejected is a correction of this one", step))
	}
	if s.NameHadLoaded && s.Outcome == ledger.Reject && a.onlyAdds() && !a.asksOfResend() && !a.asks(question.Resend, question.Duplicates) {
		steps = append(steps, term.If("it repeats an earlier file of its name, whose rows would then load twice",
			term.Step{Text: "have only its other rows sent"}, a.dismiss())...)
	}
	return steps
}

// answerer puts resend in place of an answer to have the file sent again, since a reader does not know what that does in this flow.
func (a adviser) answerer(resend []term.Step) term.Answerer {
	return func(answer question.Answer, files []ledger.Entry) []term.Step {
		how := saysToResend.FindStringSubmatch(answer.Do)
		if how == nil {
			return a.spell.Answer(answer, files)
		}
		steps := slices.Clone(resend)
		if how[1] != "" {
			steps = slices.Insert(steps, 0, term.Step{Text: "it has to come" + how[1]})
		}
		// Elsewhere the open reject guards against doubled rows, or keeps its place in the order.
		if answer.Dismiss && !a.onlyAdds() && !a.takesTurns() {
			steps = append(steps, a.dismiss())
		}
		return steps
	}
}

// changeSetting is the step for a file that is as it should be. It has no text if no setting can load it.
func (a adviser) changeSetting() term.Step {
	whole, replay := RejectedWhole(a.Entry), []string{a.spell.On(a.given, "replay")}
	switch named := namesSetting.MatchString(a.Reason); {
	case kinds.Describe(a.flow.Flow).RejectsGoodFiles:
		return term.Step{Text: "remove the cause that the reason names, and run", Lines: replay}
	case whole && needsNewFile.MatchString(a.Reason) && !saysToSet.MatchString(a.Reason), !whole && !named && !breaksRule.MatchString(a.Reason):
		return term.Step{}
	case a.flow.Source == nil:
		return term.Step{Text: "run this with the flag that lets it load", Lines: replay}
	case named:
		return term.Step{Text: "change the setting that the reason names, and run", Lines: replay}
	case whole:
		return term.Step{Text: "change the configuration, and run", Lines: replay}
	}
	return term.Step{Text: "loosen the rule that it breaks, and run", Lines: replay}
}

// sendAgain gives the steps for a file that is at fault.
func (a adviser) sendAgain(ctx context.Context) []term.Step {
	steps := a.sendFileAgain(ctx)
	if a.flow.HasManifests() && a.Parts > 0 {
		steps[0].Text = strings.Replace(steps[0].Text, "all of it again", "all of it again, each part and then the manifest,", 1)
	}
	return steps
}

// sendFileAgain heeds that a file which is sent again is the newest, whatever it holds.
func (a adviser) sendFileAgain(ctx context.Context) []term.Step {
	partial := a.Outcome == ledger.Partial
	switch {
	// Once a name has been applied, a mended file may pass for the next one, and come after those that waited.
	case a.takesTurns() && (partial || a.flow.Source == nil || a.Standing.NameHadLoaded && a.flow.Writing().Resend != config.ResendReplace):
		return a.sendTodaysValues(ctx)
	case partial && a.onlyAdds() && (a.flow.Source == nil || !a.asksOfResend() || a.forgotten(ctx)):
		return []term.Step{a.withRows(ctx, a.haveSent()+"only the rejected rows, mended, under a new name: the good ones have loaded"), a.dismiss()}
	case a.flow.Source == nil && a.Parts > 0:
		return []term.Step{{Text: fmt.Sprintf("mend the file that the reason names, and give all %d files to lakedrop load again, with the same flags", a.Parts)}}
	case a.flow.Source == nil:
		return []term.Step{{Text: "mend the file, and run", Lines: []string{a.spell.On(a.given, "load")}}}
	case a.flow.Writing().Replaces(), slices.ContainsFunc(a.flow.Children, (*config.Flow).Ordered):
		return []term.Step{a.withRows(ctx, "have the sender send all of it again under the same name, with today's rows: an old copy would replace newer ones")}
	case partial && a.onlyAdds():
		return []term.Step{a.withRows(ctx, "have the sender mend it and send all of it again under the same name, with any corrections since: it then asks whether to replace this one")}
	case !a.takesTurns():
		return []term.Step{a.withRows(ctx, "have the sender mend it and send all of it again under the same name, with any corrections since")}
	}
	return []term.Step{a.withRows(ctx, "have the sender mend it and send all of it again under the same name")}
}

// forgotten reports whether the next file of its name would not be compared with it. It is true in doubt.
func (a adviser) forgotten(ctx context.Context) bool {
	if a.Standing.LaterLoaded == "" {
		return false
	}
	note, _ := a.flow.Ledger.Namesakes(ctx, a.Source)
	return !slices.Contains(note.Unmended, a.ID)
}

func (a adviser) haveSent() string {
	if a.flow.Source == nil {
		return "load "
	}
	return "have the sender send "
}

func (a adviser) sendTodaysValues(ctx context.Context) []term.Step {
	return []term.Step{a.withRows(ctx, a.haveSent()+"today's values of its keys, under a new name"), a.dismiss()}
}

// withRows adds the command that lists the rejected rows, if they are stored.
func (a adviser) withRows(ctx context.Context, text string) term.Step {
	if a.RowsRejected == 0 || a.gone(ctx, a.RejectsAt, "") {
		return term.Step{Text: text}
	}
	return term.Step{Text: text + ". This lists the rejected rows", Lines: []string{a.spell.On(a.Entry, "rejects", "--csv")}}
}

func (a adviser) write() *ledger.Write {
	if a.record.Load == nil {
		return nil
	}
	return a.record.Load.Write
}

// onlyAdds reports whether a row that is sent twice would be there twice. The flow of load has no settings but its records'.
func (a adviser) onlyAdds() bool {
	if a.flow.Source == nil {
		return a.write() == nil
	}
	return kinds.Describe(a.flow.Flow).ResendAdds || a.flow.Copy != nil && a.Outcome == ledger.Partial
}

func (a adviser) asksOfResend() bool {
	if a.flow.Source == nil {
		return !slices.Contains(a.given.Given.Flags, "--resend")
	}
	return a.flow.Copy == nil && !a.flow.Decided.Has(question.Resend)
}

// takesTurns reports whether an older file would overwrite the changes of a newer one.
func (a adviser) takesTurns() bool {
	if a.flow.Source == nil {
		return a.record.Load != nil && a.record.Load.Mode.ByKey()
	}
	// A copy that is sent again counts as new, so it would bring back the keys whose deletion is no longer remembered.
	w := a.flow.Writing()
	tooOld := strings.HasPrefix(a.Reason, keyed.OlderReason) || w.RememberDeletes > 0 && time.Since(a.record.Source.Modified) > time.Duration(w.RememberDeletes)
	return w.InTurn() || w.ByKey() && tooOld
}

// overtaken reports whether a newer file has been applied. It is true in doubt.
func (a adviser) overtaken(ctx context.Context) bool {
	if a.survey.Newest.ID == "" || a.survey.Newest.ID == a.ID {
		return false
	}
	newest, _ := a.flow.Ledger.Record(ctx, a.survey.Newest)
	if newest == nil || newest.Load == nil || newest.Load.Write == nil || a.write() == nil {
		file, _ := a.survey.Of(a.survey.Newest.ID)
		return newest == nil || file.Time.After(a.record.Came())
	}
	return a.write().Order.Compare(newest.Load.Write.Order) < 0
}

// olderReject finds the oldest open reject that a replay of this one would wait for.
func (a adviser) olderReject(ctx context.Context) (oldest ledger.Hold, found bool) {
	if !a.takesTurns() || a.write() == nil || a.asks(question.OrderBy) {
		return oldest, false
	}
	holds, _ := a.flow.Ledger.Holds(ctx) // The replay would say so.
	oldest.Order = a.write().Order
	for _, hold := range holds {
		if file, _ := a.survey.Of(hold.ID); file.Open() && hold.ID != a.ID && hold.Order.Compare(oldest.Order) < 0 {
			oldest, found = hold, true
		}
	}
	return oldest, found
}

// lost reports whether a replay would not find the file's bytes. It is false in doubt.
func (a adviser) lost(ctx context.Context) bool {
	if a.ArchivedTo != "" {
		return a.gone(ctx, a.ArchivedTo, "")
	}
	// The sender may have put another file under its name.
	if !a.gone(ctx, a.Source, a.record.Source.Version) {
		return false
	}
	kept, err := a.flow.Ledger.KeptCopy(ctx, a.ID)
	return kept == nil && err == nil
}
