package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/digest"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// PartResult is what has come of one part, in a form that can be stored. Its fields are as in a Result.
type PartResult struct {
	Refusal  string             `json:"refusal,omitempty"`
	Question *question.Question `json:"question,omitempty"`
	// Layout is nil for an empty part. Empty names its new columns that have no value, and so no type of their own.
	Layout *schema.Layout `json:"layout,omitempty"`
	Empty  []string       `json:"empty,omitempty"`
	// FitDouble has those whose numbers would all keep their digits as doubles, with the type that they take beside others.
	FitDouble  map[string]schema.Type `json:"fit_double,omitempty"`
	Files      []schema.DataFile      `json:"files,omitempty"`
	Planned    []schema.DataFile      `json:"planned,omitempty"`
	Changes    *schema.Changes        `json:"changes,omitempty"`
	PathValues map[string]string      `json:"path_values,omitempty"`
	// Named says that a header names its columns.
	Named        bool   `json:"named,omitempty"`
	Hash         string `json:"hash,omitempty"`
	Content      string `json:"content,omitempty"`
	RowsRead     int64  `json:"rows_read"`
	RowsRejected int64  `json:"rows_rejected,omitempty"`
	RowsSkipped  int64  `json:"rows_skipped,omitempty"`
	Rejected     string `json:"rejected,omitempty"`
	// Rejects are the rejected rows, packed, and Causes counts the commonest of their causes.
	Rejects  [][]byte         `json:"rejects,omitempty"`
	Causes   map[string]int64 `json:"causes,omitempty"`
	Warnings []string         `json:"warnings,omitempty"`
	Alter    []schema.Retype  `json:"alter,omitempty"`

	shape, variant string
	learned        *learned
	// An output reads all parts itself, so these two are never stored.
	strays Strays
	absent string
}

func (l *load) partResult(r Result, rejects *heldRejects) (PartResult, error) {
	if r.Absent && l.Format.Sharing != nil {
		return PartResult{absent: r.Refusal}, nil
	}
	if r.Refusal != "" {
		return PartResult{Refusal: r.Refusal, Question: r.Question, Hash: r.Hash}, nil
	}
	if len(rejects.open) > 0 {
		rejects.closeBlock()
	}
	rejected, err := r.Rejected.MarshalText()
	return PartResult{
		Layout: &r.Layout, Empty: l.valueless, FitDouble: l.fitDouble, Files: r.Files, Planned: r.Planned, Changes: r.Changes, PathValues: r.PathValues,
		Named: l.match.named || l.file.archive != unpack.Other, Hash: r.Hash, Content: r.Content,
		RowsRead: r.RowsRead, RowsRejected: r.RowsRejected, RowsSkipped: r.RowsSkipped, Rejected: string(rejected),
		Rejects: rejects.blocks, Causes: r.causes, Warnings: slices.DeleteFunc(r.Warnings, isUnstored), Alter: r.Alter, learned: l.learned, strays: r.Strays,
	}, err
}

// noteFresh remembers what the types of the new columns do not tell.
func (l *load) noteFresh(fields []schema.Field, found []input.Found) {
	l.valueless, l.fitDouble = nil, map[string]schema.Type{}
	for i, field := range fields {
		if found[i].Empty {
			l.valueless = append(l.valueless, field.Name)
		} else if found[i].FitsDouble && field.Type.Kind != schema.String {
			l.fitDouble[field.Name] = exactType(found[i].Inferred)
		}
	}
}

func (r *PartResult) heldBytes() (n int) {
	for _, block := range r.Rejects {
		n += len(block)
	}
	return n
}

// hasRows also counts the rows that a merge stages only to outrank others.
func (r *PartResult) hasRows() bool { return r.RowsRead > 0 || len(r.Files)+len(r.Planned) > 0 }

// additions picks the warnings that a second reading, which is given the new columns, does not repeat.
func additions(warnings []string) []string {
	return slices.DeleteFunc(slices.Clone(warnings), func(w string) bool { return !strings.Contains(w, "added to the table") })
}

// shapeOf is equal for layouts whose data files are alike.
func shapeOf(layout *schema.Layout) string {
	if layout == nil {
		return ""
	}
	fields := slices.Clone(layout.Fields)
	for i := range fields {
		kept := map[string]json.RawMessage{}
		for key, text := range fields[i].Metadata {
			if !strings.HasPrefix(key, "lakedrop.") {
				kept[key] = text
			}
		}
		fields[i].Metadata = kept
	}
	return variantOf(&schema.Layout{Fields: fields, PartitionBy: layout.PartitionBy, FieldIDs: layout.FieldIDs})
}

// variantOf is equal for equal layouts.
func variantOf(layout *schema.Layout) string {
	text, _ := json.Marshal(layout) // Records hold layouts in this form.
	return digest.Of(string(text))
}

// misfits are the parts whose rows have not been read for that layout. A sink takes rows that lack some columns.
func (d *partsLoad) misfits(layout *schema.Layout) (parts []int) {
	shape := shapeOf(layout)
	differs := func(f schema.Field) bool {
		i := schema.Index(layout.Fields, f.Name)
		return i < 0 || layout.Fields[i].Type.String() != f.Type.String()
	}
	for i := range d.results {
		if r := &d.results[i]; r.hasRows() && r.shape != shape && (d.Sink == nil || slices.ContainsFunc(d.layouts[r.variant].Fields, differs)) {
			parts = append(parts, i)
		}
	}
	return parts
}

// deciding are the parts that have a say in the columns: those with rows, or else the first that has any columns.
func (d *partsLoad) deciding() (parts []*PartResult) {
	for i := range d.results {
		if d.results[i].hasRows() {
			parts = append(parts, &d.results[i])
		}
	}
	if i := slices.IndexFunc(d.results, func(r PartResult) bool { return r.variant != "" }); len(parts) == 0 && i >= 0 {
		parts = append(parts, &d.results[i])
	}
	return parts
}

// agree gives a layout that holds the values of all parts, as inference does for the members of an archive.
func (d *partsLoad) agree(widened []schema.Retype) (layout schema.Layout, err error) {
	parts := d.deciding()
	if len(parts) == 0 {
		if err = d.followTable(); err == nil && (d.Layout != nil || len(d.Settings.Fields) > 0) {
			layout, err = d.layoutWith(nil)
		}
		layout.FieldIDs = layout.FieldIDs || d.Settings.Iceberg
		return d.withPrivacy(layout), err
	}
	layout = *d.layouts[parts[0].variant]
	var fields []schema.Field
	found, seen := map[string]value.Inferred{}, map[string]bool{}
	for n, part := range parts {
		variant := fmt.Sprint(part.variant, part.Empty, part.FitDouble)
		if seen[variant] {
			continue
		}
		seen[variant] = true
		own := d.layouts[part.variant]
		if widened, err = d.joinWidened(widened, own.Widened); err != nil {
			return layout, err
		}
		for _, f := range own.Fields {
			has := value.Inferred{Empty: slices.Contains(part.Empty, f.Name)}
			has.Exact, has.FitsDouble = part.FitDouble[f.Name]
			switch i := schema.Index(fields, f.Name); {
			case i >= 0:
				name := fields[i].Name
				fields[i], found[name] = joinFields(fields[i], f, found[name], has)
			case n == 0 || d.Layout != nil || d.newColumns() == config.AddNewColumns:
				fields, found[f.Name] = append(fields, f.WithMarks(schema.Marks{Added: n > 0 && f.Marks().Inferred})), has
			}
		}
	}
	return d.layoutOf(layout, schema.Clone(fields), widened)
}

// layoutOf gives the table's layout with those fields. first is that of the first part.
func (d *partsLoad) layoutOf(first schema.Layout, fields []schema.Field, widened []schema.Retype) (layout schema.Layout, err error) {
	retype := func(fields []schema.Field, to func(schema.Retype) schema.Type) {
		for _, change := range widened {
			if place, found := schema.Locate(fields, change.Path); found {
				*place.Type = to(change)
			}
		}
	}
	retype(fields, func(change schema.Retype) schema.Type { return change.From })
	layout = first
	if d.Layout == nil {
		ours := func(f schema.Field) bool { return IsLineage(f.Name) }
		layout.Fields = slices.Concat(slices.DeleteFunc(slices.Clone(fields), ours), slices.DeleteFunc(fields, func(f schema.Field) bool { return !ours(f) }))
	} else if added := schema.Lacking(d.Layout.Fields, fields); len(added) > 0 {
		if layout, err = d.Extend(added); err != nil {
			return layout, err
		}
	} else {
		layout = *d.Layout
	}
	layout.Fields, layout.Widened = schema.Clone(layout.Fields), widened
	retype(layout.Fields, func(change schema.Retype) schema.Type { return change.To })
	layout.Private, layout.Public, layout.FieldIDs = first.Private, first.Public, first.FieldIDs
	return layout, nil
}

// joinFields gives a column a type that holds what two parts have in it. inA and inB say what their fields do not.
func joinFields(a, b schema.Field, inA, inB value.Inferred) (schema.Field, value.Inferred) {
	was, other := a.Marks(), b.Marks()
	inA.Type, inA.Marks, inB.Type, inB.Marks = a.Type, was, b.Type, other
	joined := joinInferred(inA, inB)
	marks := joined.Marks
	marks.Inferred, marks.Added, marks.Sparse = was.Inferred, was.Added, was.Sparse || other.Sparse
	if a.Type = joined.Type; was.Inferred && marks != was {
		a = a.WithoutMarks().WithMarks(marks)
	}
	return a, joined
}

// joinWidened keeps the earlier choice where no type of number holds both.
func (d *partsLoad) joinWidened(all, more []schema.Retype) (_ []schema.Retype, err error) {
	all = slices.Clone(all)
	for _, change := range more {
		i := slices.IndexFunc(all, func(other schema.Retype) bool { return other.Path == change.Path })
		if i < 0 {
			all = append(all, change)
			continue
		}
		change.From, change.To = all[i].From, widen(all[i].To, change.To, false)
		can := change.To.Numeric() && change.To.String() != all[i].To.String()
		if can && d.CanRetype != nil {
			if can, err = d.CanRetype(change); err != nil {
				return nil, err
			}
		}
		if can {
			all[i] = change
		}
	}
	return all, nil
}

// nameOf is not quoted, since it is no text of a file.
func (d *partsLoad) nameOf(part int) string {
	return strings.ToValidUTF8(path.Base(d.Parts[part].Path), "\uFFFD")
}

func (d *partsLoad) hashes() []string {
	hashes := make([]string, len(d.results))
	for i := range d.results {
		hashes[i] = d.results[i].Hash
	}
	return hashes
}

func (d *partsLoad) refusal() Result {
	part, about := d.results[d.refused], "part "+strings.ToValidUTF8(d.Parts[d.refused].Path, "\uFFFD")+": "
	result := Result{Refusal: about + part.Refusal, PartHashes: d.hashes()}
	if part.Question != nil {
		result.Question = new(*part.Question)
		result.Question.Evidence = about + result.Question.Evidence
		result.Refusal = result.Question.Error()
	}
	return result
}

// join sums up the parts, and reports their rejected rows.
func (d *partsLoad) join(layout schema.Layout) (Result, error) {
	all := Result{Layout: layout, Files: d.files(), PartHashes: d.hashes()}
	var warnings memberWarnings
	var hashes, contents []string
	rows := &tally{}
	for i := range d.results {
		part := &d.results[i]
		all.RowsRead, all.RowsRejected, all.RowsSkipped = all.RowsRead+part.RowsRead, all.RowsRejected+part.RowsRejected, all.RowsSkipped+part.RowsSkipped
		all.Planned = append(all.Planned, part.Planned...)
		all.Rejected.setPart(i, part.Rejected)
		if part.hasRows() {
			warnings.add(d.nameOf(i), slices.Compact(slices.Sorted(slices.Values(part.Warnings))))
		}
		for _, change := range part.Alter {
			if !slices.ContainsFunc(all.Alter, func(other schema.Retype) bool { return other.Path == change.Path }) {
				all.Alter = append(all.Alter, change)
			}
		}
		if part.Hash != "" {
			values := fmt.Sprint(part.PathValues) // A map is printed in the order of its keys.
			hashes, contents = append(hashes, part.Hash+values), append(contents, part.Content+values)
		}
		if err := cmp.Or(d.report(i, rows), all.Strays.addPart(i, &d.Parts[i], part.strays)); err != nil {
			return Result{}, err
		}
	}
	if i := slices.IndexFunc(d.results, func(r PartResult) bool { return r.absent != "" }); i >= 0 && len(hashes) == 0 {
		return Result{Refusal: "in no part: " + d.results[i].absent, Absent: true}, nil
	}
	// Exporters name their parts afresh each time, so neither the names nor the order count.
	all.Hash, all.Content = "parts:"+digest.Of(slices.Sorted(slices.Values(hashes))...), "parts:"+digest.Of(slices.Sorted(slices.Values(contents))...)
	rows.bad = all.RowsRejected
	all.Cause, all.Warnings = rows.commonest(), warnings.list("part")
	if d.Rejects != nil {
		all.Warnings = append(all.Warnings, rows.unstored()...)
	}
	if refusal := d.joinPaths(&all); refusal != "" {
		return Result{Refusal: refusal, PartHashes: all.PartHashes}, nil
	}
	if refusal := cmp.Or(d.joinDefaults(&all), d.joinChanges(&all)); refusal != "" {
		return Result{Refusal: refusal, PartHashes: all.PartHashes}, nil
	}
	return all, nil
}

// report counts a part's causes, and hands on its rejected rows up to the limit of one file.
func (d *partsLoad) report(part int, rows *tally) error {
	result := &d.results[part]
	for _, text := range slices.Sorted(maps.Keys(result.Causes)) {
		if counted := rows.counterOf(cause{problem: text}); counted != nil {
			counted.rows += result.Causes[text]
		}
	}
	if d.Rejects == nil || rows.full.Load() {
		return nil
	}
	rows.report = d.Rejects
	return (&heldRejects{blocks: result.Rejects}).release(func(r Reject) error {
		if r.Part = &d.Parts[part]; rows.full.Load() {
			return nil
		}
		return rows.keep(r)
	})
}

// joinPaths gives the delivery the values that all its parts' paths have. Those that place it among others have to be such.
func (d *partsLoad) joinPaths(all *Result) (refusal string) {
	first := -1
	for i := range d.results {
		part := &d.results[i]
		if part.Hash == "" {
			continue
		}
		if first < 0 {
			first, all.PathValues = i, maps.Clone(part.PathValues)
		}
		for _, column := range slices.Sorted(maps.Keys(all.PathValues)) {
			if part.PathValues[column] == all.PathValues[column] {
				continue
			}
			if column == d.Settings.OrderBy || slices.Contains(d.Settings.ResendKey, column) {
				return fmt.Sprintf("the paths of its parts %s and %s give column %s different values, and order_by and resend_key need one for a whole delivery",
					d.Parts[first].Path, d.Parts[i].Path, column)
			}
			delete(all.PathValues, column)
		}
	}
	return ""
}

// joinChanges lets a merge keep only the columns that no part has. Records may leave keys out, as they may within one file.
func (d *partsLoad) joinChanges(all *Result) (refusal string) {
	first := -1
	for i := range d.results {
		part := &d.results[i]
		switch {
		case part.Changes == nil:
		case all.Changes == nil || first < 0 && part.hasRows():
			if all.Changes = new(*part.Changes); part.hasRows() {
				first = i
			}
		case !part.hasRows() || slices.Equal(part.Changes.Lacks, all.Changes.Lacks):
		case part.Named || d.results[first].Named:
			return fmt.Sprintf("its parts %s and %s have different columns, and one merge keeps the same columns in all rows: have them sent as deliveries of their own",
				d.Parts[first].Path, d.Parts[i].Path)
		default:
			all.Changes.Lacks = slices.DeleteFunc(slices.Clone(all.Changes.Lacks), func(name string) bool { return !slices.Contains(part.Changes.Lacks, name) })
		}
	}
	if all.Changes == nil && len(d.Settings.Keys) > 0 {
		fields := all.Layout.Fields
		all.Changes = &schema.Changes{Keys: schema.PresentNames(fields, d.Settings.Keys), SequenceBy: schema.PresentNames(fields, d.Settings.Sequence()), History: d.Settings.Mode == config.History}
	}
	for _, part := range d.results {
		if part.Changes != nil {
			// Where only some parts lack a column, their rows say what becomes of it.
			keeps := slices.Concat(all.Changes.Keeps, part.Changes.Keeps, part.Changes.Lacks)
			all.Changes.Keeps = slices.Compact(slices.Sorted(slices.Values(keeps)))
		}
	}
	return ""
}
