package convert

import (
	"context"
	"slices"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// sends reports whether the rows go to the sink.
func (o Output) sends() bool { return o.Sink != nil && o.Out == nil }

// limitKeys holds the key and the sequence of a row that deletes to the sink's limits: once rounded, they could be another row's.
func (l *load) limitKeys(fields []schema.Field) {
	if l.Sink != nil {
		l.changes.always.AddLimits(fields, keyLimits{l.Sink, l})
	}
}

type keyLimits struct {
	sink.Sink
	load *load
}

func (k keyLimits) Limit(field schema.Field) sink.Limit {
	if c := k.load.changes; !c.SequenceBy.Has(field.Name) && !slices.Contains(c.Keys, field.Name) || k.load.Settings.Declared(field.Name).Masked() {
		return nil
	}
	return k.Sink.Limit(field)
}

// leaveToDefaults takes out of the layout those of a sink's optional columns that the file lacks. Of
// an archive, it keeps those that any member has, and notes what each member lacks.
func (l *load) leaveToDefaults(ctx context.Context) error {
	if l.Sink == nil || l.Layout == nil {
		return nil
	}
	absent := slices.DeleteFunc(namesOf(l.Layout.Fields), func(name string) bool { return !l.Sink.Optional(name) || l.supplied.has(name) })
	if len(absent) == 0 {
		return nil
	}
	optional := slices.Clone(absent)
	l.lacking = map[int][]string{}
	look := func(file inputFile, m unpack.Member) error {
		names, err := l.columnsIn(ctx, file)
		lacks := slices.Clone(optional)
		for _, name := range names {
			for _, route := range l.known.Routes(name) {
				found := func(column string) bool { return column == l.known.List()[route.Column] }
				absent, lacks = slices.DeleteFunc(absent, found), slices.DeleteFunc(lacks, found)
			}
		}
		l.lacking[int(firstID(m)>>sheetShift)] = lacks
		return err
	}
	var err error
	switch {
	case l.file.byPosition():
		// A file without a header has the declared columns, or else all that have no default.
	case l.file.archive != unpack.Other:
		err = l.file.members(ctx, look)
	default:
		err = look(l.file, unpack.Member{})
	}
	for _, lacks := range l.lacking {
		if l.Settings.Ordered() && len(lacks) != len(absent) && err == nil {
			err = input.Refuse("%s", mixedColumns("members", slices.DeleteFunc(slices.Clone(lacks), func(name string) bool { return slices.Contains(absent, name) })))
		}
	}
	layout := withoutColumns(*l.Layout, absent)
	l.Layout = &layout
	l.known = l.knownColumns(l.file.byPosition(), l.supplied)
	return err
}

// mixedColumns is the refusal of rows that merge or replace, which are all sent with the same columns.
func mixedColumns(pieces string, columns []string) string {
	return "only some of its " + pieces + " have the columns " + input.QuoteAll(columns) + ", for which the table has defaults: have all sent with the same columns"
}

// joinDefaults leaves out of such a delivery's layout what its parts leave to the table's defaults. It gives that refusal, or "".
func (d *partsLoad) joinDefaults(all *Result) string {
	if d.Sink == nil || !d.Settings.Ordered() {
		return ""
	}
	parts := d.deciding()
	for _, part := range parts {
		first, own := d.layouts[parts[0].variant].Fields, d.layouts[part.variant].Fields
		if mixed := append(schema.Lacking(first, own), schema.Lacking(own, first)...); len(mixed) > 0 {
			return mixedColumns("parts", namesOf(mixed))
		}
		all.Layout.Fields = first
	}
	return ""
}

// withoutColumns takes columns out of a layout, unless none would be left.
func withoutColumns(layout schema.Layout, names []string) schema.Layout {
	if kept := slices.DeleteFunc(slices.Clone(layout.Fields), func(f schema.Field) bool { return slices.Contains(names, f.Name) }); len(kept) > 0 {
		layout.Fields = kept
	}
	return layout
}

// columnsIn gives a file's header, or the keys of all its records.
func (l *load) columnsIn(ctx context.Context, file inputFile) ([]string, error) {
	// Values of columns that may be strings say nothing of how the file is to be read.
	defer func(kept *unpack.Findings) { file.Findings = kept }(file.Findings)
	file.Findings = unpack.NewFindings(l.Format, l.Decided)
	reader, err := file.open(ctx, l.known)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if header := reader.Header(); header != nil {
		return header, nil
	}
	found, err := reader.Survey(ctx, func(name string, _ int) bool {
		return slices.ContainsFunc(l.known.Routes(name), func(r input.Route) bool { return l.Sink.Optional(l.known.List()[r.Column]) })
	})
	names := make([]string, len(found))
	for i, f := range found {
		names[i] = f.Name
	}
	return names, err
}
