package report

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"

	"github.com/lakedrop/lakedrop/functions/describe"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

var (
	// History keeps a reason as text only. One that a setting can mend names that setting.
	namesSetting = regexp.MustCompile(`\b(format|source|table|reject|copy)\.[a-z]|new_columns|missing_columns|max_shrink|take_over|` +
		`(give|make|declare) the columns?\b|make it a |column's (format|from)|leave it out of the table`)
	// A reason that asks for the file again is not the setting's fault, even if it names one, unless it says to set it.
	needsNewFile = regexp.MustCompile(`file is empty|cut short|damaged|checksum|is broken|never closed|past the limit|send (it|the file) again`)
	saysToSet    = regexp.MustCompile(`\bset format\.[a-z]`)
	namesCommand = regexp.MustCompile(`\b(undo|replay|dismiss)\b`)
	breaksRule   = regexp.MustCompile(`\b(minimum|maximum|allowed|pattern|required)\b`)
)

// Advice is the step that fits a rejected or partial file.
type Advice struct {
	Text string
	// Command carries the step out, if a command does.
	Command string
	// Dismiss closes the reject, for when no replay and no later file of its name will.
	Dismiss string
}

// MendedBySetting reports whether a change of the configuration, and a replay, may load what was rejected.
func MendedBySetting(e ledger.Entry) bool {
	if RejectedWhole(e) {
		return !needsNewFile.MatchString(e.Reason) || saysToSet.MatchString(e.Reason)
	}
	return namesSetting.MatchString(e.Reason) || breaksRule.MatchString(e.Reason)
}

// Advise says what to do about an attempt that stands. survey is that of its flow.
func Advise(ctx context.Context, f *flow.Flow, survey *ledger.Survey, e ledger.Entry, spell Speller) Advice {
	if later := survey.Replaced[e.ID]; later != "" {
		text := "A later file of the same name has loaded as its correction, so nothing is left to do."
		if f.ReplacesWhole() {
			text = "A newer file has taken its place, so nothing is left to do."
		}
		return Advice{Text: text, Command: spell("history", string(later))}
	}
	advice := step(ctx, f, e, spell)
	if f.Source != nil {
		advice.Dismiss = spell("dismiss", string(e.ID))
	}
	return advice
}

func step(ctx context.Context, f *flow.Flow, e ledger.Entry, spell Speller) Advice {
	target, id := describe.Target(f.Flow), string(e.ID)
	if target.InPlace {
		return Advice{Text: "Mend the file or the configuration. The next listing looks at it again.", Command: spell("run")}
	}
	resend := "Have the sender mend the file and send all of it again."
	if target.ResendAdds && partlyLoaded(ctx, f, e) {
		resend = "Have the sender mend the rejected rows and send only those, as a new file: the good rows are in the table, and would load twice."
	}
	export := ""
	if e.RowsRejected > 0 && !gone(ctx, f.Set, f.Origins.Locate(ctx, e.RejectsAt)) {
		export = spell("rejects", id, "--csv")
	}
	switch {
	case e.Question != nil && (f.Source == nil || !lost(ctx, f, e)):
		return Advice{Text: "Take the answer in the reason that is true: change the setting, or add its flag, and replay the file.", Command: spell("replay", id)}
	case e.Question == nil && RejectedWhole(e) && namesCommand.MatchString(e.Reason):
		return Advice{Text: "Do as the reason says."}
	case f.Source == nil && target.ResendAdds && partlyLoaded(ctx, f, e):
		return Advice{Text: "Load only the mended rows, as a new file: the good rows are in the table, and would load twice.", Command: export}
	case f.Source == nil && namesSetting.MatchString(e.Reason):
		return Advice{Text: "Load the file again. Add the flags that you gave before, and the one for the setting that the reason names.", Command: spell("load", e.Source)}
	case f.Source == nil:
		return Advice{Text: "Mend the file, and load it again. Add the flags that you gave before.", Command: spell("load", e.Source)}
	case !target.RejectsGoodFiles && !MendedBySetting(e) && RejectedWhole(e):
		return Advice{Text: "The fault is in the file. Have the sender send a good file."}
	case !target.RejectsGoodFiles && !MendedBySetting(e):
		return Advice{Text: "The values are wrong. " + resend, Command: export}
	case lost(ctx, f, e):
		return Advice{Text: "The file is no longer kept, so it cannot be read again. " + resend, Command: export}
	case target.RejectsGoodFiles:
		return Advice{Text: "Remove the cause that the reason names, and then replay the file.", Command: spell("replay", id)}
	case namesSetting.MatchString(e.Reason):
		return Advice{Text: "If the file is as it should be, change the setting that the reason names, and replay it.", Command: spell("replay", id)}
	case RejectedWhole(e):
		return Advice{Text: "Have the sender send a good file. Or, if this one is as it should be, change the configuration and replay it.", Command: spell("replay", id)}
	default:
		return Advice{Text: "The file breaks a rule of its columns. " + resend + " Or, if the rule is too strict, change it and replay the file.", Command: spell("replay", id)}
	}
}

// partlyLoaded is also true of a partial file whose replay has loaded nothing more.
func partlyLoaded(ctx context.Context, f *flow.Flow, e ledger.Entry) bool {
	for key := e.Key(); e.Outcome != ledger.Partial && key.Attempt > 1; {
		key.Attempt--
		if earlier, _ := f.Ledger.History(ctx, key); earlier != nil {
			e = *earlier
		}
	}
	return e.Outcome == ledger.Partial
}

// lost reports whether a replay would not find the file's bytes. It is false in doubt.
func lost(ctx context.Context, f *flow.Flow, e ledger.Entry) bool {
	if !gone(ctx, f.Set, f.Origins.Locate(ctx, cmp.Or(e.ArchivedTo, e.Source))) {
		return false
	}
	kept, err := f.Ledger.KeptCopy(ctx, e.ID)
	return kept == nil && err == nil
}

// gone is false in doubt, as for someone who may not read the archive.
func gone(ctx context.Context, set *flow.Set, url string) bool {
	if url == "" {
		return true
	}
	file, err := set.Folder(ctx, url)
	if err == nil {
		_, err = file.Parent().Stat(ctx, path.Base(file.Location().Key))
	}
	return errors.Is(err, store.ErrNotFound)
}
