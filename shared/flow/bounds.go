package flow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Bounds tells which names in a source only seem to be its files, in a store that has links.
// It serves one listing or one file, on one goroutine.
type Bounds struct {
	config   *config.Config
	flow     *config.Flow
	resolver *store.Resolver
	source   store.Folder
	matcher  *config.Matcher

	// root is where the source really is. outputs are looked up when a link is first met.
	root    *store.Location
	outputs []output
	// folders holds the answer for each folder of the source that has been asked about.
	folders map[string]error
	// plain has those of them that no link leads to.
	plain map[string]bool
}

// output is a folder in which lakedrop keeps what it has written.
type output struct {
	what string
	at   store.Location
}

var (
	// ErrOutOfBounds marks a name that leads into a table, an archive or a work area.
	ErrOutOfBounds = errors.New("it is never taken as a source")
	// ErrAlias marks a link to a file that the flow takes under its own name.
	ErrAlias = errors.New("it is a link to another file of the source")
)

// NewBounds returns the bounds of a flow's source, which is that folder.
func NewBounds(cfg *config.Config, f *config.Flow, resolver *store.Resolver, source store.Folder, matcher *config.Matcher) *Bounds {
	return &Bounds{config: cfg, flow: f, resolver: resolver, source: source, matcher: matcher, folders: map[string]error{}, plain: map[string]bool{"": true}}
}

// Bounds returns those of the flow's source, which is that folder.
func (f *Flow) Bounds(source store.Folder) *Bounds {
	return NewBounds(f.Set.config, f.Flow, f.Set.resolver, source, f.Matcher)
}

// Check returns ErrOutOfBounds or ErrAlias for a file, or a folder with its final slash, that the
// flow must leave alone. A name that has gone passes.
func (b *Bounds) Check(ctx context.Context, key string) error {
	if err, asked := b.folders[key]; asked || key == "" {
		return err
	}
	parent, _ := path.Split(strings.TrimSuffix(key, "/"))
	err := b.Check(ctx, parent)
	if err == nil {
		err = b.check(ctx, key)
	}
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if strings.HasSuffix(key, "/") {
		b.folders[key] = err
	}
	return err
}

// CheckListed is Check for a file that a listing has just given, which need not be followed if no link is on its way.
func (b *Bounds) CheckListed(ctx context.Context, object store.Object) error {
	if parent, _ := path.Split(object.Key); object.NoLink && b.Check(ctx, parent) == nil && b.plain[parent] {
		return nil
	}
	return b.Check(ctx, object.Key)
}

func (b *Bounds) check(ctx context.Context, key string) error {
	name, isFolder := strings.CutSuffix(key, "/")
	at, err := traced(ctx, b.source, name)
	if err != nil {
		return err
	}
	if b.root == nil {
		root, err := traced(ctx, b.source, "")
		if err != nil {
			return err
		}
		b.root = &root
	}
	realKey, inSource := b.root.Rel(at)
	if inSource && realKey == name {
		if isFolder {
			b.plain[key] = true
		}
		// The configuration has been checked for its own folders. Moving the files of any other table would destroy it.
		if isFolder && b.flow.Archive != nil {
			return b.checkNoTable(ctx, name, at)
		}
		return nil
	}
	if err := b.checkLink(ctx, name, at, isFolder); err != nil {
		return err
	}
	if inSource && !isFolder && b.matcher.Matches(realKey) {
		return ErrAlias
	}
	return nil
}

// checkLink judges a name that a link leads to at. A source that was set inside an output on purpose may link within that.
func (b *Bounds) checkLink(ctx context.Context, name string, at store.Location, isFolder bool) error {
	if b.outputs == nil {
		if err := b.findOutputs(ctx); err != nil {
			return err
		}
	}
	for _, out := range b.outputs {
		if holds(out.at, at) && !holds(out.at, *b.root) {
			return fmt.Errorf("%s leads into %s, so %w", b.source.URL(name), out.what, ErrOutOfBounds)
		}
	}
	if !isFolder {
		at = at.Parent()
	}
	for ; !holds(at, *b.root); at = at.Parent() {
		if err := b.checkNoTable(ctx, name, at); err != nil || at.Key == "" {
			return err
		}
	}
	return nil
}

func (b *Bounds) checkNoTable(ctx context.Context, name string, folder store.Location) error {
	_, err := b.source.Root().Stat(ctx, folder.Join("_delta_log/").Key)
	switch {
	case err == nil:
		return fmt.Errorf("%s leads into the Delta table %s, so %w", b.source.URL(name), folder, ErrOutOfBounds)
	case errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied):
		return nil
	}
	return err
}

func (b *Bounds) findOutputs(ctx context.Context) error {
	named := [][2]string{{"the work area", strings.TrimSuffix(b.config.Work, "/") + "/v1"}}
	for _, name := range slices.Sorted(maps.Keys(b.config.Flows)) {
		for _, out := range b.config.Flows[name].Outputs() {
			if name == b.flow.Name || !out.HandedOn {
				named = append(named, [2]string{"the " + out.What + " of flow " + name, out.URL})
			}
		}
	}
	outputs := []output{}
	for _, out := range named {
		at, err := store.Parse(out[1])
		if err != nil || !holds(b.source.Root().Location(), at) {
			continue
		}
		folder, err := b.resolver.FolderAt(ctx, at)
		if err == nil {
			at, err = tracedAsFarAsItExists(ctx, folder)
		}
		if err != nil {
			return err
		}
		outputs = append(outputs, output{out[0], at})
	}
	b.outputs = outputs
	return nil
}

func traced(ctx context.Context, folder store.Folder, key string) (store.Location, error) {
	trace, err := folder.Trace(ctx, key)
	return folder.Root().Location().Join(trace.Key), err
}

// tracedAsFarAsItExists covers a table that a running commit is about to create.
func tracedAsFarAsItExists(ctx context.Context, folder store.Folder) (store.Location, error) {
	at, err := traced(ctx, folder, "")
	if key := folder.Location().Key; key != "" && (errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied)) {
		at, err = tracedAsFarAsItExists(ctx, folder.Parent())
		at = at.Join(path.Base(key))
	}
	return at, err
}

func holds(outer, inner store.Location) bool {
	_, inside := outer.Rel(inner)
	return inside
}
