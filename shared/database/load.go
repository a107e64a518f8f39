package database

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/sink"
	"github.com/lakedrop/lakedrop/shared/internal/sqldb"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// Load is one file on its way into a table. Nobody sees its rows before Commit.
type Load struct {
	// Layout has the columns to fill. It is nil if there is no table.
	Layout *schema.Layout
	// NameLimit, if set, is the length in bytes to which the database cuts their names.
	NameLimit int

	ctx   context.Context
	table *Table
	flow  config.Rows
	// hideValues keeps the file's text out of the refusal.
	hideValues, rehearsal bool

	// tx begins with the first rows.
	tx      *transaction
	refusal string
	asked   *question.Question
	decided question.Decided
	// dropped counts those of the rows sent that the database has not inserted.
	sent, dropped int64
	// verb, unless empty, says what else it does with them.
	verb string
	// replaces is the arrival whose rows go, if any, and removed their number.
	replaces string
	removed  int64
}

// Settings are a flow's, as they are for one file.
type Settings struct {
	Rows    config.Rows
	Decided question.Decided
	// In a Rehearsal rows are only checked against the table's columns.
	HideValues, Rehearsal bool
}

// NewLoad prepares for a file's rows. The caller ends the load with Close.
func (t *Table) NewLoad(ctx context.Context, s Settings) (*Load, error) {
	if !t.Exists() {
		return &Load{table: t, rehearsal: true}, nil
	}
	layout, err := t.layout(ctx, s.Rows, s.Rehearsal)
	if err == nil && !s.Rehearsal {
		err = t.fail("load", t.need(ctx, loadsTable))
	}
	if err != nil {
		return nil, err
	}
	private, public := s.Rows.Privacy(layout.Private)
	private = layout.Private.Without(public).With(private)
	if !s.Rehearsal {
		if err := t.remember(ctx, layout.Private, private); err != nil {
			return nil, t.fail("load", fmt.Errorf("note its private columns in %s: %w; a column that is no secret needs no note once it has private: false", notesTable, err))
		}
	}
	l := &Load{Layout: &layout, ctx: ctx, table: t, flow: s.Rows, rehearsal: s.Rehearsal, decided: s.Decided, hideValues: s.HideValues || len(private) > 0}
	if t.server.CutsNames {
		l.NameLimit = t.server.MaxName
	}
	return l, nil
}

// Sink takes the file's good rows. Without a table they go nowhere.
func (l *Load) Sink() sink.Sink {
	if l.Layout == nil {
		return nowhere{}
	}
	return rows{l}
}

// Refusal says why the rows must not be committed, such as a constraint that they broke, or is "".
// The load has then been rolled back.
func (l *Load) Refusal() string { return l.refusal }

// Question is the refusal, if that is one.
func (l *Load) Question() *question.Question { return l.asked }

// JudgeDropped refuses a load of which the database has left out rows, unless the flow allows that.
// It is called once all rows have been sent.
func (l *Load) JudgeDropped(setting config.DroppedRows) {
	switch {
	case l.dropped == 0 || l.refusal != "":
		return
	case setting == config.RejectDroppedRows:
		l.refusal = l.shortfall() + ", and dropped_rows is reject"
	case l.decided.Has(question.DroppedRows):
		return
	default:
		l.asked = question.Ask(question.DroppedRows, l.shortfall(),
			question.Set("that is meant", "database.dropped_rows", string(config.AllowDroppedRows)),
			question.Answer{If: "it is not", Do: "change the table, and replay the file"})
		l.refusal = l.asked.Error()
	}
	l.Close()
}

// Warnings says what the database has been allowed to do to the rows.
func (l *Load) Warnings() []string {
	if l.dropped == 0 {
		return nil
	}
	return []string{l.shortfall() + "; all count as loaded"}
}

func (l *Load) shortfall() string {
	return fmt.Sprintf("the database %s only %d of the %d rows, since a trigger or an index of the table drops the others or puts them elsewhere", cmp.Or(l.verb, "inserted"), l.sent-l.dropped, l.sent)
}

// run takes a step of the transaction, unless the database has refused the rows.
func (l *Load) run(step func(*transaction) error) (err error) {
	if l.rehearsal || l.refusal != "" {
		return nil
	}
	if l.tx == nil {
		if err = l.beginLoad(); err != nil || l.refusal != "" {
			return l.table.fail("load", err)
		}
	}
	err = step(l.tx)
	failure := l.table.server.Explain(err)
	if !failure.BadRows {
		return l.table.fail("load", err)
	}
	// The reading goes on, since only its end tells whether the file is a duplicate, whose keys are bound to be taken.
	l.refusal = "the database refused the rows: " + failure.Message
	if l.hideValues {
		l.refusal = "the database refused the rows: " + failure.Bare
	}
	l.Close()
	return nil
}

// Claim adds the line to lakedrop_loads, and reports whether it could. If not, the rows
// were refused or the table has them already, and the load has been rolled back.
// rest says that the rows are those which an earlier attempt has left out.
func (l *Load) Claim(line Line, rest bool) (claimed bool, _ error) {
	if err := l.run(func(tx *transaction) error { return tx.execAll(tx.Finish) }); err != nil || l.tx == nil {
		return false, err
	}
	if rest {
		// Without its line, the whole file may have loaded again since.
		if known, err := l.table.knows(l.ctx, line); err != nil || !known {
			l.Close()
			if err == nil {
				l.refusal = "the table no longer has the rest of this file in " + loadsTable + ", so these rows could be doubled: " +
					"send the whole file again if its rows are missing, and dismiss this one"
			}
			return false, l.table.fail("load", err)
		}
	}
	claimed, err := l.table.insertLine(l.tx, l.table.loadKey(line), line, l.flow.FileID)
	if !claimed {
		l.Close()
	}
	return claimed, l.table.fail("load", err)
}

// Commit makes the rows of a load that has been claimed visible. After an error, [Table.Outcome] tells whether it did.
func (l *Load) Commit() error { return l.table.fail("commit to", l.tx.commit()) }

// Close rolls back whatever has not been committed. It may be called again.
func (l *Load) Close() {
	if l.tx != nil {
		l.tx.end()
		l.tx = nil
	}
}

// rows is the side of a load that the converter sees.
type rows struct{ *Load }

func (r rows) Optional(name string) bool {
	return r.table.column(name).Defaulted && schema.Index(r.flow.Fields, name) < 0
}

func (r rows) Limit(field schema.Field) sink.Limit {
	return r.table.column(field.Name).Limit(field.Type)
}

func (r rows) NewPart(batch *column.Batch) sink.Part {
	t, columns := r.table, make([]sqldb.Column, len(batch.Columns))
	for i, node := range batch.Columns {
		columns[i] = *t.column(node.Name)
	}
	return part{load: r.Load, batch: batch, bulk: t.server.NewBulk(t.quoted(t.name), columns, batch)}
}

type part struct {
	load  *Load
	batch *column.Batch
	bulk  sqldb.Bulk
}

func (p part) Encode() {
	if !p.load.rehearsal {
		p.bulk.Encode()
	}
}

func (p part) Send() error {
	if p.batch.Rows == 0 {
		return nil
	}
	return p.load.run(func(tx *transaction) error {
		dropped, err := tx.send(p.bulk)
		p.load.sent, p.load.dropped = p.load.sent+int64(p.batch.Rows), p.load.dropped+dropped
		return err
	})
}

// nowhere takes the rows of a file that is read only to find the columns of a new table.
type nowhere struct{}

func (nowhere) Optional(string) bool            { return false }
func (nowhere) Limit(schema.Field) sink.Limit   { return nil }
func (nowhere) NewPart(*column.Batch) sink.Part { return nowhere{} }
func (nowhere) Encode()                         {}
func (nowhere) Send() error                     { return nil }

// Restart rolls back the rows so far. The next ones begin another transaction.
func (r rows) Restart() {
	r.Close()
	r.refusal, r.sent, r.dropped = "", 0, 0
}

func (nowhere) Restart() {}
