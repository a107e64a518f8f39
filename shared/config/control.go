package config

import (
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// Control describes the file that a sender puts beside each data file, to say that it is whole.
type Control struct {
	// Name is the control file's, with {{.Stem}} or {{.Name}} for the data file's.
	Name string `yaml:"name"`
	// Rows and Checksum are searched for in it. Their first group is the value.
	Rows     string `yaml:"rows"`
	Checksum string `yaml:"checksum"`
}

// controlForm has text round one field, so that a control file's name leads back to its data.
var controlForm = lazy.Compile(`^([^{}/\\]*)\{\{\s*\.(Stem|Name)\s*\}\}([^{}/\\]*)$`)

// controlNames leads from a data file to its control file, and back.
type controlNames struct {
	before, after string
	byStem        bool
}

func (c *Control) names() (*controlNames, error) {
	if c == nil {
		return nil, nil
	}
	parts := controlForm.FindStringSubmatch(c.Name)
	if parts == nil || parts[1]+parts[3] == "" {
		return nil, errors.New("must be a name in the data file's folder, with {{.Stem}} or {{.Name}} once and some text beside it, such as '{{.Stem}}.ctl'")
	}
	return &controlNames{before: parts[1], after: parts[3], byStem: parts[2] == "Stem"}, nil
}

// ControlOf gives the key of a data file's control file, or "" if the source has none.
func (m *Matcher) ControlOf(key string) string {
	if m.control == nil {
		return ""
	}
	dir, name := path.Split(key)
	if m.control.byStem {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return dir + m.control.before + name + m.control.after
}

// Controls reports whether the file at key is a control file, and gives what its data file's key starts with.
func (m *Matcher) Controls(key string) (start string, isControl bool) {
	if m.control == nil {
		return "", false
	}
	dir, name := path.Split(key)
	name, starts := strings.CutPrefix(name, m.control.before)
	name, ends := strings.CutSuffix(name, m.control.after)
	return dir + name, starts && ends && name != "" && !m.Skips(dir) && !neverListed(path.Base(key))
}

// IsControl reports whether the file at key is a control file, and so never data.
func (m *Matcher) IsControl(key string) bool {
	_, is := m.Controls(key)
	return is
}

func (c *checker) checkControl(key string, control *Control) {
	if control == nil {
		return
	}
	if _, err := control.names(); err != nil {
		c.fail(key+".name", "%v", err)
	}
	for _, search := range [][2]string{{"rows", control.Rows}, {"checksum", control.Checksum}} {
		at := child(key, search[0])
		if pattern, err := regexp.Compile(search[1]); err != nil {
			c.failWith(at, "not a regular expression (RE2)", err)
		} else if c.has(at) && pattern.NumSubexp() != 1 {
			c.fail(at, `needs exactly one group, round the value, as in '%s=(\w+)'; write any other as (?:…)`, search[0])
		}
	}
}
