package table

import (
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// placeRefused gives a file that could not be read its group and order, if its path tells them.
// By those, status knows when a newer file has taken its place.
func (t *Target) placeRefused(r *ledger.Record) {
	if r.Load.Write == nil || t.Source == nil || !t.Table.Replaces() {
		return
	}
	pattern, err := t.Source.PathPattern()
	if err != nil {
		return
	}
	values, refusal, err := convert.PathValues(r.Source.Key, pattern, t.Format, t.Table.Columns)
	if refusal == "" && err == nil {
		t.place(r, values)
	}
}
