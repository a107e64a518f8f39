package inbox

import (
	"context"
	"errors"
	"slices"

	"github.com/lakedrop/lakedrop/functions/manifest"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

// awaitsParts reports whether a manifest has to wait, and notes why. One that has got its parts waits for nothing.
func (s *scan) awaitsParts(ctx context.Context, file ledger.File) bool {
	if !s.flow.HasManifests() {
		return false
	}
	begun, err := hasBegun(ctx, s.flow, file)
	var outlook *manifest.Outlook
	if !begun && err == nil {
		outlook, err = manifest.Look(ctx, s.flow, ledger.Move{Source: file})
	}
	switch {
	case errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrNotFound):
	case err != nil:
		s.problems = append(s.problems, err)
	case begun || !outlook.Waits():
		return false
	default:
		s.unfinished = append(s.unfinished, Waiting{file, outlook.Wait})
		if s.Notes {
			s.flow.Warn(ctx, "a manifest that waits could not be noted", outlook.NoteWait(ctx, s.flow))
		}
	}
	return true
}

// hasBegun reports whether a delivery has a plan, or an attempt that is not over.
func hasBegun(ctx context.Context, f *flow.Flow, file ledger.File) (bool, error) {
	if plan, err := f.Ledger.Plan(ctx, file.ID()); plan != nil || err != nil {
		return true, err
	}
	records, err := f.Ledger.Records(ctx, file.ID())
	if len(records) == 0 {
		return false, err
	}
	ended, err := f.Ledger.History(ctx, records[len(records)-1].Key)
	return ended == nil || ended.Outcome == ledger.Superseded, err
}

// LooseParts lists the source for the parts that serve no delivery yet, but for those of one that is whole. It changes nothing.
func LooseParts(ctx context.Context, f *flow.Flow, found Outlook) (loose []Waiting, _ error) {
	if !f.HasManifests() {
		return nil, nil
	}
	reasons := map[string]string{}
	note := func(file ledger.File, reason string) error {
		outlook, err := manifest.Look(ctx, f, ledger.Move{Source: file})
		if errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		for _, part := range outlook.Parts {
			reasons[part.Key] = reason
		}
		return nil
	}
	for _, waiting := range found.Unfinished {
		if err := note(waiting.File, "it is a part of "+waiting.File.Key+", and waits with that"); err != nil {
			return nil, err
		}
	}
	for _, object := range found.Ready {
		if err := note(ledger.File{Folder: found.Source.URL(""), Object: object}, ""); err != nil {
			return nil, err
		}
	}
	parts, err := unspentParts(ctx, f, found.Source)
	for _, part := range parts {
		reason, named := reasons[part.Key]
		if !named {
			reason = "it waits for a manifest that takes it for a part"
		}
		if reason != "" {
			loose = append(loose, Waiting{part, flow.Wait{Reason: reason}})
		}
	}
	return loose, err
}

func unspentParts(ctx context.Context, f *flow.Flow, source store.Folder) (parts []ledger.File, _ error) {
	for object, err := range source.List(ctx, store.ListOptions{Recursive: f.Source.Recursive, Skip: f.Matcher.Skips}) {
		if err != nil {
			return nil, err
		}
		if manifest.IsPart(f, object) && f.Eligible(object) {
			parts = append(parts, ledger.File{Folder: source.URL(""), Object: object})
		}
	}
	for _, spent := range []func(context.Context, []ledger.File) ([]bool, error){f.Ledger.Claimed, f.Ledger.Begun} {
		are, err := spent(ctx, parts)
		if err != nil {
			return nil, err
		}
		var left []ledger.File
		for i, part := range parts {
			if !are[i] {
				left = append(left, part)
			}
		}
		parts = left
	}
	return parts, nil
}

// Dismissible returns the manifests and the parts that wait in a flow's source.
func Dismissible(ctx context.Context, f *flow.Flow) (files []ledger.File, _ error) {
	if !f.HasManifests() {
		return nil, nil
	}
	found, err := Preview(ctx, f)
	if err != nil {
		return nil, err
	}
	loose, err := LooseParts(ctx, f, found)
	for _, waiting := range slices.Concat(found.Unfinished, loose) {
		files = append(files, waiting.File)
	}
	return files, err
}
