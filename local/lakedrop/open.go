package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/secret"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/adls"
	"github.com/lakedrop/lakedrop/shared/store/blob"
	"github.com/lakedrop/lakedrop/shared/store/disk"
	"github.com/lakedrop/lakedrop/shared/store/gcs"
	"github.com/lakedrop/lakedrop/shared/store/hdfs"
	"github.com/lakedrop/lakedrop/shared/store/s3"
	"github.com/lakedrop/lakedrop/shared/store/sftp"
)

// The flow that load runs, and its work area below the table. Both are part of the stored format.
const (
	loadFlow = "load"
	loadWork = "_lakedrop"
)

func openers() store.Openers {
	return store.Openers{
		store.Disk: disk.Open, store.S3: s3.Open, store.Blob: blob.Open, store.ADLS: adls.Open, store.GCS: gcs.Open, store.SFTP: sftp.Open,
		store.HDFS: hdfs.Open,
	}
}

// loadConfig fails unless some flow has all its values.
func (a *app) loadConfig() (*config.Config, error) {
	cfg, err := a.loadEvenBlocked()
	if err != nil {
		return nil, err
	}
	return cfg, cfg.Usable()
}

func (a *app) loadEvenBlocked() (cfg *config.Config, err error) {
	// The reading of secrets has a short limit of its own.
	if a.secrets, cfg, err = secret.Load(context.Background(), config.Path(a.configFlag)); err != nil {
		return nil, err
	}
	a.severalFlows = len(cfg.OwnFlows())+len(cfg.Blocked) > 1
	return cfg, nil
}

// flowNamesOf has those of the blocked flows too.
func flowNamesOf(cfg *config.Config) []string {
	names := cfg.OwnFlows()
	for _, f := range cfg.Blocked {
		names = append(names, f.Name)
	}
	slices.Sort(names)
	return names
}

// tableConfig is the configuration of load: one flow with no source. It takes the stores of a
// configuration file only if -c names one.
func (a *app) tableConfig(f *config.Flow) (*config.Config, error) {
	f.Source, f.Format.Containers, a.table = nil, true, f.Table.URL
	if err := f.Table.Validate(); err != nil {
		return nil, asFlagError(err)
	}
	at, err := store.Parse(f.Table.URL)
	if err != nil {
		return nil, err
	}
	cfg := &config.Config{Work: at.Join(loadWork).String(), Flows: map[string]*config.Flow{f.Name: f}}
	if a.configFlag != "" {
		named, err := a.loadConfig()
		if err != nil {
			return nil, err
		}
		cfg.Stores = named.Stores
	}
	return cfg, nil
}

// refuseManaged keeps load from making its work area in the folder of a managed table. Any other fault is for the load to meet.
func (a *app) refuseManaged(ctx context.Context, cfg *config.Config, url string) error {
	set, err := a.open(ctx, cfg)
	if err != nil {
		return err
	}
	for range set.Work().List(ctx, store.ListOptions{}) {
		return nil
	}
	table, _, err := set.Delta(ctx, url)
	if err != nil {
		return err
	}
	if snapshot, _ := table.Snapshot(ctx); snapshot != nil {
		return snapshot.CheckRoute()
	}
	return nil
}

// open opens flows for reading. It makes no request, and writes nothing.
func (a *app) open(ctx context.Context, cfg *config.Config) (*flow.Set, error) {
	return flow.Open(ctx, cfg, flow.Options{Openers: openers(), Log: a.logger(false)})
}

// openFlows opens the configuration's flows or, given the value of --table, the flow of what load did there.
func (a *app) openFlows(ctx context.Context, table string) (*flow.Set, error) {
	if table == "" {
		cfg, err := a.loadEvenBlocked()
		if err != nil {
			return nil, err
		}
		return a.open(ctx, cfg)
	}
	f := config.NewFlow(loadFlow)
	f.Table.URL = table
	cfg, err := a.tableConfig(f)
	if err != nil {
		return nil, err
	}
	set, err := a.open(ctx, cfg)
	if err != nil {
		return nil, err
	}
	for _, err := range set.Work().List(ctx, store.ListOptions{}) {
		return set, err
	}
	return nil, missing(ctx, set.Folder, table, "lakedrop load has not been run on")
}

// tableFlag declares the --table of a command that reads the work area.
func tableFlag(cmd *cobra.Command, table *string) {
	cmd.Flags().StringVar(table, "table", "", "look at what load did to the table at this `URL`")
}

// flowFlag declares the --flow of a command that works on one flow.
func (a *app) flowFlag(cmd *cobra.Command, name *string, usage string) {
	cmd.Flags().StringVar(name, "flow", "", usage)
	a.offerFlows(cmd)
}

// flowsFlag declares a --flow that may be given several times.
func (a *app) flowsFlag(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringSliceVar(names, "flow", nil, "only the flows of these `NAMES`")
	a.offerFlows(cmd)
}

// offerFlows has the shell complete --flow with the configuration's flows.
func (a *app) offerFlows(cmd *cobra.Command) {
	completeWith(cmd, "flow", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return a.flowNames(), cobra.ShellCompDirectiveNoFileComp
	})
}

// flowNames is empty without a usable configuration.
func (a *app) flowNames() []string {
	file, err := config.Read(config.Path(a.configFlag))
	if err != nil {
		return nil
	}
	cfg, err := file.Load(config.Environment)
	if err != nil {
		return nil
	}
	return flowNamesOf(cfg)
}

// pickFlows returns the flows of those names, or all if none is named. It refuses a blocked flow
// that is named or is the only one, and warns of any other.
func pickFlows(set *flow.Set, names ...string) ([]*flow.Flow, error) {
	flows, err := pickWithBlocked(set, names)
	for _, f := range flows {
		if f.Unread != nil && (len(set.Flows) == 0 || slices.Contains(names, f.Name)) {
			return nil, f.Unread
		} else if f.Unread != nil {
			f.Warn(context.Background(), "a blocked flow is left out", f.Unread)
		}
	}
	return slices.DeleteFunc(flows, func(f *flow.Flow) bool { return f.Unread != nil }), err
}

func pickWithBlocked(set *flow.Set, names []string) ([]*flow.Flow, error) {
	all := slices.SortedFunc(slices.Values(slices.Concat(set.OwnFlows(), set.Blocked)), func(a, b *flow.Flow) int { return strings.Compare(a.Name, b.Name) })
	names, err := pickNames(namesOf(all), names)
	return slices.DeleteFunc(all, func(f *flow.Flow) bool { return !slices.Contains(names, f.Name) }), err
}

// pickNames returns the wanted ones of all flows' names. An empty name is a flag that was not given.
func pickNames(all, wanted []string) ([]string, error) {
	if wanted = slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return name == "" }); len(wanted) == 0 {
		return all, nil
	}
	for _, name := range wanted {
		if !slices.Contains(all, name) {
			return nil, unknown("flow", name, all)
		}
	}
	return wanted, nil
}

func namesOf(flows []*flow.Flow) []string {
	names := make([]string, len(flows))
	for i, f := range flows {
		names[i] = f.Name
	}
	return names
}

// asFlagError words a fault in a setting for someone who gave it as a flag.
func asFlagError(err error) error {
	if fault, ok := errors.AsType[*config.Error](err); ok {
		return usagef("%s: %s", flagFor(fault.Key), fault.Message)
	}
	return err
}
