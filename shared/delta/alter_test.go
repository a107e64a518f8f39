package delta

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

func retyping(path, to string) Alteration {
	return Alteration{Types: []schema.Retype{{Path: path, To: must(schema.ParseType(to))}}}
}

func (l *lake) alter(a Alteration) (Altered, error) {
	return l.table.Alter(l.Context(), a, Budget{}, false)
}

func TestAnAlterationThatFailsLeavesTheTableAsItWas(t *testing.T) {
	l, layout := newLake(t), layoutOf("id:long,n:string")
	l.arrive("a", layout, "1|1", "2|NULL")
	l.arrive("b", layout, "3|007")
	_, err := l.alter(retyping("n", "long"))
	inexact, _ := errors.AsType[*value.InexactError](err)
	equal(t, "the value", inexact.Value, "007")

	var fail func(func() error) error
	fail = func(func() error) error { l.spy.onPut = fail; return errors.New("down") }
	l.spy.onPut = fail
	_, err = l.alter(retyping("id", "string"))
	failsWith(t, err, "down")
	equal(t, "the table", []any{l.snapshot().Version(), l.rows()}, "[1 [1|1 2|NULL 3|007]]")
}

func TestAnAlterationTakesAlongWhatHasWonARace(t *testing.T) {
	l, layout := newLake(t), layoutOf("id:long,n:string")
	l.arrive("a", layout, "1|1")
	l.spy.onPut = func(put func() error) error { l.other().arrive("b", layout, "2|2"); return put() }
	equal(t, "files rewritten", must(l.alter(retyping("n", "decimal(5,1)"))).Files, 2)
	equal(t, "rows and data files", []any{l.rows(), l.countDataFiles()}, "[[1|1.0 2|2.0] 4]")

	l = newLake(t)
	l.arrive("a", layout, "1|1")
	l.spy.onPut = func(put func() error) error { l.other().arrive("b", layout, "2|x"); return put() }
	_, err := l.alter(retyping("n", "long"))
	failsWith(t, err, "cannot hold exactly")
	equal(t, "rows and data files", []any{l.rows(), l.countDataFiles()}, "[[1|1 2|x] 2]")
}

func TestWhatCannotBeAltered(t *testing.T) {
	l := newLake(t)
	layout := l.layoutUnder(protocolLine("checkConstraints"), metadataLine(fields("id:long,at:timestamp,a:long,b:long"), "delta.constraints.positive=id > 0"))
	l.arrive("a", layout, "1|0|1|2")
	must(l.alter(Alteration{Renames: []Rename{{"a", "c"}}}))
	for says, a := range map[string]Alteration{
		"the constraint positive": retyping("id", "string"), "reader version": retyping("at", "timestamp_ntz"), "cannot be those of a date": retyping("b", "date"),
		"fills column c already": {Renames: []Rename{{"b", "A"}}}, "no column z": retyping("z", "long"),
	} {
		_, err := l.alter(a)
		failsWith(t, err, says)
	}
	equal(t, "files of the old name", l.commit(Append{AppID: "b", Layout: layout, AddColumns: true, Files: l.writeRows(layout, "1|0|1|2")})[0].Status, Superseded)
}

func TestTypeWideningRewritesNothing(t *testing.T) {
	l := newLake(t)
	l.arrive("a", l.layoutUnder(protocolLine("typeWidening"), metadataLine(fields("n:int"), "delta.enableTypeWidening=true")), "5")
	equal(t, "files rewritten", must(l.alter(retyping("n", "decimal(12,2)"))).Files, 0)
	equal(t, "the record", string(l.snapshot().columns[0].Metadata["delta.typeChanges"]), `[{"fromType":"integer","toType":"decimal(12,2)"}]`)
	equal(t, "rows", l.rows(), "[5.00]")
	equal(t, "files rewritten for a narrower type", must(l.alter(retyping("n", "byte"))).Files, 1)
}

// hurried has next to no time left, and never ends.
type hurried struct{ context.Context } //nolint:containedctx // It is one.

func (hurried) Deadline() (time.Time, bool) { return time.Now(), true }

func TestAFileWidensItsTableUnlessTimeIsShortOrItIsKeptOut(t *testing.T) {
	l, narrow, wide := newLake(t), layoutOf("n:int"), layoutOf("n:long")
	wide.Widened = []schema.Retype{{Path: "n", From: narrow.Fields[0].Type, To: wide.Fields[0].Type}}
	l.arrive("a", narrow, "1")
	a := Append{AppID: "b", Layout: wide, Files: l.writeRows(wide, "3000000000")}
	_, err := l.table.Change(hurried{t.Context()}, func(c *Change) error {
		_, err := c.Append(t.Context(), []Append{a})
		return err
	})
	failsWith(t, err, "lakedrop alter 's3://lake/my table' --type n=long")

	vetoed := a
	vetoed.Vet = func(*Change) (bool, error) { return false, nil }
	equal(t, "after a veto", []any{l.commit(vetoed)[0].Status, l.snapshot().Version()}, "[vetoed 0]")
	equal(t, "the commit", l.commit(a)[0].Version, 2)
	equal(t, "the table", []any{l.rows(), strings.Contains(l.entry(1), "CHANGE COLUMN")}, "[[1 3000000000] true]")
}
