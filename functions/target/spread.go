package target

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/ledger"
	"github.com/lakedrop/lakedrop/shared/schema"
)

// PartReader is a target that can have each part of a delivery read by a call of its own.
type PartReader interface {
	// ReadPart writes the data files of r's only part, which has that number in its delivery.
	ReadPart(ctx context.Context, r *ledger.Record, round convert.Round, number int) (convert.PartResult, error)
}

// ErrSpread is no failure: other calls are reading the delivery's parts, and the last of them wakes it again.
var ErrSpread = errors.New("other calls are reading the parts")

// spread hands a delivery's parts to other calls, by a listed marker for each, and collects what they have come to.
type spread struct {
	Conversion
	// name is that of the last round. It follows from all that the parts are read under, so every call finds the same.
	name  string
	began time.Time
}

// Spread returns nil unless the record's parts are to be read by other calls. A command reads them itself.
func (g Conversion) Spread(job convert.Job) (convert.Elsewhere, error) {
	r := g.Record
	if !g.Spreads || g.Parent != nil || g.Rehearsal || r.Replay || len(r.Parts) < 2 || r.Flaw != "" {
		return nil, nil
	}
	basis, err := json.Marshal(struct {
		Recipe convert.Recipe
		Table  string
		Layout *schema.Layout
		Parts  []ledger.File
	}{job.Recipe, r.Load.Table, job.Layout, sourcesOf(r.Parts)})
	return (&spread{Conversion: g, name: string(basis), began: r.Time}).read, err
}

func sourcesOf(parts []ledger.Move) (files []ledger.File) {
	for _, part := range parts {
		files = append(files, part.Source)
	}
	return files
}

func (s *spread) read(ctx context.Context, round *convert.Round, take func(int, convert.PartResult) error) error {
	key := s.Record.Key
	s.name = ledger.Digest(s.name, fmt.Sprint(round.Parts))[:12]
	standing, err := s.Ledger.CreateRound(ctx, key, s.name, &ledger.Round{Time: s.began, Count: len(round.Parts), Layout: round.Layout, Agreed: round.Agreed})
	if err != nil {
		return err
	}
	round.Layout, s.began = standing.Layout, standing.Time
	if err := s.handOut(ctx, round.Parts); err != nil {
		return err
	}
	const batchSize = 64
	for start := 0; start < len(round.Parts); start += batchSize {
		results := make([]convert.PartResult, min(batchSize, len(round.Parts)-start))
		err := s.Each(len(results), func(i int) error {
			read, err := s.Ledger.PartRead(ctx, key, s.name, start+i)
			if read == nil {
				return cmp.Or(err, ErrSpread) // A racing call has stored the record, and cleared up.
			}
			return json.Unmarshal(read.Result, &results[i])
		})
		for i := 0; i < len(results) && err == nil; i++ {
			err = take(round.Parts[start+i], results[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// handOut gives each part a marker that has neither that nor a result. It returns nil if all have their result.
func (s *spread) handOut(ctx context.Context, parts []int) error {
	r, marked := s.Record, map[ledger.Ref]bool{}
	// A call stores its result before it removes its marker.
	for waiting, err := range s.Ledger.Markers(ctx, ledger.Listed) {
		if err != nil {
			return err
		}
		marked[waiting.Ref] = true
	}
	unread, err := s.Ledger.Unread(ctx, r.Key, s.name, len(parts))
	if len(unread) == 0 {
		return err
	}
	if record, err := s.Ledger.Record(ctx, r.Key); record != nil || err != nil {
		return cmp.Or(err, ErrSpread)
	}
	return cmp.Or(s.Each(len(unread), func(i int) error {
		number := parts[unread[i]]
		call := ledger.PartCall{Round: s.name, Place: unread[i], Number: number, File: r.Parts[number].Source}
		if marked[call.Ref(r.Key)] {
			return nil
		}
		return s.Ledger.PutMarker(ctx, call.Ref(r.Key), ledger.Marker{Source: r.Source, Since: time.Now().UTC(), Part: &call})
	}), ErrSpread)
}
