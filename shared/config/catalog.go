package config

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

// Catalogs are those in which a flow's table has an entry. One alone needs no list round it.
type Catalogs []Catalog

// Catalog says where, and under which name, a table is made known.
type Catalog struct {
	Type CatalogType `yaml:"type"`
	// Schema is Glue's database, Unity's catalog and schema, or a namespace with dots between its levels.
	Schema string `yaml:"schema"`
	Name   string `yaml:"name"`
	// URL may be empty for Glue, and has no final slash.
	URL    string `yaml:"url"`
	Region string `yaml:"region"`
	// Warehouse is that of an Iceberg REST catalog, or the account whose Glue catalog is meant.
	Warehouse string `yaml:"warehouse"`
	// Token and ClientSecret are secrets.
	Token        string `yaml:"token" json:"-"`
	ClientID     string `yaml:"client_id"`
	ClientSecret string `yaml:"client_secret" json:"-"`
	TokenURL     string `yaml:"token_url"`
	Scope        string `yaml:"scope"`
}

// CatalogType is a kind of catalog.
type CatalogType string

// The values of catalog.type.
const (
	Glue        CatalogType = "glue"
	Unity       CatalogType = "unity"
	IcebergREST CatalogType = "iceberg_rest"
)

var (
	catalogTypes = []string{string(Glue), string(Unity), string(IcebergREST)}
	notInName    = lazy.Compile(`[^a-z0-9_]`)
	// glueName is what Athena can query, and a policy can name.
	glueName    = lazy.Compile(`^[a-z0-9_-]{1,240}$`)
	glueAccount = lazy.Compile(`^(\d{12})?$`)
	glueRegion  = lazy.Compile(`^[a-z0-9-]*$`)
)

// TableName gives a flow's table a name that a Hive metastore and Glue accept.
func TableName(flow string) string { return notInName.ReplaceAllString(strings.ToLower(flow), "_") }

// String names the entry in a message. It holds no secret.
func (c Catalog) String() string { return string(c.Type) + " " + c.Schema + "." + c.Name }

// IcebergName is the name under which Glue has the table a second time, for readers of Iceberg.
func (c Catalog) IcebergName() string { return c.Name + "_iceberg" }

// Has reports whether one of the catalogs is of a type.
func (all Catalogs) Has(kind CatalogType) bool {
	return slices.ContainsFunc(all, func(c Catalog) bool { return c.Type == kind })
}

// Publishes reports whether the flow's table has Iceberg metadata, or an entry in a catalog.
func (f *Flow) Publishes() bool { return f.Table != nil && (f.Table.Iceberg || len(f.Catalog) > 0) }

// catalogKey is the key of a flow's i-th catalog, as the file has it.
func (c *checker) catalogKey(flow string, i int) string {
	if listed := element(flow+".catalog", i); c.has(listed) {
		return listed
	}
	return flow + ".catalog"
}

// checkCatalogs comes before the table's own checks, since a managed table has no URL.
func (c *checker) checkCatalogs(key string, flow *Flow) {
	if flow.Table == nil {
		if len(flow.Catalog) > 0 {
			c.fail(key+".catalog", "makes a Delta table known, and this flow has none: remove it, or write catalog: %s", without)
		}
		return
	}
	for i := range flow.Catalog {
		c.checkCatalog(c.catalogKey(key, i), &flow.Catalog[i], flow.Name)
	}
	if flow.Catalog.Has(IcebergREST) {
		if at := key + ".table.iceberg"; c.has(at) && !flow.Table.Iceberg {
			c.fail(at, "must be true, since a catalog of type %s knows the table only by its Iceberg metadata", IcebergREST)
		}
		flow.Table.Iceberg = true
	}
	if flow.Table.Managed {
		c.checkManaged(key+".table", flow)
	}
}

func (c *checker) checkManaged(key string, flow *Flow) {
	table := flow.Table
	if len(flow.Catalog) != 1 || flow.Catalog[0].Type != Unity {
		c.fail(key+".managed", "needs one catalog, of type %s, which then owns the table", Unity)
	}
	c.refuseSet(key, "does not go with managed: true, where the catalog chooses the table's place and keeps it in order",
		keyUse{"url", table.URL != ""}, keyUse{"iceberg", table.Iceberg}, keyUse{"register", table.Register},
		keyUse{"compact", table.Compact}, keyUse{"vacuum", table.Vacuum})
	if c.fault == nil {
		table.URL = flow.Catalog[0].managedURL()
	}
}

// managedURL stands for the table in records and messages. The catalog knows no case in names.
func (c Catalog) managedURL() string {
	address, _ := url.Parse(c.URL) // It has been checked.
	name := url.QueryEscape(strings.ToLower(c.Schema + "." + c.Name))
	return store.Location{Scheme: store.Unity, Bucket: name, Host: strings.ToLower(address.Host)}.String()
}

// Manager returns the catalog of the managed table that a URL stands for, or nil.
func (c *Config) Manager(url string) *Catalog {
	for _, name := range slices.Sorted(maps.Keys(c.Flows)) {
		if f := c.Flows[name]; f.Table != nil && f.Table.Managed && f.Table.URL == url {
			return &f.Catalog[0]
		}
	}
	return nil
}

func (c *checker) checkCatalog(key string, catalog *Catalog, flow string) {
	if catalog.Type == "" {
		c.fail(key+".type", "is missing: give one of %s", strings.Join(catalogTypes, ", "))
	}
	c.oneOf(key+".type", string(catalog.Type), catalogTypes)
	if catalog.Schema == "" {
		c.fail(key+".schema", "is missing: name the database or namespace that the table is to be in")
	}
	catalog.Name, catalog.URL = cmp.Or(catalog.Name, TableName(flow)), strings.TrimRight(catalog.URL, "/")
	c.checkCatalogURL(key+".url", catalog.URL)
	c.checkCatalogURL(key+".token_url", catalog.TokenURL)
	if catalog.Type == Glue {
		c.checkGlue(key, catalog)
		return
	}
	levels := strings.Split(catalog.Schema, ".")
	switch {
	case catalog.URL == "":
		c.fail(key+".url", "is missing: give the catalog's address")
	case slices.ContainsFunc(levels, isNoName):
		c.fail(key+".schema", "%s has an empty part, or a control character", c.quote(key+".schema", catalog.Schema))
	case isNoName(catalog.Name) || strings.Contains(catalog.Name, "."):
		c.fail(key+".name", "%s holds a dot or a control character: give the table's own name, and the rest under schema", c.quote(key+".name", catalog.Name))
	case catalog.Type == Unity && len(levels) != 2:
		c.fail(key+".schema", "needs the catalog and the schema, as in main.raw")
	}
	c.refuseSet(key, "does not go with the type "+string(catalog.Type),
		keyUse{"region", catalog.Region != ""}, keyUse{"warehouse", catalog.Type == Unity && catalog.Warehouse != ""})
	c.checkSignIn(key, catalog)
}

func isNoName(text string) bool {
	return strings.TrimSpace(text) == "" || strings.ContainsFunc(text, unicode.IsControl)
}

// checkCatalogURL quotes nothing, since what it refuses may be a password.
func (c *checker) checkCatalogURL(key, text string) {
	if text == "" {
		return
	}
	if !isWebURL(text, "http", "https") {
		c.fail(key, "must be an http:// or https:// URL")
	} else if address, _ := url.Parse(text); address.User != nil || strings.ContainsAny(text, "?#") {
		c.fail(key, "may hold no user, password or query: use token, client_id or warehouse")
	}
}

func (c *checker) checkSignIn(key string, catalog *Catalog) {
	// A token that was read from a file ends in a line break.
	catalog.Token, catalog.ClientSecret = strings.TrimSpace(catalog.Token), strings.TrimSpace(catalog.ClientSecret)
	switch {
	case catalog.Token == "" && c.has(key+".token"):
		c.fail(key+".token", "is empty")
	case !httpguts.ValidHeaderFieldValue(catalog.Token):
		c.fail(key+".token", "holds a line break or another control character")
	case catalog.Token != "" && catalog.ClientID != "":
		c.fail(key+".token", "give token, or client_id and client_secret, not both")
	case catalog.ClientID != "" && catalog.ClientSecret == "":
		c.fail(key+".client_id", "needs client_secret")
	case catalog.ClientID == "":
		c.refuseSet(key, "needs client_id",
			keyUse{"client_secret", catalog.ClientSecret != ""}, keyUse{"token_url", catalog.TokenURL != ""}, keyUse{"scope", catalog.Scope != ""})
	}
}

func (c *checker) checkGlue(key string, catalog *Catalog) {
	// Glue folds names to lower case.
	catalog.Schema, catalog.Name = strings.ToLower(catalog.Schema), strings.ToLower(catalog.Name)
	const advice = "%s is no name for Glue: use up to 240 of a-z 0-9 _ and -"
	switch {
	case !glueName.MatchString(catalog.Schema):
		c.fail(key+".schema", advice, c.quote(key+".schema", catalog.Schema))
	case !glueName.MatchString(catalog.Name):
		c.fail(key+".name", advice, c.quote(key+".name", catalog.Name))
	case !glueAccount.MatchString(catalog.Warehouse):
		c.fail(key+".warehouse", "must be the 12 digits of the account whose catalog it is")
	case !glueRegion.MatchString(catalog.Region):
		c.fail(key+".region", "must be an AWS region, such as eu-west-1")
	}
	c.refuseSet(key, "does not go with glue, which takes the AWS credentials of the table's store",
		keyUse{"token", catalog.Token != ""}, keyUse{"client_id", catalog.ClientID != ""}, keyUse{"client_secret", catalog.ClientSecret != ""},
		keyUse{"token_url", catalog.TokenURL != ""}, keyUse{"scope", catalog.Scope != ""})
}

// checkCatalogNames refuses two tables under one name.
func (c *checker) checkCatalogNames(config *Config) {
	owners := map[Catalog]*Flow{}
	for _, flow := range c.flowsInOrder(config) {
		for i, catalog := range flow.Catalog {
			names := []string{catalog.Name}
			if catalog.Type == Glue && flow.Table.Iceberg {
				names = append(names, catalog.IcebergName())
			}
			for _, name := range names {
				entry := Catalog{Type: catalog.Type, URL: catalog.URL, Region: catalog.Region, Warehouse: catalog.Warehouse, Schema: catalog.Schema, Name: name}
				if other := owners[entry]; other != nil && RealPlace(other.Table.URL) != RealPlace(flow.Table.URL) {
					c.fail(c.catalogKey(flowKey(flow), i), "flow %s gives the name %s.%s to another table: set another name", other.Name, catalog.Schema, name)
				}
				owners[entry] = flow
			}
		}
	}
}
