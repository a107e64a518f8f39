package merge

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/delta/internal/rewrite"
	"github.com/lakedrop/lakedrop/shared/internal/staged"
	"github.com/lakedrop/lakedrop/shared/parquet/datafile"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const (
	// MarksFolder starts with an underscore, so that other engines neither read nor vacuum it.
	MarksFolder = "_lakedrop_marks/"
	// topLength bounds what the log holds of a sequence.
	topLength = 64
)

// Memory is what a table remembers of changes that its rows do not show.
type Memory struct {
	Files []MarkFile
	// Stands says whether a commit's marks count. Calls come one at a time.
	Stands func(commit int64) (bool, error)
}

// MarkFile is a file of marks. It is stored in the log.
type MarkFile struct {
	schema.DataFile
	// Top is the start of its highest sequence. A file of changes that are all above it need not read it.
	Top []byte `json:"top"`
	// Keeps are the places of the columns that its changes have kept.
	Keeps []int `json:"keeps,omitempty"`
	// Origin and Commit are those of the marks that have none of their own.
	Origin string `json:"origin,omitempty"`
	Commit int64  `json:"commit,omitempty"`
}

// mark is one such change: a deletion, a row that opened no version, one that kept values or gave them to a later one,
// or one whose row has since been written by another arrival.
type mark struct {
	// hash and check stand for the key. How they are made, and how a sequence is spelled, is part of the stored format.
	hash, check uint64
	sequence    []byte
	flags       int64
	// kept has a staged.Keep or Absent at the place of each column that it did not give, and ends with the last, unless it has been widened.
	kept   []byte
	origin string
	commit int64
}

// The flags of a mark.
const (
	deletion = 1 << iota
	// presumed is one that was made from a row, without a look at earlier marks. Any of those counts before it.
	presumed
)

// precedence decides among marks of one key and sequence.
func (k *mark) precedence() int64 {
	if k.flags&presumed != 0 {
		return -1 - k.commit
	}
	return k.commit
}

func checkOf(key []byte) uint64 {
	sum := sha256.Sum256(key)
	return binary.BigEndian.Uint64(sum[:])
}

func markLayout() schema.Layout {
	field := func(name string, kind schema.Kind) schema.Field {
		return schema.Field{Name: name, Type: schema.Type{Kind: kind}, Nullable: true}
	}
	return schema.Layout{Stats: [][]string{}, Fields: []schema.Field{
		field("hash", schema.Long), field("check", schema.Long), field("sequence", schema.Binary), field("flags", schema.Byte),
		field("kept", schema.Binary), field("origin", schema.String), field("commit", schema.Long),
	}}
}

// markAt reads a row of that layout.
func (f *MarkFile) markAt(b *column.Batch, row int) mark {
	v := b.Leaves
	k := mark{hash: uint64(v[0].Ints[row]), check: uint64(v[1].Ints[row]), sequence: v[2].BytesAt(row), flags: v[3].Ints[row], origin: f.Origin, commit: f.Commit}
	k.kept = bytesIn(v[4], row)
	if origin := bytesIn(v[5], row); origin != nil {
		k.origin = string(origin)
	}
	if v[6].DefAt(row) > 0 {
		k.commit = v[6].Ints[v[6].Start(row).Value]
	}
	return k
}

// bytesIn is nil for a null.
func bytesIn(v *column.Vector, row int) []byte {
	if v.DefAt(row) == 0 {
		return nil
	}
	return v.BytesAt(int(v.Start(row).Value))
}

// appendTo spells all but the hash for a sorter.
func (k *mark) appendTo(out []byte) []byte {
	return appendParts(appendNumbers(out, k.check, uint64(k.flags), uint64(k.commit)), k.sequence, k.kept, []byte(k.origin))
}

func parseMark(hash uint64, data record) mark {
	return mark{hash: hash, check: data.number(), flags: int64(data.number()), commit: int64(data.number()), sequence: data.part(), kept: data.part(), origin: string(data.part())}
}

// reaching lists the files that may have a mark at or above a sequence.
func (m *Memory) reaching(floor []byte) []MarkFile {
	if m == nil || floor == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(m.Files), func(f MarkFile) bool { return bytes.Compare(f.Top, floor[:min(len(floor), topLength)]) < 0 })
}

func scanMarkFile(ctx context.Context, t rewrite.Table, f MarkFile, each func(*column.Batch) error) error {
	err := rewrite.Table{Folder: t.Folder}.Scan(ctx, rewrite.Source{DataFile: f.DataFile}, markLayout().Fields, func(_ *rewrite.Reader, b *column.Batch) error { return each(b) })
	return lostMarks(t, f, err)
}

// scanMarks gives each, one at a time, the marks that pass a filter and are not below all of the change file.
func (m *merger) scanMarks(ctx context.Context, seen filter, each func(mark) error) error {
	files, one := m.Memory.reaching(m.floor), sync.Mutex{}
	return m.Table.Each(ctx, len(files), func(ctx context.Context, i int) error {
		return scanMarkFile(ctx, m.Table, files[i], func(b *column.Batch) (err error) {
			one.Lock()
			defer one.Unlock()
			for row := 0; row < b.Rows && err == nil; row++ {
				if seen.mayHave(uint64(b.Leaves[0].Ints[row])) && bytes.Compare(b.Leaves[2].BytesAt(row), m.floor) >= 0 {
					err = each(files[i].markAt(b, row))
				}
			}
			return err
		})
	})
}

// markWriter writes no file unless it is given a mark.
type markWriter struct {
	table  rewrite.Table
	writer *datafile.Writer
	part   *datafile.Part
	// about is what all its files have in common.
	about MarkFile
}

func (w *markWriter) add(ctx context.Context, k mark) (err error) {
	if w.writer == nil {
		if w.writer, err = datafile.New(ctx, w.table.Folder, markLayout(), datafile.Options{Workers: 1, Memory: 16 << 20}); err != nil {
			return err
		}
		w.writer.Pin(MarksFolder, nil)
		w.part = w.writer.NewPart()
	}
	v := w.part.Batch.Leaves
	v[0].Ints, v[1].Ints, v[3].Ints = append(v[0].Ints, int64(k.hash)), append(v[1].Ints, int64(k.check)), append(v[3].Ints, k.flags)
	v[2].AppendBytes(k.sequence)
	appendUnless(v[4], k.kept, len(k.kept) == 0)
	appendUnless(v[5], []byte(k.origin), k.origin == w.about.Origin)
	if k.commit == 0 {
		v[6].AppendNull(0)
	} else {
		v[6].Ints = append(v[6].Ints, k.commit)
	}
	if top := k.sequence[:min(len(k.sequence), topLength)]; bytes.Compare(top, w.about.Top) > 0 {
		w.about.Top = append(w.about.Top[:0], top...)
	}
	for place, kept := range k.kept {
		if kept != staged.Given && !slices.Contains(w.about.Keeps, place) {
			w.about.Keeps = append(w.about.Keeps, place)
		}
	}
	if w.part.Batch.EndRow(); w.part.Batch.Rows < partRows {
		return nil
	}
	return w.writer.Append(w.part)
}

func appendUnless(v *column.Vector, value []byte, null bool) {
	if null {
		v.AppendNull(0)
	} else {
		v.AppendBytes(value)
	}
}

func (w *markWriter) publish() (all []MarkFile, _ error) {
	if w.writer == nil {
		return nil, nil
	}
	if err := w.writer.Append(w.part); err != nil {
		return nil, err
	}
	files, err := w.writer.Publish()
	for _, f := range files {
		w.about.DataFile = schema.DataFile{Key: f.Key, Size: f.Size, Rows: f.Rows}
		all = append(all, w.about)
	}
	return all, err
}

func (w *markWriter) abort() error {
	if w.writer == nil {
		return nil
	}
	return w.writer.Abort()
}
