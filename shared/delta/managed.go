package delta

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/lakedrop/lakedrop/shared/store"
)

const managedFeature = "catalogManaged"

// Catalog is the back end of a folder whose table a catalog manages. It shows as the log just those entries that
// the catalog has accepted, and asks it before it reports one as missing. So only the writing of an entry differs.
type Catalog interface {
	// Reserve asks for the place of a new table. It fails with store.ErrExists if there is a table by now.
	Reserve(ctx context.Context) (Reservation, error)
	// Commit proposes an entry after the first. As with a put, it may have landed in spite of an error.
	Commit(ctx context.Context, p Proposal) error
	// Place is where the table's files really lie.
	Place() store.Location
}

// Protocol lists what a table asks of its readers and writers.
type Protocol = protocol

// Reservation is the terms on which a catalog takes a new table.
type Reservation struct {
	Protocol   Protocol
	Properties map[string]string
	// Create is [Catalog.Commit] for the first entry.
	Create func(ctx context.Context, p Proposal) error
}

// Outline is what a catalog keeps of a table.
type Outline struct {
	Protocol Protocol
	// Schema is the columns, in the log's JSON.
	Schema      string
	PartitionBy []string
	Properties  map[string]string
}

// Proposal is an entry of the log, and what a catalog is told with it.
type Proposal struct {
	Version, Timestamp int64
	Entry              []byte
	// Before is the zero value for the first entry.
	Before, After Outline
	// Domains has the JSON of those that the entry sets.
	Domains map[string]string
	// Added has the sizes of the new data files by their keys, and Removed those of the files that go.
	Added   map[string]int64
	Removed []int64
}

// Outline describes the table to a catalog.
func (s *Snapshot) Outline() Outline { return s.outline() }

func (d definition) outline() Outline {
	if d.metadata == nil {
		return Outline{}
	}
	return Outline{*d.protocol, d.metadata.Schema, append([]string{}, d.partitionBy()...), maps.Clone(d.metadata.Configuration)}
}

func (d definition) bypassedCatalog() string {
	if d.protocol.lists(managedFeature) && !d.throughCatalog {
		return "its commits must go through a catalog: name the table under catalog, with managed: true in place of url"
	}
	return ""
}

// CheckRoute fails for a managed table that was opened by its folder, where its newest commits may be lacking.
func (s *Snapshot) CheckRoute() error {
	if reason := s.bypassedCatalog(); reason != "" {
		return fmt.Errorf("the table %s uses the feature %s (%s)", s.log.table.URL(""), managedFeature, reason)
	}
	return nil
}

// allowsUpkeep refuses work that a catalog keeps for itself.
func (s *Snapshot) allowsUpkeep(work string, ability Ability) error {
	if s.throughCatalog {
		return fmt.Errorf("%s is left as it is, since %w: its catalog manages it, and keeps %s for itself", s.log.table.URL(""), ErrForbidden, work)
	}
	return s.Allows(ability)
}

// reserve returns what writes a change's entry to a managed table. A new table first takes on the catalog's terms.
func (c *Change) reserve(ctx context.Context) (func(context.Context, Proposal) error, error) {
	catalog := c.on.log.catalog
	if !c.Creates() {
		return catalog.Commit, nil
	}
	terms, err := catalog.Reserve(ctx)
	if errors.Is(err, store.ErrExists) {
		return nil, errOvertaken
	} else if err != nil {
		return nil, err
	}
	d, changed := c.definition, *c.metadata
	changed.Configuration = maps.Clone(changed.Configuration)
	maps.Copy(changed.Configuration, terms.Properties)
	d.metadata, d.throughCatalog = &changed, true
	d.protocol = d.protocol.withFeatures(terms.Protocol.ReaderFeatures, terms.Protocol.WriterFeatures)
	reason, err := c.adopt(d, nil, *c.current)
	if reason != "" {
		err = c.on.log.refusal(fmt.Errorf("under what its catalog asks of a new table, %s", reason))
	}
	return terms.Create, err
}

func (c *Change) proposal(ours *entry, text []byte) Proposal {
	p := Proposal{
		Version: ours.version, Timestamp: max(ours.timestamp, ours.written), Entry: text,
		Before: c.on.outline(), After: c.outline(), Domains: map[string]string{}, Added: map[string]int64{},
	}
	for _, d := range ours.domains {
		p.Domains[d.Name] = d.Configuration
	}
	for _, f := range c.adds {
		p.Added[f.Key] = f.Size
	}
	for _, f := range c.removes {
		p.Removed = append(p.Removed, f.Size)
	}
	return p
}
