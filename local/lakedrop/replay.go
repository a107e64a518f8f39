package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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
		if q.flags = cmd.Flags(); q.Force {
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
		if q.flags.Lookup("resend").Changed = false; !q.flags.Changed("threshold") {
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
			if later := survey.Followed[first.ID]; later != "" {
				q.passedOver = append(q.passedOver, fmt.Sprintf("Passed over %s (%s) in flow %s: a later file of its name (%s) has loaded. Replay it by its id, or dismiss it.",
					term.Path(first.Source.URL()), first.ID, f.Name, later))
			} else {
				arrivals = append(arrivals, arrival{flow: f, id: first.ID})
			}
		}
	}
	return arrivals, nil
}

// findArrivals looks every id up before any is acted on, so that a mistake in one starts nothing.
func findArrivals(ctx context.Context, set *flow.Set, flowName string, texts []string, verb string) ([]arrival, error) {
	flows, err := pickFlows(set, flowName)
	if err != nil {
		return nil, err
	}
	var arrivals []arrival
	for _, text := range texts {
		id, holders, err := findID(ctx, flows, text)
		if err != nil {
			return nil, err
		}
		for _, f := range holders {
			if inPlace(f) && verb == "replay" {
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
