package mirror_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/iceberg"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
)

// deliver puts a file with these columns at the one name, and chooses it for the table.
func (w *world) deliver(fields []schema.Field) delta.Chooser {
	file := w.dataFile(schema.Layout{Fields: fields})
	data, err := w.folder.Get(w.t.Context(), file.Key)
	must(w.t, err)
	found := delta.Found{DataFile: file, Version: file.Key}
	found.Key = "delivered.parquet"
	must(w.t, w.folder.Put(w.t.Context(), found.Key, data, store.Condition{}))
	return func(*delta.Snapshot) (schema.Layout, []delta.Found, error) {
		return schema.Layout{Fields: w.layout.Fields}, []delta.Found{found}, nil
	}
}

func TestARegisteredFileThatIsWrittenAgainIsThereOnce(t *testing.T) {
	w := newWorld(t)
	p := w.start()
	_, err := p.table.Register(t.Context(), w.deliver(w.layout.Fields))
	must(t, errors.Join(err, p.follow(false)))
	_, err = p.table.Redescribe(t.Context(), w.deliver(w.layout.Fields))
	must(t, errors.Join(err, p.follow(false)))
	w.judge()
	w.current()
}

func TestTheAdviceForARegisteredFileLetsTheMirrorGoOn(t *testing.T) {
	w := newWorld(t)
	p := w.start()
	_, err := p.table.Register(t.Context(), w.deliver([]schema.Field{w.layout.Fields[0].With("delta.columnMapping.id", 7)}))
	must(t, err)
	if err := p.follow(false); !errors.Is(err, iceberg.ErrStopped) || !strings.Contains(err.Error(), "under the same name") {
		t.Fatalf("got %v", err)
	}
	_, err = p.table.Redescribe(t.Context(), w.deliver(w.layout.Fields))
	must(t, errors.Join(err, p.follow(false)))
	w.judge()
	w.current()
}
