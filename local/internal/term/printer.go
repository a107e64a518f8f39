// Package term prints for people and for scripts. Whatever a file is called or holds, it reaches
// the terminal as text.
package term

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Style is a colour or a weight. The zero value is plain.
type Style string

// The styles, as ANSI parameters.
const (
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Cell is a piece of text in a style: a cell of a table, or an argument of Printf.
type Cell struct {
	Text  string
	Style Style
}

// Printer writes to one stream. It is safe for concurrent use, and keeps its first error for Err.
type Printer struct {
	stream io.Writer
	// columns is the terminal's width, or 0 if the stream is no terminal.
	columns int
	colour  bool
	from    string
	// steps is nil if a question is shown as any other reason.
	steps Answerer

	mu  sync.Mutex
	err error
	// status is the unfinished line that Progress has put on the terminal, and above which others go.
	status string
}

// NewPrinter uses colour only if stream is a terminal and NO_COLOR is not set.
func NewPrinter(stream io.Writer) *Printer {
	p := &Printer{stream: stream}
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		const usualWidth = 80
		if p.columns, _, _ = term.GetSize(int(file.Fd())); p.columns <= 0 {
			p.columns = usualWidth
		}
		p.colour = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && enableColour(file)
	}
	return p
}

// Terminal reports whether a person is looking at the stream.
func (p *Printer) Terminal() bool { return p.columns > 0 }

// Err returns the first failure to write.
func (p *Printer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Write passes bytes on as they are.
func (p *Printer) Write(data []byte) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drawStatus("")
	if p.err == nil {
		n, p.err = p.stream.Write(data)
	}
	return n, p.err
}

func (p *Printer) print(text string) {
	_, _ = p.Write([]byte(text)) // Err has the failure.
}

// Printf escapes every argument that is a string, an error, a fmt.Stringer or a Cell.
func (p *Printer) Printf(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch value := arg.(type) {
		case Cell:
			safe[i] = p.paint(Escape(value.Text), value.Style)
		case error, fmt.Stringer:
			safe[i] = Escape(fmt.Sprint(value))
		default:
			safe[i] = arg
			if reflect.ValueOf(arg).Kind() == reflect.String {
				safe[i] = Escape(fmt.Sprint(arg))
			}
		}
	}
	p.print(fmt.Sprintf(format, safe...))
}

func (p *Printer) paint(text string, style Style) string {
	if !p.colour || style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// JSON prints a value on one line.
func (p *Printer) JSON(value any) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.err = err
		return
	}
	_, _ = p.JSONText().Write(line.Bytes()) // Err has the failure.
}

// JSONText returns a writer for whole lines of JSON. It escapes the controls that JSON allows in a
// string and a terminal would obey.
func (p *Printer) JSONText() io.Writer { return jsonText{p} }

type jsonText struct{ printer *Printer }

func (j jsonText) Write(data []byte) (int, error) {
	allowed := func(r rune) bool { return r >= 0x7f && acts(r) }
	if !bytes.ContainsFunc(data, allowed) {
		return j.printer.Write(data)
	}
	var safe []byte
	for _, r := range string(data) {
		if allowed(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = append(safe, string(r)...)
		}
	}
	_, err := j.printer.Write(safe)
	return len(data), err
}

// Paragraph prints text in full behind an indent, broken between words to fit a terminal.
func (p *Printer) Paragraph(indent string, text Cell) {
	p.print(indent + p.wrap(len(indent), text) + "\n")
}

// wrap spells text that starts so far into a line, and goes on below its start if there is room.
func (p *Printer) wrap(start int, text Cell) string {
	const leastRoom = 30
	room := p.columns - start
	if room < leastRoom {
		return p.paint(Escape(text.Text), text.Style)
	}
	var lines []string
	words := strings.Split(Escape(text.Text), " ")
	line := words[0]
	for _, word := range words[1:] {
		if textWidth(line+" "+word) > room {
			lines, line = append(lines, p.paint(line, text.Style)), word
		} else {
			line += " " + word
		}
	}
	return strings.Join(append(lines, p.paint(line, text.Style)), "\n"+strings.Repeat(" ", start))
}

func (p *Printer) setStatus(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drawStatus(cut(Escape(text), max(p.columns-1, 1), true))
}

// drawStatus needs no escape sequence, so it works on any terminal.
func (p *Printer) drawStatus(text string) {
	if text != p.status && p.err == nil {
		_, p.err = io.WriteString(p.stream, "\r"+text+strings.Repeat(" ", max(textWidth(p.status)-textWidth(text), 0))+"\r")
		p.status = text
	}
}
