package target

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/filename"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// OrderOf is an attempt's place among the flow's files.
func OrderOf(r *ledger.Record) ledger.Order {
	if r.Load.Mode == ledger.Append {
		return ledger.Order{Modified: r.Source.Modified, Path: r.Source.Key}
	}
	return r.Load.Write.Order
}

// BeginOrder gives a record the part of its place that later attempts inherit, and the hash of the settings that decide what it does.
func BeginOrder(r *ledger.Record, earlier []*ledger.Record, setting string) {
	first := r
	if len(earlier) > 0 {
		first = earlier[0]
	}
	r.Load.Write = &ledger.Write{Setting: setting, Order: ledger.Order{Modified: first.Source.Modified.UTC(), Seen: first.Time}}
}

// NameOf is the path below the source under which the file was first known, or its URL if there is no source.
func (e Env) NameOf(file ledger.File) string {
	if e.Source == nil {
		return file.URL()
	}
	return file.Key
}

// PathOf is how an order spells a file's name.
func (e Env) PathOf(file ledger.File) string { return strings.ToValidUTF8(e.NameOf(file), "\uFFFD") }

// PathValues gives the values in the path of a file that is not being read, and false if it has none.
func (e Env) PathValues(key string) (map[string]string, bool) {
	pattern, err := e.Source.PathPattern()
	if err != nil {
		return nil, false
	}
	values, refusal, err := convert.PathValues(key, pattern, e.Format, e.Loading().Columns)
	return values, refusal == "" && err == nil
}

// Place completes a record's order from the values in its path. It says why they reject the file, if they do.
func (e Env) Place(r *ledger.Record, values map[string]string) (refusal string) {
	o := &r.Load.Write.Order
	o.Path = e.PathOf(r.FirstName())
	// Such a file would stand against every right one until its day.
	if day := e.value(o, values); day > r.Time.AddDate(1, 0, 0).Format(time.DateOnly) {
		return fmt.Sprintf("its path dates it %s, which is over a year ahead, and order_by would let it hold back every later file: "+
			"have it sent under the right name", day)
	}
	return ""
}

// value gives an order its value by order_by. If that is a time, it returns the day.
func (e Env) value(o *ledger.Order, values map[string]string) (day string) {
	if e.Loading().OrderBy == "" {
		return ""
	}
	if o.By, o.Value, o.Numeric = e.Loading().OrderBy, values[e.Loading().OrderBy], false; o.By == config.FileDate {
		return filename.Date(o.Path).Day()
	}
	at := slices.IndexFunc(e.Loading().Columns, func(c config.Column) bool { return c.Name == o.By })
	columnType, _ := schema.ParseType(e.Loading().Columns[at].Type) // Loading has checked it.
	switch columnType.Kind {
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return o.Value[:min(len(o.Value), len(time.DateOnly))]
	case schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double, schema.Decimal:
		o.Numeric = true
	default:
	}
	return ""
}

// Valued gives an order the value that its path has under today's order_by. One whose path has none goes by its time.
func (e Env) Valued(o ledger.Order) ledger.Order {
	if e.Loading().OrderBy == "" || o.By == e.Loading().OrderBy || o.Path == "" {
		return o
	}
	if values, found := e.PathValues(o.Path); found {
		e.value(&o, values)
	}
	return o
}

// AskOfOrder asks if the dates in two files' names put them the other way round than their times do.
func (e Env) AskOfOrder(r *ledger.Record, own, other ledger.Order) *question.Question {
	if e.Answered(r, question.OrderBy) || !own.Contradicts(other) {
		return nil
	}
	earlier, later := "before", "after"
	if own.Compare(other) < 0 {
		earlier, later = later, earlier
	}
	return question.Ask(question.OrderBy, fmt.Sprintf("its name dates it %s %s, but it was modified %s that file, so it is not known which is the newer", earlier, other.Path, later),
		question.Set("the dates in the names give the order", "table.order_by", config.FileDate),
		question.Accept("the modification times do", question.OrderBy))
}
