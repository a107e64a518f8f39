package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/local/internal/catalog"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

var (
	schemaForm  = lazy.Compile(`^\w*$`)
	accountForm = lazy.Compile(`^[a-z0-9]*$`)
)

type sqlFlags struct {
	dialect, schema, account string
	flows                    []string
}

// namedTable is what sql prints of one flow.
type namedTable struct {
	Flow       string   `json:"flow"`
	Name       string   `json:"name"`
	Table      string   `json:"table"`
	Statements []string `json:"statements"`
}

func (a *app) sqlCommand() *cobra.Command {
	var flags sqlFlags
	cmd := &cobra.Command{
		Use:   "sql --for ENGINE",
		Short: "Print the SQL that makes each flow's table known by name",
		Long: `Prints the statements that add each flow's Delta table to an engine's catalog,
under the flow's name. It runs none of them. spark also serves Databricks and a
Hive metastore.`,
		Example: `  lakedrop sql --for spark --schema raw > tables.sql
  lakedrop sql --for trino --flow orders`,
		Args: arguments(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error { return a.sql(flags) },
	}
	cmd.Flags().StringVar(&flags.dialect, "for", "", "the `ENGINE`: "+strings.Join(catalog.Dialects(), ", "))
	complete(cmd, "for", catalog.Dialects()...)
	a.flowsFlag(cmd, &flags.flows)
	cmd.Flags().StringVar(&flags.schema, "schema", "", "put the tables in the schema of this `NAME`, which is created if need be")
	cmd.Flags().StringVar(&flags.account, "account", "", "the `NAME` of the storage account, for tables at az:// URLs")
	return cmd
}

func (f sqlFlags) check() error {
	switch {
	case f.dialect == "":
		return usagef("--for is missing: use one of %s", strings.Join(catalog.Dialects(), ", "))
	case slices.Contains([]string{"databricks", "hive"}, strings.ToLower(f.dialect)):
		return usagef("unknown dialect %q: did you mean spark? It serves Databricks and a Hive metastore too", f.dialect)
	case !schemaForm.MatchString(f.schema):
		return usagef("--schema takes one name of letters, digits and _")
	case !accountForm.MatchString(f.account):
		return usagef("--account takes the name alone, of lower-case letters and digits")
	}
	return oneOf("dialect", f.dialect, catalog.Dialects()...)
}

func (a *app) sql(flags sqlFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	cfg, err := a.loadFlows(flags.flows)
	if err == nil && len(cfg.Blocked) > 0 {
		err = cfg.Blocked[0].Unread
	}
	if err != nil {
		return err
	}
	tables, err := namedTables(cfg, flags)
	if err != nil {
		return err
	}
	var statements []string
	for _, table := range tables {
		if a.json {
			a.out.JSON(table)
		}
		for _, statement := range table.Statements {
			if !slices.Contains(statements, statement) {
				statements = append(statements, statement)
			}
		}
	}
	if !a.json {
		_, _ = a.out.Write([]byte(catalog.Script(flags.dialect, statements))) // The printer keeps the failure.
	}
	return nil
}

// namedTables refuses all if it refuses one, so that no script lacks a table unnoticed.
func namedTables(cfg *config.Config, flags sqlFlags) (tables []namedTable, err error) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Flows)) {
		target := kinds.Describe(cfg.Flows[name])
		if target.Delta == "" && slices.Contains(flags.flows, name) && cfg.Flows[name].Children == nil {
			return nil, usagef("flow %s %s, and has no Delta table", name, target.Does)
		} else if target.Delta == "" {
			continue
		} else if f := cfg.Flows[name]; f.Table.Managed && len(flags.flows) > 0 {
			return nil, usagef("flow %s has a managed table, which engines find only through its catalog, as %s.%s", name, f.Catalog[0].Schema, f.Catalog[0].Name)
		} else if f.Table.Managed {
			continue
		}
		table := namedTable{Flow: name, Name: config.TableName(name), Table: target.Delta}
		if i := slices.IndexFunc(tables, func(other namedTable) bool { return other.Name == table.Name && other.Table != table.Table }); i >= 0 {
			return nil, usagef("flows %s and %s would both be named %s: put them in separate schemas, with --flow and --schema", tables[i].Flow, name, table.Name)
		}
		at, err := store.Parse(table.Table)
		if err == nil {
			table.Statements, err = catalog.Statements(flags.dialect, catalog.Table{Schema: flags.schema, Name: table.Name, At: at, Account: flags.account})
		}
		if err != nil {
			return nil, usagef("flow %s: %v", name, err)
		}
		tables = append(tables, table)
	}
	if len(tables) == 0 {
		return nil, usagef("no flow has a Delta table")
	}
	return tables, nil
}
