package term

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

const ellipsis = "…"

var plainWord = lazy.Compile(`^[\w@%+=:,./-]+$`)

// acts reports whether a terminal would obey r, or reorder its neighbours, in place of showing it.
func acts(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape spells control characters, and bytes that are not UTF-8, as Go does.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, acts) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if acts(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func runeWidth(r rune) int {
	switch kind := width.LookupRune(r).Kind(); {
	case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		return 0
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
		return 2
	default:
		return 1
	}
}

func textWidth(text string) (columns int) {
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

// cut shortens text to so many columns, dropping its end or, with keepEnd, its start.
func cut(text string, columns int, keepEnd bool) string {
	if textWidth(text) <= columns {
		return text
	}
	runes, kept := []rune(text), 0
	for room := columns - 1; ; kept++ {
		next := kept
		if keepEnd {
			next = len(runes) - 1 - kept
		}
		if room -= runeWidth(runes[next]); room < 0 {
			break
		}
	}
	if keepEnd {
		return ellipsis + string(runes[len(runes)-kept:])
	}
	return string(runes[:kept]) + ellipsis
}

// Path spells a path below the current folder relative to it. Other paths and URLs stay as they are.
func Path(url string) string { return below(".", url) }

// From makes the printer spell the paths below dir relative to it, not to the current folder.
func (p *Printer) From(dir string) { p.from = dir }

// Path spells a path as the printer's tables do.
func (p *Printer) Path(url string) string { return below(p.from, url) }

func below(dir, url string) string {
	if dir, err := filepath.Abs(dir); err == nil && filepath.IsAbs(url) {
		if relative, err := filepath.Rel(dir, url); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return url
}

// Word quotes text for a command that the user may paste into a shell.
func Word(text string) string {
	if plainWord.MatchString(filepath.ToSlash(text)) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Number groups the digits of a count in threes.
func Number[T int | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count gives "1 file" or "2 files".
func Count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Bytes gives a size such as "12.3 MB".
func Bytes(n int64) string {
	if n < 1000 {
		return fmt.Sprintf("%d B", n)
	}
	size, units := float64(n)/1000, "kMGTPE"
	for size >= 999.95 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.1f %cB", size, units[0])
}
