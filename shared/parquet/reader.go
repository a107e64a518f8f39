package parquet

import (
	"cmp"
	"context"

	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/value"
)

const (
	// smallFile is the size up to which one request fetches footer and data together.
	smallFile = 4 << 20
	// loadAhead is how many stored bytes a load holds at a time.
	loadAhead = 16 << 20
	// maxUnpackers bounds the memory for stored pages.
	maxUnpackers = 4
)

// reader is one pass over a file. It keeps the context of Open, since Next takes none.
type reader struct {
	ctx context.Context
	// utc means that the flow's times are in UTC.
	utc      bool
	workers  int
	file     *opened
	rows     *rowReader
	decoders []*decoder
	// read has the plan's columns, and kept is from keepable.
	read []schema.Field
	kept []*node
	// copied has the table's columns once there is a Copier, and splice is set if that does not take the whole file.
	copied []schema.Field
	splice *splice
}

// Open starts a pass over an input file. unpacked is about how large its values are in memory.
func Open(ctx context.Context, folder store.Folder, object store.Object, utc bool, workers int) (_ input.Reader, unpacked int64, _ error) {
	f, err := openInput(ctx, folder, object, smallFile)
	if err != nil {
		return nil, 0, err
	}
	if len(f.columns) == 0 {
		return nil, 0, input.Refuse("the Parquet file has no columns")
	}
	// Encodings can leave a file's values far larger than its pages.
	unpacked = max(f.unpackedSize(), min(f.meta.NumRows, 1<<18)*int64(len(f.leaves))*8)
	return &reader{ctx: ctx, utc: utc, workers: min(workers, maxUnpackers), file: f}, unpacked, nil
}

// unpackedSize is what the footer says that all pages unpack to.
func (f *opened) unpackedSize() (size int64) {
	for _, group := range f.meta.RowGroups {
		for _, chunk := range group.Columns {
			size += min(max(chunk.MetaData.TotalUncompressedSize, 0), input.MaxUnpacked)
		}
	}
	return size
}

func (r *reader) Header() []string {
	names := make([]string, len(r.file.columns))
	for i, c := range r.file.columns {
		names[i] = c.name
	}
	return names
}

// Survey needs only the footer.
func (r *reader) Survey(_ context.Context, wanted func(name string, index int) bool) ([]input.Found, error) {
	var found []input.Found
	for i, c := range r.file.columns {
		if !wanted(c.name, i) {
			continue
		}
		if name := c.unsupported(); name != "" {
			return nil, refuseType(c.name, name)
		}
		t := c.deltaType()
		if err := renameMembers(c, &t); err != nil {
			return nil, err
		}
		found = append(found, input.Found{Name: c.name, Index: i, Sent: c.typeWith((*scalar).roomyType), Inferred: value.Inferred{Type: t, Empty: c.scalar.form == nullForm}})
	}
	return found, nil
}

// renameMembers gives the structs in t, which is n's type, the names that new columns get.
func renameMembers(n *node, t *schema.Type) error {
	inner := []*schema.Type{t.Key, t.Elem}
	if n.kind == schema.Array {
		inner = inner[1:]
	}
	if n.kind == schema.Struct {
		inner = inner[:0]
		taken := map[string]*node{}
		for i, member := range n.children {
			if input.Key(member.name) != "" {
				t.Fields[i].Name = input.Snake(member.name, i)
			}
			if twin := taken[t.Fields[i].Name]; twin != nil {
				return refuseTwins(twin, member)
			}
			taken[t.Fields[i].Name], inner = member, append(inner, &t.Fields[i].Type)
		}
	}
	for i, child := range n.children {
		if err := renameMembers(child, inner[i]); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) NewDecoder(plan *input.Plan) (input.Decoder, error) {
	d, err := newDecoder(r.file, plan, r.utc)
	if err == nil && r.rows == nil {
		r.rows, err = newRowReader(r.file, distinct(d.sources), loadAhead, r.workers)
		err = cmp.Or(err, r.rows.applyLimits())
	}
	if err != nil {
		return nil, err
	}
	if len(r.decoders) == 0 {
		r.read, r.kept = fieldsOf(plan), keepable(d.sources, plan)
	} else if r.copied != nil {
		d.tally = newTally(r.copied, r.kept)
	}
	r.decoders = append(r.decoders, d)
	return d, nil
}

func (r *reader) Next(chunk *input.Chunk, size input.Size) error {
	s, reused := chunk.Part.(*slab)
	if !reused {
		s = &slab{}
	}
	// A slab may weigh several times the size that it is asked for.
	err := r.rows.read(r.ctx, s, size.Rows, size.Bytes/4+1)
	chunk.Part, chunk.First, chunk.Last = s, s.first, r.rows.ended()
	return err
}

func (r *reader) Report() input.Report {
	// A file that was only surveyed has had no decoder.
	if len(r.decoders) == 0 {
		return input.Report{}
	}
	return input.Report{UnknownNested: r.decoders[0].filler.unknown}
}

func (r *reader) Close() {}
