package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	// storedAhead is how many bytes of a table's data file are held at a time, and storedWhole the
	// size up to which one request fetches it with its footer.
	storedAhead, storedWhole = 8 << 20, 512 << 10
	storedRows, storedBytes  = 1 << 13, 1 << 20
)

// Stored reads columns of a table's own data file, as the table's readers would. The limits on input do not apply.
type Stored struct {
	// Hidden, unless nil, tells the rows whose values need not fit a new type.
	Hidden func(row uint32) bool

	url string
	// former holds, by their place in a batch, the columns that the file has in another type.
	former   map[int]*column.Node
	outdated bool
	// constants holds the one entry of each partition column, by its place in a batch.
	constants map[int]*column.Vector
	rows      *rowReader
	sources   []*node
	filler    filler
	slab      slab
	// spare has lent its memory, until the last row.
	spare *spare
	// early says that slab holds rows which Next has yet to hand out.
	early bool
}

// OpenStored starts to read the columns that shape has. Those that the file lacks will be null, and
// partition columns take their value from the log. byID is for a table that maps its columns by id.
func OpenStored(ctx context.Context, folder store.Folder, file schema.DataFile, shape *column.Batch, byID bool) (*Stored, error) {
	s := &Stored{url: folder.URL(file.Key), constants: map[int]*column.Vector{}, filler: filler{match: matchByName}}
	if byID {
		s.filler.match = matchByID
	}
	for i, c := range shape.Columns {
		switch text, partitions := file.PartitionValue(c.Field); {
		case !partitions || c.Type.Nested():
		case text == nil || *text == "":
			s.constants[i] = new(c.Leaves[0].Like())
			s.constants[i].AppendNull(0)
		default:
			var problem value.Problem
			if s.constants[i], problem = value.Parse(c.Type, *text); problem != "" && c.Retyped() {
				return nil, s.fault(&value.InexactError{Path: c.Name, Value: *text, To: c.Type})
			} else if problem != "" {
				return nil, s.fault(fmt.Errorf("its value of the partition column %s %s", c.Name, problem))
			}
		}
	}
	return s, s.fault(s.open(ctx, folder, store.Object{Key: file.Key, Size: file.Size}, shape))
}

func (s *Stored) open(ctx context.Context, folder store.Folder, object store.Object, shape *column.Batch) error {
	f, err := open(ctx, folder, object, storedWhole)
	if err != nil {
		return err
	}
	fields := make([]schema.Field, len(shape.Columns))
	for i, c := range shape.Columns {
		fields[i] = c.Field
	}
	if s.sources, err = s.filler.match(f.columns, fields); err != nil {
		return err
	}
	how := spelling{dialect: value.Plain(), utc: true}
	for i, c := range shape.Columns {
		if s.constants[i] != nil || c.Type.Kind == schema.Void {
			s.sources[i] = nil
		}
	}
	shape = s.asStored(shape)
	for i, c := range shape.Columns {
		if err := s.filler.add(c, s.sources[i], how); err != nil {
			return err
		}
	}
	for i, leaf := range shape.Leaves {
		s.filler.feeds[i].asIs = s.filler.feeds[i].storesAsIs(leaf)
	}
	if s.rows, err = newRowReader(f, s.sources, storedAhead, 1); err != nil {
		return err
	}
	s.slab.leaves, s.spare = make([]values, len(f.leaves)), spares.Get().(*spare)
	if s.spare.swap(s.rows, &s.slab); object.Size > storedWhole {
		return nil
	}
	// Small files are opened side by side but read in turn, so their decoding is done here.
	s.early = true
	return s.rows.read(ctx, &s.slab, storedRows, storedBytes)
}

// fault keeps a fault in the table's file from passing for one in an input file.
func (s *Stored) fault(err error) error {
	if err == nil {
		return nil
	}
	if reason := input.Reason(err); reason != "" {
		err = errors.New(reason)
	}
	return fmt.Errorf("cannot read the table's data file %s: %w", s.url, err)
}

// matchByName ignores case where the exact name is missing, as Spark does.
func matchByName(members []*node, fields []schema.Field) ([]*node, error) {
	exact, folded := make(map[string]*node, len(members)), make(map[string]*node, len(members))
	for _, member := range members {
		exact[member.name], folded[strings.ToLower(member.name)] = member, member
	}
	matched := make([]*node, len(fields))
	for i, field := range fields {
		name := field.PhysicalName()
		matched[i] = cmp.Or(exact[name], folded[strings.ToLower(name)])
		for _, former := range field.FormerNames() {
			matched[i] = cmp.Or(matched[i], exact[former])
		}
	}
	return matched, nil
}

func matchByID(members []*node, fields []schema.Field) ([]*node, error) {
	byID := make(map[int32]*node, len(members))
	for _, member := range members {
		if member.id >= 0 {
			byID[member.id] = member
		}
	}
	if len(byID) == 0 {
		return nil, input.Refuse("the table maps its columns by id, and the file has no field ids")
	}
	matched, err := matchByName(members, fields)
	for i, field := range fields {
		if id, mapped := field.FieldID(); mapped {
			matched[i] = byID[id]
		}
	}
	return matched, err
}

// Rows counts the file's rows, also those that a deletion vector hides.
func (s *Stored) Rows() int64 { return s.rows.file.meta.NumRows }

// Next replaces the batch's rows with the next ones. It leaves none at the file's end.
func (s *Stored) Next(ctx context.Context, batch *column.Batch) error {
	batch.Reset()
	stored := s.view(batch)
	err := s.next(ctx, stored)
	batch.Rows = stored.Rows
	if err == nil {
		err = s.recast(batch)
	}
	if err != nil {
		return s.fault(err)
	}
	if s.rows.ended() {
		s.Close()
	}
	for i, constant := range s.constants {
		v := batch.Columns[i].Leaves[0]
		v.Reset()
		for range batch.Rows {
			v.AppendRows(constant, 0, 1)
		}
	}
	return nil
}

// Close lets the next file have this one's memory. It is of use only where reading stops before the last row.
func (s *Stored) Close() {
	if s.spare != nil {
		s.spare.swap(s.rows, &s.slab)
		spares.Put(s.spare)
		s.spare = nil
	}
}

func (s *Stored) next(ctx context.Context, batch *column.Batch) error {
	if !s.early {
		if err := s.rows.read(ctx, &s.slab, storedRows, storedBytes); err != nil {
			return err
		}
	}
	s.early = false
	if s.slab.rows == 0 {
		return nil
	}
	err := s.slab.check(s.sources)
	if err == nil {
		s.filler.fill(batch, &s.slab, func(row int, m misfit) {
			err = cmp.Or(err, fmt.Errorf("in row %d, the value of column %s %s", s.slab.first+int64(row), m.feed.path, m.problem))
		})
	}
	return err
}
