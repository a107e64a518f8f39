package pack

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/lakedrop/lakedrop/functions/target/kinds"
	"github.com/lakedrop/lakedrop/infra/internal/bundle"
	"github.com/lakedrop/lakedrop/shared/config"
)

// gatherer collects the files that a configuration names, at the same place relative to it.
type gatherer struct {
	dir   string
	text  []byte
	files []bundle.File
	notes []string
	err   error
}

// configFiles packs the configuration as it was written, so that no variable's value is in the zip.
func configFiles(path string, cfg *config.Config, keys bool) (files []bundle.File, notes []string, err error) {
	if err := refuseSecrets(path, cfg); err != nil {
		return nil, nil, err
	}
	var g gatherer
	if g.dir, err = filepath.Abs(filepath.Dir(path)); err != nil {
		return nil, nil, err
	}
	if g.text, err = os.ReadFile(path); err != nil {
		return nil, nil, err
	}
	g.files = []bundle.File{{Name: "lakedrop.yaml", Data: g.text}}
	for _, name := range slices.Sorted(maps.Keys(cfg.Flows)) {
		for _, file := range kinds.Describe(cfg.Flows[name]).Files {
			if !file.Required {
				g.addOrNote(file.What, file.Path, file.Executable)
			} else if !g.add(file.Path, file.Executable) {
				return nil, nil, fmt.Errorf("flow %s: a function would not find %s: keep it beside or below the configuration, and name it by a relative path",
					name, file.Path)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Flows)) {
		if d := cfg.Flows[name].Format.Decrypt; d != nil {
			g.addKey("key_file", d.KeyFile, keys)
			g.addOrNote("signer_file", d.SignerFile, false)
		}
	}
	for _, settings := range cfg.Stores {
		g.addOrNote("known_hosts", settings.KnownHosts, false)
		g.addOrNote("krb5_conf", settings.Krb5Conf, false)
		g.addOrNote("ca_file", settings.CAFile, false)
		for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
			g.addSiteFile(settings.HadoopConf, name)
		}
		g.addKey("key_file", settings.KeyFile, keys)
	}
	for _, r := range cfg.References {
		if r.Kind == config.FileSecret {
			g.addKey("the secret", r.Name, keys)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Flows)) {
		g.noteWebhook(cfg.NotifyOf(cfg.Flows[name]))
	}
	return g.files, g.notes, g.err
}

// add reports false for a path that would lead elsewhere once the zip is unpacked.
func (g *gatherer) add(path string, executable bool) bool {
	relative, err := filepath.Rel(g.dir, path)
	if err != nil || !filepath.IsLocal(relative) || bytes.Contains(g.text, []byte(path)) {
		return false
	}
	name := filepath.ToSlash(relative)
	if slices.ContainsFunc(g.files, func(f bundle.File) bool { return f.Name == name }) {
		return true
	}
	data, err := os.ReadFile(path)
	if err != nil {
		g.err = err
	}
	g.files = append(g.files, bundle.File{Name: name, Data: data, Executable: executable})
	return true
}

// addKey packs a secret key only when asked to.
func (g *gatherer) addKey(what, path string, asked bool) {
	if asked {
		g.addOrNote(what, path, false)
	} else if path != "" {
		g.notes = append(g.notes, what+" "+path+" is not in the zip: mount it, or pack it with --keys")
	}
}

// addSiteFile passes over a file that the folder lacks, since a cluster may need only one of the two.
func (g *gatherer) addSiteFile(dir, name string) {
	path := filepath.Join(dir, name)
	switch _, err := os.Stat(path); {
	case dir == "":
	case bytes.Contains(g.text, []byte(dir)):
		g.notes = append(g.notes, "hadoop_conf's "+path+" is not in the zip: copy the folder below the configuration, and name it by a relative path")
	case err == nil:
		g.addOrNote("hadoop_conf's", path, false)
	}
}

func (g *gatherer) addOrNote(what, path string, executable bool) {
	if path != "" && !g.add(path, executable) {
		g.notes = append(g.notes, fmt.Sprintf("%s %s is not in the zip: it has to be there where the function runs, or have a relative path below the configuration", what, path))
	}
}

// noteWebhook is for an address in which no secret can be made out.
func (g *gatherer) noteWebhook(notify *config.Notify) {
	const note = "a webhook's URL is in the zip: if knowing it is enough to post there, write a ${VARIABLE} in its place"
	if notify != nil && notify.Webhook != "" && bytes.Contains(g.text, []byte(notify.Webhook)) && !slices.Contains(g.notes, note) {
		g.notes = append(g.notes, note)
	}
}

// refuseSecrets keeps a secret out of the zip, which whoever may look at a function can download.
func refuseSecrets(path string, cfg *config.Config) error {
	var faults []error
	for _, secret := range cfg.WrittenSecrets {
		faults = append(faults, fmt.Errorf("%s: line %d: %s is a secret, and would be in the zip: write a ${VARIABLE} in its place, and set that on the functions",
			path, secret.Line, secret.Key))
	}
	return errors.Join(faults...)
}
