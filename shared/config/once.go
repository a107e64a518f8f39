package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/lakedrop/lakedrop/shared/question"
)

const formatSection = "format."

// field finds a plain key under format. Keys and places of columns belong to the flow.
func (f *Format) field(name string) (reflect.Value, bool) {
	for field, value := range reflect.ValueOf(f).Elem().Fields() {
		if field.Tag.Get("yaml") == name && name != "decrypt" {
			return value, true
		}
	}
	return reflect.Value{}, false
}

// Spell gives a key under format with its value as JSON, for [Flow.With]. It is false if no such key can be set for one file.
func (f *Format) Spell(name string) (question.Setting, bool) {
	field, found := f.field(name)
	if !found {
		return question.Setting{}, false
	}
	value, _ := json.Marshal(field.Interface()) // It is a text, a number, a switch or a list of texts.
	return question.Setting{Key: formatSection + name, Value: string(value)}, true
}

// With returns the flow as it is for one file, which has been given keys under format, and has questions accepted.
func (f *Flow) With(format []question.Setting, accept question.Decided) (*Flow, error) {
	if len(format)+len(accept) == 0 {
		return f, nil
	}
	once := *f
	once.Accept, once.Decided = slices.Concat(f.Accept, accept), f.Decided.With(accept...)
	var given []string
	for _, s := range format {
		name := strings.TrimPrefix(s.Key, formatSection)
		field, found := once.Format.field(name)
		if !found {
			return nil, fmt.Errorf("the file was given %s, which this lakedrop lacks", s.Key)
		}
		field.SetZero() // The flow's lists and pointers are shared.
		if err := json.Unmarshal([]byte(s.Value), field.Addr().Interface()); err != nil {
			return nil, fmt.Errorf("the %s that the file was given: %w", s.Key, err)
		}
		given = append(given, name)
		once.Decide(question.Key(name))
	}
	// A mark that is given takes its sign from the flow's other one.
	switch marks := &once.Format; {
	case marks.DecimalMark != marks.ThousandsMark:
	case !slices.Contains(given, "decimal_mark"):
		marks.DecimalMark = ""
	case !slices.Contains(given, "thousands_mark"):
		marks.ThousandsMark = ""
	}
	return &once, once.Format.Validate()
}

// PlainValues gives the texts that a value in YAML stands for: one, or those of a list. What is no such value stands for itself.
func PlainValues(value string) []string {
	file, err := parser.ParseBytes([]byte(value), 0)
	if err != nil || len(file.Docs) != 1 {
		return []string{value}
	}
	nodes := []ast.Node{file.Docs[0].Body}
	if list, isList := nodes[0].(*ast.SequenceNode); isList && list.IsFlowStyle {
		nodes = list.Values
	}
	texts := make([]string, len(nodes))
	for i, node := range nodes {
		switch n := node.(type) {
		case *ast.StringNode:
			texts[i] = n.Value
		case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.NullNode:
			texts[i] = n.GetToken().Value
		default:
			return []string{value}
		}
	}
	return texts
}
