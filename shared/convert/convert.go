// Package convert turns one input file into Parquet files for a Delta table, and rejected rows.
// It knows no ledger and no log.
package convert

import (
	"regexp"
	"time"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// SmallFile is the most bytes that a file may have, or unpack to, and still need next to no memory.
const SmallFile = unpack.SmallFile

// File is an input file. It is read only at Object.Version.
type File struct {
	Folder store.Folder
	Object store.Object
	// Parts are set for a delivery, which is read as one input. Of the rest it has only the size.
	Parts []Part
}

// Job is the conversion of one file: what is read, by which settings, where it goes, and who is told.
type Job struct {
	Input
	Recipe
	Output
	Hooks
	// Workers is the number of cores to use; zero takes GOMAXPROCS.
	Workers int
	// Memory is the job's budget in bytes; zero takes a default.
	Memory int64

	// chunkSize, if set, overrides the choice of chunk size, on which no result may depend.
	chunkSize int
	// openingSize does the same for the size of a first file's opening.
	openingSize int64
	// asWritten has the Settings as the flow has them, once they have been restated for the table.
	asWritten *config.Loading
}

// Input is one arrival of a file.
type Input struct {
	File File
	// Name is the name that the file arrived under. It gives the file's type, and _source_file.
	Name string
	// Path is the file's key below its source.
	Path string
	// FileID is the value of _file_id, and Now that of _loaded_at.
	FileID string
	Now    time.Time
	// Refusal, unless empty, is why the file is to be refused unread, and Rows how many rows it must
	// have, good or bad. Both come from its control file.
	Refusal string
	Rows    *int64
	// Only narrows the job to these rows; others are neither loaded nor counted.
	Only *RowSet
	// Floor leaves out what a change feed has from before it last started.
	Floor schema.Floor
}

// Recipe is how a flow reads each of its files.
type Recipe struct {
	Format   config.Format
	Settings config.Loading
	// Decided are the questions that a file is not asked.
	Decided question.Decided
	// PathPattern, unless nil, has to match a file's Path.
	PathPattern *regexp.Regexp
	// HideValues keeps the file's text out of rejects, refusals and warnings. Private columns imply it.
	HideValues bool
}

// Output is where the good rows go.
type Output struct {
	// Layout is the existing table's. Without one the columns are the declared ones, or inferred.
	Layout *schema.Layout
	// Extend gives Layout with more columns: new ones, lineage, and declared ones that it lacks.
	// One that it has already brings new members.
	Extend func(added []schema.Field) (schema.Layout, error)
	// CanRetype, unless nil, says whether the table's rows and features allow a wider type.
	CanRetype func(schema.Retype) (bool, error)
	// TableName is what the command alter would be given, or empty if it cannot change the table.
	TableName string
	// Out is the table's folder. Nil makes a dry run, which writes nothing.
	Out *store.Folder
	// Sink, if set, gets the good rows as they are read. Beside Out, it only says what fits.
	Sink sink.Sink
	// NameLimit, if set, is the length in bytes to which the sink has cut the names of its columns.
	NameLimit int
}

// Hooks are called as a job goes on. Each may be nil.
type Hooks struct {
	// Progress is told how many of the stored bytes have been read so far, one call at a time.
	Progress func(bytes int64)
	// PartProgress is Progress for a part, and may be called for several at a time.
	PartProgress func(part int, bytes int64)
	// Elsewhere has the parts read by other processes. Watch is then not called.
	Elsewhere Elsewhere
	// Outgrow is called at most once for a file or a part, before it is unpacked past SmallFile. It may wait until
	// there is memory for a large file. Its error ends the job.
	Outgrow func() error
	// Watch is called at the start of each pass, of which only the last counts. What it returns is shown
	// the good rows, one batch at a time. For a merge they have their action, and include those that Only leaves out.
	Watch func() func(*column.Batch)
	// Rejects gets rejected rows in file order, at most 100,000 of them, once all are read. If the
	// file is then refused as a whole, they are void.
	Rejects func(Reject) error
	// Keep is asked once the input is read, when the counts and Hash are final. False leaves no data file.
	Keep func(Result) bool
}

// Reject is a row that was not loaded.
type Reject struct {
	// Line is the physical line where the row starts; in Parquet, the number of the row.
	Line   int64  `json:"line"`
	Column string `json:"column"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	Raw    string `json:"raw"`
	// Cause is the reason without the value, to group by.
	Cause string `json:"cause"`
	// Member is the file in an archive that has the row.
	Member string `json:"member,omitempty"`
	// Part is the file of a delivery that has it.
	Part *Part `json:"-"`
}

// Result is what became of a file.
type Result struct {
	// Layout is what Files were written for.
	Layout schema.Layout
	Files  []schema.DataFile
	// Planned stands for Files in a dry run, with only their partitions and rows.
	Planned []schema.DataFile
	// Changes is set under mode: merge. Files are then staged rows, which must not join the table as they are.
	Changes *schema.Changes
	// Feed is set under format.cdc.
	Feed *schema.Feed
	// PathValues are as from [PathValues].
	PathValues map[string]string
	// Hash is "xxh3:" and the XXH3-128 of the stored bytes. It may be empty with a Refusal.
	Hash string
	// Content is Hash of what is left once the file is decrypted and unpacked.
	Content string
	// RowsRead is the rows in Files plus RowsRejected. RowsSkipped are the records that format.lines and skip_when have left out, beside those.
	RowsRead, RowsRejected, RowsSkipped int64
	Rejected                            RowSet
	// Refusal says why the file as a whole is bad data. No rows are counted and no files remain.
	Refusal string
	// Question is set if the refusal is one.
	Question *question.Question
	// Absent says that the refusal is only that the file has nothing where the format looks for rows.
	Absent bool
	// Strays is for an output.
	Strays Strays
	// Cause is the commonest cause of rejected rows, with its count.
	Cause    string
	Warnings []string
	// Alter has the changes of type that would let rejected rows in.
	Alter []schema.Retype
	// PartHashes has the Hash of each part that has been read to its end. Hash and Content then stand for all parts.
	PartHashes []string

	causes map[string]int64
}

// Inference is what a sample file says about the flow that should read it.
type Inference struct {
	Columns []InferredColumn
	// Type is a value of format.type, and Delimiter the one that a CSV file was read with.
	Type, Delimiter string
	// ByPosition means that it is a file of DMS without a header.
	ByPosition bool
	// Archive means that the file is one. Type and Delimiter are then its first member's.
	Archive bool
	// Refusal says why the file cannot be read, and which setting would help. There are then no columns.
	Refusal string
	// Questions are those that a load would ask. Unless one is the Refusal, the columns are as if they were answered with no.
	Questions []*question.Question
	Warnings  []string
	// Suggestions are what the file speaks for, each worth a reading of its own.
	Suggestions []Suggestion
	// Malformed counts the records of a CSV file that are no rows, and had no say.
	Malformed int64
}

// Suggestion has keys under format, with values as a configuration spells them.
type Suggestion map[string]string

// InferredColumn is a column of a sample file.
type InferredColumn struct {
	// Field is the column as a load would create it.
	Field schema.Field
	// Source is its name in the file.
	Source string
	// Setting, unless empty, is the question that has to be answered before the column can have the
	// type Real, by a key under format or by the column's own format.
	Setting question.Key
	Real    schema.Type
	// Example is a value that needs Setting.
	Example string
	// Format and Unit, if either is set, are the keys with which the column would have the type Real.
	Format, Unit string
}

// Record is one record of a CSV or JSON Lines file. It is valid only during the call that gets it.
type Record struct {
	// Line is the physical line where it starts.
	Line int64
	// Header is a CSV file's header and Raw the record, as UTF-8, each with its line end.
	Header, Raw []byte
	// Names are the file's own, and Values the text of those fields; null is empty.
	Names, Values []string
	// Problem, unless empty, says why the record has no fields.
	Problem string
}
