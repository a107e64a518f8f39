package config

import (
	"errors"
	"fmt"
	"strings"
	"text/template"
	"time"
	"unicode"

	"github.com/lakedrop/lakedrop/shared/lazy"
	"github.com/lakedrop/lakedrop/shared/store"
)

// The limits of the strictest stores, in bytes.
const (
	maxSegment = 255
	maxKey     = 1024
)

var (
	absoluteForm = lazy.Compile(`^(/|[A-Za-z]:(/|$))`)
	// missingField finds the name in the template's error, from .Record.name or from recordField.
	missingField = lazy.Compile(`(?:map has no entry for key|the record has no field) (".*")$`)
	templateWord = lazy.Compile("[\\pL\\pN_]+|\"[^\"]*\"|`[^`]*`")
)

// NameData is what a copy's name template sees.
type NameData struct {
	// Path is the file's key below the source, and Name its last segment, which is Stem plus Ext.
	Path, Name, Stem, Ext string
	Flow, ID              string
	Time                  time.Time
	// Record holds one record's fields, under input: records.
	Record map[string]string
}

// Namer makes the keys of a copy's output files. It is safe for concurrent use.
type Namer struct {
	template *template.Template
	tempDir  string
}

// Namer compiles the copy's name template.
func (c *Copy) Namer() (*Namer, error) {
	parsed, err := template.New("name").Option("missingkey=error").Funcs(template.FuncMap{"index": recordField}).Parse(c.Name)
	if err != nil {
		return nil, err
	}
	return &Namer{template: parsed, tempDir: c.TempDir}, nil
}

// recordField stands in for the built-in index, which gives "" for a missing field.
func recordField(record map[string]string, field string) (string, error) {
	value, found := record[field]
	if !found {
		return "", fmt.Errorf("the record has no field %q", field)
	}
	return value, nil
}

// Name returns a key that lies inside the target on every store, or says why the template gives none.
func (n *Namer) Name(data NameData) (string, error) {
	var out strings.Builder
	if err := n.template.Execute(&out, data); err != nil {
		if match := missingField.FindStringSubmatch(err.Error()); match != nil {
			return "", fmt.Errorf("the record has no field %s, which copy.name uses", match[1])
		}
		return "", fmt.Errorf("the name template failed: %w", err)
	}
	key := out.String()
	if err := checkKey(key); err != nil {
		return "", fmt.Errorf("the name %.300q %w", key, err)
	}
	for _, dir := range []string{n.tempDir, store.TempDir} {
		if strings.HasPrefix(strings.ToLower(key)+"/", strings.ToLower(dir)+"/") {
			return "", fmt.Errorf("the name %q lies in temp_dir, whose files are swept away", key)
		}
	}
	return key, nil
}

// checkKey's error completes a sentence about the key, and does not repeat it.
func checkKey(key string) error {
	switch {
	case key == "":
		return errors.New("is empty")
	case absoluteForm.MatchString(key):
		return errors.New("is absolute")
	case strings.Contains(key, `\`):
		return errors.New("holds a backslash, which some stores take for a slash")
	case strings.ContainsFunc(key, unicode.IsControl):
		return errors.New("holds a control character")
	case len(key) > maxKey:
		return fmt.Errorf("is longer than %d bytes", maxKey)
	}
	for segment := range strings.SplitSeq(key, "/") {
		switch {
		case segment == "..":
			return errors.New("holds a .. that could leave the target")
		case segment == "" || segment == ".":
			return errors.New("has a part that is empty or a lone dot")
		case len(segment) > maxSegment:
			return fmt.Errorf("has a part longer than %d bytes", maxSegment)
		}
	}
	return nil
}

// tryName runs the template on a made-up file, whose record has every field that it may ask for.
func (c *Copy) tryName() error {
	namer, err := c.Namer()
	if err != nil {
		return err
	}
	const text = "a_sample_long_enough_to_slice_up"
	data := NameData{Path: "in/" + text + ".csv", Name: text + ".csv", Stem: text, Ext: ".csv", Flow: text, ID: text}
	if c.Input == "records" {
		data.Record = map[string]string{}
		for _, word := range templateWord().FindAllString(c.Name, -1) {
			data.Record[strings.Trim(word, "\"`")] = text
		}
	}
	_, err = namer.Name(data)
	return err
}
