package deliver

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const outputBuffer = 64 << 10

// output is a file of a copy flow on its way to the target.
type output struct {
	ledger.Output
	// draft is nil in a rehearsal.
	draft store.Draft
	temp  string
}

func (o *output) discard(ctx context.Context) error {
	if o.draft == nil {
		return nil
	}
	return o.draft.Discard(ctx)
}

// draftMaker opens the draft of a key. A nil one writes nothing.
type draftMaker func(ctx context.Context, key string) (store.Draft, error)

func (d *delivery) createDraft(ctx context.Context, key string) (store.Draft, error) {
	settings := d.Copy
	if !settings.CreateDirectory {
		dir, _ := path.Split(key)
		if _, err := d.folder.Stat(ctx, dir); errors.Is(err, store.ErrNotFound) {
			return nil, fmt.Errorf("the folder %s does not exist, and create_directory is false", d.folder.URL(dir))
		} else if err != nil {
			return nil, err
		}
	}
	// A command needs a file to look at, and many drafts must not all wait in memory.
	named := len(settings.Command) > 0 || settings.Input == inputRecords
	folder, err := d.Guarded(ctx, d.folder, d.record)
	if err != nil {
		return nil, err
	}
	return folder.Create(ctx, key, store.DraftOptions{TempDir: settings.TempDir, Named: named})
}

// write reads the input and leaves its outputs as sealed drafts.
func (d *delivery) write(ctx context.Context, create draftMaker) error {
	if _, err := d.command(); err != nil {
		return err
	}
	admission, err := d.Enter(ctx, d.record.Source.Size)
	if err != nil {
		return err
	}
	defer admission.Release()
	if d.record.Source.Size == 0 && (!d.Copy.EmptyFiles || d.Copy.Input == inputRecords) {
		return nil
	}
	file, err := target.Input(ctx, d.Stores, d.record.Input())
	if err != nil {
		return err
	}
	file.Folder = admission.Lending(ctx, file.Folder)
	if d.Copy.Input == inputRecords {
		return d.writeRecords(ctx, file, create)
	}
	return d.writeBytes(ctx, file, create)
}

func (d *delivery) writeBytes(ctx context.Context, file convert.File, create draftMaker) error {
	key, err := d.name(nil)
	if err != nil {
		return err
	}
	body, err := file.Folder.Read(ctx, file.Object.Key, store.ReadOptions{Version: file.Object.Version})
	if err != nil {
		return err
	}
	defer body.Close()
	w, err := d.open(ctx, create, key)
	if err != nil {
		return err
	}
	source := &meter{hash: ledger.NewHash(), report: func(read int64) { d.Progress(d.record.Source, read) }}
	if _, err := io.CopyBuffer(w, io.TeeReader(body, source), make([]byte, min(file.Object.Size+1, 1<<20))); err != nil {
		return err
	}
	d.hash = source.hash.String()
	return w.close(ctx)
}

// name applies the template to the file, or to one of its records.
func (d *delivery) name(record map[string]string) (string, error) {
	r := d.record
	base := path.Base(r.Source.Key)
	extension := path.Ext(base)
	key, err := d.namer.Name(config.NameData{
		Path: r.Source.Key, Name: base, Stem: strings.TrimSuffix(base, extension), Ext: extension,
		Flow: d.Name, ID: string(r.ID), Time: r.Delivery.NamedAt, Record: record,
	})
	if err != nil {
		return "", refusal(err.Error())
	}
	return key, nil
}

// meter counts and hashes what is written to it.
type meter struct {
	size   int64
	hash   ledger.Hash
	report func(size int64)
}

func (m *meter) Write(p []byte) (int, error) {
	m.size += int64(len(p))
	if m.report != nil {
		m.report(m.size)
	}
	return m.hash.Write(p)
}

// outputWriter packs what it is given, if the flow asks for that, into an output's draft.
type outputWriter struct {
	io.Writer
	output *output
	stored *meter
	buffer *bufio.Writer
	packer *gzip.Writer
}

// open adds an output to the delivery.
func (d *delivery) open(ctx context.Context, create draftMaker, key string) (*outputWriter, error) {
	w := &outputWriter{output: &output{Output: ledger.Output{Key: key}}, stored: &meter{hash: ledger.NewHash()}}
	var sink io.Writer = w.stored
	if create != nil {
		draft, err := create(ctx, key)
		if err != nil {
			return nil, err
		}
		w.output.draft, sink = draft, io.MultiWriter(draft, w.stored)
	}
	d.outputs = append(d.outputs, w.output)
	w.buffer = bufio.NewWriterSize(sink, outputBuffer)
	w.Writer = w.buffer
	if d.Copy.Compression == "gzip" {
		// The header holds no time, so that a retry makes the same bytes.
		w.packer = gzip.NewWriter(w.buffer)
		w.Writer = w.packer
	}
	return w, nil
}

func (w *outputWriter) close(ctx context.Context) (err error) {
	if w.packer != nil {
		err = w.packer.Close()
	}
	if err == nil {
		err = w.buffer.Flush()
	}
	if err == nil && w.output.draft != nil {
		w.output.temp, err = w.output.draft.Seal(ctx)
	}
	w.output.Size, w.output.Hash = w.stored.size, w.stored.hash.String()
	return err
}
