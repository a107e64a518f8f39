package config

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

var (
	daysForm    = lazy.Compile(`^(\d+(?:\.\d+)?)d(.*)$`)
	minutesForm = lazy.Compile(`^[\d.]+m$`)
)

// decodeScalar goes by the text that the file holds, whatever type YAML would give it.
func (d *decoder) decodeScalar(key string, node ast.Node, out reflect.Value) {
	written := d.sourceText(key, node)
	d.noteSecret(key, written)
	text, whole := d.expand(key, written)
	if !whole {
		return
	}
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
		if strings.HasSuffix(key, ".archive.retention") && (value == 0 || minutesForm.MatchString(text)) {
			d.fail(key, "would delete each file within hours or at once, since m is minutes and 0 is no time: give days, such as 90d, or remove the key to keep all files")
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
