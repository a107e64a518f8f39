package database

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file has a table remember its private columns, which it may not even have. Each name of one gets a
// note of its own, so that remembering takes only an INSERT, and two runners cannot undo each other's.

// privateMetadata holds, in such a note, the column and one of its headers.
const privateMetadata = "lakedrop.private"

// privateNote has a name that no column's note can have.
func privateNote(column, header string) schema.Field {
	names, _ := json.Marshal([2]string{column, header}) // Any string can be spelled.
	return schema.Field{Name: "\x00" + column + "\x00" + header, Type: schema.Type{Kind: schema.String}, Metadata: map[string]json.RawMessage{privateMetadata: names}}
}

func privateNotes(private schema.Private) (notes []schema.Field) {
	for _, column := range slices.Sorted(maps.Keys(private)) {
		for _, header := range append([]string{column}, private[column]...) {
			if note := privateNote(column, strings.ToLower(header)); schema.Index(notes, note.Name) < 0 {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

func privateIn(notes []schema.Field) (private schema.Private, _ error) {
	for _, note := range notes {
		if text := note.Metadata[privateMetadata]; text != nil {
			var names [2]string
			if err := json.Unmarshal(text, &names); err != nil {
				return nil, fmt.Errorf("a line of %s that says which columns are private is damaged", notesTable)
			}
			private = private.With(schema.Private{names[0]: {names[1]}})
		}
	}
	return private, nil
}

// remember notes the columns that have become private, and forgets those that no longer are.
func (t *Table) remember(ctx context.Context, was, now schema.Private) error {
	had, wanted := privateNotes(was), privateNotes(now)
	without := func(all, some []schema.Field) []schema.Field {
		return slices.DeleteFunc(slices.Clone(all), func(note schema.Field) bool { return schema.Index(some, note.Name) >= 0 })
	}
	gone, added := without(had, wanted), without(wanted, had)
	if len(gone)+len(added) == 0 {
		return nil
	}
	if err := t.need(ctx, notesTable); err != nil {
		return err
	}
	return t.alone(ctx, func(tx *transaction) error {
		for _, note := range gone {
			if err := t.dropNote(tx, note); err != nil {
				return err
			}
		}
		stored, err := t.notes(ctx) // Another runner may have been first.
		for _, note := range without(added, stored) {
			if err == nil {
				err = t.note(tx, note)
			}
		}
		return err
	})
}
