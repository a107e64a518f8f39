package parquet_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/lakedrop/lakedrop/shared/convert"
	lt "github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

// survive demands of any bytes a refusal, or data files that hold just the rows that were counted.
func survive(t *testing.T, data []byte) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	job := lt.Job(t, "a.parquet", data, "")
	lt.Must(convert.Describe(t.Context(), job.File, nil))
	load := lt.Run(t, job)
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 200<<20 {
		t.Errorf("%d bytes took %d MiB", len(data), (after.TotalAlloc-before.TotalAlloc)>>20)
	}
	if rows := int64(len(load.Rows())); rows != load.RowsRead-load.RowsRejected {
		t.Errorf("%d rows read and %d rejected, but the table has %d", load.RowsRead, load.RowsRejected, rows)
	}
}

func damage(t *testing.T, data []byte, seed uint64, rounds int) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range rounds {
		damaged := slices.Clone(data)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(data))] ^= []byte{1, 0x80, 0xff, byte(random.Uint32())}[random.IntN(4)]
		}
		survive(t, damaged)
	}
}

func TestFlippedBytesAreRefusedOrReadable(t *testing.T) {
	damage(t, people(), 1, 600)
	damage(t, people(parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDataPageVersion(parquet.DataPageV2)), 2, 300)
}

func FuzzFile(f *testing.F) {
	f.Add(people())
	f.Add(people(parquet.WithCompression(compress.Codecs.Zstd), parquet.WithDataPageVersion(parquet.DataPageV2)))
	f.Add(single(types.ByteArray, text, []string{"ab", "abc"}, parquet.WithDictionaryDefault(false), parquet.WithEncoding(parquet.Encodings.DeltaByteArray)))
	f.Fuzz(survive)
}

func TestEveryTruncationIsRefused(t *testing.T) {
	data := people()
	for n := 4; n < len(data); n++ {
		lt.Run(t, lt.Job(t, "a.parquet", data[:n], peopleColumns)).Expect("refused: the Parquet file is cut short*")
	}
}

// refoot rewrites a file's footer.
func refoot(data []byte, change func(*metadata.FileMetaData)) []byte {
	start := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	meta := lt.Must(metadata.NewFileMetaData(data[start:len(data)-8], nil))
	change(meta)
	footer := lt.Must(meta.Serialize(context.Background()))
	return append(binary.LittleEndian.AppendUint32(slices.Concat(data[:start], footer), uint32(len(footer))), "PAR1"...)
}

func TestRefusalsNameTheCause(t *testing.T) {
	numbers := func() []byte { return single(types.Int64, bare, []int64{1, 2}, parquet.WithDictionaryDefault(false)) }
	deep := leaf("v", required, types.Int64, bare)
	for range 65 {
		deep = group("v", required, bare, deep)
	}
	entries := group("v", required, schema.MapLogicalType{}, group("key_value", repeated, bare, leaf("key", required, types.Int32, bare), leaf("value", required, types.Int32, bare)))
	for want, data := range map[string][]byte{
		"the file is empty":          {},
		"the file is not Parquet*":   []byte("id,name\n1,Ann\n"),
		"the file is a PDF*":         []byte("%PDF-1.7 and so on"),
		"*compressed as a whole*":    []byte("\x1f\x8b\x08 and so on"),
		"*is encrypted*":             []byte("PARE....\x04\x00\x00\x00PARE"),
		"*footer is longer*":         []byte("PAR1....\xff\xff\xff\x7fPAR1"),
		"*64 levels of nesting":      write([]schema.Node{deep}, []chunk{{values: []int64{1}}}),
		`column "v" has*INTERVAL*`:   single(types.FixedLenByteArray, schema.IntervalLogicalType{}, []string{"123456789012"}),
		`column "v" is*with LZO*`:    refoot(numbers(), func(m *metadata.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.Codec = 3 }),
		`column "v" uses*number 40*`: bytes.Replace(numbers(), []byte("\x2c\x15\x04\x15\x00"), []byte("\x2c\x15\x04\x15\x50"), 1),
		"*row groups do not add up*": refoot(numbers(), func(m *metadata.FileMetaData) { m.NumRows++ }),
		"*columns does not add up*":  refoot(numbers(), func(m *metadata.FileMetaData) { m.FileMetaData.Schema[0].NumChildren = new(int32(1 << 30)) }),
		"*lies outside the file*":    refoot(numbers(), func(m *metadata.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = 1 << 40 }),
		"*on unpacked size*": refoot(numbers(), func(m *metadata.FileMetaData) {
			m.NumRows, m.RowGroups[0].NumRows, m.RowGroups[0].Columns[0].MetaData.NumValues = 1<<40, 1<<40, 1<<40
		}),
		"*only lists other files*":   refoot(numbers(), func(m *metadata.FileMetaData) { m.SetFilePath("part-0.parquet") }),
		"*limit of 8 MiB on a field": single(types.ByteArray, text, []string{strings.Repeat("x", 8<<20+1)}),
		"*levels of nesting do not add up*": write([]schema.Node{entries}, []chunk{
			{values: []int32{1, 2, 3}, defs: []int16{1, 1, 1}, reps: []int16{0, 1, 0}},
			{values: []int32{1, 2, 3}, defs: []int16{1, 1, 1}, reps: []int16{0, 0, 1}},
		}),
	} {
		lt.Run(t, lt.Job(t, "a.parquet", data, "")).Expect("refused: " + want)
	}
}

// DuckDB writes the deltas of an INT32 as those of an INT64. Other engines stop at that, so such a file is not copied in.
func TestDeltasOfAnInt32MayHave64Bits(t *testing.T) {
	options := []parquet.WriterProperty{parquet.WithDictionaryDefault(false), parquet.WithStats(false), parquet.WithEncoding(parquet.Encodings.DeltaBinaryPacked)}
	unsigned, calm := schema.NewIntLogicalType(32, false), slices.Repeat([]int64{5, -70, 900}, 1000)
	for name, c := range map[string]struct {
		logical schema.LogicalType
		values  []int64
		copied  bool
	}{
		"one value":       {bare, []int64{math.MinInt32}, true},
		"32 bits":         {bare, append(slices.Clone(calm), 0, math.MaxInt32, 0), true},
		"the least delta": {bare, append(slices.Clone(calm), math.MaxInt32, math.MinInt32), false},
		"33 bits":         {bare, append(slices.Clone(calm), 0, math.MinInt32, math.MaxInt32), false},
		"the first value": {unsigned, []int64{4_000_000_000, 4_000_000_001}, false},
		"unsigned":        {unsigned, []int64{0, math.MaxUint32, 1, 1 << 31}, false},
	} {
		// The footer of an INT32 column, over the pages of an INT64.
		narrow := single(types.Int32, c.logical, []int32{0})
		data := refoot(single(types.Int64, bare, c.values, options...), func(m *metadata.FileMetaData) {
			refoot(narrow, func(other *metadata.FileMetaData) {
				m.FileMetaData.Schema, m.RowGroups[0].Columns[0].MetaData.Type = other.FileMetaData.Schema, other.RowGroups[0].Columns[0].MetaData.Type
			})
		})
		var want []string
		for _, v := range c.values {
			want = append(want, strconv.FormatInt(v, 10))
		}
		load := lt.Run(t, lt.Job(t, "a.parquet", data, ""))
		if load.Refusal != "" {
			t.Errorf("%s: %s", name, load.Refusal)
		} else if got := load.Rows(); !slices.Equal(got, want) {
			t.Errorf("%s: the rows end in %v, not %v", name, got[max(len(got)-3, 0):], want[max(len(want)-3, 0):])
		} else if copied := bytes.Equal(load.Bytes(0), data); copied != c.copied {
			t.Errorf("%s: copied in: %v", name, copied)
		}
	}
}

// watched counts reads, and spoils the one that fail names.
type watched struct {
	store.Backend
	reads, bytes int64
	fail         int64
	with         error
	mutex        sync.Mutex
}

func (w *watched) Read(ctx context.Context, key string, o store.ReadOptions) (io.ReadCloser, error) {
	body, err := w.Backend.Read(ctx, key, o)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.reads, w.bytes = w.reads+1, w.bytes+o.Length; w.reads != w.fail || err != nil {
		return body, err
	}
	return io.NopCloser(io.MultiReader(io.LimitReader(body, 2), iotest.ErrReader(w.with))), body.Close()
}

// noise makes a file of two columns that do not compress, with 16 bytes a row.
func noise(groups, rows int) []byte {
	random, chunks := rand.New(rand.NewPCG(3, 4)), make([]chunk, 2*groups)
	for i := range chunks {
		values := make([]int64, rows)
		for j := range values {
			values[j] = random.Int64()
		}
		chunks[i].values = values
	}
	fields := []schema.Node{leaf("a", required, types.Int64, bare), leaf("b", required, types.Int64, bare)}
	return write(fields, chunks, parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(64<<10))
}

func TestLargeFilesTakeFewRequestsAndAFailedOneIsNoRefusal(t *testing.T) {
	for _, shape := range []struct{ groups, rows int }{{200, 2000}, {1, 1_200_000}} {
		data, backend := noise(shape.groups, shape.rows), &watched{Backend: memory.New()}
		job := lt.Job(t, "a.parquet", nil, "a:long,b:long")
		job.File = lt.Put(t, backend, "a.parquet", data)
		if load := lt.Run(t, job); load.RowsRead != int64(shape.groups*shape.rows) || !bytes.Equal(load.Bytes(0), data) || backend.reads > 9 {
			t.Errorf("%v: %d rows in %d requests: %s", shape, load.RowsRead, backend.reads, load.Refusal)
		}
		for i := range backend.reads {
			// The second is what a decoder would make of a damaged page.
			backend.reads, backend.fail, backend.with = 0, i+1, []error{store.ErrChanged, io.ErrUnexpectedEOF}[i%2]
			if result, err := convert.Run(t.Context(), job); result.Refusal != "" || err != nil && !errors.Is(err, backend.with) || err == nil && result.RowsRead != int64(shape.groups*shape.rows) {
				t.Errorf("request %d failed, and gave %v, %d rows and the refusal %q", i+1, err, result.RowsRead, result.Refusal)
			}
		}
	}
}

func TestALongValueThatRepeatsDoesNotFillMemory(t *testing.T) {
	const rows = 2000
	job := lt.Job(t, "a.parquet", single(types.ByteArray, text, slices.Repeat([]string{strings.Repeat("x", 200<<10)}, rows), parquet.WithStats(false)), "v:string")
	job.Out = nil
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result := lt.Must(convert.Run(t.Context(), job))
	if runtime.ReadMemStats(&after); result.RowsRead != rows || after.TotalAlloc-before.TotalAlloc > 300<<20 {
		t.Errorf("%d rows took %d MiB: %s", result.RowsRead, (after.TotalAlloc-before.TotalAlloc)>>20, result.Refusal)
	}
}
