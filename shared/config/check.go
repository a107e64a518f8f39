package config

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/listline"
	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

var (
	// A flow's name is a folder of the work area, on any store and system.
	flowNameForm  = lazy.Compile(`^[A-Za-z0-9]([\w.-]{0,62}\w)?$`)
	windowsDevice = lazy.Compile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)
	halfURL       = lazy.Compile(`(?i)^(file|s3a?|abfss?|az|gs|sftp|hdfs)(:|//)`)
)

// checkConfig checks each setting, and makes paths and URLs absolute. Of the entries of stores that lack a value it takes only the URL.
func (c *checker) checkConfig(config *Config, lacking map[int]*Error) {
	if c.locate("work", &config.Work).Scheme == store.SFTP {
		c.fail("work", "the work area cannot be on SFTP, which has no conditional write")
	}
	folded := map[string]string{}
	for _, flow := range c.flowsInOrder(config) {
		if other, taken := folded[strings.ToLower(flow.Name)]; taken {
			c.fail(flowKey(flow), "the name differs from flow %s only in case, so on some disks they would share their records", other)
		}
		folded[strings.ToLower(flow.Name)] = flow.Name
		c.checkFlow(flowKey(flow), flow)
		c.checkFlowNotify(config, flow)
		c.checkFileMode(config, flow)
	}
	c.checkStores(config.Stores, lacking)
	if config.Notify != nil {
		c.checkNotify("notify", config.Notify)
	}
}

// flowsInOrder names the flows and lists them as the file does, so that the same fault is always found first.
func (c *checker) flowsInOrder(config *Config) []*Flow {
	var flows []*Flow
	for _, name := range slices.Sorted(maps.Keys(config.Flows)) {
		config.Flows[name].Name = name
		flows = append(flows, config.Flows[name])
	}
	slices.SortStableFunc(flows, func(a, b *Flow) int { return c.line(flowKey(a)) - c.line(flowKey(b)) })
	return flows
}

func flowKey(flow *Flow) string {
	if flow.Parent != nil {
		return flowKey(flow.Parent) + "." + outputsKey + "." + flow.OutputName()
	}
	return "flows." + flow.Name
}

func (c *checker) checkFlowName(key, name string) {
	if !flowNameForm.MatchString(name) || windowsDevice.MatchString(name) {
		c.fail(key, "a flow's name becomes a folder: use up to 64 of A-Z a-z 0-9 _ - and ., starting with a letter or digit, and no device name such as con")
	}
}

func (c *checker) checkFlow(key string, flow *Flow) {
	c.checkFlowName(key, flow.Name)
	switch {
	case flow.Parent != nil:
	case flow.Table == nil && flow.Copy == nil && flow.Database == nil && flow.Children == nil:
		c.fail(key, "a flow needs a table or a copy, or a database")
	case flow.Table != nil && flow.Copy != nil:
		c.fail(key+".copy", "a flow has a table or a copy, not both: let the copy's target be the source of a second flow")
	case flow.Table != nil && flow.Table.Register:
		c.checkRegister(key, flow.Table)
	case flow.Source == nil:
		c.fail(key+".source", "is missing: say where the files land, as in source: {url: ./landing}")
	default:
		c.checkSource(key+".source", flow.Source)
	}
	if !c.has(key + ".format.decimal_mark") {
		flow.Format.DecimalMark = "" // Its default depends on thousands_mark.
	}
	flow.Format.FollowFeed(func(name string) bool { return c.has(key + ".format." + name) })
	c.checkFormat(key+".format", &flow.Format)
	c.lowerFeed(key, flow)
	c.checkCatalogs(key, flow)
	if flow.Table != nil {
		c.checkTable(key+".table", flow.Table)
		c.checkPathPattern(key, flow.Source, key+".table.columns", flow.Table.Columns)
	}
	if flow.Database != nil {
		c.checkDatabase(key, flow)
	}
	if flow.Copy != nil {
		c.checkCopy(key+".copy", flow.Copy)
		if c.has(key + ".source.pattern") {
			c.fail(key+".source.pattern", "fills columns, which a copy does not have: choose its files with filter")
		}
		if c.has(key + ".reject.values") {
			c.fail(key+".reject.values", "is about the rejected rows of a table, and does not go with copy")
		}
	}
	if flow.Children == nil {
		c.checkFlowDelivery(key, flow)
	}
	c.checkManifest(key, flow)
	c.checkQuestions(key, flow)
	if threshold := flow.Reject.Threshold; threshold == "" || threshold.Validate() != nil {
		at := key + ".reject.threshold"
		c.fail(at, "%s is no threshold: give a share from 0%% to 100%%, or a whole number of rows", c.quote(at, string(threshold)))
	}
	if flow.Expect != nil {
		c.checkExpect(key+".expect", flow.Expect)
	}
	if flow.Archive != nil {
		c.locate(key+".archive.url", &flow.Archive.URL)
	}
}

func (c *checker) checkRegister(key string, table *Table) {
	unused := []string{"source", "archive", "format", "reject", "file_mode", "table.duplicates", "table.skip_when"}
	if table.FileID {
		unused = append(unused, "table.file_id")
	}
	if table.Lineage {
		unused = append(unused, "table.lineage")
	}
	for i := range table.Columns {
		for _, rule := range []string{"min", "max", "allowed", "pattern", "format", "from", "from_path", "value", "expr", "store", "hash_key", "private"} {
			unused = append(unused, child(element("table.columns", i), rule))
		}
	}
	for _, name := range unused {
		if c.has(child(key, name)) {
			c.fail(child(key, name), "does not go with register, which adds the table's own files where they lie, without reading their rows")
		}
	}
}

func (c *checker) checkSource(key string, source *Source) {
	c.locate(key+".url", &source.URL)
	if source.Filter == "" {
		c.fail(key+".filter", "is empty, so no file would match")
	}
	if _, err := wholeMatch(source.Filter); err != nil {
		c.failWith(key+".filter", `not a regular expression (RE2; write .*\.csv, not *.csv)`, err)
	}
	c.oneOf(key+".filter_mode", string(source.FilterMode), filterModes)
	c.oneOf(key+".tracking", string(source.Tracking), trackings)
	c.checkAges(key, source)
	c.checkControl(key+".control", source.Control)
	if listing := source.Listing; listing != nil {
		c.locate(key+".listing.url", &listing.URL)
		c.oneOf(key+".listing.format", listing.Format, ListingFormats())
		if listing.Template != "" && listing.Format != "text" {
			c.fail(key+".listing.template", "needs format: text")
		}
		if _, err := listline.Parse(listing.Template); err != nil {
			c.failWith(key+".listing.template",
				"not a template of .Filename .Path .Owner .Group .LastModified .Length .Replication and .Permissions", err)
		}
	}
}

func (c *checker) checkCopy(key string, target *Copy) {
	c.locate(key+".url", &target.URL)
	c.oneOf(key+".conflict", string(target.Conflict), conflicts)
	c.oneOf(key+".input", target.Input, copyInputs)
	c.oneOf(key+".compression", target.Compression, compressions)
	target.TempDir = strings.TrimSuffix(strings.TrimPrefix(target.TempDir, "./"), "/")
	if err := checkKey(target.TempDir); err != nil {
		c.fail(key+".temp_dir", "must be a relative folder inside the target, but it %v", err)
	}
	if err := target.tryName(); err != nil {
		c.failWith(key+".name", "not a usable template of .Path .Name .Stem .Ext .Flow .ID .Time and, with input: records, .Record.<field>", err)
	}
	if target.CommandTimeout <= 0 {
		c.fail(key+".command_timeout", "must be longer than 0s")
	}
	switch {
	case target.Command == nil:
	case len(target.Command) == 0 || target.Command[0] == "":
		c.fail(key+".command", "names no program: write [program, argument, …]")
	case strings.ContainsRune(filepath.ToSlash(target.Command[0]), '/'):
		target.Command[0] = c.absolute(element(key+".command", 0), target.Command[0])
	}
}

func (c *checker) checkStores(stores []store.Settings, lacking map[int]*Error) {
	seen := map[string]bool{}
	for i := range stores {
		key, settings := element("stores", i), &stores[i]
		if c.checkDatabaseStore(key, settings, seen) {
			continue
		}
		c.locate(key+".url", &settings.URL)
		if seen[settings.URL] {
			c.fail(key+".url", "an earlier entry has the same URL: merge them")
		}
		seen[settings.URL] = true
		if lacking[i] != nil {
			continue
		}
		c.checkStallAfter(key, *settings)
		c.checkS3(key, *settings)
		c.checkHDFS(key, settings)
		if settings.Endpoint != "" && !isWebURL(settings.Endpoint, "http", "https") {
			c.fail(key+".endpoint", "must be an http:// or https:// URL")
		}
		if settings.KeyFile != "" {
			settings.KeyFile = c.absolute(key+".key_file", settings.KeyFile)
		}
		if settings.KnownHosts != "" {
			settings.KnownHosts = c.absolute(key+".known_hosts", settings.KnownHosts)
		}
	}
}

func isWebURL(text string, schemes ...string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && slices.Contains(schemes, parsed.Scheme)
}

func (c *checker) oneOf(key, value string, choices []string) {
	if !slices.Contains(choices, value) {
		c.fail(key, "%s is not a choice; %s", c.quote(key, value), suggest(value, choices))
	}
}

// locate replaces a URL or path with its canonical spelling.
func (c *checker) locate(key string, raw *string) store.Location {
	switch {
	case *raw == "":
		c.fail(key, "is missing: give a path or a URL")
	case strings.Contains(*raw, "://"):
	case halfURL.MatchString(*raw):
		c.fail(key, "a URL needs :// after its scheme; for a folder of this name, start with ./")
	default:
		*raw = c.absolute(key, *raw)
	}
	at, err := store.Parse(*raw)
	if err != nil {
		c.failWith(key, "not a usable path or URL", err)
	} else if at.Scheme == store.Unity {
		c.fail(key, "is no folder: a flow names a managed table under catalog, and has managed: true in place of table.url")
	}
	*raw = at.String()
	return at
}

func (c *checker) absolute(key, path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		c.fail(key, "~ is not expanded: write ${HOME}")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		c.failWith(key, "not a usable path", err)
	}
	return path
}
