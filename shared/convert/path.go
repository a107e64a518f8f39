package convert

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

// PathValues gives what a file's path says of the from_path columns, by column, without reading
// the file. Equal values are spelled alike: numbers plainly, and dates and times in ISO 8601.
// A refusal says why the path rejects the file.
func PathValues(key string, pattern *regexp.Regexp, format config.Format, columns []config.Column) (values map[string]string, refusal string, err error) {
	constants, err := pathConstants(key, pattern, format, columns)
	if refusal = input.Reason(err); refusal != "" {
		return nil, refusal, nil
	}
	return spell(constants), "", err
}

func spell(constants map[string]*column.Vector) map[string]string {
	if len(constants) == 0 {
		return nil
	}
	texts := map[string]string{}
	for name, constant := range constants {
		texts[name] = constant.Text(0)
	}
	return texts
}

// pathConstants gives one value for each from_path column.
func pathConstants(key string, pattern *regexp.Regexp, format config.Format, columns []config.Column) (map[string]*column.Vector, error) {
	if pattern != nil && !pattern.MatchString(key) {
		return nil, input.Refuse("the file's path below the source does not match source.pattern: " +
			"have it sent under a name that does, or leave such files out with source.filter")
	}
	dialect, err := value.NewDialect(format.Values())
	if err != nil {
		return nil, err
	}
	constants := map[string]*column.Vector{}
	for _, c := range columns {
		if c.FromPath == "" {
			continue
		}
		text, err := pathText(key, pattern, c)
		if err != nil {
			return nil, err
		}
		own := value.Column{Name: c.Name, Format: c.Format, FirstYear: c.FirstYear, Marks: schema.Marks{Currency: c.Currency, Unit: strings.TrimSpace(c.Unit)}}
		constant, problem, err := parseConstant(c, strings.ToValidUTF8(text, "\uFFFD"), dialect.ForFile([]value.Column{own}).Column(c.Name).WithPlainNumbers())
		if problem != "" {
			err = input.Refuse("the file's path gives column %s the value %s, which %s", c.Name, input.Quote(text), problem)
		}
		if err != nil {
			return nil, err
		}
		constants[c.Name] = constant
	}
	return constants, nil
}

// pathText finds a group of the pattern, or else the value of a NAME=value folder.
func pathText(key string, pattern *regexp.Regexp, c config.Column) (string, error) {
	if pattern != nil && pattern.SubexpIndex(c.FromPath) >= 0 {
		// Alternatives may each have a group of the name.
		for i, text := range pattern.FindStringSubmatch(key) {
			if pattern.SubexpNames()[i] == c.FromPath && text != "" {
				return text, nil
			}
		}
		return "", input.Refuse("the file's path gives column %s no value: the group %s of source.pattern matched nothing", c.Name, c.FromPath)
	}
	found := ""
	for folder := range strings.SplitSeq(path.Dir(key), "/") {
		name, text, _ := strings.Cut(folder, "=")
		if text = unescapeFolder(text); !strings.EqualFold(name, c.FromPath) || text == schema.NullPartition {
			continue
		}
		if found != "" && text != found {
			return "", input.Refuse("the file's path gives column %s two values, %s and %s", c.Name, input.Quote(found), input.Quote(text))
		}
		found = cmp.Or(text, found)
	}
	if found == "" {
		return "", input.Refuse("the file's path gives column %s no value: it lies in no folder %s=…, and source.pattern has no group of that name", c.Name, c.FromPath)
	}
	return found, nil
}

// unescapeFolder undoes Hive's escapes. A % that starts none was meant as it stands.
func unescapeFolder(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

func parseConstant(c config.Column, text string, dialect *value.Dialect) (*column.Vector, value.Problem, error) {
	t, err := schema.ParseType(c.Type)
	if err != nil {
		return nil, "", err
	}
	constant, problem := dialect.Parse(t, c.Format, text)
	return constant, problem, nil
}
