package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakedrop/lakedrop/local/internal/report"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// arrival is a file as one flow knows it.
type arrival struct {
	flow *flow.Flow
	id   ledger.ID
}

// rereadingFlags declares the flags of a command that reads files again. With --table it takes all of
// load's, and otherwise those under format, for these files alone. Its help leaves them to load's.
// The function that it returns completes the request, once the flags are parsed.
func (q *asking) rereadingFlags(cmd *cobra.Command) (complete func() error) {
	load := &cobra.Command{}
	accepted, checkFlow := acceptFlag(cmd), readingFlags(load, q.load)
	load.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != "resend" || q.Action != ""
		cmd.Flags().AddFlag(flag)
	})
	return func() (err error) {
		var wrong error
		if q.Given.Accept, err = accepted(); err != nil {
			return err
		}
		err = checkFlow()
		load.Flags().VisitAll(func(flag *pflag.Flag) {
			switch setting, ofFormat := q.load.Format.Spell(keyOfFlag(flag)); {
			case !flag.Changed:
			case ofFormat:
				q.Given.Format = append(q.Given.Format, setting)
			case flag.Name == "resend" && q.Action == "":
				q.Given.Resend = q.load.Table.Resend
				wrong = cmp.Or(wrong, oneOf("value of --resend", flag.Value.String(), "add", "replace"))
			case q.load.Table.URL == "":
				wrong = usagef("--%s goes only with --table: a flow takes its settings from the configuration", flag.Name)
			}
		})
		q.flags = cmd.Flags()
		if q.Force {
			q.Given.Flags = []string{"--force"}
		}
		return cmp.Or(wrong, err)
	}
}

// placeResend settles what --resend means beside --table. It is the setting that load had, as the other flags are,
// if the files were to replace rows. Otherwise it is the answer about these files alone.
func (q *asking) placeResend(ctx context.Context, set *flow.Set, ids []string) error {
	alone := q.Given.Resend != "" && (q.load.Table.Mode == "" || q.load.Table.Mode == config.Append)
	if alone {
		arrivals, err := q.arrivals(ctx, set, ids)
		for _, file := range arrivals {
			first, readErr := file.flow.Ledger.Record(ctx, ledger.Key{ID: file.id, Attempt: 1})
			alone, err = alone && (first == nil || first.Load == nil || first.Load.Write == nil), cmp.Or(err, readErr)
		}
		if err != nil {
			return err
		}
	}
	if alone {
		q.load.Table.Resend = ""
		q.load.Decided = slices.DeleteFunc(q.load.Decided, func(key question.Key) bool { return key == question.Resend })
		q.flags.Lookup("resend").Changed = false
		if !q.flags.Changed("threshold") {
			q.load.Reject = config.NewFlow(loadFlow).Reject
		}
	} else {
		q.Given.Resend = ""
	}
	q.Given.Flags = append(q.Given.Flags, givenFlags(q.flags)...)
	return nil
}

// openRejects returns the open rejects of some flows, oldest first, but for those whose name has loaded since.
func (q *asking) openRejects(ctx context.Context, flows []*flow.Flow) (arrivals []arrival, _ error) {
	q.passedOver = nil
	for _, f := range slices.DeleteFunc(slices.Clone(flows), inPlace) {
		survey, err := f.Survey(ctx, time.Now())
		if err != nil {
			return nil, err
		}
		var firsts []*ledger.Record
		for _, key := range survey.Open {
			first, err := f.Ledger.Record(ctx, ledger.Key{ID: key.ID, Attempt: 1})
			if err != nil {
				return nil, err
			}
			if first != nil {
				firsts = append(firsts, first)
			}
		}
		slices.SortFunc(firsts, func(a, b *ledger.Record) int {
			return cmp.Or(a.Source.Modified.Compare(b.Source.Modified), a.Time.Compare(b.Time))
		})
		for _, first := range firsts {
			if file, _ := survey.Of(first.ID); file.LaterLoaded != "" {
				q.passedOver = append(q.passedOver, fmt.Sprintf("Passed over %s (%s) in flow %s: a later file of its name (%s) has loaded. Replay it by its id, or dismiss it.",
					term.Path(first.Source.URL()), first.ID, f.Name, file.LaterLoaded))
			} else {
				arrivals = append(arrivals, arrival{flow: f, id: first.ID})
			}
		}
	}
	return arrivals, nil
}

// checkOneFlow refuses a decision about a file that several flows have, where it may be meant for one.
// A plain replay or reload decides nothing.
func (q *asking) checkOneFlow(ctx context.Context, id ledger.ID, holders []*flow.Flow) error {
	given := q.Given
	if len(holders) < 2 || q.Action != ledger.Undo && q.Action != ledger.Dismiss && !q.Force && len(given.Accept)+len(given.Format)+len(given.Resend) == 0 {
		return nil
	}
	var names []string
	for _, f := range holders {
		concerned := ledger.Query{ID: id, Keep: func(e ledger.Entry) bool {
			if q.Action == ledger.Undo || q.Action == ledger.Reload {
				return e.Outcome.Loaded() && (f.Table != nil || f.Children != nil)
			}
			return report.HasRejects(e) || e.Outcome == ledger.Skipped && q.Action == ""
		}}
		for _, err := range ledger.Entries(ctx, []*ledger.Ledger{f.Ledger}, concerned) {
			if err != nil {
				return err
			}
			names = append(names, f.Name)
			break
		}
	}
	if len(names) > 1 {
		return usagef("flows %s share the file %s: say with --flow in which to %s it", strings.Join(names, " and "), id, q.verb)
	}
	return nil
}

// named looks every id up before any is acted on, so that a mistake in one starts nothing.
func (q *asking) named(ctx context.Context, set *flow.Set, texts []string) ([]arrival, error) {
	flows, err := pickFlows(set, q.flowName)
	if err != nil {
		return nil, err
	}
	var arrivals []arrival
	for _, text := range texts {
		id, holders, err := findID(ctx, flows, text)
		if err != nil && q.Action == ledger.Dismiss {
			id, holders, err = findWaiting(ctx, flows, text, err)
		}
		if err == nil {
			err = q.checkOneFlow(ctx, id, holders)
		}
		if err != nil {
			return nil, err
		}
		for _, f := range holders {
			if inPlace(f) && q.verb == "replay" {
				return nil, usagef("%s belongs to flow %s, which registers files where they lie and needs no replay: "+
					"mend the file or the configuration, and lakedrop run looks at it again", id, f.Name)
			}
			if found := (arrival{flow: f, id: id}); !slices.Contains(arrivals, found) {
				arrivals = append(arrivals, found)
			}
		}
	}
	return arrivals, nil
}
