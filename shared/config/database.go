package config

import (
	"strings"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/internal/dburl"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Database is the table of a SQL database that a flow loads.
type Database struct {
	URL string `yaml:"url"`
	// Table may start with its schema and a dot.
	Table string `yaml:"table"`
	Rows  `yaml:",inline"`
	// Write has no partitions, corrections or history.
	Write       `yaml:",inline"`
	DroppedRows DroppedRows `yaml:"dropped_rows"`
}

// DroppedRows says what becomes of a file if the database leaves out some of its rows without an error.
type DroppedRows string

// The choices. Unset, the file asks.
const (
	AllowDroppedRows  DroppedRows = "allow"
	RejectDroppedRows DroppedRows = "reject"
)

var (
	droppedRowModes = []string{string(AllowDroppedRows), string(RejectDroppedRows)}
	databaseModes   = []string{string(Append), string(Replace), string(Merge)}
)

// Place names the table in records and messages: the URL, a # and its name.
func (d *Database) Place() string { return d.URL + "#" + d.Table }

// Scheme is the kind of database: postgres, mysql or sqlserver.
func (d *Database) Scheme() string {
	scheme, _, _ := strings.Cut(d.URL, ":")
	return scheme
}

// checkDatabase also fills in Fields.
func (c *checker) checkDatabase(key string, flow *Flow) {
	at, d := key+".database", flow.Database
	if flow.Table != nil || flow.Copy != nil {
		c.fail(at, "a flow has one of table, database and copy: give each target a flow of its own")
	}
	if c.locateDatabase(at+".url", &d.URL).Database == "" {
		c.fail(at+".url", "names no database: end it as in postgres://user@host/sales")
	}
	owner, name, qualified := strings.Cut(d.Table, ".")
	switch {
	case d.Table == "":
		c.fail(at+".table", "is missing: give the table's name, as in public.orders")
	case owner == "" || qualified && (name == "" || strings.Contains(name, ".")) || strings.ContainsFunc(d.Table, unicode.IsControl):
		c.fail(at+".table", "must be a table's name, or a schema's and a table's with a dot between")
	case strings.ContainsAny(d.Table[:1], "\"`[") || qualified && strings.ContainsAny(name[:1], "\"`["):
		c.fail(at+".table", "is taken as it is written: leave out the quotation marks or brackets of SQL")
	}
	if d.Mode == ReplacePartitions || d.Mode == History {
		c.fail(at+".mode", "%s is for a Delta table: a database takes append, replace or merge", c.quote(at+".mode", string(d.Mode)))
	}
	if d.Mode != "" || c.has(at+".mode") {
		c.oneOf(at+".mode", string(d.Mode), databaseModes)
	}
	c.refuseSet(at, "is for a Delta table", keyUse{"resend_key", len(d.ResendKey) > 0}, keyUse{"snapshot", d.Snapshot})
	if d.NewColumns == AddNewColumns {
		c.fail(at+".new_columns", "add is for a Delta table, since lakedrop alters no table in a database but one that it has inferred: leave it out, or use rescue, ignore or reject")
	}
	if d.Resend != ResendAdd && d.Mode != Merge && c.has(at+".resend") {
		c.fail(at+".resend", "can only be add for a database, unless it merges: lakedrop replay ID --resend replace takes one corrected file")
	}
	if d.DroppedRows != "" {
		c.oneOf(at+".dropped_rows", string(d.DroppedRows), droppedRowModes)
	}
	c.checkColumns(at, &d.Rows, addDatabaseName)
	c.checkWrite(at, &d.Rows, &d.Write)
	c.checkPathPattern(key, flow.Source, at+".columns", d.Columns)
}

// checkSharedDatabases gives flows that remove rows their threshold, and keeps a table of snapshots to one flow.
func (c *checker) checkSharedDatabases(config *Config) {
	first := map[string]*Flow{}
	for _, flow := range c.flowsInOrder(config) {
		d := flow.Database
		if d == nil {
			continue
		}
		if d.Strict() && !c.has(flowKey(flow)+".reject.threshold") {
			flow.Reject.Threshold = "0"
		}
		switch other := first[d.identity()]; {
		case other == nil:
			first[d.identity()] = flow
		case d.Mode == Replace || other.Database.Mode == Replace:
			c.fail(flowKey(flow)+".database.table", sharesSnapshots, other.Name)
		}
	}
}

// identity is the same for one table, whoever signs in and however.
func (d *Database) identity() string {
	address, _ := dburl.Parse(d.URL) // A wrong one has a message of its own.
	return address.Host + "/" + address.Database + "#" + d.Table
}

// addDatabaseName allows the spaces and signs that Delta does not.
func addDatabaseName(names nameSet, name string) error {
	if strings.ContainsAny(name, " ,;{}()=") && !strings.ContainsFunc(name, unicode.IsControl) && !names[strings.ToLower(name)] {
		names[strings.ToLower(name)] = true
		return nil
	}
	return names.add(name)
}

// locateDatabase replaces a URL with its canonical spelling.
func (c *checker) locateDatabase(key string, raw *string) dburl.Address {
	address, err := dburl.Parse(*raw)
	if err != nil {
		c.failWith(key, "not a usable URL", err)
	}
	*raw = address.String()
	return address
}

// checkDatabaseStore checks an entry of stores that has a database's URL, and reports whether it is one.
func (c *checker) checkDatabaseStore(key string, s *store.Settings, seen map[string]bool) bool {
	if !dburl.Is(s.URL) {
		return false
	}
	if c.locateDatabase(key+".url", &s.URL).Options != "" {
		c.fail(key+".url", "takes no options here: they go in the flow's database.url")
	}
	if seen[s.URL] {
		c.fail(key+".url", "an earlier entry has the same URL: merge them")
	}
	seen[s.URL] = true
	if *s != (store.Settings{URL: s.URL, Password: s.Password, CAFile: s.CAFile, StallAfter: s.StallAfter}) {
		c.fail(key, "the entry of a database takes only password, ca_file and stall_after")
	}
	c.checkStallAfter(key, *s)
	if s.CAFile != "" {
		s.CAFile = c.absolute(key+".ca_file", s.CAFile)
	}
	return true
}
