// Package hadoop reads a cluster's client configuration, as far as WebHDFS needs it.
package hadoop

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Conf holds settings by name.
type Conf map[string]string

// Load reads core-site.xml and hdfs-site.xml from dir, unless that is empty, and lays overrides over them.
func Load(dir string, overrides map[string]string) (Conf, error) {
	c := Conf{}
	if dir != "" {
		coreErr, hdfsErr := c.read(filepath.Join(dir, "core-site.xml")), c.read(filepath.Join(dir, "hdfs-site.xml"))
		if errors.Is(coreErr, fs.ErrNotExist) && errors.Is(hdfsErr, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s holds neither core-site.xml nor hdfs-site.xml: check hadoop_conf under stores", dir)
		}
		for _, err := range []error{coreErr, hdfsErr} {
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	maps.Copy(c, overrides)
	return c, nil
}

func (c Conf) read(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var site struct {
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	decoder := xml.NewDecoder(file)
	decoder.CharsetReader = charset.NewReaderLabel
	if err := decoder.Decode(&site); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, p := range site.Properties {
		c[strings.TrimSpace(p.Name)] = p.Value
	}
	return nil
}

var reference = lazy.Compile(`\$\{[^}$ ]+\}`)

// maxReferences is how deep ${name} is followed.
const maxReferences = 5

// Get returns a setting with its references to others filled in, or "" if it is not set.
func (c Conf) Get(name string) string {
	value := c[name]
	for range maxReferences {
		value = reference().ReplaceAllStringFunc(value, func(ref string) string { return cmp.Or(c[ref[2:len(ref)-1]], ref) })
	}
	return strings.TrimSpace(value)
}

func (c Conf) list(name string) []string {
	return strings.Fields(strings.ReplaceAll(c.Get(name), ",", " "))
}
