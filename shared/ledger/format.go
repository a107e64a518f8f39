package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

// The work area's folder is v1 whatever its blobs hold, since deployed event filters name it. Each blob
// names its format, and a reader refuses one that is newer than its own. Only records differ among formats 1 to 3.
const (
	areaFormat = 1
	blobFormat = 3
)

// storedRecord is a Record in format 3. A reader refuses more inputs or effects, or other kinds and modes, than it can apply.
type storedRecord struct {
	Key
	Nonce   string         `json:"nonce"`
	Time    time.Time      `json:"time"`
	Request Request        `json:"request,omitzero"`
	Inputs  []storedInput  `json:"inputs"`
	Result  Result         `json:"result"`
	Effects []storedEffect `json:"effects"`
}

type storedInput struct {
	Move
	Before
}

type storedEffect struct {
	Kind     Kind      `json:"kind"`
	Load     *Load     `json:"load,omitempty"`
	Delivery *Delivery `json:"delivery,omitempty"`
	Split    *Split    `json:"split,omitempty"`
}

// MarshalJSON writes format 3.
func (r *Record) MarshalJSON() ([]byte, error) {
	stored := storedRecord{
		Key: r.Key, Nonce: r.Nonce, Time: r.Time, Request: r.Request, Result: r.Result,
		Inputs: []storedInput{{r.Move, r.Before}}, Effects: []storedEffect{},
	}
	if r.Kind != NoEffect {
		stored.Effects = []storedEffect{{r.Kind, r.Load, r.Delivery, r.Split}}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads every format. Only 3 has inputs.
func (r *Record) UnmarshalJSON(data []byte) error {
	var stored storedRecord
	err := json.Unmarshal(data, &stored)
	if stored.Inputs == nil && err == nil {
		stored, err = upgrade(data)
	}
	if err != nil {
		return err
	}
	if len(stored.Inputs) != 1 || len(stored.Effects) > 1 {
		return fmt.Errorf("has %d inputs and %d effects, and this lakedrop takes one of each: %w", len(stored.Inputs), len(stored.Effects), ErrNewerFormat)
	}
	input := stored.Inputs[0]
	*r = Record{Key: stored.Key, Nonce: stored.Nonce, Time: stored.Time, Request: stored.Request, Move: input.Move, Before: input.Before, Result: stored.Result}
	for _, effect := range stored.Effects {
		r.Kind, r.Load, r.Delivery, r.Split, err = effect.Kind, effect.Load, effect.Delivery, effect.Split, effect.check()
	}
	return err
}

func (e storedEffect) check() error {
	switch {
	case !slices.Contains([]Kind{KindTable, KindDatabase, KindCopy, KindOutputs}, e.Kind):
		return fmt.Errorf("is of the kind %q, which this lakedrop lacks: %w", e.Kind, ErrNewerFormat)
	case (e.Kind == KindCopy) != (e.Delivery != nil), (e.Kind == KindOutputs) != (e.Split != nil), (e.Kind == KindTable || e.Kind == KindDatabase) != (e.Load != nil):
		return errors.New("its effect does not fit its kind")
	case e.Load != nil && !slices.Contains([]Mode{Append, Replace, Merge, History}, e.Load.Mode):
		return fmt.Errorf("has the mode %q, which this lakedrop lacks: %w", e.Load.Mode, ErrNewerFormat)
	}
	return nil
}

// upgrade reads formats 1 and 2, in which a record was flat, and its kind and mode followed from the parts that it had.
func upgrade(data []byte) (stored storedRecord, err error) {
	var input storedInput
	var flat struct {
		storedEffect
		Requires []string `json:"requires"`
	}
	for _, part := range []any{&stored, &stored.Request, &stored.Result, &input, &flat} {
		err = errors.Join(err, json.Unmarshal(data, part))
	}
	stored.Inputs = []storedInput{input}
	switch {
	case flat.Delivery != nil:
		flat.Kind = KindCopy
	case flat.Load == nil:
		return stored, err
	case slices.Contains(flat.Requires, "database"):
		flat.Kind, flat.Load.Mode = KindDatabase, Append
	case flat.Load.Write == nil:
		flat.Kind, flat.Load.Mode = KindTable, Append
	case flat.Load.Write.Group == "m":
		flat.Kind, flat.Load.Mode = KindTable, Merge
	default:
		flat.Kind, flat.Load.Mode = KindTable, Replace
	}
	stored.Effects = []storedEffect{flat.storedEffect}
	return stored, err
}
