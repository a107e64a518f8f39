package convert

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// MemberMark stands between an archive's name and a member's in _source_file.
const MemberMark = "!/"

// maxMemberWarnings is the most different warnings that an archive's members may give.
const maxMemberWarnings = 50

// members gives visit each member of an archive, as a file.
func (f inputFile) members(ctx context.Context, visit func(inputFile, unpack.Member) error) error {
	return f.Members(ctx, f.archive, func(name string) bool { return typeByName(name) != "" }, func(m unpack.Member) error {
		return visit(inputFile{Source: m.Source, kind: typeOf(m.Name, f.Format, true)}, m)
	})
}

// forMembers gives visit a load of its own for each member.
func (l *load) forMembers(ctx context.Context, visit func(member *load, name string) error) error {
	return l.file.members(ctx, func(file inputFile, m unpack.Member) error {
		member := &load{Job: l.Job, file: file, learned: l.learned, onlyInfers: l.onlyInfers, firstID: int64(m.Number) << memberShift}
		file.Findings = l.findingsOf(m.Number)
		member.Name += MemberMark + m.Name
		defer member.closeReader()
		l.memberNames = append(l.memberNames, m.Name)
		return visit(member, m.Name)
	})
}

// runArchive converts all members into one set of data files, with one count.
func (l *load) runArchive(ctx context.Context) (Result, error) {
	l.match = &match{}
	var warnings memberWarnings
	fresh, err := l.surveyMembers(ctx, &warnings)
	if err != nil {
		return Result{}, err
	}
	for i, field := range fresh.fields {
		fresh.fields[i] = marked(field, fresh.found[i], l.Layout != nil || i >= fresh.ofFirst)
	}
	if l.layout, err = l.layoutWith(fresh.fields); err != nil {
		return Result{}, err
	}
	return l.write(ctx, func(writer *datafile.Writer, rows *tally) error {
		report, sparse := rows.report, l.newSparseMembers(fresh, writer, rows)
		err := l.forMembers(ctx, func(member *load, name string) error {
			if report != nil {
				rows.report = func(r Reject) error {
					r.Member = name
					return report(r)
				}
			}
			var layout schema.Layout
			if sparse != nil {
				layout, member.narrowed = sparse.narrow(member.number())
			} else {
				layout = withoutColumns(l.layout, l.lacking[member.number()])
			}
			err := member.convertMember(ctx, layout, writer, rows)
			warnings.add(name, rows.warnings)
			return err
		})
		rows.warnings = warnings.list()
		if err != nil || sparse == nil {
			return err
		}
		return asRefusal(sparse.flush())
	})
}

// number is a member's place in its archive.
func (l *load) number() int { return int(l.firstID >> memberShift) }

// convertMember takes a member's rows to a table whose columns are settled.
func (l *load) convertMember(ctx context.Context, layout schema.Layout, writer *datafile.Writer, rows *tally) (err error) {
	l.Layout, l.settled = &layout, true
	if err := l.prepareJob(); err != nil {
		return err
	}
	if err := l.prepare(ctx); err != nil {
		return err
	}
	decoder, err := l.reader.NewDecoder(l.plan)
	if err != nil {
		return err
	}
	if l.Sink != nil || l.narrowed != nil {
		// The writer only shapes the batches, and this member's may have fewer columns than another's.
		if writer, err = l.newWriter(ctx, nil); err != nil {
			return err
		}
		defer func() { err = afterCleanUp(err, writer.Abort()) }()
	}
	return l.convertRows(ctx, decoder, writer, rows)
}

// freshColumns are the columns that an archive brings.
type freshColumns struct {
	found  []input.Found
	fields []schema.Field
	// ofFirst counts those of the first member.
	ofFirst int
	// ofMember names those that each member has, by its number.
	ofMember map[int][]string
}

// surveyMembers infers types that hold the values of all members. The first member gives a new
// table its columns, and the others add to them only where new columns are added.
func (l *load) surveyMembers(ctx context.Context, warnings *memberWarnings) (fresh freshColumns, _ error) {
	adds, first := l.newColumns() == config.AddNewColumns, true
	// A table that is made with declared columns may have others in its first member.
	if l.known.Len() > 0 && (!adds || l.Layout != nil && !l.learned.bringsColumns) {
		return fresh, nil
	}
	l.learned.bringsColumns = true
	places, taken := map[string]int{}, map[string]bool{}
	fresh.ofMember = map[int][]string{}
	err := l.forMembers(ctx, func(member *load, name string) error {
		if err := member.prepareJob(); err != nil {
			return err
		}
		fields, err := member.findColumns(ctx)
		if err != nil {
			return err
		}
		warnings.add(name, member.match.warnings)
		shares := first || l.known.Len() > 0
		for i, field := range fields {
			found := member.match.fresh[i]
			if at, seen := places[input.Key(field.Name)+input.Symbols(found.Name)]; seen {
				fresh.found[at].Inferred, shares = joinInferred(fresh.found[at].Inferred, found.Inferred), true
				fresh.fields[at].Type, field.Name = fresh.found[at].Type, fresh.fields[at].Name
			} else if (first || adds) && !taken[field.Name] {
				places[input.Key(field.Name)+input.Symbols(found.Name)], taken[field.Name] = len(fresh.fields), true
				fresh.found, fresh.fields = append(fresh.found, found), append(fresh.fields, field)
			}
			fresh.ofMember[member.number()] = append(fresh.ofMember[member.number()], field.Name)
		}
		if first {
			fresh.ofFirst = len(fresh.fields)
		}
		if first = false; !shares {
			return input.Refuse("it has none of the columns of the members before it: set format.members to take the files of one table only")
		}
		if l.known.Len()+len(fresh.fields) > input.MaxColumns {
			return input.Refuse("it would take the table past the limit of %d columns", input.MaxColumns)
		}
		return nil
	})
	return fresh, err
}

var errFirstMember = errors.New("the first member has been read")

// inferArchive is what the first member says, with types that hold the values of all.
func (f inputFile) inferArchive(ctx context.Context, decided question.Decided) (inference Inference, _ error) {
	// What the members would be asked is the first one's to say.
	l := newLoad(Recipe{Format: f.Format, Decided: decided}, f)
	l.match, l.onlyInfers = &match{}, true
	fresh, err := l.surveyMembers(ctx, &memberWarnings{})
	if err != nil {
		return inference, err
	}
	err = f.members(ctx, func(member inputFile, _ unpack.Member) (err error) {
		member.Findings = unpack.NewFindings(f.Format, decided)
		if inference, err = member.infer(ctx); err != nil {
			return err
		}
		inference.Type = member.kind
		return errFirstMember
	})
	if !errors.Is(err, errFirstMember) {
		return Inference{}, err
	}
	inference.Columns = nil
	for i, found := range fresh.found {
		inference.add(fresh.fields[i], found, decided)
	}
	return inference, nil
}

// memberWarnings gives each warning once, however many members it is true of.
type memberWarnings struct {
	texts   []string
	members [][]string
}

func (w *memberWarnings) add(member string, warnings []string) {
	for _, warning := range warnings {
		i := slices.Index(w.texts, warning)
		if i < 0 && len(w.texts) >= maxMemberWarnings {
			warning = "there are more warnings than are listed"
			i = slices.Index(w.texts, warning)
		}
		if i < 0 {
			i, w.texts, w.members = len(w.texts), append(w.texts, warning), append(w.members, nil)
		}
		w.members[i] = append(w.members[i], member)
	}
}

func (w *memberWarnings) list() (warnings []string) {
	for i, text := range w.texts {
		others := ""
		if n := len(w.members[i]) - 1; n > 0 {
			others = fmt.Sprintf(" and %d more", n)
		}
		warnings = append(warnings, "member "+input.Quote(w.members[i][0])+others+": "+text)
	}
	return warnings
}
