package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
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
		flag.Hidden = true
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
			case q.load.Table.URL == "":
				wrong = usagef("--%s goes only with --table: a flow takes its settings from the configuration", flag.Name)
			}
		})
		if q.load.Table.URL != "" {
			q.Given.Flags = givenFlags(cmd.Flags())
		}
		return cmp.Or(wrong, err)
	}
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
