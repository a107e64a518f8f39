package xml

import (
	"bytes"
	"encoding/xml"
	"strings"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

// translator makes JSON of the records in one worker's chunks.
type translator struct {
	tokens
	reader *reader
	// plan is nil in a survey.
	plan *input.Plan
	open []enclosing
	record

	out input.Chunk
	// spans has the chunk's records.
	spans []span
	// outside has what the chunks had outside the records, by its path.
	outside map[string]leftOut
}

// span is a record in the file and in its translation.
type span struct{ xmlStart, xmlEnd, jsonStart, jsonEnd int }

// leftOut is where data outside the records first appears.
type leftOut struct {
	line int64
	// attribute marks one of an element round the records.
	attribute bool
}

// mostLeftOut is more paths than a message shows.
const mostLeftOut = 100

func (t *translator) translate(chunk *input.Chunk) (*input.Chunk, error) {
	t.tokens, t.spans = newTokens(chunk.Data, chunk.Line, chunk.Last), t.spans[:0]
	t.open = append(t.open[:0], chunk.Part.([]enclosing)...)
	t.out = input.Chunk{Data: t.out.Data[:0], Line: chunk.Line, First: chunk.First, Last: chunk.Last}
	for {
		token, err := t.next()
		switch token := token.(type) {
		case nil:
			return &t.out, t.finish(chunk, err)
		case xml.StartElement:
			err = t.enter(token)
		case xml.EndElement:
			err = t.leave(token.Name)
		case xml.CharData:
			if !isBlank(token) && len(t.open) == 0 {
				err = t.broken("there is text outside the root element")
			} else if !isBlank(token) {
				t.leaveOut("", false)
			}
		default:
			err = t.other(token)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (t *translator) finish(chunk *input.Chunk, err error) error {
	switch {
	case err != nil || !chunk.Last:
		return err
	case len(t.open) > 0:
		return t.cutShort()
	case chunk.First == 1 && len(t.spans) == 0:
		return t.reader.judgeEmpty()
	}
	return nil
}

// other passes a comment or an instruction. The first document's declaration and DTD are not among the chunks.
func (t *translator) other(token xml.Token) error {
	switch token := token.(type) {
	case xml.Directive:
		if raw := t.raw(); len(t.open) > 0 || bytes.IndexByte(raw, '>') < len(raw)-1 {
			return t.broken("a DTD may stand only at the start")
		}
	case xml.ProcInst:
		if token.Target == "xml" && !strings.EqualFold(unpack.DeclaredEncoding(t.raw()), t.reader.declared) {
			return t.broken("another document starts, which declares another encoding")
		}
	}
	return nil
}

func (t *translator) enter(start xml.StartElement) error {
	along := t.reader.route.step(alongRoute(t.open), start.Name.Local)
	if along >= 0 {
		endHead(t.open, t.data, t.start)
	} else if around := t.around(); around != nil && around.head.whole && picks(t.reader.known, localName(around.name), start.Name.Local) {
		return input.Refuse("on line %d the element %s follows the records, and a path under from takes only what %s has before its first",
			t.line(), input.Quote(start.Name.Local), input.Quote(localName(around.name)))
	}
	if along == len(t.reader.route) {
		return t.translateRecord(start)
	}
	if len(t.open) >= input.MaxNesting {
		return t.tooDeep()
	}
	t.open = append(t.open, enclose(spelled(start.Name), along, t.start, t.reader.known))
	for _, a := range start.Attr {
		if isData(a) {
			t.leaveOut(a.Name.Local, along >= 0 || t.reader.route == "")
		}
	}
	return nil
}

// around gives the innermost open element if its head is kept.
func (t *translator) around() *enclosing {
	if last := len(t.open) - 1; last >= 0 && t.open[last].head.kept {
		return &t.open[last]
	}
	return nil
}

func (t *translator) leave(name xml.Name) error {
	last := len(t.open) - 1
	switch {
	case last < 0:
		return t.broken("the element " + input.Quote(spelled(name)) + " is closed, and was never opened")
	case t.open[last].name != spelled(name):
		return t.misclosed(t.open[last].name, name)
	}
	t.open = t.open[:last]
	return nil
}

// leaveOut notes data in the innermost open element, under the outermost that is off the route.
func (t *translator) leaveOut(name string, attribute bool) {
	// Attributes leave room for the elements, which alone are asked about.
	if len(t.outside) >= 2*mostLeftOut || attribute && len(t.outside) >= mostLeftOut {
		return
	}
	var path []string
	for _, e := range t.open {
		if path = append(path, localName(e.name)); e.along < 0 {
			break
		}
	}
	if attribute {
		path = append(path, name)
	}
	if last := len(path) - 1; last > 0 && t.open[last-1].head.kept && picks(t.reader.known, path[last-1], path[last]) {
		return
	}
	joined := strings.Join(path, ".")
	if _, noted := t.outside[joined]; !noted {
		t.outside[joined] = leftOut{t.line(), attribute}
	}
}

func (t *translator) translateRecord(start xml.StartElement) error {
	s, before := span{xmlStart: t.start}, 0
	if n := len(t.spans); n > 0 {
		before = t.spans[n-1].xmlStart
	}
	// The lines between records stay, so that each starts on its own.
	lines := unpack.CountLines(t.data[before:s.xmlStart])
	for range lines {
		t.out.Data = append(t.out.Data, '\n')
	}
	t.reset()
	if err := t.element(start, t.root, len(t.open)); err != nil {
		return err
	}
	s.xmlEnd, s.jsonStart = t.end, len(t.out.Data)
	out, err := t.appendHeads(t.appendObject(t.out.Data, 0))
	s.jsonEnd = len(out)
	t.out.Data, t.spans = out, append(t.spans, s)
	return err
}
