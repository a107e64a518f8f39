package config

import (
	"fmt"
	"strings"

	"github.com/lakedrop/lakedrop/shared/internal/nearest"
)

// Error is a fault in the configuration. It never holds a password, or a value that came from a variable.
type Error struct {
	// File is empty, and Line zero, where they are not known.
	File string
	Line int
	// Key is the setting's path, such as flows.orders.table.columns[0].type.
	Key     string
	Message string

	cause error
}

func (e *Error) Error() string {
	var parts []string
	if e.File != "" {
		parts = append(parts, e.File)
	}
	if e.Line > 0 {
		parts = append(parts, fmt.Sprintf("line %d", e.Line))
	}
	if e.Key != "" {
		parts = append(parts, e.Key)
	}
	return strings.Join(append(parts, e.Message), ": ")
}

// Unwrap returns the reason why the file could not be read, if that is the fault.
func (e *Error) Unwrap() error { return e.cause }

// Nearest returns the candidate that word is most likely a misspelling of, or "" if none is close.
func Nearest(word string, candidates []string) string { return nearest.Of(word, candidates) }

// suggest names the nearest candidate, or else all of them.
func suggest(word string, candidates []string) string {
	if near := Nearest(word, candidates); near != "" {
		return "did you mean " + near + "?"
	}
	return "use one of " + strings.Join(candidates, ", ")
}

// checker remembers where each key stood, and keeps the first fault that is found.
type checker struct {
	// dir is what relative paths start from, and file the configuration's own name in it.
	dir, file string
	lines     map[string]int
	// expanded holds the keys whose values came from variables.
	expanded map[string]bool
	fault    *Error
}

// fail records a fault. The message must not hold any part of a value: see failWith.
func (c *checker) fail(key, format string, args ...any) {
	c.failAt(c.line(key), key, format, args...)
}

func (c *checker) failAt(line int, key, format string, args ...any) {
	if c.fault == nil {
		c.fault = &Error{Line: line, Key: key, Message: fmt.Sprintf(format, args...)}
	}
}

// failWith adds a detail that may quote the key's value, unless that came from a variable.
func (c *checker) failWith(key, problem string, detail error) {
	if c.expanded[key] {
		c.fail(key, "%s (the value comes from a variable, and is not shown)", problem)
		return
	}
	c.fail(key, "%s: %v", problem, detail)
}

// quote spells a key's value for a message.
func (c *checker) quote(key, value string) string {
	if c.expanded[key] {
		return "the variable's value"
	}
	return fmt.Sprintf("%q", value)
}

// line finds a key, or for one that the file leaves out, the nearest section that holds it.
func (c *checker) line(key string) int {
	for !c.has(key) && key != "" {
		key = key[:max(0, strings.LastIndexAny(key, ".["))]
	}
	return c.lines[key]
}

// has reports whether the file sets a key.
func (c *checker) has(key string) bool { return c.lines[key] > 0 }

func (c *checker) err() error {
	if c.fault == nil {
		return nil
	}
	return c.fault
}

func child(key, name string) string { return strings.TrimPrefix(key+"."+name, ".") }

func element(key string, i int) string { return fmt.Sprintf("%s[%d]", key, i) }
