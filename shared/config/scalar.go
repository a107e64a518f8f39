package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
)

var (
	reference    = regexp.MustCompile(`\$?\$\{[^}]*\}?`)
	variableForm = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)\}$`)
	daysForm     = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(.*)$`)
)

// decodeScalar goes by the text that the file holds, whatever type YAML would give it.
func (d *decoder) decodeScalar(key string, node ast.Node, out reflect.Value) {
	written := d.sourceText(key, node)
	d.noteSecret(key, written)
	text := d.expand(key, written)
	switch out.Kind() {
	case reflect.Bool:
		value, ok := parseSwitch(text)
		if !ok {
			d.fail(key, "%s is neither true nor false", d.quote(key, text))
		}
		out.SetBool(value)
	case reflect.Int:
		value, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			d.fail(key, "%s is not a whole number below 2 billion", d.quote(key, text))
		}
		out.SetInt(value)
	case reflect.Int64:
		value, ok := parseDuration(text)
		if !ok {
			d.fail(key, "%s is not a length of time, such as 0s, 90s, 15m, 12h or 30d", d.quote(key, text))
		}
		out.SetInt(int64(value))
	default:
		out.SetString(d.withFlowName(key, text))
	}
}

func (d *decoder) sourceText(key string, node ast.Node) string {
	if isBlank(node) {
		d.fail(key, "has no value: give one, or remove the key")
		return ""
	}
	switch n := node.(type) {
	case *ast.LiteralNode:
		if n.Value.Value == "" {
			d.fail(key, "a lone | or > needs quotes")
		}
		return n.Value.Value
	case *ast.StringNode:
		return n.Value
	case ast.ScalarNode:
		return n.GetToken().Value
	default:
		d.fail(key, "must be a single value; one that starts with { or [ needs quotes")
		return ""
	}
}

// expand replaces each ${VAR}. It runs after parsing, so a variable cannot add keys.
func (d *decoder) expand(key, text string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		if strings.HasPrefix(found, "$$") {
			return found[1:]
		}
		match := variableForm.FindStringSubmatch(found)
		if match == nil {
			d.fail(key, "a variable is written ${NAME}, with no default; write $${ for a plain ${")
			return ""
		}
		value, set := d.lookup(match[1])
		if !set {
			d.fail(key, "the environment variable %s is not set", match[1])
		}
		d.expanded[key] = true
		return value
	})
}

func parseSwitch(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	default:
		return false, false
	}
}

// ParseDuration reads a length of time as the configuration writes it.
func ParseDuration(text string) (Duration, error) {
	length, ok := parseDuration(text)
	if !ok {
		return 0, fmt.Errorf("%q is not a length of time, such as 90s, 15m, 12h or 30d", text)
	}
	return Duration(length), nil
}

// parseDuration reads Go's durations, after an optional number of days. None is negative.
func parseDuration(text string) (time.Duration, bool) {
	const longest = 200 * 365 * 24 * time.Hour
	var days time.Duration
	if match := daysForm.FindStringSubmatch(text); match != nil {
		hours, err := time.ParseDuration(match[1] + "h")
		if err != nil || hours > longest/24 {
			return 0, false
		}
		days, text = 24*hours, "0s"+match[2]
	}
	rest, err := time.ParseDuration(text)
	return days + rest, err == nil && rest >= 0 && rest <= longest-days
}
