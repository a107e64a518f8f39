// Package control pairs data files with their control files. A version of a control file serves one
// version of the data: a fact in the work area says which.
package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// longestLead is how much older than its data a control file may be. One whose data never came
// would otherwise serve the next day's, and every later one the day after its own.
const longestLead = 12 * time.Hour

// Find gives a data file's control file, or else why the data has to wait. It changes nothing.
func Find(ctx context.Context, f *flow.Flow, data ledger.File) (control ledger.File, wait string, _ error) {
	source, err := f.Set.Folder(ctx, data.Folder)
	if err != nil {
		return control, "", err
	}
	key := f.Matcher.ControlOf(data.Key)
	name := path.Base(key)
	control.Folder = data.Folder
	if control.Object, err = source.Stat(ctx, key); errors.Is(err, store.ErrNotFound) {
		return control, "it waits for its control file " + name, nil
	} else if err != nil {
		return control, "", err
	}
	writing, err := source.Writing(ctx, control.Object)
	if err != nil {
		return control, "", err
	}
	serves, err := f.Ledger.Paired(ctx, control)
	switch settings := f.Source.Control; {
	case err != nil, serves == data.ID():
	case serves != "":
		wait = fmt.Sprintf("it waits for a new %s, since the one that is there has served another file (%s)", name, serves)
	case data.Modified.Sub(control.Modified) > longestLead:
		wait = fmt.Sprintf("it waits for a new %s, since the one that is there is over %.0f hours older", name, longestLead.Hours())
	// It is not asked to be ripe, which an empty file on Azure is only after a day.
	case writing == store.Open, control.MaybeOpen && control.Size > 0, !f.Aged(control.Object):
		wait = fmt.Sprintf("it waits for %s to be finished", name)
	case control.Size == 0 && settings.Rows+settings.Checksum != "":
		wait = fmt.Sprintf("it waits for %s to be written, which is still empty", name)
	}
	return control, wait, err
}

// Unfinished is [flow.Flow.Unfinished], in which a control file that came after its data says what the store cannot.
func Unfinished(ctx context.Context, f *flow.Flow, source store.Folder, data store.Object) (flow.Wait, error) {
	wait, err := f.Unfinished(ctx, source, data)
	if !wait.Untold || f.Source.Control == nil {
		return wait, err
	}
	switch control, err := source.Stat(ctx, f.Matcher.ControlOf(data.Key)); {
	case errors.Is(err, store.ErrNotFound):
	case err != nil || !control.Modified.Before(data.Modified):
		return flow.Wait{}, err
	}
	return wait, nil
}

// Waits says why a data file in the source has to wait, or gives "". One that has been read before waits for nothing.
func Waits(ctx context.Context, f *flow.Flow, data ledger.File) (string, error) {
	if f.Source.Control == nil {
		return "", nil
	}
	_, wait, err := Find(ctx, f, data)
	if wait == "" {
		return "", err
	}
	if first, err := f.Ledger.Record(ctx, ledger.Key{ID: data.ID(), Attempt: 1}); first != nil || err != nil {
		return "", err
	}
	return wait, nil
}

// Take pairs a data file that has no record yet with its control file. It returns nil if the data
// has to wait, or is no longer in need of one.
func Take(ctx context.Context, f *flow.Flow, data ledger.File) (*ledger.Control, error) {
	file, wait, err := Find(ctx, f, data)
	if wait != "" || err != nil {
		return nil, err
	}
	control, err := Read(ctx, f, file)
	if errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	// A late event must not spend the control file of the next version, so the data is looked at after it.
	if there, err := f.Set.Present(ctx, data); !there {
		return nil, err
	}
	if first, err := f.Ledger.Record(ctx, ledger.Key{ID: data.ID(), Attempt: 1}); first != nil || err != nil {
		return nil, err
	}
	if serves, err := f.Ledger.Pair(ctx, file, data.ID()); serves != data.ID() {
		return nil, err
	}
	return control, nil
}

// Read takes the text of a control file, unless it is too large to be searched.
func Read(ctx context.Context, f *flow.Flow, file ledger.File) (*ledger.Control, error) {
	control := &ledger.Control{File: file}
	if file.Size > ledger.MaxControl {
		return control, nil
	}
	source, err := f.Set.Folder(ctx, file.Folder)
	if err != nil {
		return nil, err
	}
	body, err := source.Read(ctx, file.Key, store.ReadOptions{Version: file.Version})
	if err != nil {
		return nil, err
	}
	defer body.Close()
	// PowerShell writes UTF-16, with a byte order mark.
	hash := ledger.NewHash()
	text, err := io.ReadAll(transform.NewReader(io.TeeReader(body, hash), unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	control.Text, control.Hash = string(text), hash.String()
	return control, err
}

// DataOf lists the files that the control file at key may be for, and that are ripe.
func DataOf(ctx context.Context, f *flow.Flow, source store.Folder, key string) (data []store.Object, _ error) {
	start, _ := f.Matcher.Controls(key)
	dir, name := path.Split(start)
	// The listing starts just before name.
	after := strings.ToValidUTF8(name[:len(name)-1], "")
	if last := name[len(name)-1]; last > ' ' && last <= '~' {
		after += string(rune(last-1)) + "~"
	}
	for object, err := range source.Sub(dir).List(ctx, store.ListOptions{After: after}) {
		if err != nil {
			return nil, err
		}
		if object.Key > name+"/" {
			break // A point, which starts an extension, sorts before that.
		}
		if object.Key = dir + object.Key; f.Matcher.Matches(object.Key) && f.Matcher.ControlOf(object.Key) == key && f.Ripe(object) {
			data = append(data, object)
		}
	}
	return data, nil
}
