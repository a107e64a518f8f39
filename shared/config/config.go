// Package config reads and checks lakedrop.yaml.
//
// In a loaded Config every default is filled in, and every URL is absolute.
package config

import (
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Config is the whole file.
type Config struct {
	// Work is the folder for facts and markers.
	Work string `yaml:"work"`
	// RetryAfter is how long unfinished work waits before the timer first tries it again.
	RetryAfter Duration         `yaml:"retry_after"`
	Flows      map[string]*Flow `yaml:"flows"`
	Stores     []store.Settings `yaml:"stores"`
	Notify     *Notify          `yaml:"notify"`
	// WrittenSecrets go wherever the file goes.
	WrittenSecrets []WrittenSecret `yaml:"-"`
	// References lists each ${…} of the file once.
	References []Reference `yaml:"-"`
	// Blocked are the flows that lack a value, and so are not in Flows. Each has only a Name, its Unread, a Notify, and its table's URL if that is known.
	Blocked []*Flow `yaml:"-"`
}

// Duration is written as 90s, 15m, 12h or 30d.
type Duration time.Duration

// Flow takes the files of one source to a table, or copies them. Exactly one of Table, Database, Copy and Children is set.
type Flow struct {
	// Name is the flow's key in flows.
	Name string `yaml:"-"`
	// Unread says which value a blocked flow lacks.
	Unread *Error `yaml:"-"`
	// Source is nil only for a table with Register.
	Source   *Source   `yaml:"source"`
	Format   Format    `yaml:"format"`
	Table    *Table    `yaml:"table"`
	Copy     *Copy     `yaml:"copy"`
	Database *Database `yaml:"database"`
	Reject   Reject    `yaml:"reject"`
	Archive  *Archive  `yaml:"archive"`
	Expect   *Expect   `yaml:"expect"`
	Catalog  Catalogs  `yaml:"catalog"`
	// Split is outputs as it is written. Once loaded it is nil, and Children has a flow for each output, whose Parent is this one.
	Split    map[string]*OutputKeys `yaml:"outputs"`
	Children []*Flow                `yaml:"-"`
	Parent   *Flow                  `yaml:"-"`
	// Notify, if set, stands in place of the configuration's.
	Notify *Notify `yaml:"notify"`
	// FileMode is octal. Without it, what a file leaves on a disk has no permission that the file lacks.
	FileMode string `yaml:"file_mode"`
	// Accept names the questions that the flow answers with no. Decided has those, and the ones whose key is written out.
	Accept  []question.Key   `yaml:"accept"`
	Decided question.Decided `yaml:"-"`
	// Siblings are the other flows that write its table by key.
	Siblings []string `yaml:"-"`
}

// Source says which files belong to a flow.
type Source struct {
	URL        string     `yaml:"url"`
	Recursive  bool       `yaml:"recursive"`
	Filter     string     `yaml:"filter"`
	FilterMode FilterMode `yaml:"filter_mode"`
	MinAge     Duration   `yaml:"min_age"`
	// UntoldAge is the min_age of a file whose store cannot tell that it is closed. It is zero if min_age is written out.
	UntoldAge time.Duration `yaml:"-"`
	// StartAfter is a time or Beginning, and Start that time. Files that are no newer are left out.
	StartAfter string    `yaml:"start_after"`
	Start      time.Time `yaml:"-"`
	// MaxAge of zero sets no limit.
	MaxAge   Duration `yaml:"max_age"`
	Tracking Tracking `yaml:"tracking"`
	Listing  *Listing `yaml:"listing"`
	// Pattern must match a file's whole path below the source. Its groups fill from_path columns.
	Pattern string `yaml:"pattern"`
	// OfDMS leaves out the tables in which DMS reports on its task.
	OfDMS bool `yaml:"-" json:"-"`
	// Control, if set, makes each file wait for its control file.
	Control *Control `yaml:"control"`
	// Manifest, if set, makes the files parts of deliveries, each of which loads as one.
	Manifest *Manifest `yaml:"manifest"`
}

// FilterMode says which part of a file's path the filter must match.
type FilterMode string

// The values of filter_mode.
const (
	DirectoriesAndFiles FilterMode = "directories_and_files"
	FilesOnly           FilterMode = "files_only"
	FullPath            FilterMode = "full_path"
)

// Tracking says how a listing tells new files from old ones.
type Tracking string

// The values of tracking.
const (
	Entities   Tracking = "entities"
	Timestamps Tracking = "timestamps"
)

// Listing keeps each listing that found something as one file.
type Listing struct {
	URL string `yaml:"url"`
	// Format is jsonl, json, csv, parquet, avro, xml or text.
	Format string `yaml:"format"`
	// Template makes each line of the text format.
	Template string `yaml:"template"`
}

// Format says how to read a flow's files. Start from DefaultFormat, not from the zero value.
type Format struct {
	// Type is csv, jsonl, json, parquet, avro, xml, xlsx or fixed. Empty takes it from the file's name.
	Type string `yaml:"type"`
	// Delimiter is up to 8 characters. Empty takes whichever of , ; tab and | fits.
	Delimiter string `yaml:"delimiter"`
	Encoding  string `yaml:"encoding"`
	// Header is nil when not set: then there is one, but a first line of numbers is refused.
	Header        *bool    `yaml:"header"`
	HeaderRows    int      `yaml:"header_rows"`
	SkipRows      int      `yaml:"skip_rows"`
	SkipFooter    int      `yaml:"skip_footer"`
	Trim          bool     `yaml:"trim"`
	NullValues    []string `yaml:"null_values"`
	DecimalMark   string   `yaml:"decimal_mark"`
	ThousandsMark string   `yaml:"thousands_mark"`
	// DateOrder is dmy, mdy or empty.
	DateOrder string `yaml:"date_order"`
	Timezone  string `yaml:"timezone"`
	// Quote is ", ' or none. Here and below, an empty word stands for the default.
	Quote string `yaml:"quote"`
	// Escape is none or backslash.
	Escape string `yaml:"escape"`
	// Comment, unless empty, starts the lines that are no rows.
	Comment string `yaml:"comment"`
	// LineEnd is any, lf or crlf.
	LineEnd string `yaml:"line_end"`
	// ShortRows is reject or pad.
	ShortRows string `yaml:"short_rows"`
	// ExcelText reads ="0123" as 0123.
	ExcelText   bool     `yaml:"excel_text"`
	TrueValues  []string `yaml:"true_values"`
	FalseValues []string `yaml:"false_values"`
	// SubMicrosecond is reject or cut.
	SubMicrosecond string `yaml:"sub_microsecond"`
	// Records is the dotted path of the array that holds a JSON file's records, or of an XML file's elements that are records.
	Records string `yaml:"records"`
	// Sheet names a workbook's sheet. Members must match the whole name of a member of an archive,
	// and Trailer the whole last line.
	Sheet   string   `yaml:"sheet"`
	Members string   `yaml:"members"`
	Trailer string   `yaml:"trailer"`
	Decrypt *Decrypt `yaml:"decrypt"`
	// Sheets must match the whole name of each sheet to load, and Lines each line that is a row.
	Sheets string `yaml:"sheets" json:",omitempty"`
	Lines  string `yaml:"lines" json:",omitempty"`
	// Positions is characters or bytes. Empty counts characters, and asks about a file that is padded in bytes.
	Positions string `yaml:"positions" json:",omitempty"`
	// CDC is dms or debezium if the files are a change feed.
	CDC string `yaml:"cdc" json:",omitempty"`
	// Spans are the places of a fixed-width file's columns. A flow's come from its columns.
	Spans []Span `yaml:"-"`
	// Sharing is set for an output.
	Sharing *Sharing `yaml:"-" json:"-"`
	// Containers takes workbooks and archives without Type or Members, as for a file that is named by hand.
	Containers bool `yaml:"-"`
}

// DefaultFormat is the format of a flow that sets nothing.
func DefaultFormat() Format {
	return Format{
		Encoding: "utf-8", Trim: true, NullValues: []string{""}, DecimalMark: ".", Timezone: "UTC",
		Quote: quotes[0], Escape: escapes[0], LineEnd: lineEnds[0], ShortRows: shortRowModes[0], SubMicrosecond: subMicroseconds[0],
	}
}

// Table is the Delta table that a flow loads.
type Table struct {
	URL      string `yaml:"url"`
	Loading  `yaml:",inline"`
	Register bool `yaml:"register"`
	// Managed says that the flow's catalog owns the table's place and its commits.
	Managed bool `yaml:"managed" json:",omitempty"`
	Upkeep  `yaml:",inline"`
}

// Loading says what a file's rows become in a target. A database has only the Rows.
type Loading struct {
	Rows        `yaml:",inline"`
	SchemaFile  string   `yaml:"schema_file"`
	PartitionBy []string `yaml:"partition_by"`
	Types       Types    `yaml:"types" json:",omitempty"`
	Write       `yaml:",inline"`
	// Iceberg keeps Iceberg metadata over the data files, which then get field ids.
	Iceberg bool `yaml:"iceberg" json:",omitempty"`
	// Former is no setting. Once a table is known, it has all the names of each renamed column, by the present one in lower case.
	Former map[string][]string `yaml:"-" json:"-"`
}

// Rows says which columns a file's rows get, and which files count as loaded, for any target.
type Rows struct {
	Columns []Column `yaml:"columns"`
	// Fields are the declared columns that are stored, from Columns or a schema file. A required one is not nullable.
	Fields     []schema.Field `yaml:"-"`
	NewColumns NewColumns     `yaml:"new_columns"`
	// MissingColumns is warn if empty.
	MissingColumns MissingColumns `yaml:"missing_columns"`
	Duplicates     Duplicates     `yaml:"duplicates"`
	Lineage        bool           `yaml:"lineage"`
	FileID         bool           `yaml:"file_id"`
	// SkipWhen is SQL that leaves out the rows for which it is true. SkipLine is where it stands.
	SkipWhen string `yaml:"skip_when" json:",omitempty"`
	SkipLine int    `yaml:"-" json:"-"`
	Feed     Feed   `yaml:"-" json:",omitzero"`
}

// Declared is the zero value for a column that the flow does not list.
func (r *Rows) Declared(name string) Column {
	if i := slices.IndexFunc(r.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return r.Columns[i]
	}
	return Column{}
}

// Column is a declared column with its row rules.
type Column struct {
	Name     string `yaml:"name"`
	Type     string `yaml:"type"`
	Required bool   `yaml:"required"`
	// Min, Max and Allowed keep the text of the file, so that no digit is lost. They are spelled
	// plainly (a point for decimals, ISO 8601), whatever the flow's format says.
	Min     string   `yaml:"min"`
	Max     string   `yaml:"max"`
	Allowed []string `yaml:"allowed"`
	// Pattern must match the whole value.
	Pattern string `yaml:"pattern"`
	// Format is, for a date or time, a strftime pattern, epoch_days, epoch_seconds, epoch_millis,
	// epoch_micros or excel_serial; and for a number, accounting or overpunch.
	Format string `yaml:"format"`
	// NullValues, unless nil, stand in place of the format's.
	NullValues []string `yaml:"null_values" json:",omitzero"`
	// Unit is the text that each number ends in.
	Unit string `yaml:"unit"`
	// Currency is the one sign that a number may have.
	Currency string `yaml:"currency"`
	// Inferred says that Type is a guess from a sample, so that a value which speaks against it is rejected.
	Inferred bool `yaml:"inferred"`
	// FirstYear starts the hundred years of %y; zero stands for 1969.
	FirstYear int `yaml:"first_year"`

	// At most one of From, FromPath and Value is set. Without any, the column's own name finds it in a file.
	From     []string `yaml:"from"`
	FromPath string   `yaml:"from_path"`
	// Value is spelled as Min is.
	Value string `yaml:"value"`
	// Expr is SQL, in which the column's own name is its value in the file. ExprLine is where it stands.
	Expr     string `yaml:"expr" json:",omitempty"`
	ExprLine int    `yaml:"-" json:"-"`
	// Store is true if nil.
	Store *bool `yaml:"store"`
	// Privacy is nil if not set. Private says what holds.
	Privacy *bool `yaml:"private" json:",omitempty"`
	// HashKey is a secret.
	HashKey string `yaml:"hash_key" json:"-"`
	// At is the first and the last character of the column in a fixed-width line, from 1.
	At              []int `yaml:"at"`
	ImpliedDecimals int   `yaml:"implied_decimals"`
}

// NewColumns says what becomes of a column that the table does not have.
type NewColumns string

// The values of new_columns.
const (
	IgnoreNewColumns NewColumns = "ignore"
	AddNewColumns    NewColumns = "add"
	RejectNewColumns NewColumns = "reject"
	RescueNewColumns NewColumns = "rescue"
)

// Duplicates says when two files count as the same.
type Duplicates string

// The values of duplicates.
const (
	SameName       Duplicates = "same_name"
	AnyName        Duplicates = "any_name"
	LoadDuplicates Duplicates = "load"
)

// Reject says how many bad rows a file may have.
type Reject struct {
	Threshold Threshold `yaml:"threshold"`
	// Values is true if nil, except under decrypt. False keeps no value and no text of a rejected row.
	Values *bool `yaml:"values"`
}

// Archive is where a flow's files go when they are done.
type Archive struct {
	URL string `yaml:"url"`
	// Retention is how long a file is kept after it has ended. Zero is for ever.
	Retention Duration `yaml:"retention"`
}

// Copy delivers files to a folder.
type Copy struct {
	URL      string   `yaml:"url"`
	Conflict Conflict `yaml:"conflict"`
	// Name is a Go template of the target's key.
	Name string `yaml:"name"`
	// Input is bytes or records.
	Input string `yaml:"input"`
	// Compression is none or gzip.
	Compression     string   `yaml:"compression"`
	CreateDirectory bool     `yaml:"create_directory"`
	EmptyFiles      bool     `yaml:"empty_files"`
	TempDir         string   `yaml:"temp_dir"`
	Command         []string `yaml:"command"`
	CommandTimeout  Duration `yaml:"command_timeout"`
}

// Conflict says what a copy does when its target holds other bytes.
type Conflict string

// The values of conflict.
const (
	ConflictFail    Conflict = "fail"
	ConflictIgnore  Conflict = "ignore"
	ConflictReplace Conflict = "replace"
)

// Notify names the receiver of outcomes. Exactly one of Webhook and EventGrid is set.
type Notify struct {
	Webhook string `yaml:"webhook"`
	// Headers are sent to the webhook, for its authorisation.
	Headers map[string]string `yaml:"headers"`
	// EventGrid is a topic's endpoint, and Key its access key if no identity is used.
	EventGrid string `yaml:"event_grid"`
	Key       string `yaml:"key"`
	// Format is cloudevents, chat or teams.
	Format string `yaml:"format"`
	// On lists the outcomes and other events to send.
	On []string `yaml:"on"`
}
