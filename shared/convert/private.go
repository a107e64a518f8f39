package convert

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/quoted"
	"github.com/lakedrop/lakedrop/shared/internal/rules"
	"github.com/lakedrop/lakedrop/shared/schema"
)

func (j *Job) hasPrivateColumns() bool {
	return slices.ContainsFunc(j.Settings.Columns, config.Column.Private) || len(j.remembered()) > 0
}

func (j *Job) masksColumns() bool {
	return slices.ContainsFunc(j.Settings.Columns, config.Column.Masked)
}

// hidesValues covers every column, since a missing delimiter moves a private value into its neighbour.
func (j *Job) hidesValues() bool { return j.HideValues || j.hasPrivateColumns() }

// checkPrivate keeps a column from holding hashes of two keys, or hashes beside plain values.
func (j *Job) checkPrivate(fields []schema.Field) error {
	for _, c := range j.Settings.Columns {
		// A short key that has hashed rows already cannot be changed.
		if isNew := j.Layout == nil || schema.Index(fields, c.Name) < 0; isNew && c.HasShortKey() {
			return config.ShortKey(c.Name)
		}
	}
	for _, field := range fields {
		has, wants := field.Metadata[config.HashKeyMetadata], []byte(nil)
		if i := schema.Index(j.Settings.Fields, field.Name); i >= 0 {
			wants = j.Settings.Fields[i].Metadata[config.HashKeyMetadata]
		}
		const wayOut = "or declare the column under a new name, with from naming its header"
		switch c := j.Settings.Declared(field.Name); {
		case !c.Stored() && !field.Nullable:
			return misconfigured("column %s has store: false, but the table requires a value in it", field.Name)
		case !c.Stored(), bytes.Equal(has, wants):
		case wants == nil:
			return misconfigured("the table's column %s holds hashes, and the flow has no hash_key for it: declare the column with its key", field.Name)
		case has == nil:
			return misconfigured("column %s has a hash_key, but the table has that column unhashed: take the key away, %s", field.Name, wayOut)
		default:
			return misconfigured("the hash_key of column %s is not the one that the table's values were hashed with: put the old key back, %s", field.Name, wayOut)
		}
	}
	return j.checkRemembered(slices.Concat(fields, j.Settings.Fields))
}

// readLayout is what is read and checked: the table's columns, and then those that are not stored.
func (j *Job) readLayout(layout schema.Layout) (schema.Layout, error) {
	if err := j.checkRemembered(layout.Fields); err != nil {
		return layout, err
	}
	layout.Fields = slices.Concat(layout.Fields, j.Settings.FeedFields())
	for _, c := range j.Settings.Columns {
		if c.Stored() || schema.Index(layout.Fields, c.Name) >= 0 {
			continue
		}
		t, err := schema.ParseType(c.Type)
		if err != nil {
			return layout, err
		}
		layout.Fields = append(layout.Fields, schema.Field{Name: c.Name, Type: t, Nullable: !c.Required})
	}
	return layout, nil
}

// rowRules checks rows, and makes their private columns fit to be stored.
type rowRules struct {
	// asRead holds for the file's values. asStored, the table's own rules, is set only where the two differ.
	asRead, asStored *rules.Set
	// private is by place in the table's layout.
	private map[int]config.Column
}

func (j *Job) compileRules(table, read schema.Layout, declared []config.Column) (r rowRules, err error) {
	if !j.masksColumns() {
		if r.asRead, err = rules.Compile(read, rulesOf(declared)); err == nil && j.Sink != nil {
			r.asRead.AddLimits(table.Fields, j.Sink)
		}
		return r, err
	}
	r.private = map[int]config.Column{}
	plain := schema.Layout{Fields: slices.Clone(read.Fields)}
	for i, field := range table.Fields {
		if c := j.Settings.Declared(field.Name); c.Masked() {
			r.private[i], plain.Fields[i].Metadata = c, nil
		}
	}
	if r.asRead, err = rules.Compile(plain, rulesOf(declared)); err == nil {
		r.asStored, err = rules.Compile(table, nil)
	}
	if err == nil && j.Sink != nil {
		r.asStored.AddLimits(table.Fields, j.Sink)
	}
	return r, err
}

func rulesOf(declared []config.Column) (all []rules.Column) {
	for _, c := range declared {
		all = append(all, rules.Column{Name: c.Name, Required: c.Required, Min: c.Min, Max: c.Max, Pattern: c.Pattern, Allowed: c.Allowed})
	}
	return all
}

// apply returns one violation for each row that breaks a rule, in the order of the rows.
func (r rowRules) apply(batch *column.Batch, excused rules.Excuse) []rules.Violation {
	violations := r.asRead.CheckBut(batch, excused)
	if r.asStored == nil {
		return violations
	}
	for i, c := range r.private {
		if c.Stored() {
			hashValues(batch.Columns[i].Leaves[0], c.HashKey)
		} else {
			batch.Blank(i)
		}
	}
	return firstOfEach(append(violations, r.asStored.CheckBut(batch, excused)...))
}

func hashValues(v *column.Vector, key string) {
	const width = 2 * sha256.Size
	mac, sum, hashes := hmac.New(sha256.New, []byte(key)), make([]byte, 0, sha256.Size), make([]byte, 0, width*len(v.Ends))
	for i := range v.Ends {
		mac.Reset()
		mac.Write(v.BytesAt(i))
		hashes = hex.AppendEncode(hashes, mac.Sum(sum))
	}
	for i := range v.Ends {
		v.Ends[i] = uint32(width * (i + 1))
	}
	v.Bytes = hashes
}

func withoutValues(report func(Reject) error) func(Reject) error {
	if report == nil {
		return nil
	}
	return func(r Reject) error {
		return report(Reject{Line: r.Line, Column: r.Column, Reason: r.Cause, Cause: r.Cause, Member: r.Member})
	}
}

// hide gives the result as a flow that shows no values may keep it. A header stays only if the table or the
// flow has that name: it may be a row that was taken for one, or a record's key that is a value.
func (l *load) hide(result Result) Result {
	if !l.hidesValues() {
		return result
	}
	names := slices.Concat(l.known.List(), l.memberNames)
	for _, c := range l.Settings.Columns {
		names = append(append(names, c.Name), c.From...)
	}
	result.Refusal, result.Warnings = quoted.Blank(result.Refusal, names), quoted.BlankAll(result.Warnings, names)
	return result
}
