package starter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

// existing is a configuration that a flow is to be added to. It is edited as text, so all that it has stays byte for byte.
type existing struct {
	file   *config.File
	loaded *config.Config
}

// standIn leaves secrets unread. A URL will do for a webhook and for a password.
func standIn(r config.Reference) (string, error) {
	if r.Kind == config.Variable {
		return config.Environment(r)
	}
	return "https://unset.invalid", nil
}

// readExisting returns nil if there is no configuration yet.
func readExisting(r Request) (*existing, error) {
	file, err := config.Read(r.Config)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	loaded, err := file.Load(standIn)
	if err != nil {
		return nil, err
	}
	if r.Format.CDC != "" && len(r.Keys) == 0 {
		return nil, Refusal("the sample is a change feed, whose flow would stop the others in " + r.Config + " until it has keys: name the source's primary key with --keys")
	}
	e := &existing{file, loaded}
	// Under a name with a number, the same sample would load into a second table.
	if name := cmp.Or(r.Flow, flowName(cmp.Or(r.namedAfter, r.Sample.Object.Key))); e.has(func(f *config.Flow) bool { return strings.EqualFold(f.Name, name) }) {
		return nil, Refusal(fmt.Sprintf("%s has a flow %s already, and init overwrites nothing: give the new one another name with --flow", r.Config, name))
	}
	return e, nil
}

func (e *existing) has(wanted func(*config.Flow) bool) bool {
	for _, f := range e.loaded.Flows {
		if wanted(f) {
			return true
		}
	}
	return slices.ContainsFunc(e.loaded.Blocked, wanted)
}

// add takes a flow and a configuration that has only that. It returns the way to take the change back.
func (e *existing) add(f *config.Flow, alone []byte, start *Start) (undo func() error, _ error) {
	if e.has(func(other *config.Flow) bool { return other.Table != nil && other.Table.URL == f.Table.URL }) {
		return nil, Refusal(fmt.Sprintf("another flow of %s has the table %s: give the new one another name with --flow", e.file.Path, f.Table.URL))
	}
	text, fits := spliced(e.file.Text, alone)
	if !fits {
		return nil, Refusal(e.file.Path + " is not changed, since init adds only to a file in UTF-8 whose flows stand on lines of their own below flows: " +
			"write another file with -c, and copy its flow over")
	}
	joined, err := (&config.File{Path: e.file.Path, Text: text}).Load(standIn)
	if fault, ok := errors.AsType[*config.Error](err); ok {
		return nil, Refusal(fmt.Sprintf("%s is not changed, since the new flow would not fit in (%s: %s): write another file with -c, and copy its flow over",
			e.file.Path, fault.Key, fault.Message))
	}
	if added := joined.Flows[f.Name]; added != nil && !reflect.DeepEqual(added.Format, f.Format) {
		start.Warnings = append(start.Warnings, "the flow inherits format settings from defaults, which the sample was not read with: try them with lakedrop check")
	}
	if added := joined.Flows[f.Name]; added != nil && added.Table != nil {
		if keys := inherited(f.Table, added.Table); len(keys) > 0 {
			start.Warnings = append(start.Warnings, "the flow inherits from defaults what decides which rows its table keeps ("+strings.Join(keys, ", ")+
				"): if that does not suit it, set those keys in the flow before its first run")
		}
	}
	start.Added = true
	return func() error { return replace(e.file.Path, e.file.Text) }, replace(e.file.Path, text)
}

// inherited names the keys that leave out, replace or change rows, and that a table has only among the other flows.
func inherited(alone, joined *config.Table) (keys []string) {
	own := reflect.ValueOf(alone.Write)
	for field, value := range reflect.ValueOf(joined.Write).Fields() {
		key := field.Tag.Get("yaml")
		if key == "-" || reflect.DeepEqual(value.Interface(), own.FieldByIndex(field.Index).Interface()) {
			continue
		}
		if key == "mode" || key == "resend" {
			key += ": " + value.String()
		}
		keys = append(keys, "table."+key)
	}
	if joined.SkipWhen != alone.SkipWhen {
		keys = append(keys, "table.skip_when")
	}
	return keys
}

var flowsLine = lazy.Compile(`^\x{feff}?["']?flows["']?:\s*(&\S+\s*)?(#.*)?$`)

// spliced puts the new flow behind the last, with the file's own indentation and line ends.
func spliced(text, alone []byte) (_ []byte, fits bool) {
	lines := slices.Collect(strings.Lines(string(text)))
	start := slices.IndexFunc(lines, func(line string) bool { return flowsLine.MatchString(strings.TrimRight(line, "\r\n")) })
	if start < 0 || !utf8.Valid(text) {
		return nil, false
	}
	end, step := start+1, 0
	for i := start + 1; i < len(lines); i++ {
		content := strings.TrimSpace(lines[i])
		indent, comment := len(lines[i])-len(strings.TrimLeft(lines[i], " ")), strings.HasPrefix(content, "#")
		if content == "" || comment && indent == 0 {
			continue // These belong to what follows.
		}
		if indent == 0 {
			break
		}
		if end = i + 1; !comment {
			step = cmp.Or(step, indent)
		}
	}
	lineEnd := "\n"
	if strings.HasSuffix(lines[start], "\r\n") {
		lineEnd = "\r\n"
	}
	added := []string{lineEnd}
	if !strings.HasSuffix(lines[end-1], "\n") {
		added = append(added, lineEnd)
	}
	_, flow, _ := bytes.Cut(alone, []byte("\nflows:\n"))
	for line := range strings.Lines(string(flow)) {
		content := strings.TrimLeft(line, " ")
		added = append(added, strings.Repeat(" ", (len(line)-len(content))/2*step)+strings.TrimSuffix(content, "\n")+lineEnd)
	}
	return []byte(strings.Join(slices.Insert(lines, end, added...), "")), true
}

// replace writes in one step, and keeps a link and the permissions.
func replace(path string, text []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o200 == 0 {
		return Refusal(path + " is read-only, so it is not changed: write another file with -c")
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".lakedrop-init-*")
	if err != nil {
		return err
	}
	_, err = draft.Write(text)
	if err = errors.Join(err, draft.Chmod(info.Mode().Perm()), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return nil
}
