package main

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/store"
)

// tableArgument is a command's argument TABLE: a flow's name, or a table's path or URL.
type tableArgument struct {
	name, url string
	// cfg is empty if there is a configErr.
	cfg       *config.Config
	configErr error
}

func (a *app) completeTable(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return a.flowNames(), cobra.ShellCompDirectiveDefault
}

// nameTable does without a configuration, unless -c names one.
func (a *app) nameTable(name string) (tableArgument, error) {
	t := tableArgument{name: name, url: name}
	if t.cfg, t.configErr = a.loadConfig(); t.configErr != nil {
		t.cfg = (&config.Config{})
		if a.configFlag != "" {
			return t, t.configErr
		}
	}
	if i := slices.IndexFunc(t.cfg.Blocked, func(f *config.Flow) bool { return f.Name == name }); i >= 0 {
		return t, t.cfg.Blocked[i].Unread
	}
	if f := t.cfg.Flows[name]; f != nil {
		target := kinds.Describe(f)
		if t.url = target.Delta; t.url == "" {
			if f.Children != nil {
				return t, usagef("flow %s has outputs: name one of them, as in %s", name, f.Children[0].Name)
			}
			return t, usagef("flow %s %s, and has no table", name, target.Does)
		}
	}
	if _, err := store.Parse(t.url); err != nil {
		return t, usagef("%v", err)
	}
	return t, nil
}

// broken reports whether there is a configuration, and it cannot be used.
func (t tableArgument) broken() bool {
	return t.configErr != nil && !errors.Is(t.configErr, fs.ErrNotExist)
}

// explain says what was probably meant if the table is not there, and passes any other error on.
func (t tableArgument) explain(ctx context.Context, open folderOpener, err error) error {
	mayBeFlow := !strings.ContainsAny(t.name, `/\`)
	switch nearestFlow := config.Nearest(t.name, slices.Sorted(maps.Keys(t.cfg.Flows))); {
	case !errors.Is(err, delta.ErrNoTable):
		return err
	case t.cfg.Flows[t.name] != nil:
		return usagef("flow %s has loaded no rows yet, so there is no table at %s", t.name, t.url)
	case mayBeFlow && t.broken():
		return t.configErr
	case mayBeFlow && nearestFlow != "":
		return usagef("there is no flow or table %s: did you mean %s?", t.name, nearestFlow)
	}
	return missing(ctx, open, t.name, "there is no Delta table at")
}
