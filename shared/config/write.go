package config

import (
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Write says what a file does to the rows that its table has.
type Write struct {
	Mode   Mode   `yaml:"mode"`
	Resend Resend `yaml:"resend"`
	// ResendKey and OrderBy name from_path columns. OrderBy may also be FileDate.
	ResendKey []string `yaml:"resend_key"`
	OrderBy   string   `yaml:"order_by"`
	// MaxShrink is a share. Empty asks about a file with under half the rows.
	MaxShrink Threshold `yaml:"max_shrink"`
	TakeOver  bool      `yaml:"take_over"`
	// The rest belong to the modes that go by key. DeleteWhen is SQL, as in a CHECK constraint.
	Keys       []string     `yaml:"keys"`
	SequenceBy schema.Names `yaml:"sequence_by"`
	DeleteWhen string       `yaml:"delete_when"`
	// RepeatedKeys is LastKeyWins, or empty to ask.
	RepeatedKeys string `yaml:"repeated_keys" json:",omitempty"`
	// RememberDeletes is zero if deletions are never forgotten.
	RememberDeletes Duration   `yaml:"remember_deletes" json:",omitempty"`
	AbsentKeys      AbsentKeys `yaml:"absent_keys" json:",omitempty"`
	// Waits is no setting. It has files wait for older ones, and still takes a late one. A database needs that for
	// Debezium's unavailable values, which it cannot mend when the change before them comes later, and so do files that lack columns.
	Waits bool `yaml:"-" json:"-"`
	// Snapshot says that each file of a history is the whole data set.
	Snapshot bool `yaml:"snapshot" json:",omitempty"`
	// Queued is no setting. It says that the flows which write the table by key have no sequence in common.
	Queued bool `yaml:"-" json:"-"`
}

// Mode says what a file does to its table. Empty means Append.
type Mode string

// The values of mode.
const (
	Append            Mode = "append"
	Replace           Mode = "replace"
	ReplacePartitions Mode = "replace_partitions"
)

// Resend says what new bytes under an old name do. Empty means ResendAdd.
type Resend string

// The values of resend.
const (
	ResendAdd     Resend = "add"
	ResendReplace Resend = "replace"
)

var (
	modes   = []string{string(Append), string(Replace), string(ReplacePartitions), string(Merge), string(History)}
	resends = []string{string(ResendAdd), string(ResendReplace)}
)

// Replaces reports whether a file takes the place of earlier ones: of all, of its partitions' or of its name's.
func (w *Write) Replaces() bool {
	return w.Mode == Replace || w.Mode == ReplacePartitions || w.Corrects()
}

// Corrects reports whether a file takes the place of the last one of its name. In a merge it does so only of one that was rejected.
func (w *Write) Corrects() bool { return w.Resend == ResendReplace && !w.ByKey() }

// Strict reports whether a bad row rejects its file, unless the threshold is written out. A row that
// is left out would otherwise be missing for good, or later overwrite a newer one.
func (w *Write) Strict() bool { return w.Replaces() || w.ByKey() && len(w.SequenceBy) == 0 }

// FileDate is the order_by that stands for the date in a file's path, and needs no column.
const FileDate = "_file_date"

// Ordered reports whether the order of the files decides what the table holds.
func (w *Write) Ordered() bool { return w.Replaces() || w.ByKey() }

// Ordered reports whether the order of the flow's files decides what they come to.
func (f *Flow) Ordered() bool { return f.Writing().Ordered() }

// Writing is that of the flow's table or database. It is empty for a flow that copies.
func (f *Flow) Writing() *Write {
	switch {
	case f.Table != nil:
		return &f.Table.Write
	case f.Database != nil:
		return &f.Database.Write
	}
	return &Write{}
}

const replacing = "mode: replace, mode: replace_partitions or resend: replace"

// checkWrite checks the keys that say what a file does to a table, in Delta or in a database.
func (c *checker) checkWrite(key string, rows *Rows, table *Write) {
	if table.Mode != "" || c.has(key+".mode") {
		c.oneOf(key+".mode", string(table.Mode), modes)
	}
	if table.Resend != "" || c.has(key+".resend") {
		c.oneOf(key+".resend", string(table.Resend), resends)
	}
	switch {
	case table.Resend == ResendReplace && table.Mode != "" && table.Mode != Append && !table.ByKey():
		c.fail(key+".resend", "goes only with mode: append or merge; under mode: %s a newer file takes the place of older rows already", table.Mode)
	case len(table.ResendKey) > 0 && !table.Corrects():
		c.fail(key+".resend_key", "needs resend: replace, under mode: append")
	case table.OrderBy != "" && !table.Ordered():
		c.fail(key+".order_by", "makes no difference to files that only add rows: it needs mode: merge, %s", replacing)
	case table.MaxShrink != "" && !table.Replaces() && !table.Snapshot:
		c.fail(key+".max_shrink", "needs %s", replacing)
	case table.TakeOver && !table.Replaces():
		c.fail(key+".take_over", "needs %s", replacing)
	case table.MaxShrink != "" && (!strings.HasSuffix(string(table.MaxShrink), "%") || table.MaxShrink.Validate() != nil):
		c.fail(key+".max_shrink", "%s is no share: give one from 0%% to 100%%", c.quote(key+".max_shrink", string(table.MaxShrink)))
	}
	c.checkMerge(key, rows, table)
	if table.OrderBy != "" && table.OrderBy != FileDate {
		c.pathColumn(key+".order_by", rows, &table.OrderBy)
	}
	for i := range table.ResendKey {
		c.pathColumn(element(key+".resend_key", i), rows, &table.ResendKey[i])
	}
}

// pathColumn checks that a name is that of a from_path column, and gives it the column's spelling.
func (c *checker) pathColumn(key string, table *Rows, name *string) {
	i := slices.IndexFunc(table.Columns, func(column Column) bool { return strings.EqualFold(column.Name, *name) })
	switch {
	case i < 0 || table.Columns[i].FromPath == "":
		c.fail(key, "%s is no column with from_path: it has to have one value for a whole file, taken from the file's path", c.quote(key, *name))
	case table.Columns[i].HashKey != "":
		c.fail(key, "%s has a hash_key, and what tells files apart cannot be hashed", c.quote(key, *name))
	default:
		*name = table.Columns[i].Name
	}
}

const sharesSnapshots = "flow %s has the same table, and a flow with mode: replace shares its table with no other, since each of its files removes all other rows"

// checkReplacing gives flows that replace rows their threshold, and keeps a table of snapshots to one flow.
func (c *checker) checkReplacing(config *Config) {
	first := map[string]*Flow{}
	for _, flow := range c.flowsInOrder(config) {
		if flow.Table == nil {
			continue
		}
		if flow.Table.Strict() && !c.has(flowKey(flow)+".reject.threshold") {
			flow.Reject.Threshold = "0"
		}
		table := RealPlace(flow.Table.URL).String()
		switch other := first[table]; {
		case other == nil:
			first[table] = flow
		case flow.Table.Mode == Replace || other.Table.Mode == Replace:
			c.fail(flowKey(flow)+".table.url", sharesSnapshots, other.Name)
		case flow.Table.Register && other.Table.Ordered(), flow.Table.Ordered() && other.Table.Register:
			c.fail(flowKey(flow)+".table.url", "flow %s has the same table, and register cannot go on in a table from which another flow removes files", other.Name)
		}
	}
}

// Loading is the zero value for a flow that copies.
func (f *Flow) Loading() Loading {
	switch {
	case f.Table != nil:
		return f.Table.Loading
	case f.Database != nil:
		return Loading{Rows: f.Database.Rows, Write: f.Database.Write}
	}
	return Loading{}
}
