package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/store"
)

// Stage is a kind of marker, and the name of its folder. Deployed event filters depend on these.
type Stage string

// The stages, in the order in which a file passes them.
const (
	Listed  Stage = "listed"
	Staged  Stage = "staged"
	Settled Stage = "settled"
)

// Stages lists the stages in order. Reading them in this order misses no file that moves on meanwhile.
func Stages() []Stage { return []Stage{Listed, Staged, Settled} }

// Ref names a marker.
type Ref struct {
	Stage Stage
	Key
	// Part is set in the listed marker of one part of a delivery, and in that by which an output wakes its file.
	Part string
}

func (r Ref) fileName() string {
	if r.Part == "" {
		return r.Key.fileName()
	}
	return fmt.Sprintf("%s.%d.%s.json", r.ID, r.Attempt, r.Part)
}

// parseRef reads a marker's name.
func parseRef(stage Stage, name string) (ref Ref, ours bool) {
	if fields := strings.Split(name, "."); stage == Listed && len(fields) == 4 {
		ref.Part, name = fields[2], fields[0]+"."+fields[1]+"."+fields[3]
	}
	ref.Stage = stage
	ref.Key, ours = parseKey(name)
	return ref, ours
}

// Marker says that an attempt waits for its next step.
type Marker struct {
	// Source is the file that the attempt is about.
	Source File `json:"source"`
	// Since is when the marker was first put, and Tries how often the sweep has put it again.
	Since time.Time `json:"since"`
	Tries int       `json:"tries,omitempty"`
	// Part is set for a part of a delivery.
	Part *PartCall `json:"part,omitempty"`
	// Record may be a copy of the attempt's, in a staged marker. A record never changes while its attempt is under way.
	Record json.RawMessage `json:"record,omitempty"`
	// Settlement is set in a settled marker.
	Settlement *Settlement `json:"settlement,omitempty"`
}

// Settlement is an outcome that waits to be archived.
type Settlement struct {
	Entry Entry `json:"entry"`
	Move  Move  `json:"move"`
	// Took is the time from the modification of a new file that has loaded until it was settled.
	Took time.Duration `json:"took,omitempty"`
}

// Mark puts a listed or a staged marker for an attempt.
func (l *Ledger) Mark(ctx context.Context, ref Ref, source File) error {
	return l.PutMarker(ctx, ref, Marker{Source: source, Since: time.Now().UTC()})
}

// largestCarried keeps markers small.
const largestCarried = 32 << 10

// MarkWithRecord puts the staged marker of a record that stands. It carries a small record, so that one read gives both,
// unless this process remembers the record and takes the next step itself, or a read is no request.
func (l *Ledger) MarkWithRecord(ctx context.Context, r *Record) error {
	m := Marker{Source: r.Source, Since: time.Now().UTC()}
	// Each data file takes more than a hundred bytes.
	mayFit := r.Load == nil || len(r.Load.Files) <= largestCarried/100
	if mayFit && l.cache.least == 0 && l.folder(records).Location().Scheme != store.Disk {
		if data, err := marshal(r); err == nil && len(data) <= largestCarried {
			m.Record = data
		}
	}
	return l.PutMarker(ctx, Ref{Stage: Staged, Key: r.Key}, m)
}

// Carried returns the marker's copy of the record. Without one that it can read it returns nil, and the record itself will tell why.
func (m *Marker) Carried() *Record {
	r := new(Record)
	if json.Unmarshal(m.Record, r) != nil {
		return nil
	}
	return r
}

// PutMarker writes a marker, which raises its event anew if it was there already.
func (l *Ledger) PutMarker(ctx context.Context, ref Ref, m Marker) error {
	if ref.Stage == Listed {
		l.cache.note(subject{listedAt, string(ref.ID)}, nil)
	}
	l.cache.take(subject{takenAlong, ref.fileName()})
	return l.putMarker(ctx, ref, m, store.Condition{})
}

func (l *Ledger) putMarker(ctx context.Context, ref Ref, m Marker, when store.Condition) error {
	return putCached(ctx, l.cache, string(ref.Stage), ref.fileName(), m, when)
}

// Settle puts the settled marker. Of racing outcomes the first stands.
func (l *Ledger) Settle(ctx context.Context, r *Record, e Entry) error {
	if err := l.noteNamesake(ctx, r, e); err != nil {
		return err
	}
	ref := Ref{Stage: Settled, Key: r.Key}
	marker := Marker{Source: r.Source, Since: time.Now().UTC(), Settlement: &Settlement{Entry: e, Move: r.Move}}
	if e.Outcome.Loaded() && !r.Replay {
		marker.Settlement.Took = marker.Since.Sub(r.Source.Modified)
	}
	err := l.putMarker(ctx, ref, marker, store.IfAbsent())
	if !errors.Is(err, store.ErrExists) {
		return err
	}
	// Whoever put it may have died before its event was handled.
	return l.Wake(ctx, ref)
}

// Wake puts a marker again as it is, unless it is gone.
func (l *Ledger) Wake(ctx context.Context, ref Ref) error {
	standing, err := l.Marker(ctx, ref)
	if standing == nil {
		return err
	}
	return l.PutMarker(ctx, ref, *standing)
}

// Marker returns nil if the marker is gone.
func (l *Ledger) Marker(ctx context.Context, ref Ref) (*Marker, error) {
	return get[Marker](ctx, l.folder(string(ref.Stage)), ref.fileName())
}

// Unmark deletes a marker whose successor exists.
func (l *Ledger) Unmark(ctx context.Context, ref Ref) error {
	l.cache.take(subject{string(ref.Stage), ref.fileName()})
	return l.folder(string(ref.Stage)).Delete(ctx, ref.fileName(), "")
}

// UnmarkAtOnce is Unmark in one request. It fails in a store that has no such request.
func (l *Ledger) UnmarkAtOnce(ctx context.Context, stage Stage, keys []Key) error {
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.fileName()
		l.cache.take(subject{string(stage), names[i]})
	}
	return l.folder(string(stage)).DeleteAll(ctx, names)
}

// Waiting is a marker as a listing shows it.
type Waiting struct {
	Ref
	// Put is when the marker was last written.
	Put time.Time
}

// Markers lists the markers of a stage, by arrival id.
func (l *Ledger) Markers(ctx context.Context, stage Stage) iter.Seq2[Waiting, error] {
	return func(yield func(Waiting, error) bool) {
		for object, err := range l.folder(string(stage)).List(ctx, store.ListOptions{Recursive: true}) {
			if err != nil {
				yield(Waiting{}, err)
				return
			}
			if ref, ours := parseRef(stage, object.Key); ours && !yield(Waiting{Ref: ref, Put: object.Modified}, nil) {
				return
			}
		}
	}
}

// AllMarkers lists those of every stage, in the order of the stages.
func (l *Ledger) AllMarkers(ctx context.Context) (all []Waiting, _ error) {
	for _, stage := range Stages() {
		for waiting, err := range l.Markers(ctx, stage) {
			if err != nil {
				return nil, err
			}
			all = append(all, waiting)
		}
	}
	return all, nil
}
