package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file tells a JSON key that has been renamed from one that records leave out while another is new.

// judgeRenamed asks if a key that is to become a column may stand for one that no record has. The two
// have like names, or like values and a place in every record.
func (l *load) judgeRenamed() error {
	var gone []schema.Field
	var brought []string
	for _, likely := range []func(schema.Field, input.Found) bool{
		func(f schema.Field, found input.Found) bool { return alike(f.Name, input.Snake(found.Name, 0)) },
		func(f schema.Field, found input.Found) bool {
			return !found.Sparse && !f.Marks().Sparse && suits(found.Type, f.Type)
		},
	} {
		for _, found := range l.match.fresh {
			i := slices.IndexFunc(l.match.unseen, func(f schema.Field) bool {
				return schema.Index(gone, f.Name) < 0 && !found.Empty && likely(f, found)
			})
			if i >= 0 && !slices.Contains(brought, found.Name) {
				gone, brought = append(gone, l.match.unseen[i]), append(brought, found.Name)
			}
		}
	}
	if len(gone) == 0 {
		return nil
	}
	return question.Ask(question.MissingColumns, fmt.Sprintf("no record has %s, and the file has new keys (%s)", input.QuoteAll(namesOf(gone)), input.QuoteAll(brought)),
		l.renaming(gone, brought), question.Accept("the new keys are other columns", question.MissingColumns),
		question.Answer{If: "keys come and go in any file", Settings: []question.Setting{l.setting("missing_columns", string(config.WarnOfMissingColumns))}})
}

// suits reports whether values that were inferred as one type could be those of a column.
func suits(inferred, column schema.Type) bool {
	family := func(kind schema.Kind) schema.Kind {
		switch kind {
		case schema.Byte, schema.Short, schema.Integer, schema.Decimal, schema.Float, schema.Double:
			return schema.Long
		case schema.Date, schema.TimestampNTZ:
			return schema.Timestamp
		}
		return kind
	}
	switch {
	case inferred.Kind == schema.Array && column.Kind == schema.Array:
		return suits(*inferred.Elem, *column.Elem)
	case inferred.Kind == schema.Struct && column.Kind == schema.Map:
		return true
	case inferred.Kind == schema.Struct && column.Kind == schema.Struct:
		// Objects with no member in common are about other things.
		return slices.ContainsFunc(inferred.Fields, func(f schema.Field) bool { return schema.Index(column.Fields, f.Name) >= 0 })
	}
	return family(inferred.Kind) == family(column.Kind)
}

// alike reports whether one name shortens the other, as amt does amount, or has all its words, as order_amount does.
func alike(a, b string) bool {
	short, long := strings.ToLower(a), strings.ToLower(b)
	if len(short) > len(long) {
		short, long = long, short
	}
	words := strings.Split(long, "_")
	if !slices.ContainsFunc(strings.Split(short, "_"), func(word string) bool { return !slices.Contains(words, word) }) {
		return true
	}
	rest := short
	for i := 0; i < len(long) && rest != ""; i++ {
		if long[i] == rest[0] {
			rest = rest[1:]
		}
	}
	return rest == "" && len(short) > 2 && short[0] == long[0]
}
