package main

import (
	"context"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/functions/inbox"
	"github.com/lakedrop/lakedrop/local/internal/term"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
)

// findID returns the id that text is, or is the start of, and the flows that know it. There are
// several only where flows share a source.
func findID(ctx context.Context, flows []*flow.Flow, text string) (ledger.ID, []*flow.Flow, error) {
	id := ledger.ID(text)
	if holders, err := holdersOf(ctx, flows, id); len(holders) > 0 || err != nil {
		return id, holders, err
	}
	matches, err := idsFrom(ctx, flows, text)
	switch {
	case err != nil:
		return "", nil, err
	case len(matches) == 1 && text != "":
		id = ledger.ID(matches[0])
		holders, err := holdersOf(ctx, flows, id)
		return id, holders, err
	case len(matches) > 1:
		return "", nil, usagef("%d ids start with %q, among them %s and %s: give more of it", len(matches), text, matches[0], matches[1])
	}
	if strings.ContainsAny(text, `./\`) {
		return "", nil, usagef("unknown id %q: if that is a file, lakedrop history --name %s gives its ids", text, term.Word(text))
	}
	all, err := idsFrom(ctx, flows, "")
	if err != nil {
		return "", nil, err
	}
	if nearest := config.Nearest(text, all); nearest != "" {
		return "", nil, usagef("unknown id %q: did you mean %s?", text, nearest)
	}
	return "", nil, usagef("unknown id %q: lakedrop history lists the ids", text)
}

func holdersOf(ctx context.Context, flows []*flow.Flow, id ledger.ID) ([]*flow.Flow, error) {
	if !id.Valid() {
		return nil, nil
	}
	var holders []*flow.Flow
	for _, f := range flows {
		known, err := f.Ledger.Knows(ctx, id)
		if err != nil {
			return nil, err
		}
		if known {
			holders = append(holders, f)
		}
	}
	return holders, nil
}

func idsFrom(ctx context.Context, flows []*flow.Flow, prefix string) ([]string, error) {
	var ids []string
	for _, f := range flows {
		for id, err := range f.Ledger.IDs(ctx, strings.ToLower(prefix)) {
			if err != nil {
				return nil, err
			}
			ids = append(ids, string(id))
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// findWaiting is findID among the manifests and parts that wait in a source. It fails with unknown if none has such an id.
func findWaiting(ctx context.Context, flows []*flow.Flow, text string, unknown error) (id ledger.ID, holders []*flow.Flow, _ error) {
	for _, f := range flows {
		files, err := inbox.Dismissible(ctx, f)
		if err != nil {
			return "", nil, err
		}
		for _, file := range files {
			switch {
			case text == "" || !strings.HasPrefix(string(file.ID()), strings.ToLower(text)):
			case id != "" && id != file.ID():
				return "", nil, usagef("several ids start with %q, among them %s and %s: give more of it", text, id, file.ID())
			default:
				id, holders = file.ID(), append(holders, f)
			}
		}
	}
	if id == "" {
		return "", nil, unknown
	}
	return id, holders, nil
}
