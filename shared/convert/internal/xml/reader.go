// Package xml reads the elements of an XML file that are its records. The file is cut between
// records, and each worker parses its chunks and hands their records on as JSON objects.
package xml

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"maps"
	"slices"
	"sync"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// sampleSize is how much of a file's start may come before its root, and how much then says where its records are.
const sampleSize = 256 << 10

type reader struct {
	records *json.Markup
	source  *unpack.Source
	known   *input.Names
	text    *unpack.Text
	// declared is the encoding that the file names.
	declared string
	// outline reads the file's start when it is first called, and whole says that there is no more.
	outline func() (*outline, error)
	whole   bool
	// route is empty for a file that plainly has no records, and path is the same as format.records spells it.
	route route
	path  string

	at          position
	translators []*translator
	// apart has the attributes whose fields are known to take the suffix, and found those that this pass has added.
	apart, found map[string]bool
	finding      sync.Mutex
}

// Open starts a pass over a file.
func Open(ctx context.Context, source *unpack.Source, known *input.Names) (input.Reader, error) {
	text, err := source.Markup(ctx)
	if err != nil {
		return nil, err
	}
	r := &reader{records: json.NewMarkup(source, known), source: source, known: known, text: text, found: map[string]bool{}}
	r.apart, _ = source.Learned().Own.(map[string]bool)
	if err = r.passProlog(); err == nil {
		err = r.findRecords()
	}
	if err != nil {
		text.Close()
		return nil, err
	}
	return r, nil
}

// sample gives the text ahead, up to the end of a tag unless that is all.
func (r *reader) sample() (_ []byte, whole bool, _ error) {
	data, all, err := r.text.Peek(sampleSize)
	if all && len(data) <= sampleSize {
		return bytes.TrimRight(data, "\x1a"), true, err
	}
	data = data[:min(len(data), sampleSize)]
	return data[:bytes.LastIndexByte(data, '>')+1], false, err
}

// passProlog goes on to the root element. Nothing that a DTD says is kept.
func (r *reader) passProlog() error {
	data, whole, err := r.sample()
	if err != nil {
		return err
	}
	if whole && isBlank(data) {
		return input.Refuse("the file is empty")
	}
	// The parser would refuse a declaration of version 1.1, whose documents it reads all the same.
	passed := 0
	if end := bytes.Index(data, []byte("?>")); end >= 0 && bytes.HasPrefix(bytes.TrimLeft(data, blanks), []byte("<?xml")) {
		r.declared, passed = unpack.DeclaredEncoding(data), end+len("?>")
	}
	t := newTokens(data[passed:], 1+int64(unpack.CountLines(data[:passed])), whole)
	for {
		if rest := bytes.TrimLeft(t.data[t.end:], blanks); len(rest) > 0 && rest[0] != '<' {
			return input.Refuse("the file is no XML, since it has %s where its first element should start: check format.type", input.Quote(rest))
		}
		token, err := t.next()
		_, isRoot := token.(xml.StartElement)
		switch _, isEnd := token.(xml.EndElement); {
		case isRoot, isEnd:
			return r.text.Skip(passed + t.start)
		case token == nil && !whole && t.end == len(t.data):
			return input.Refuse("the XML is past the limit of %d KiB before its first element", sampleSize>>10)
		case token == nil:
			return cmp.Or(r.text.Check(passed+t.end), err, t.cutShort())
		}
	}
}

// findRecords settles the route.
func (r *reader) findRecords() error {
	sample, whole, err := r.sample()
	if err != nil {
		return err
	}
	sample, line := bytes.Clone(sample), r.text.Line()
	r.whole, r.outline = whole, sync.OnceValues(func() (*outline, error) { return outlineOf(sample, line, whole) })
	if r.path = r.source.Format.Records; r.path == "" {
		document, err := r.outline()
		if err != nil {
			return cmp.Or(r.text.Check(len(sample)), err)
		}
		switch found, obvious := document.guess(r.known, whole); {
		case obvious && found == nil:
			return nil
		case obvious, found != nil && r.source.Learned().Decided.Has(question.Records):
			r.path = found.path
		default:
			return askRecords("the XML does not show which of its elements are the records", document.candidates(r.known))
		}
	}
	r.route = route(r.path + ".")
	return nil
}

// judgeEmpty refuses a sound file with no element on the route, unless it simply has no records.
func (r *reader) judgeEmpty() error {
	document, _ := r.outline() // The whole file has been parsed.
	if r.route == "" || r.whole && document.mayBeEmpty(r.path, r.known) {
		return nil
	}
	return input.RefuseAbsent("the file has no element at %s, where format.records says that the records are; it has %s",
		input.Quote(r.path), input.QuoteAll(document.candidates(r.known)))
}

func (r *reader) Header() []string { return nil }

func (r *reader) Close() { r.text.Close() }

func (r *reader) Next(chunk *input.Chunk, size input.Size) error {
	// The last chunk is not cut, so only its size bounds its records.
	size.Bytes = min(size.Bytes, 64*size.Rows)
	from := r.at
	chunk.First, chunk.Part = from.records+1, from.open
	return r.text.Next(chunk, size, func(data []byte) int {
		cut, after := r.route.cut(data, from, size.Rows, r.known)
		if cut > 0 {
			r.at = after
		}
		return cut
	})
}

func (r *reader) newTranslator(plan *input.Plan) *translator {
	t := &translator{reader: r, plan: plan, outside: map[string]leftOut{}}
	r.translators = append(r.translators, t)
	return t
}

func (r *reader) Survey(ctx context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	next := func(chunk *input.Chunk) error { return r.Next(chunk, input.SurveySize()) }
	found, err := r.records.Survey(ctx, wanted, next, func() json.Translator { return r.newTranslator(nil).translate })
	if err == nil && len(found) == 0 && r.known.Len() == 0 {
		err = input.Refuse("the XML has no record with a value, so there is no column to make a table from")
	}
	return found, err
}

type decoder struct {
	translator *translator
	records    input.Decoder
}

func (r *reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	records, err := r.records.NewDecoder(plan)
	return &decoder{r.newTranslator(plan), records}, err
}

func (d *decoder) Decode(chunk *input.Chunk, batch *column.Batch, rows *input.Rows) error {
	t := d.translator
	records, err := t.translate(chunk)
	if err == nil {
		err = d.records.Decode(records, batch, rows)
	}
	if err != nil {
		return err
	}
	rows.Renumber(func(row *input.Row) {
		s := t.spans[row.ID-records.First]
		row.Raw = chunk.Data[s.xmlStart:s.xmlEnd]
	})
	rows.AsJSON = func(number int64) []byte {
		s := t.spans[number-records.First]
		return records.Data[s.jsonStart:s.jsonEnd]
	}
	return nil
}

// noteApart asks for another pass, since earlier records may have had the attribute under its own name.
func (r *reader) noteApart(id string) {
	r.finding.Lock()
	defer r.finding.Unlock()
	if len(r.found) == 0 {
		maps.Copy(r.found, r.apart)
		r.source.Learned().Own = r.found
	}
	r.found[id] = true
}

func (r *reader) Report() input.Report {
	report := r.records.Report()
	report.Again = len(r.found) > 0
	outside := map[string]leftOut{}
	for _, t := range r.translators {
		for path, at := range t.outside {
			if other, noted := outside[path]; !noted || at.line < other.line {
				outside[path] = at
			}
		}
	}
	paths := slices.Sorted(maps.Keys(outside))
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(outside[a].line, outside[b].line) })
	guessed := r.source.Format.Records == "" && r.path != ""
	if guessed {
		report.Advice = append(report.Advice, input.Setting{Key: "records", Value: r.path})
	}
	switch {
	case len(paths) == 0:
	case guessed && !r.source.Learned().Decided.Has(question.Records) && slices.ContainsFunc(paths, func(path string) bool { return !outside[path].attribute }):
		report.Questions = append(report.Questions, askRecords("the XML has more than its first elements show: "+input.QuoteAll(paths)+" would be left out", []string{r.path}))
	default:
		report.Warnings = append(report.Warnings, "left out what lies outside the records: "+input.QuoteAll(paths))
	}
	return report
}
