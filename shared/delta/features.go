package delta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// Protocols list their features by name from these versions on.
const (
	listingReader = 3
	listingWriter = 7
)

// feature is a table feature that we know. One that is not in features is refused.
type feature struct {
	name string
	// since is the writer version that implies the feature without listing it, or 0.
	since int32
	// obstacle describes a use of the feature that we cannot honour, or returns "" for a table
	// that merely lists it. It is nil if we handle the feature.
	obstacle func(definition) string
}

var features = []feature{
	{name: "appendOnly", since: 2},
	{name: "invariants", since: 2},
	{name: "checkConstraints", since: 3},
	{name: "changeDataFeed", since: 4},
	{name: "generatedColumns", since: 4},
	{name: "columnMapping", since: 5, obstacle: definition.mappingFault},
	{name: "identityColumns", since: 6, obstacle: columnWith("delta.identity.start", "is an identity column")},
	{name: "allowColumnDefaults"},
	{name: "checkpointProtection"},
	{name: "clustering"},
	{name: "liquid"},
	{name: "deletionVectors"},
	{name: "domainMetadata"},
	{name: "inCommitTimestamp"},
	{name: "materializePartitionColumns"},
	{name: "rowTracking"},
	{name: "timestampNtz"},
	{name: "typeWidening"},
	{name: "typeWidening-preview"},
	{name: "v2Checkpoint"},
	{name: "vacuumProtocolCheck"},
	{name: "icebergCompatV1", obstacle: turnedOnBy("delta.enableIcebergCompatV1")},
	{name: "icebergCompatV2", obstacle: turnedOnBy("delta.enableIcebergCompatV2")},
	{name: "variantType", obstacle: variantColumn},
	{name: "variantType-preview", obstacle: variantColumn},
	{name: "variantShredding", obstacle: variantColumn},
	{name: "variantShredding-preview", obstacle: variantColumn},
	{name: managedFeature, obstacle: definition.bypassedCatalog},
}

func columnWith(key, what string) func(definition) string {
	return func(d definition) string {
		for path, f := range allFields(d.columns) {
			if f.Metadata[key] != nil {
				return fmt.Sprintf("column %s %s", path, what)
			}
		}
		return ""
	}
}

func turnedOnBy(property string) func(definition) string {
	return func(d definition) string {
		if d.enabled(property) {
			return property + " is true"
		}
		return ""
	}
}

func variantColumn(d definition) string {
	for path, t := range allTypes(d.columns) {
		if t.Kind == schema.Kind("variant") {
			return fmt.Sprintf("column %s is a variant", path)
		}
	}
	return ""
}

// checkFeatures refuses what we do not know, and what we know but cannot honour. A use counts even
// where the protocol does not list it, as some old writers left that out.
func (d definition) checkFeatures() error {
	p := d.protocol
	if err := p.checkReadable(); err != nil {
		return err
	}
	if p.Writer < 1 || p.Writer > listingWriter {
		return fmt.Errorf("it needs writer version %d", p.Writer)
	}
	if err := checkKnown(p.WriterFeatures); err != nil {
		return err
	}
	for _, f := range features {
		if f.obstacle == nil {
			continue
		}
		if use := f.obstacle(d); use != "" {
			return fmt.Errorf("it uses the feature %s (%s)", f.name, use)
		}
	}
	return d.checkMirrors()
}

// checkMirrors refuses a table whose every writer has to keep a second list of its files up to date.
// Whoever reads that list would miss our commits, and fail on files that a vacuum has deleted.
func (d definition) checkMirrors() error {
	const manifests, formats = "delta.compatibility.symlinkFormatManifest.enabled", "delta.universalFormat.enabledFormats"
	const advice = "which lakedrop would leave stale: have their readers read the Delta table itself, and then unset"
	switch {
	case d.enabled(manifests):
		return fmt.Errorf("it has symlink manifests, %s %s", advice, manifests)
	case strings.TrimSpace(d.property(formats)) != "":
		return fmt.Errorf("it has metadata files for %s, %s %s", d.property(formats), advice, formats)
	}
	return nil
}

func (p *protocol) checkReadable() error {
	if p.Reader < 1 || p.Reader > listingReader {
		return fmt.Errorf("it needs reader version %d", p.Reader)
	}
	return checkKnown(p.ReaderFeatures)
}

func checkKnown(names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(features, func(f feature) bool { return f.name == name }) {
			return fmt.Errorf("it lists the unknown feature %s", name)
		}
	}
	return nil
}

func (p *protocol) lists(name string) bool {
	return slices.Contains(p.WriterFeatures, name) || slices.Contains(p.ReaderFeatures, name)
}

func (p *protocol) mapsColumns() bool { return p.Reader == 2 || p.lists("columnMapping") }

func (p *protocol) withTimestampNTZ() *protocol {
	if p.lists("timestampNtz") {
		return p
	}
	return p.withFeatures([]string{"timestampNtz"}, []string{"timestampNtz"})
}

// withFeatures adds some, spelling out those that the old versions implied.
func (p *protocol) withFeatures(forReaders, forWriters []string) *protocol {
	readers, writers := slices.Clone(p.ReaderFeatures), slices.Clone(p.WriterFeatures)
	if p.Reader == 2 {
		readers = append(readers, "columnMapping")
	}
	for _, f := range features {
		implied := p.Writer < listingWriter && f.since != 0 && f.since <= p.Writer
		if f.name == "columnMapping" {
			// Readers and writers must list it together or not at all.
			implied = p.Reader == 2
		}
		if implied && !slices.Contains(writers, f.name) {
			writers = append(writers, f.name)
		}
	}
	return &protocol{
		Reader: listingReader, ReaderFeatures: withNames(readers, forReaders),
		Writer: listingWriter, WriterFeatures: withNames(writers, forWriters),
	}
}

func withNames(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
