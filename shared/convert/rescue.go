package convert

import (
	"context"
	"slices"
	"strconv"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/json"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file gets at what a row has and the table has no place for: to keep it in _rescued_data, or to add members for it.

func (j *Job) rescues() bool { return j.Settings.NewColumns == config.RescueNewColumns }

func (j *Job) checkRescue() error {
	if j.rescues() && j.hasPrivateColumns() {
		return misconfigured("new_columns is rescue, but the table has a private column, whose values would be kept in the clear if its header changed: " +
			"use ignore or reject, or declare that column with private: false")
	}
	return nil
}

// strays says where a pass finds such values.
type strays struct {
	// copies follow the plan's own columns, and are not stored.
	copies []copied
	// records says that each row's text is a JSON object.
	records bool
	sifters []*json.Sifter
}

// copied is a column of the file that is read as it is.
type copied struct {
	// key is its name as JSON, and at its place in a batch.
	key []byte
	at  int
	// of is the place of the column that it also fills, or -1. If that is by a path, name is its header.
	of   int
	name string
}

// sifted reports whether the pass has seen to all that the table lacks, at the top of its rows or inside its columns.
func (l *load) sifted(nested bool) bool {
	return l.strays.records || l.match.named && (!nested || l.file.statesTypes())
}

// planStrays follows planColumns.
func (l *load) planStrays(ctx context.Context) error {
	l.strays = strays{}
	if l.match.mode != config.AddNewColumns && !l.rescues() {
		return nil
	}
	if !l.match.named {
		l.plan.Markup = l.file.kind == config.XML
		l.strays.records = l.file.kind == config.JSON || l.file.kind == config.JSONLines || l.plan.Markup
		return nil
	}
	fills := map[int]int{}
	for i, c := range l.plan.Columns {
		// A file that states its types needs no look at its rows for new members.
		holds := i < len(l.layout.Fields) && json.HasStruct(c.Field.Type)
		if c.Source >= 0 && (holds && !l.sentTyped(c.Source) || l.rescues() && (holds || len(c.Path) > 0)) {
			fills[c.Source], l.plan.Columns[i].Sifted = i, true
		}
	}
	for index, name := range l.reader.Header() {
		of, nested := fills[index]
		if !nested {
			of = -1
			if !l.rescues() || !l.match.strays[index] {
				continue
			}
		}
		byPath := nested && len(l.plan.Columns[of].Path) > 0
		field := schema.Field{Name: "column " + strconv.Itoa(index+1), Type: schema.Type{Kind: schema.String}, Nullable: true}
		if l.file.statesTypes() && (!nested || l.sentTyped(index)) {
			found, err := l.reader.Survey(ctx, func(_ string, at int) bool { return at == index })
			if err != nil {
				return err
			}
			if field.Type = found[0].Sent; nested && !byPath && len(lacking("", l.plan.Columns[of].Field.Type, field.Type)) == 0 {
				continue
			}
		}
		if name == "" {
			name = input.Snake(name, index)
		}
		c := copied{key: column.AppendQuoted(nil, name), at: len(l.plan.Columns), of: of}
		if byPath {
			c.name = name
		}
		l.strays.copies = append(l.strays.copies, c)
		l.unstored, l.plan.Columns = append(slices.Clip(l.unstored), field), append(l.plan.Columns, input.Target{Field: field, Source: index})
	}
	return nil
}

// sentTyped reports whether the file states what lies inside the column at that place of its header.
func (l *load) sentTyped(index int) bool {
	embeds, may := l.reader.(input.Embedding)
	return l.file.statesTypes() && (!may || !embeds.MayHoldJSON(index))
}

// newSifter returns nil if a worker has nothing to look for.
func (l *load) newSifter() *json.Sifter {
	s := &l.strays
	hasStruct := func(f schema.Field) bool { return json.HasStruct(f.Type) }
	switch {
	case !s.records && len(s.copies) == 0:
		return nil
	case l.rescues():
		return json.NewSifter(l.plan, len(l.layout.Fields), nil, nil)
	case !slices.ContainsFunc(l.layout.Fields, hasStruct):
		return nil
	}
	s.sifters = append(s.sifters, json.NewSifter(l.plan, len(l.layout.Fields), l.dialect, l.file.Findings.Spelling))
	return s.sifters[len(s.sifters)-1]
}

// sift shows the sifter the good rows, and fills the rescued column, if there is one.
func (w *worker) sift() {
	l := w.load
	if w.sifter == nil || l.strays.records && !w.rows.Strays {
		return
	}
	var rescued *column.Vector
	if l.rescues() {
		rescued = w.batch.Columns[schema.Index(l.layout.Fields, config.RescuedColumn)].Leaves[0]
		rescued.Reset()
	}
	var text []byte
	for i, row := range w.rows.Good {
		if w.rows.AsJSON != nil {
			row.Raw = w.rows.AsJSON(row.ID - l.firstID)
		}
		if l.strays.records {
			text = w.sifter.Record(row)
		} else {
			text = w.appendCopies(text[:0], i)
		}
		switch {
		case rescued == nil:
		case len(text) == 0:
			rescued.AppendNull(0)
		default:
			rescued.AppendBytes(text)
		}
	}
}

// appendCopies spells what is left over in a row as a JSON object, or adds nothing.
func (w *worker) appendCopies(out []byte, row int) []byte {
	for _, c := range w.load.strays.copies {
		node := w.batch.Columns[c.at]
		if node.IsNull(row) {
			continue
		}
		start := len(out)
		out = append(append(append(out, ','), c.key...), ':')
		if c.of < 0 && !node.Type.Nested() {
			out = node.Leaves[0].AppendJSON(out, int(node.Leaves[0].Start(row).Value))
			continue
		}
		spelled, _ := node.Text(row)
		text := []byte(spelled)
		if c.name != "" {
			text = w.sifter.Named(c.name, w.rows.Good[row], text)
		} else if c.of >= 0 {
			text = w.sifter.Column(c.of, w.rows.Good[row], text)
		}
		out = append(out, text...)
		if len(text) == 0 {
			out = out[:start]
		}
	}
	if len(out) == 0 {
		return out
	}
	out[0] = '{'
	return append(out, '}')
}
