package convert

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
)

const (
	// rowSetPrefix names the text form: a deflated bitmap, least row first, in base64.
	rowSetPrefix = "bits:"
	// membersPrefix names that of an archive, in which each member's bitmap follows a word with its
	// number and a word with the bitmap's length.
	membersPrefix = "members:"
	// partsPrefix names that of a delivery: for each part that has any rows, its number, = and its own form, with spaces between.
	partsPrefix = "parts:"
	// memberShift is where a row's ID has the number of its member, or zero outside an archive.
	memberShift = 40
)

// RowSet is a set of a file's rows. A row goes by the physical line where it starts in CSV and
// JSON Lines, and otherwise by its number, so it keeps its identity when settings change.
// In an archive, the place of its member counts too. The zero value is empty.
type RowSet struct {
	// members has a bitmap for each member, by its number.
	members [][]uint64
	// parts has the text form of each part's set, which is far smaller than its bitmap.
	parts map[int]string
}

func (s *RowSet) setPart(part int, text string) {
	if text != "" && s.parts == nil {
		s.parts = map[int]string{}
	}
	if text != "" {
		s.parts[part] = text
	}
}

func (s RowSet) ofPart(part int) (*RowSet, error) {
	own := new(RowSet)
	return own, own.UnmarshalText([]byte(s.parts[part]))
}

func (s *RowSet) add(row int64) {
	member, row := row>>memberShift, row&(1<<memberShift-1)
	if missing := int(member) + 1 - len(s.members); missing > 0 {
		s.members = append(s.members, make([][]uint64, missing)...)
	}
	words := &s.members[member]
	if missing := int(row/64) + 1 - len(*words); missing > 0 {
		*words = append(*words, make([]uint64, missing)...)
	}
	(*words)[row/64] |= 1 << (row % 64)
}

// Has reports whether the row is in the set.
func (s RowSet) Has(row int64) bool {
	member, row := row>>memberShift, row&(1<<memberShift-1)
	return 0 <= member && member < int64(len(s.members)) && row/64 < int64(len(s.members[member])) && s.members[member][row/64]&(1<<(row%64)) != 0
}

// Len is the number of rows in the set.
func (s RowSet) Len() int64 {
	var n int64
	for part := range s.parts {
		own, _ := s.ofPart(part) // It has been read or made before.
		n += own.Len()
	}
	for _, words := range s.members {
		for _, word := range words {
			n += int64(bits.OnesCount64(word))
		}
	}
	return n
}

// IsZero reports whether the set is empty.
func (s RowSet) IsZero() bool { return s.Len() == 0 }

// MarshalText gives the stored form, which is empty for an empty set.
func (s RowSet) MarshalText() ([]byte, error) {
	if len(s.parts) > 0 {
		text := []byte(partsPrefix)
		for _, part := range slices.Sorted(maps.Keys(s.parts)) {
			text = fmt.Appendf(text, "%d=%s ", part, s.parts[part])
		}
		return text, nil
	}
	if s.IsZero() {
		return []byte{}, nil
	}
	prefix, all := rowSetPrefix, s.members[0]
	if len(s.members) > 1 {
		prefix, all = membersPrefix, nil
		for member, words := range s.members {
			if len(words) > 0 {
				all = append(append(all, uint64(member), uint64(len(words))), words...)
			}
		}
	}
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, flate.BestSpeed)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(binary.Write(w, binary.LittleEndian, all), w.Close()); err != nil {
		return nil, err
	}
	return base64.StdEncoding.AppendEncode([]byte(prefix), packed.Bytes()), nil
}

// UnmarshalText reads the stored form.
func (s *RowSet) UnmarshalText(text []byte) error {
	*s = RowSet{}
	if len(text) == 0 {
		return nil
	}
	if parts, ofParts := strings.CutPrefix(string(text), partsPrefix); ofParts {
		return s.readParts(parts)
	}
	encoded, plain := bytes.CutPrefix(text, []byte(rowSetPrefix))
	encoded, ofMembers := bytes.CutPrefix(encoded, []byte(membersPrefix))
	if plain == ofMembers {
		return errors.New("read a set of rows: unknown form")
	}
	bitmap, err := io.ReadAll(flate.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded))))
	if err != nil {
		return fmt.Errorf("read a set of rows: %w", err)
	}
	if len(bitmap)%8 != 0 {
		return errors.New("read a set of rows: cut short")
	}
	words := make([]uint64, len(bitmap)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(bitmap[8*i:])
	}
	if plain {
		s.members = [][]uint64{words}
		return nil
	}
	for len(words) > 0 {
		if len(words) < 2 || words[0] < uint64(len(s.members)) || words[0] > unpack.MaxMembers || words[1] > uint64(len(words)-2) {
			return errors.New("read a set of rows: its members do not add up")
		}
		end := 2 + words[1]
		s.members = append(append(s.members, make([][]uint64, int(words[0])-len(s.members))...), words[2:end:end])
		words = words[end:]
	}
	return nil
}

func (s *RowSet) readParts(text string) error {
	for field := range strings.FieldsSeq(text) {
		number, own, _ := strings.Cut(field, "=")
		part, err := strconv.Atoi(number)
		if err == nil {
			s.setPart(part, own)
			_, err = s.ofPart(part)
		}
		if err != nil {
			return fmt.Errorf("read a set of rows: %w", err)
		}
	}
	return nil
}

// With returns the rows of both.
func (s RowSet) With(other RowSet) RowSet {
	both := RowSet{members: make([][]uint64, max(len(s.members), len(other.members)))}
	for _, set := range []RowSet{s, other} {
		for member, words := range set.members {
			own := &both.members[member]
			*own = append(*own, make([]uint64, max(len(words)-len(*own), 0))...)
			for i, word := range words {
				(*own)[i] |= word
			}
		}
		for part := range set.parts {
			// As in Without.
			own, _ := s.ofPart(part)
			more, _ := other.ofPart(part)
			text, _ := own.With(*more).MarshalText()
			both.setPart(part, string(text))
		}
	}
	return both
}

// Without returns the rows of s that other lacks.
func (s RowSet) Without(other RowSet) RowSet {
	members := slices.Clone(s.members)
	for member := range min(len(members), len(other.members)) {
		words, drop := slices.Clone(members[member]), other.members[member]
		for i := range min(len(words), len(drop)) {
			words[i] &^= drop[i]
		}
		members[member] = words
	}
	left := RowSet{members: members}
	for part := range s.parts {
		// Both have been read or made before, and a set is packed in memory.
		own, _ := s.ofPart(part)
		drop, _ := other.ofPart(part)
		text, _ := own.Without(*drop).MarshalText()
		left.setPart(part, string(text))
	}
	return left
}
