package input

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The stated limits of an input file.
const (
	// MaxField is the most bytes in one value.
	MaxField = 8 << 20
	// MaxRecord is the most bytes in one record.
	MaxRecord = 16 << 20
	// MaxColumns is the most columns in a file, counting the leaves of nested ones.
	MaxColumns = 10_000
	// MaxNesting is the deepest that structs, arrays and maps may lie in each other.
	MaxNesting = 64
	// MaxStoredRejects is the most rejected rows of a file whose text is kept.
	MaxStoredRejects = 100_000
	// MaxUnpacked is the most bytes that a compressed file may unpack to.
	MaxUnpacked = 100 << 30
	// MaxExpansion is the most times its own size that a compressed file may unpack to, once
	// past ExpansionFloor. Gzip cannot reach it.
	MaxExpansion   = 2000
	ExpansionFloor = 1 << 30
)

// Refusal is the error for a file that is bad data as a whole. Any other error is a failure of
// ours, the store or the configuration.
type Refusal struct {
	Reason string
	// Absent says that the file has nothing where the format looks for rows, and is otherwise not known to be bad.
	Absent bool
}

func (r *Refusal) Error() string { return r.Reason }

// Refuse returns a *Refusal. The reason should be fit to forward to the file's sender.
func Refuse(format string, args ...any) error {
	return &Refusal{Reason: fmt.Sprintf(format, args...)}
}

// RefuseAbsent is Refuse for a file that lacks the member, the sheet or the records that the format names.
func RefuseAbsent(format string, args ...any) error {
	return &Refusal{Reason: fmt.Sprintf(format, args...), Absent: true}
}

// Clip returns valid UTF-8 of about limit bytes at most, with an ellipsis if text was cut.
func Clip(text []byte, limit int) string {
	if len(text) <= limit {
		return strings.ToValidUTF8(string(text), "\uFFFD")
	}
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(text[limit]); back++ {
		limit--
	}
	return strings.ToValidUTF8(string(text[:limit]), "\uFFFD") + "…"
}

// Quote shows a sender's text in a message: short, in quotes, with control characters escaped.
func Quote[T string | []byte](text T) string {
	const shown = 80
	return strconv.Quote(Clip([]byte(text[:min(len(text), shown+1)]), shown))
}

// QuoteAll shows the first few of a list of names.
func QuoteAll(names []string) string {
	const shown = 10
	quoted := make([]string, min(len(names), shown))
	for i := range quoted {
		quoted[i] = Quote(names[i])
	}
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-shown)
	}
	return strings.Join(quoted, ", ")
}

// Reason returns the reason of a Refusal or a question, or "" for any other error.
func Reason(err error) string {
	if asked := Asked(err); asked != nil {
		return asked.Error()
	}
	if refusal, found := errors.AsType[*Refusal](err); found {
		return refusal.Reason
	}
	return ""
}
