package convert

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/convert/internal/workbook"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// MemberMark stands between an archive's name and a member's in _source_file.
const MemberMark = "!/"

// maxMemberWarnings is the most different warnings that an archive's members may give.
const maxMemberWarnings = 50

// A row's ID has the place of its sheet above sheetShift, if its workbook is a member. Each sheet takes
// 128 KiB of a RowSet, which mostSheets bounds.
const sheetShift, mostSheets = 20, 256

// firstID is what is added to the IDs of a member's rows, and tells it from all others.
func firstID(m unpack.Member) int64 { return int64(m.Number)<<memberShift + int64(m.Sheet)<<sheetShift }

// members gives visit each member of an archive, and each sheet that format.sheets takes, as a file.
func (f inputFile) members(ctx context.Context, visit func(inputFile, unpack.Member) error) error {
	if f.archive == unpack.Workbook {
		return workbook.Sheets(ctx, f.Source, func(m unpack.Member) error { return visit(inputFile{Source: m.Source, kind: f.kind}, m) })
	}
	// Many files that are called .xls hold text.
	isOld := func(name string) bool { return strings.EqualFold(path.Ext(unpack.Unwrapped(name)), ".xls") }
	return f.Members(ctx, f.archive, func(name string) bool { return typeByName(name) != "" || isOld(name) }, func(m unpack.Member) error {
		file := inputFile{Source: m.Source, name: m.Name, kind: typeOf(m.Name, f.Format, true)}
		if isOld(m.Name) && f.Format.Type == "" {
			if kind, err := m.Sniff(ctx, m.Name); err != nil {
				return err
			} else if kind == unpack.Workbook {
				file.kind = config.Workbook
			}
		}
		if !file.hasSheets() {
			return visit(file, m)
		}
		file.archive = unpack.Workbook
		return file.members(ctx, func(sheet inputFile, s unpack.Member) error {
			if s.Number > mostSheets {
				return input.Refuse("it is past the limit of %d sheets in a member of an archive: send the workbook on its own", mostSheets)
			}
			return visit(sheet, unpack.Member{Source: s.Source, Name: m.Name + MemberMark + s.Name, Number: m.Number, Sheet: s.Number})
		})
	})
}

// memberWord is what the file's members are called.
func (f inputFile) memberWord() string {
	if f.archive == unpack.Workbook {
		return "sheet"
	}
	return "member"
}

// forMembers gives visit a load of its own for each member.
func (l *load) forMembers(ctx context.Context, visit func(member *load, name string) error) error {
	return l.file.members(ctx, func(file inputFile, m unpack.Member) error {
		member := &load{Job: l.Job, file: file, learned: l.learned, onlyInfers: l.onlyInfers, firstID: firstID(m)}
		file.Findings = l.findingsOf(member.number())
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
	l.noteFresh(fresh.fields, fresh.found)
	if l.layout, err = l.evolvedLayout(fresh.fields); err != nil {
		return Result{}, err
	}
	return l.write(ctx, func(writer *datafile.Writer, rows *tally) error {
		report, sparse := rows.report, l.newSparseMembers(fresh, writer, rows)
		err := l.forMembers(ctx, func(member *load, name string) error {
			rows.member = name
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
		rows.warnings = warnings.list(l.file.memberWord())
		if err != nil || sparse == nil {
			return err
		}
		return asRefusal(sparse.flush())
	})
}

// number tells a member from the others.
func (l *load) number() int { return int(l.firstID >> sheetShift) }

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
	if l.sends() || l.narrowed != nil {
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
		first = false
		if !shares {
			return input.Refuse("it has none of the columns of the %ss before it: set format.%[1]ss to take those of one table only", l.file.memberWord())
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

func (w *memberWarnings) list(word string) (warnings []string) {
	for i, text := range w.texts {
		others := ""
		if n := len(w.members[i]) - 1; n > 0 {
			others = fmt.Sprintf(" and %d more", n)
		}
		warnings = append(warnings, word+" "+input.Quote(w.members[i][0])+others+": "+text)
	}
	return warnings
}
