package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/target"
	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/delta"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/store"
	"github.com/lakedrop/lakedrop/shared/value"
)

// writersName is how Delta writers, lakedrop among them, name their data files.
var writersName = lazy.Compile(`^part-.*[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// choice picks the files that register adds to one version of a table.
type choice struct {
	flow   target.Env
	folder store.Folder
	// snapshot is nil if there is no table yet.
	snapshot *delta.Snapshot
	// shared says that other writers commit files to the table too.
	shared bool
	// registered are the keys of the live files that earlier commits registered.
	registered []string
	// again says that the choice is among those, and stale are the listed ones whose adds may be out of date.
	again bool
	stale []store.Object

	layout   schema.Layout
	extra    []schema.Field
	added    []delta.Found
	findings []finding
	rest     []store.Object
}

// finding is what history should say of a file.
type finding struct {
	object store.Object
	rows   int64
	// removed counts the rows that it had before it was rewritten.
	removed  int64
	added    bool
	mismatch string
	// asked is set if mismatch is a question.
	asked    *question.Question
	warnings []string
}

// choose goes through files, which are the last of those listed.
func (c *choice) choose(ctx context.Context, files, listed []store.Object) error {
	named, err := c.readLog(ctx, listed)
	if err != nil {
		return err
	}
	firsts, err := secondNames(ctx, c.folder, listed, func(key string) bool { _, found := named[key]; return found })
	if err != nil {
		return err
	}
	for i, object := range files {
		known, isNamed := named[object.Key]
		switch {
		case isNamed && (known.Removed || !known.Registered || outdated(known, object)):
		case isNamed:
			// A crash may have come between its commit and its history.
			c.findings = append(c.findings, finding{object: object, rows: known.Rows})
		case firsts[object.Key] != "":
			c.findings = append(c.findings, finding{object: object, mismatch: fmt.Sprintf("it is another name for %q, whose rows would be there twice: "+
				"remove the link, or start its name with _", firsts[object.Key])})
		case len(c.added) == maxRegistered:
			c.rest = files[i:]
			return nil
		default:
			found, err := c.consider(ctx, object)
			if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrChanged) {
				continue
			} else if err != nil {
				return err
			}
			c.findings = append(c.findings, found)
		}
	}
	return nil
}

// readLog sets the layout, and returns the files that the log names.
func (c *choice) readLog(ctx context.Context, listed []store.Object) (named map[string]delta.File, err error) {
	if c.snapshot == nil {
		return nil, nil
	}
	if c.layout, err = c.snapshot.Layout(); err != nil {
		return nil, err
	}
	named = map[string]delta.File{}
	for file, err := range c.snapshot.Files(ctx) {
		if err != nil {
			return nil, err
		}
		// A file that has got a deletion vector has a tombstone too.
		if earlier, twice := named[file.Key]; twice && !earlier.Removed {
			continue
		}
		named[file.Key], c.shared = file, c.shared || !file.Registered
		if file.Registered {
			c.registered = append(c.registered, file.Key)
		}
	}
	for _, object := range listed {
		if outdated(named[object.Key], object) {
			c.stale = append(c.stale, object)
		}
	}
	return named, nil
}

// consider adds a file that the log does not name, if it fits.
func (c *choice) consider(ctx context.Context, object store.Object) (finding, error) {
	found := finding{object: object}
	if c.shared && !c.again && writersName.MatchString(path.Base(object.Key)) {
		found.mismatch = "other writers commit to this table, and it is named like their output, which may be uncommitted or abandoned: " +
			"if it is meant to be registered, give it a name that does not start with part-"
		return found, nil
	}
	file := convert.File{Folder: c.folder, Object: object}
	layout, extra := c.layout, c.extra
	if layout.Fields == nil {
		footer, err := convert.Describe(ctx, file, nil)
		found.mismatch = footer.Misfit
		if err != nil || footer.Fields == nil {
			return found, err
		}
		layout = c.firstLayout(footer, object.Key)
	}
	footer, err := convert.Describe(ctx, file, &layout)
	if err == nil && footer.Misfit == "" {
		added := c.judgeColumns(layout, footer, &found)
		if found.mismatch != "" {
			return found, nil
		}
		if len(added) > 0 {
			extra = schema.Extended(extra, added)
			if layout, err = c.extend(layout, extra, added); err == nil {
				footer, err = convert.Describe(ctx, file, &layout)
			}
		}
	}
	if found.mismatch = footer.Misfit; err != nil || found.mismatch != "" {
		return found, err
	}
	var partition map[string]*string
	if partition, found.mismatch = partitionOf(layout, object.Key, footer); found.mismatch != "" {
		return found, nil
	}
	before := &c.layout
	if c.layout.Fields == nil {
		before = nil
	}
	found.warnings = append(found.warnings, convert.EngineWarnings(before, layout)...)
	c.layout, c.extra, found.rows, found.added = layout, extra, footer.Rows, true
	described := schema.DataFile{Key: object.Key, Size: object.Size, Rows: footer.Rows, Partition: partition, Stats: footer.Stats}
	c.added = append(c.added, delta.Found{DataFile: described, Version: object.Version})
	return found, nil
}

// firstLayout makes a new table's layout from the declared columns, or else from a file and its
// folders. A partition column that only folders name is a string: nothing is guessed from its values.
func (c *choice) firstLayout(footer convert.Footer, key string) schema.Layout {
	layout := schema.Layout{Fields: slices.Clone(c.flow.Table.Fields), PartitionBy: c.flow.Table.PartitionBy}
	if len(layout.Fields) == 0 {
		layout.Fields = marked(footer.Fields, schema.Marks{Inferred: true})
	}
	if len(layout.PartitionBy) == 0 {
		for _, folder := range foldersOf(key) {
			layout.PartitionBy = append(layout.PartitionBy, folder.name)
		}
	}
	layout.PartitionBy = slices.Clone(layout.PartitionBy)
	for i, name := range layout.PartitionBy {
		if at := schema.Index(layout.Fields, name); at >= 0 {
			layout.PartitionBy[i] = layout.Fields[at].Name
		} else {
			layout.Fields = append(layout.Fields, schema.Field{Name: name, Type: schema.Type{Kind: schema.String}, Nullable: true})
		}
	}
	return layout
}

// extend adds the latest new columns to the layout. extra is all that this commit adds to the table.
func (c *choice) extend(layout schema.Layout, extra, latest []schema.Field) (schema.Layout, error) {
	if c.snapshot != nil {
		return c.snapshot.Extend(extra)
	}
	layout.Fields = schema.Extended(layout.Fields, latest)
	return layout, nil
}

type partitionFolder struct{ name, value string }

// foldersOf returns the k=v folders of a key, with Hive's escapes undone.
func foldersOf(key string) []partitionFolder {
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			return plain
		}
		return text
	}
	var folders []partitionFolder
	for segment := range strings.SplitSeq(path.Dir(key), "/") {
		if name, value, found := strings.Cut(segment, "="); found && name != "" {
			folders = append(folders, partitionFolder{name: unescape(name), value: unescape(value)})
		}
	}
	return folders
}

// partitionOf reads a file's partition values from its folders, or says why they do not fit.
func partitionOf(layout schema.Layout, key string, footer convert.Footer) (values map[string]*string, mismatch string) {
	values = map[string]*string{}
	for _, folder := range foldersOf(key) {
		if !slices.ContainsFunc(layout.PartitionBy, func(name string) bool { return strings.EqualFold(name, folder.name) }) {
			return nil, fmt.Sprintf("it lies in a folder for %q, which the table is not partitioned by, so that value would be lost", folder.name)
		}
		field := layout.Fields[schema.Index(layout.Fields, folder.name)]
		value, err := value.PartitionValue(field.Type, folder.value)
		_, twice := values[field.PhysicalName()]
		switch {
		case err != nil:
			return nil, fmt.Sprintf("its folder for %q: %v", folder.name, err)
		case twice:
			return nil, fmt.Sprintf("it lies in two folders for %q", folder.name)
		case value == nil && !field.Nullable:
			return nil, fmt.Sprintf("its folder gives no value for %q, which is required", folder.name)
		}
		if other, found := otherValue(footer, field, folder.value); found {
			return nil, fmt.Sprintf("it has rows whose %q is %q, which readers would replace by its folder's %q", field.Name, other, folder.value)
		}
		values[field.PhysicalName()] = value
	}
	for _, name := range layout.PartitionBy {
		if _, found := values[layout.Fields[schema.Index(layout.Fields, name)].PhysicalName()]; !found {
			return nil, fmt.Sprintf("the table is partitioned by %q, and the file lies in no folder %s=…", name, name)
		}
	}
	return values, ""
}

// otherValue finds a value in the file's own copy of a partition column that is not its folder's.
func otherValue(footer convert.Footer, field schema.Field, folder string) (other string, found bool) {
	spelled := func(text string) string {
		stored := footer.Fields[schema.Index(footer.Fields, field.PhysicalName())]
		value, err := value.PartitionValue(stored.Type, text)
		if err != nil {
			return text
		}
		return *cmp.Or(value, new(""))
	}
	for _, held := range footer.Held[field.Name] {
		if spelled(held) != spelled(folder) {
			return cmp.Or(held, "null"), true
		}
	}
	return "", false
}
