package ledger

import (
	"context"
	"encoding/json"
	"time"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Branch is the share of one of a flow's outputs in an attempt. The output is a flow of its own, with
// its own records and history, in which the attempt goes on as that of any file.
type Branch struct {
	// Output is its key under outputs.
	Output string  `json:"output"`
	Record *Record `json:"record"`
	// Unread says that the Record has only been begun. A database's rows are sent once the file is known to suit all outputs.
	Unread bool `json:"unread,omitempty"`
}

// Split is the part of a record that belongs to a flow with outputs. The record's own rows are the lines that no output takes.
type Split struct {
	Branches []Branch `json:"branches"`
	// Rest says that rows of the file have loaded before, so that each output goes on by itself.
	Rest bool `json:"rest,omitempty"`
	// Strays are those lines, in convert.RowSet's text form.
	Strays string `json:"strays,omitempty"`
}

// Clone returns a copy that shares nothing with the record.
func (r *Record) Clone() (*Record, error) {
	text, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	clone := new(Record)
	return clone, json.Unmarshal(text, clone)
}

// DataFiles are those that the attempt has written, for any of its tables.
func (r *Record) DataFiles() (files []schema.DataFile) {
	if r.Load != nil {
		files = r.Load.Files
	}
	if r.Split != nil {
		for _, branch := range r.Split.Branches {
			files = append(files, branch.Record.DataFiles()...)
		}
	}
	return files
}

// SurveyOutputs is Survey for a flow with outputs, given theirs. Only they know whether a file's rows still stand, and what has mended it.
func (l *Ledger) SurveyOutputs(ctx context.Context, since time.Time, outputs []*Survey) (*Survey, error) {
	s, _, err := l.fold(ctx, time.Time{}, since)
	if err != nil || len(s.files) == 0 {
		return s, err
	}
	for i := range s.files {
		s.followOutputs(&s.files[i], outputs)
	}
	err = s.findMended(ctx, l)
	s.count()
	return s, err
}

// followOutputs takes a file for replaced once no output has anything of it, or anything still to deal with.
func (s *Survey) followOutputs(file *standing, outputs []*Survey) {
	var by *standing
	var loaded int64
	known, stands := false, false
	for _, output := range outputs {
		own := output.byID()[file.id]
		if own == nil {
			continue
		}
		known, loaded = true, loaded+own.loaded
		if own.by != nil {
			by = lastOf(by, s.byID()[own.by.id])
		}
		// An output that has loaded all its rows leaves nothing open.
		stands = stands || own.by == nil && (own.open() || own.holds && !file.open())
	}
	if known {
		file.loaded = loaded
	}
	if !stands {
		file.by = by
	}
}
