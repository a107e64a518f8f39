// Package manifest finds the parts of a delivery, and claims them. A version of a part serves one
// delivery: a fact in the work area says which.
package manifest

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/flow"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/store"
)

const (
	// copiesWithin is how far apart in time the copies of one manifest may be, as those of AWS's cost reports.
	copiesWithin = time.Hour
	// emptyGrace is how long an empty part is taken to be still open, in a store that shows a file before its bytes.
	emptyGrace = 15 * time.Minute
)

// Outlook is how a manifest stands. Its Plan has the parts that are free for it, and is only to be used if it waits for nothing.
type Outlook struct {
	ledger.Plan
	flow.Wait
	// Found are all its parts that are in the source, whatever they have served.
	Found []ledger.File
	// Awaited is a part that it waits for, as it was seen. One that is missing has no version.
	Awaited store.Object
	// series is empty unless it names its parts.
	series string
}

// Waits reports whether the delivery is not whole yet.
func (o *Outlook) Waits() bool { return o.Wait.Reason != "" }

// look is one look at a manifest.
type look struct {
	Outlook
	flow   *flow.Flow
	source store.Folder
	// lacks counts the parts that it waits for.
	lacks int
}

// Look finds a manifest's parts, and changes nothing. It reads the manifest from its Input.
func Look(ctx context.Context, f *flow.Flow, manifest ledger.Move) (*Outlook, error) {
	source, err := f.Set.Folder(ctx, manifest.Source.Folder)
	if err != nil {
		return nil, err
	}
	l := &look{flow: f, source: source}
	l.ID, l.Source = manifest.Source.ID(), manifest.Source
	if f.Source.Manifest.Files == "" {
		err = l.inFolder(ctx)
	} else {
		err = l.byName(ctx, manifest.Input())
	}
	if found, is := errors.AsType[flaw](err); is {
		return &Outlook{Plan: ledger.Plan{Key: l.Key, Source: l.Source, Flaw: string(found)}}, nil
	}
	if l.lacks > 1 {
		l.Wait.Reason += fmt.Sprintf(", and for %d more", l.lacks-1)
	}
	return &l.Outlook, err
}

func (l *look) dir() string {
	dir, _ := path.Split(l.Source.Key)
	return dir
}

// await notes a part that the delivery cannot have yet. The first is named. The one that is to wake the manifest
// is picked by chance, so that in whatever order the parts come, few of them lead to another look.
func (l *look) await(part store.Object, wait flow.Wait) {
	if l.lacks++; l.lacks == 1 {
		l.Wait = wait
	} else if wait.Until.IsZero() || !l.Until.IsZero() && wait.Until.After(l.Until) {
		l.Until, l.Untold = wait.Until, wait.Untold
	}
	if l.lacks == 1 || ledger.Digest(part.Key) > ledger.Digest(l.Awaited.Key) {
		l.Awaited = part
	}
}

func (l *look) byName(ctx context.Context, input ledger.File) error {
	text, err := readText(ctx, l.flow, input)
	if err != nil {
		return err
	}
	names, err := namesIn(text, l.flow.Source.Manifest.Files)
	if err == nil {
		err = l.resolve(names, text)
	}
	if err != nil {
		return err
	}
	objects := make([]store.Object, len(names))
	err = l.flow.Each(len(names), func(i int) (err error) {
		for _, key := range names[i].keys {
			var found bool
			if objects[i], found, err = l.source.Find(ctx, key); found || err != nil {
				return err
			}
		}
		objects[i].Key = names[i].keys[0]
		return nil
	})
	if err != nil {
		return err
	}
	bounds, seen := l.flow.Bounds(l.source), map[string]bool{}
	for i, object := range objects {
		switch size := names[i].size; {
		case seen[object.Key]:
			return flawf("the manifest names the part %q twice", names[i].name)
		case object.Version == "":
			l.await(object, flow.Wait{Reason: "it waits for its part " + object.Key})
		case size != nil && *size != object.Size:
			l.await(object, flow.Wait{Reason: fmt.Sprintf("it waits for its part %s to have the %d bytes that it states, and not %d", object.Key, *size, object.Size)})
		default:
			if err := bounds.Check(ctx, object.Key); errors.Is(err, flow.ErrOutOfBounds) {
				return flawf("the manifest names a part outside the source: %v", err)
			} else if err != nil && !errors.Is(err, flow.ErrAlias) {
				return err
			}
			l.Found = append(l.Found, ledger.File{Folder: l.Source.Folder, Object: object})
		}
		seen[object.Key] = true
	}
	if err := l.sift(ctx, true); err != nil {
		return err
	}
	l.series = seriesOf(objects)
	if l.Waits() {
		return l.findOriginal(ctx)
	}
	return l.doubtParts(ctx, names, objects)
}

// resolve gives each name its keys, before any is looked for.
func (l *look) resolve(names []named, text []byte) error {
	all := []string{path.Base(l.Source.Key), string(text)}
	for i := range names {
		part := &names[i]
		if part.keys = keysOf(l.source.Location(), l.dir(), part.name); len(part.keys) == 0 {
			return flawf("the manifest names the part %.300q, which lies outside the source %s", part.name, l.source.URL(""))
		}
		if part.keys = slices.DeleteFunc(part.keys, func(key string) bool {
			return !l.flow.Matcher.Matches(key) || len(key) > 1024 || strings.ContainsRune(key, 0)
		}); len(part.keys) == 0 {
			return flawf("the manifest names the part %.300q, which the source does not take for data: see to source.filter, source.recursive and source.manifest.name, and replay it", part.name)
		}
		all = append(all, part.keys[0])
	}
	l.Digest = ledger.Digest(all...)
	return nil
}

// findOriginal ends the wait of a manifest that its sender has also put into another folder.
func (l *look) findOriginal(ctx context.Context) error {
	last, err := l.flow.Ledger.LastManifest(ctx, l.Digest)
	if last.Key != "" && last.Key != l.Source.Key && last.Modified.Sub(l.Source.Modified).Abs() < copiesWithin {
		l.endUnread(ledger.Duplicate, fmt.Sprintf("it is a copy of the manifest %s (%s), which has the parts", last.Key, last.ID()))
	}
	return err
}

func (l *look) endUnread(verdict ledger.Outcome, reason string) {
	l.Verdict, l.Plan.Reason, l.Parts, l.Digest, l.Wait, l.lacks = verdict, reason, nil, "", flow.Wait{}, 0
}

// inFolder takes the files beside and below the manifest, but for the folders that have one of their own.
func (l *look) inFolder(ctx context.Context) error {
	f, dir := l.flow, l.dir()
	// Plans come before claims, which are all there once a plan is sealed.
	if other, err := l.unsealedBeside(ctx); other != "" || err != nil {
		l.Wait = flow.Wait{Reason: fmt.Sprintf("it waits for the delivery %s to take its parts", other), Until: time.Now().Add(time.Second)}
		return err
	}
	bounds, others := f.Bounds(l.source), map[string]bool{}
	var all []store.Object
	for object, err := range l.source.Sub(dir).List(ctx, store.ListOptions{Recursive: f.Source.Recursive, Skip: func(sub string) bool { return f.Matcher.Skips(dir + sub) }}) {
		if err != nil {
			return err
		}
		object.Key = dir + object.Key
		if own, _ := path.Split(object.Key); own != dir && f.Matcher.IsManifest(object.Key) {
			others[own] = true
		}
		all = append(all, object)
	}
	changed := l.Source.Modified
	for _, object := range all {
		foreign := false
		for own, _ := path.Split(object.Key); len(own) > len(dir); own, _ = path.Split(own[:len(own)-1]) {
			foreign = foreign || others[own]
		}
		if foreign {
			continue
		}
		// A file under a temporary name shows that the sender is still at work.
		if changed = later(changed, object.Modified); !IsPart(f, object) {
			continue
		}
		if err := bounds.CheckListed(ctx, object); err == nil {
			l.Found = append(l.Found, ledger.File{Folder: l.Source.Folder, Object: object})
		} else if !errors.Is(err, flow.ErrAlias) && !errors.Is(err, flow.ErrOutOfBounds) {
			return err
		}
	}
	switch err := l.sift(ctx, false); {
	case err != nil || l.Verdict != "" || l.Waits():
		return err
	case len(l.Parts) > config.MaxParts:
		return errTooMany
	case len(l.Parts) == 0:
		l.Wait.Reason = "it waits for parts, since its folder has no file that is still to load"
		return nil
	}
	return l.awaitQuiet(ctx, changed)
}

// IsPart reports whether a file could be a part. Without a list of them, Spark's own files, such as _committed_1, are none.
func IsPart(f *flow.Flow, object store.Object) bool {
	return f.Matcher.Matches(object.Key) && !f.BeforeStart(object) && (f.Source.Manifest.Files != "" || !strings.HasPrefix(path.Base(object.Key), "_"))
}

func (l *look) unsealedBeside(ctx context.Context) (ledger.ID, error) {
	ids, err := l.flow.Ledger.Plans(ctx)
	for _, id := range ids {
		plan, err := l.flow.Ledger.Plan(ctx, id)
		if err != nil {
			return "", err
		}
		if id != l.ID && plan != nil && !plan.Sealed && slices.ContainsFunc(plan.Parts, func(part ledger.File) bool { return strings.HasPrefix(part.Key, l.dir()) }) {
			return id, nil
		}
	}
	return "", err
}

// awaitQuiet also heeds the folder's own time on a disk, since a copy may keep that of its original.
func (l *look) awaitQuiet(ctx context.Context, changed time.Time) error {
	quiet := max(time.Duration(l.flow.Source.MinAge), l.flow.Source.UntoldAge)
	if quiet == 0 {
		return nil
	}
	if l.source.Location().Scheme == store.Disk {
		folder, err := l.source.Stat(ctx, l.dir())
		if err != nil {
			return err
		}
		changed = later(changed, folder.Modified)
	}
	// A server's clock may be ahead.
	seen := l.flow.Changed(l.source, store.Object{Key: l.Source.Key, Version: l.Source.Version + changed.String(), Modified: changed})
	if until := seen.Add(quiet); until.After(time.Now()) {
		l.Wait = flow.Wait{Reason: fmt.Sprintf("it waits until its folder has not changed for %.0f seconds (source.min_age)", quiet.Seconds()), Until: until, Untold: true}
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// sift picks from Found the parts that have served no other delivery. If the manifest names them, it waits for new versions of the others.
func (l *look) sift(ctx context.Context, named bool) error {
	f := l.flow
	claimed, err := f.Ledger.Claimed(ctx, l.Found)
	if err != nil {
		return err
	}
	// A source without an archive still has the files from before the flow had manifests. A snapshot is right only with all of them.
	alone := make([]bool, len(l.Found))
	if mode := f.Loading().Mode; f.Archive == nil && mode != config.Replace && mode != config.ReplacePartitions {
		if alone, err = f.Ledger.Begun(ctx, l.Found); err != nil {
			return err
		}
	}
	serves, waits := make([]ledger.ID, len(l.Found)), make([]flow.Wait, len(l.Found))
	err = f.Each(len(l.Found), func(i int) (err error) {
		// A folder without an archive may have those of years.
		if claimed[i] && (named || f.Archive != nil) {
			serves[i], err = f.Ledger.Claimant(ctx, l.Found[i])
			claimed[i] = serves[i] != l.ID
		}
		if err == nil && !claimed[i] && !alone[i] {
			waits[i], err = l.unfinished(ctx, l.Found[i].Object)
		}
		return err
	})
	for i, part := range l.Found {
		switch {
		case claimed[i] && named:
			l.await(part.Object, flow.Wait{Reason: fmt.Sprintf("it waits for a new %s, since the one that is there has served another delivery (%s)", part.Key, serves[i])})
		case claimed[i] || alone[i]:
		default:
			if l.Parts = append(l.Parts, part); waits[i].Reason != "" {
				l.await(part.Object, waits[i])
			}
		}
	}
	if len(l.Parts) == 0 && !l.Waits() && len(alone) > 0 && !slices.Contains(alone, false) {
		l.endUnread(ledger.Duplicate, "each of its parts has been taken by itself, before the flow had source.manifest")
	}
	return err
}

// unfinished says why a part's sender may not be done with it. A manifest that came after it says what the store cannot.
func (l *look) unfinished(ctx context.Context, part store.Object) (flow.Wait, error) {
	f := l.flow
	wait, err := f.Unfinished(ctx, l.source, part)
	if wait.Untold && !l.Source.Modified.Before(part.Modified) {
		wait = flow.Wait{}
	}
	open := part.MaybeOpen && (part.Size > 0 || f.Source.UntoldAge > 0 && time.Since(part.Modified) < emptyGrace)
	if wait.Reason != "" || open || !f.Aged(part) {
		wait.Reason = fmt.Sprintf("it waits for its part %s to be finished", part.Key)
	}
	return wait, err
}
