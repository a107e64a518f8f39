package target

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// This file keeps the mended parts of a rejected delivery from passing for all of it.

var (
	upToPartNumber = lazy.Compile(`(?i)^.*?part(?:-[mr])?[-_. ]?\d+`)
	// runID is what Spark and Databricks put into the names of each run.
	runID = lazy.Compile(`(?i)(?:tid-\d+-)?[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}.*`)
)

// mayLackParts reports whether an attempt would load a delivery of which nothing says how many parts it has.
// Only accept answers that: the key source.manifest is written in every such flow.
func (e Env) mayLackParts(r *ledger.Record) bool {
	return len(r.Parts) > 0 && HasRows(r) && !r.Load.Withheld && r.Action == "" && r.Load.Only == "" &&
		e.Source != nil && e.Source.Manifest != nil && e.Source.Manifest.Files == "" &&
		!r.Given.Accept.Has(question.Manifest) && !slices.Contains(e.Accept, question.Manifest)
}

// ScreenParts asks the question of AskOfLackingParts, for a target that has not read the note.
func (g Conversion) ScreenParts(ctx context.Context) error {
	if !g.mayLackParts(g.Record) {
		return nil
	}
	note, err := g.Namesakes(ctx, g.Record)
	if err != nil {
		return err
	}
	q, err := g.AskOfLackingParts(ctx, note)
	if q != nil {
		g.Ask(q)
	}
	return err
}

// AskOfLackingParts returns nil unless the attempt has only some of the parts of an open reject of its name.
func (g Conversion) AskOfLackingParts(ctx context.Context, note ledger.Namesakes) (*question.Question, error) {
	r := g.Record
	if !g.mayLackParts(r) {
		return nil, nil
	}
	var survey *ledger.Survey
	for _, id := range note.Unmended {
		records, err := g.Ledger.Records(ctx, id)
		if err != nil {
			return nil, err
		}
		lacks := lacking(r.Parts, PartsOf(records))
		if len(lacks) == 0 || records[0].Time.After(r.Came()) {
			continue
		}
		// A partial delivery's other parts have loaded, and only a snapshot would take them out.
		if records[len(records)-1].Verdict == ledger.Partial && g.Loading().Mode != config.Replace {
			continue
		}
		// The note still has the rejects that a newer version has closed.
		if survey == nil {
			if survey, err = g.Ledger.Survey(ctx, time.Now(), g.Writing().Replaces()); err != nil {
				return nil, err
			}
		}
		if slices.ContainsFunc(survey.Open, func(key ledger.Key) bool { return key.ID == id }) {
			return askOfLacking(id, lacks), nil
		}
	}
	return nil, nil
}

func askOfLacking(rejected ledger.ID, lacks []string) *question.Question {
	const shown = 10
	names := strings.ToValidUTF8(strings.Join(lacks[:min(len(lacks), shown)], ", "), "\uFFFD")
	if len(lacks) > shown {
		names += " and " + Count(len(lacks)-shown, "other part")
	}
	return question.Ask(question.Manifest, fmt.Sprintf("it has only some of the parts of the rejected delivery %s, and lacks %s", rejected, names),
		question.Answer{If: "it is to mend that delivery", Do: "have all the parts sent again with their manifest", Dismiss: true},
		question.Accept("it is whole as it is", question.Manifest))
}

// lacking names those of all that some has not, and gives nil if some has a part of its own.
func lacking(some, all []ledger.Move) (names []string) {
	left := map[string]int{}
	for _, part := range some {
		left[placeOf(part)]++
	}
	for _, part := range all {
		if place := placeOf(part); left[place] > 0 {
			left[place]--
		} else {
			names = append(names, part.Source.Key)
		}
	}
	if len(all)-len(names) < len(some) {
		return nil
	}
	return names
}

// placeOf is what stays of a part's name when it is written again: all up to its number, unless a date follows.
func placeOf(part ledger.Move) string {
	dir, name := path.Split(part.Source.Key)
	name = runID().ReplaceAllLiteralString(name, "") + path.Ext(name)
	if start := upToPartNumber().FindString(name); start != "" && filename.Date(name).Rest == "" {
		return dir + start
	}
	return part.Source.Key
}
