package config

import (
	"github.com/lakedrop/lakedrop/shared/column"
	"github.com/lakedrop/lakedrop/shared/schema"
	"github.com/lakedrop/lakedrop/shared/value"
)

func (c *checker) checkRules(key string, column Column, t schema.Type) {
	ordered := t.Temporal() || t.Numeric()
	for _, rule := range []struct {
		name, needs string
		suits       bool
	}{
		{"min", "a number, date or time", ordered},
		{"max", "a number, date or time", ordered},
		{"allowed", "a string, boolean, number, date or time", ordered || t.Kind == schema.String || t.Kind == schema.Boolean},
		{"pattern", "a string", t.Kind == schema.String},
	} {
		if c.has(child(key, rule.name)) && !rule.suits {
			c.fail(child(key, rule.name), "does not suit the column's type: it needs %s", rule.needs)
		}
	}

	least, most := c.ruleValue(key+".min", column.Min, t), c.ruleValue(key+".max", column.Max, t)
	if least != nil && most != nil && above(least, most) {
		c.fail(key+".max", "is below min, so every row would be rejected")
	}
	if column.Allowed != nil && len(column.Allowed) == 0 {
		c.fail(key+".allowed", "is empty, so every row would be rejected")
	}
	for i, text := range column.Allowed {
		c.ruleValue(element(key+".allowed", i), text, t)
	}
	if _, err := wholeMatch(column.Pattern); err != nil {
		c.failWith(key+".pattern", "not a regular expression (RE2)", err)
	}
	c.checkSpelling(key, column, t)
}

// ruleValue checks that a rule's text is a value of the type, and returns that or nil.
func (c *checker) ruleValue(key, text string, t schema.Type) *column.Vector {
	if !c.has(key) || t.Kind == schema.String {
		return nil
	}
	v, form := value.Literal(t, text), "a plain number that the type holds exactly, with a point for decimals"
	switch {
	case v != nil:
		return v
	case t.Kind == schema.Boolean:
		form = "true or false"
	case t.Temporal():
		form = "ISO 8601, such as 2026-01-31, whatever the column's format"
	}
	c.fail(key, "%s is not a value of the column's type: write %s", c.quote(key, text), form)
	return nil
}

func above(a, b *column.Vector) bool {
	compare, err := column.Comparer(a.Type, b.Type)
	return err == nil && compare(a, 0, b, 0) > 0
}
