package term

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// shownFailures bounds the different causes that are printed at once.
	shownFailures = 10
	// A message is logged repeatsShown times within repeatPeriod, and after that left out.
	repeatsShown = 3
	repeatPeriod = 10 * time.Minute
)

// Failures spells an error that may join thousands as a few lines: one for each cause.
func Failures(err error) []string {
	var causes []string
	first, count := map[string]string{}, map[string]int{}
	others := 0
	for _, failure := range parts(err) {
		cause := rootOf(failure).Error()
		if count[cause] == 0 && len(causes) == shownFailures {
			others++
			continue
		}
		if count[cause]++; count[cause] == 1 {
			causes, first[cause] = append(causes, cause), oneLine(failure)
		}
	}
	var lines []string
	for _, cause := range causes {
		line := first[cause]
		if more := count[cause] - 1; more > 0 {
			line += " (and " + Count(more, "more failure") + " with the same cause)"
		}
		lines = append(lines, line)
	}
	if others > 0 {
		lines = append(lines, "and "+Count(others, "other failure")+", which -v shows")
	}
	return lines
}

// parts undoes errors.Join, which only its text tells from an error that wraps several.
func parts(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(joined.Unwrap()...) == nil || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []error{err}
	}
	var all []error
	for _, inner := range joined.Unwrap() {
		all = append(all, parts(inner)...)
	}
	return all
}

func rootOf(err error) error {
	for {
		if several, ok := err.(interface{ Unwrap() []error }); ok && len(several.Unwrap()) > 0 {
			err = several.Unwrap()[0]
		} else if inner := errors.Unwrap(err); inner != nil {
			err = inner
		} else {
			return err
		}
	}
}

// oneLine puts semicolons where a wrapped errors.Join has line breaks, so that any break that
// is left is part of a name.
func oneLine(err error) string {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if _, several := inner.(interface{ Unwrap() []error }); several && len(parts(inner)) > 1 {
			return strings.Replace(err.Error(), inner.Error(), strings.Join(Failures(inner), "; "), 1)
		}
	}
	return err.Error()
}

// PlainLog is the log that is shown unasked: warnings as sentences, and the same one only a few times.
type PlainLog struct {
	out *Printer
	// errors is set where no command's end will report them.
	errors bool

	mu    sync.Mutex
	began time.Time
	seen  map[string][]string
}

// NewPlainLog prints warnings on out, and errors too if asked.
func NewPlainLog(out *Printer, errors bool) *PlainLog { return &PlainLog{out: out, errors: errors} }

// Enabled implements slog.Handler.
func (l *PlainLog) Enabled(_ context.Context, level slog.Level) bool {
	return level == slog.LevelWarn || l.errors && level > slog.LevelWarn
}

// Handle implements slog.Handler.
func (l *PlainLog) Handle(_ context.Context, record slog.Record) error {
	values := map[string]string{}
	record.Attrs(func(attr slog.Attr) bool {
		values[attr.Key] = attr.Value.String()
		return true
	})
	label, what := Cell{Text: "warning", Style: Yellow}, record.Message
	if record.Level > slog.LevelWarn {
		label, what = Cell{Text: "error", Style: Red}, what+" failed, and will be tried again"
	}
	if values["flow"] != "" {
		what = "flow " + values["flow"] + ": " + what
	}
	pieces := []string{what, Path(values["source"]), values["folder"], values["error"]}
	line := strings.Join(slices.DeleteFunc(pieces, func(piece string) bool { return piece == "" }), ": ")

	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.began) > repeatPeriod {
		l.began, l.seen = time.Now(), map[string][]string{}
	}
	if len(l.seen[what]) == repeatsShown || slices.Contains(l.seen[what], line) {
		return nil
	}
	if l.seen[what] = append(l.seen[what], line); len(l.seen[what]) == repeatsShown {
		line += " (more of this kind are left out; -v shows them)"
	}
	l.out.Printf("%s: %s\n", label, line)
	return nil
}

// WithAttrs implements slog.Handler. The pipeline passes all attributes with each record.
func (l *PlainLog) WithAttrs([]slog.Attr) slog.Handler { return l }

// WithGroup implements slog.Handler.
func (l *PlainLog) WithGroup(string) slog.Handler { return l }
