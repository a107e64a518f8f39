package mode

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/functions/target/table/txn"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Env is a table flow, with what its settings say of its files. The flow may have no table any more.
type Env struct{ target.Env }

// Mode is that of the flow's new files.
func (e Env) Mode() ledger.Mode {
	switch {
	case e.Table == nil || !e.Ordered():
		return ledger.Append
	case e.Table.Mode == config.History:
		return ledger.History
	case e.Table.ByKey():
		return ledger.Merge
	default:
		return ledger.Replace
	}
}

// Latest returns a table as it is now, or nil if there is none.
func (e Env) Latest(ctx context.Context, url string) (*delta.Snapshot, error) {
	table, _, err := e.Stores.Delta(ctx, url)
	if err != nil {
		return nil, err
	}
	snapshot, err := table.Snapshot(ctx)
	if errors.Is(err, delta.ErrNoTable) {
		return nil, nil
	}
	return snapshot, err
}

// TableName is what a command calls the flow's table.
func (e Env) TableName() string {
	if e.Source == nil && !e.Table.Register {
		return e.Table.URL
	}
	return e.Name
}

// RowBudget is what the reading and rewriting of the table's data files may take.
func (e Env) RowBudget() delta.Budget {
	workers, memory := e.Budget()
	return delta.Budget{Workers: workers, Memory: memory}
}

// UndoneTxn is the txn by which an undone file that stays in the source is known.
func (e Env) UndoneTxn(r *ledger.Record) string {
	return txn.UndonePrefix + ledger.Digest(e.Name, e.NameOf(r.FirstName()), r.Source.Version)
}

// Family is what the names of all the flow's groups start with today.
func (e Env) Family() string {
	switch e.Table.Mode {
	case config.Replace:
		return txn.SnapshotGroup
	case config.ReplacePartitions:
		return txn.PartitionGroup
	case config.Merge, config.History:
		return txn.MergeGroup
	default:
		return txn.NameGroup + ledger.Digest(e.Table.ResendKey...)[:4]
	}
}

// Setting hashes the settings that decide what a file does. It is empty for a flow whose files only add rows.
func (e Env) Setting() string {
	if e.Mode() == ledger.Append {
		return ""
	}
	parts := []string{e.Table.URL, string(e.Table.Mode), e.Family(), e.Table.OrderBy}
	if e.Table.ByKey() {
		parts = append(append(parts, e.Table.SequenceBy.String(), e.Table.DeleteWhen), e.Table.Keys...)
	}
	if e.Table.Snapshot {
		parts = append(parts, "snapshot")
	}
	return ledger.Digest(parts...)[:16]
}

// NoteReadUnder hashes the settings that decide which rows a file gives.
func (e Env) NoteReadUnder(r *ledger.Record) error {
	settings := struct {
		Format  config.Format
		Table   *config.Table
		Pattern string
		Accept  question.Decided   `json:",omitempty"`
		Given   []question.Setting `json:",omitempty"`
	}{Format: e.Format, Table: e.Table, Accept: r.Given.Accept.With(e.Accept...), Given: r.Given.Format}
	if e.Source != nil {
		settings.Pattern = e.Source.Pattern
	}
	text, err := json.Marshal(settings)
	r.Load.ReadUnder = ledger.Digest(string(text))
	return err
}
