package config

import (
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

// NewFlow returns a flow from a source to a table with every default filled in, and neither URL.
func NewFlow(name string) *Flow {
	flow := defaultFlow()
	flow.Name, flow.Source, flow.Table = name, defaultSource(), defaultTable()
	return flow
}

func defaultConfig() *Config {
	return &Config{Work: "./.lakedrop", RetryAfter: Duration(5 * time.Minute)}
}

func defaultFlow() *Flow {
	return &Flow{Format: DefaultFormat(), Reject: Reject{Threshold: "100%"}}
}

func defaultSource() *Source {
	return &Source{Recursive: true, Filter: `[^\.].*`, FilterMode: DirectoriesAndFiles, Tracking: Entities, UntoldAge: untoldAge}
}

func defaultTable() *Table { return &Table{Loading: Loading{Rows: defaultRows()}} }

func defaultRows() Rows {
	return Rows{NewColumns: IgnoreNewColumns, Duplicates: SameName, MissingColumns: WarnOfMissingColumns}
}

// withDefaults returns what a section starts as, given a nil pointer of its type.
func withDefaults(section any) any {
	switch section.(type) {
	case *Flow:
		return defaultFlow()
	case *OutputKeys:
		return &OutputKeys{Format: DefaultFormat(), Reject: defaultFlow().Reject}
	case *Source:
		return defaultSource()
	case *Table:
		return defaultTable()
	case *Database:
		return &Database{Rows: defaultRows()}
	case *Listing:
		return &Listing{Format: "jsonl"}
	case *Copy:
		return &Copy{
			Conflict: ConflictFail, Name: "{{.Path}}", Input: "bytes", Compression: "none",
			CreateDirectory: true, EmptyFiles: true, TempDir: store.TempDir, CommandTimeout: Duration(5 * time.Minute),
		}
	case *Expect:
		return &Expect{Timezone: "UTC"}
	case *Notify:
		return &Notify{Format: CloudEvents, On: []string{"partial", "reject", OnDamaged}}
	default:
		return nil
	}
}

// The values of the settings that are one of a few words.
var (
	filterModes    = []string{string(DirectoriesAndFiles), string(FilesOnly), string(FullPath)}
	trackings      = []string{string(Entities), string(Timestamps)}
	dateOrders     = []string{"dmy", "mdy"}
	newColumnModes = []string{string(IgnoreNewColumns), string(AddNewColumns), string(RescueNewColumns), string(RejectNewColumns)}
	duplicateModes = []string{string(SameName), string(AnyName), string(LoadDuplicates)}
	conflicts      = []string{string(ConflictFail), string(ConflictIgnore), string(ConflictReplace)}
	copyInputs     = []string{"bytes", "records"}
	compressions   = []string{"none", "gzip"}
	outcomes       = []string{"processed", "partial", "reject", "duplicate", "skipped", "superseded"}
)
