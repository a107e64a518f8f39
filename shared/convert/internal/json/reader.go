// Package json reads JSON and JSON Lines straight into column buffers.
package json

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Open starts a pass over a .json file: an array of objects, or objects one after another.
func Open(ctx context.Context, source *unpack.Source, known *input.Names) (input.Reader, error) {
	return open(ctx, source, known, false)
}

// OpenLines starts a pass over a JSON Lines file. One that is plainly other JSON is read as that.
func OpenLines(ctx context.Context, source *unpack.Source, known *input.Names) (input.Reader, error) {
	return open(ctx, source, known, true)
}

type reader struct {
	*stream
	source     *unpack.Source
	known      *input.Names
	surveySize input.Size
	decoders   []*decoder
	// markup means that the records stand for XML elements.
	markup bool
	// newOpener is nil unless the records are envelopes.
	newOpener func() Opener
}

func open(ctx context.Context, source *unpack.Source, known *input.Names, namedLines bool) (input.Reader, error) {
	if known == nil {
		known = input.NewNames(nil)
	}
	s, err := openStream(ctx, source, known, namedLines)
	if err != nil {
		return nil, err
	}
	return &reader{stream: s, source: source, known: known, surveySize: input.SurveySize()}, nil
}

func (r *reader) Header() []string { return nil }

func (r *reader) Close() {
	if r.wrapped != nil {
		r.wrapped.stop()
	}
	r.text.Close()
}

func (r *reader) Next(chunk *input.Chunk, size input.Size) error { return r.next(chunk, size) }

func (r *reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	d, err := newDecoder(plan, r.framing)
	if err != nil {
		return nil, err
	}
	d.markup, r.decoders = r.markup, append(r.decoders, d)
	if r.newOpener != nil {
		d.framing = inLines
		return &envelopeDecoder{opening{records: records{framing: r.framing}, opener: r.newOpener()}, d}, nil
	}
	return d, nil
}

func (r *reader) Report() input.Report {
	report := r.report
	var strays []stray
	for _, d := range r.decoders {
		if report.Seen == nil {
			report.Seen = make([]bool, len(d.root.members))
		}
		for i, column := range d.root.members {
			report.Seen[i] = report.Seen[i] || column.visit > 0 || column.named
		}
		strays = append(strays, d.strays...)
		if d.cutAt > 0 {
			report.Questions = append(slices.Clip(report.Questions), input.AskCutShort(d.cutAt, "ends in the middle of a record"))
		}
	}
	report.Questions = slices.DeleteFunc(slices.Clone(report.Questions), func(q *question.Question) bool { return r.source.Learned().Decided.Has(q.Key) })
	slices.SortFunc(strays, func(a, b stray) int { return a.at.compare(b.at) })
	listed := map[strayName]bool{}
	for _, s := range strays {
		if listed[s.strayName] || len(listed) == input.MaxColumns {
			continue
		}
		listed[s.strayName] = true
		switch {
		case s.parent == "":
			report.Unknown = append(report.Unknown, s.name)
		case s.key.attribute:
			report.Attributes = append(report.Attributes, s.parent+"."+s.name)
		default:
			report.UnknownNested = append(report.UnknownNested, s.parent+"."+s.name)
		}
	}
	return report
}
