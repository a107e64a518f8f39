package manifest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// maxSize has room for the most parts, with long names.
const maxSize = 8 << 20

// named is a part as its manifest gives it.
type named struct {
	name string
	// keys are those below the source that it may mean, the likeliest first.
	keys []string
	// size is nil unless the manifest states one.
	size *int64
}

// flaw says why a manifest names no parts that could be read.
type flaw string

func (f flaw) Error() string { return string(f) }

func flawf(format string, args ...any) error { return flaw(fmt.Sprintf(format, args...)) }

func readText(ctx context.Context, f *flow.Flow, file ledger.File) ([]byte, error) {
	if file.Size > maxSize {
		return nil, flawf("the manifest is past the limit of %d MiB: if it is data, narrow source.manifest.name", maxSize>>20)
	}
	folder, err := f.Set.Folder(ctx, file.Folder)
	if err != nil {
		return nil, err
	}
	var stored bytes.Buffer
	if err := folder.ReadInto(ctx, &stored, file.Object); err != nil {
		return nil, err
	}
	// PowerShell writes UTF-16, with a byte order mark.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), stored.Bytes())
	return text, err
}

// namesIn finds the parts at a dotted path, through any arrays.
func namesIn(text []byte, at string) (all []named, _ error) {
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		where := ""
		if syntax, is := errors.AsType[*json.SyntaxError](err); is {
			where = fmt.Sprintf(", from line %d on", 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
		}
		return nil, flawf("the manifest is no JSON%s: have it sent again, or leave out source.manifest.files if it only marks its folder as whole", where)
	}
	const mostNested = 4
	var walk func(node json.RawMessage, path []string, size *int64, nested int) error
	walk = func(node json.RawMessage, path []string, size *int64, nested int) error {
		var list []json.RawMessage
		var object map[string]json.RawMessage
		var name string
		switch {
		case node[0] == '[' && nested < mostNested && json.Unmarshal(node, &list) == nil:
			for _, element := range list {
				if err := walk(element, path, nil, nested+1); err != nil {
					return err
				}
			}
			return nil
		case len(path) > 0 && json.Unmarshal(node, &object) == nil && object[path[0]] != nil:
			return walk(object[path[0]], path[1:], statedSize(object), 0)
		case len(path) > 0 && len(all) == 0:
			return flawf("the manifest names nothing at %s, since it lacks the key %s: mend source.manifest.files and replay it", at, path[0])
		case len(path) > 0 || json.Unmarshal(node, &name) != nil || name == "":
			return flawf("entry %d of the manifest has no name at %s", len(all)+1, at)
		case len(all) == config.MaxParts:
			return errTooMany
		}
		all = append(all, named{name: name, size: size})
		return nil
	}
	if err := walk(bytes.TrimSpace(text), strings.Split(at, "."), nil, 0); err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, flawf("the manifest names nothing at %s", at)
	}
	return all, nil
}

var errTooMany = flawf("the delivery is past the limit of %d parts: have it sent in larger ones, or as several deliveries", config.MaxParts)

// statedSize is the size that Redshift gives beside a part's URL, or nil.
func statedSize(entry map[string]json.RawMessage) *int64 {
	var meta struct {
		Size *int64 `json:"content_length"`
	}
	if entry["url"] == nil || json.Unmarshal(entry["meta"], &meta) != nil {
		return nil
	}
	return meta.Size
}

// keysOf gives the keys below a source that a URL, a key or a relative path may mean. dir is the manifest's folder.
func keysOf(source store.Location, dir, name string) (keys []string) {
	if strings.Contains(name, "://") || source.Scheme == store.Disk && filepath.IsAbs(name) {
		at, err := store.Parse(name)
		if key, inside := source.Rel(at); err == nil && inside && key != "" {
			return []string{key}
		}
		return nil
	}
	name = strings.ReplaceAll(name, `\`, "/")
	if key, below := strings.CutPrefix(path.Clean("/" + name)[1:], source.Prefix()); below && source.Scheme != store.Disk && (source.Key != "" || name[0] == '/') {
		return []string{key}
	}
	top, _, inFolder := strings.Cut(name, "/")
	keys = []string{path.Join(dir, name)}
	switch {
	case top == "":
		return nil
	case !inFolder || dir == "" || top == "." || top == "..":
	case strings.HasPrefix(dir, top+"/"):
		keys = slices.Insert(keys, 0, path.Clean(name))
	default:
		keys = append(keys, path.Clean(name))
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "." || key == ".." || strings.HasPrefix(key, "../") })
}
