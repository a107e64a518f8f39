// Package foresee says which questions a flow would be asked, if its senders go on as its history shows. It writes nothing.
package foresee

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

const (
	// mostFiles is how many of the newest lines of history are looked at.
	mostFiles = 2000
	// largestRead bounds a file that is read again.
	largestRead = 32 << 20
)

// Forecast is a question that files like some earlier ones would be asked.
type Forecast struct {
	Key question.Key
	// File is the path of the newest of them below the source, and Evidence what it shows.
	File     string
	ID       ledger.ID
	Evidence string
	// Keep is what a flow can say to have such files load as they did.
	Keep string
}

// past is a file that has ended without being asked anything.
type past struct {
	ledger.Entry
	record *ledger.Record
}

// look is one look at a flow's history.
type look struct {
	target.Hindsight
	// files are the oldest first.
	files []past
	found map[question.Key]Forecast
}

// Questions returns at most one forecast for each question. Those that were found come with an error too.
func Questions(ctx context.Context, f *flow.Flow) ([]Forecast, error) {
	l := &look{Hindsight: target.Hindsight{Env: target.EnvOf(f)}, found: map[question.Key]Forecast{}}
	if f.Copy != nil || f.Registers() {
		return nil, nil
	}
	l.Settings = f.Loading()
	err := l.readHistory(ctx)
	if err == nil {
		l.findRemovals()
		l.findCopies()
		err = errors.Join(l.findResends(ctx), l.findInReading(ctx))
	}
	return slices.SortedFunc(maps.Values(l.found), func(a, b Forecast) int { return cmp.Compare(a.Key, b.Key) }), err
}

func (l *look) readHistory(ctx context.Context) error {
	undone := map[ledger.ID]bool{}
	for e, err := range ledger.Entries(ctx, []*ledger.Ledger{l.Ledger}, ledger.Query{NewestFirst: true, SkipDamaged: true}) {
		if err != nil {
			return err
		}
		undone[e.ID] = undone[e.ID] || e.Outcome == ledger.Undone
		passed := e.Outcome.Loaded() || e.Outcome == ledger.Duplicate || e.Outcome == ledger.Skipped
		if passed && e.Action == "" && !undone[e.ID] {
			l.files = append(l.files, past{Entry: e})
		}
		if len(l.files) == mostFiles {
			break
		}
	}
	err := l.Each(len(l.files), func(i int) (err error) {
		l.files[i].record, err = l.Ledger.Record(ctx, l.files[i].Key())
		return err
	})
	// The rest of a partial file is no file of its own.
	l.files = slices.DeleteFunc(l.files, func(p past) bool { return p.record == nil || p.record.Load == nil || p.record.Load.Only != "" })
	slices.Reverse(l.files)
	return err
}

// note keeps the newest file for a question, unless the flow has decided it, or an operator has for that file.
func (l *look) note(key question.Key, file past, evidence string) {
	if !l.Answered(file.record, key) && !file.record.Force {
		l.keep(key, file, evidence, l.keeping(key))
	}
}

func (l *look) keep(key question.Key, file past, evidence, lines string) {
	l.found[key] = Forecast{Key: key, File: file.record.Source.Key, ID: file.ID, Evidence: evidence, Keep: lines}
}

// settingsAsBefore are the answers that are plain settings. Any other question is accepted.
var settingsAsBefore = map[question.Key]string{
	question.NewColumns: "new_columns: ignore", question.MissingColumns: "missing_columns: warn",
	question.Resend: "resend: add", question.Duplicates: "duplicates: same_name",
	question.SequenceBy: "repeated_keys: last", question.DroppedRows: "dropped_rows: allow",
}

func (l *look) keeping(key question.Key) string {
	switch setting := settingsAsBefore[key]; {
	case key == question.NewColumns && l.Settings.NewColumns == config.AddNewColumns:
		return "the new columns under columns"
	case setting == "":
		return fmt.Sprintf("accept: [%s]", key)
	case l.Database != nil:
		return "database: {" + setting + "}"
	default:
		return "table: {" + setting + "}"
	}
}

func (p past) String() string { return fmt.Sprintf("%s (%s)", p.record.Source.Key, p.ID) }

func (p past) name() string { return p.record.FirstName().URL() }
