package column

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/internal/numtext"
	"github.com/lakedrop/lakedrop/shared/schema"
)

const secondsInDay = 24 * 60 * 60

// Text spells the i-th value, not counting nulls: numbers in full, dates and times in ISO 8601,
// and a binary that is not UTF-8 in hexadecimal.
func (v *Vector) Text(i int) string {
	switch v.Type.Kind {
	case schema.Boolean:
		return strconv.FormatBool(v.Ints[i] != 0)
	case schema.Float:
		return numtext.Float(v.Floats[i], 32)
	case schema.Double:
		return numtext.Float(v.Floats[i], 64)
	case schema.Date:
		return time.Unix(v.Ints[i]*secondsInDay, 0).UTC().Format(time.DateOnly)
	case schema.Timestamp:
		return time.UnixMicro(v.Ints[i]).UTC().Format("2006-01-02T15:04:05.999999Z")
	case schema.TimestampNTZ:
		return time.UnixMicro(v.Ints[i]).UTC().Format("2006-01-02T15:04:05.999999")
	case schema.String, schema.Binary:
		if value := v.BytesAt(i); !utf8.Valid(value) {
			return "0x" + hex.EncodeToString(value)
		}
		return string(v.BytesAt(i))
	}
	if v.Storage == Wide {
		return numtext.Decimal(v.Wide[i].BigInt().String(), v.Type.Scale)
	}
	return numtext.Decimal(strconv.FormatInt(v.Ints[i], 10), v.Type.Scale)
}

// IsNull reports whether a node outside arrays and maps is null in a row, or what holds it is.
func (n *Node) IsNull(row int) bool {
	return len(n.Leaves) == 0 || n.Leaves[0].DefAt(int(n.Leaves[0].Start(row).Entry)) < n.Def
}

// Text spells what a node outside arrays and maps holds in a row, as JSON if it is nested.
// It returns false for a null.
func (n *Node) Text(row int) (string, bool) {
	if n.IsNull(row) {
		return "", false
	}
	if !n.Type.Nested() {
		return n.Leaves[0].Text(int(n.Leaves[0].Start(row).Value)), true
	}
	at := make([]Position, len(n.Leaves))
	for i, leaf := range n.Leaves {
		at[i] = leaf.Start(row)
	}
	return string(n.appendJSON(nil, at, false)), true
}

// AppendSparse spells a struct as JSON at the given place in each of its leaves, and moves those on. As the Delta
// log does, it leaves out the members that are null, and those that are no finite number or lie outside the calendar.
func (n *Node) AppendSparse(out []byte, at []Position) []byte { return n.appendJSON(out, at, true) }

// appendJSON spells the node at the given place in each of its leaves, and moves those on.
func (n *Node) appendJSON(out []byte, at []Position, sparse bool) []byte {
	if len(at) == 0 {
		return append(out, "null"...)
	}
	first := n.Leaves[0]
	def := first.DefAt(int(at[0].Entry))
	switch {
	case def < n.Def:
		return skip(append(out, "null"...), at)
	case n.Type.Kind == schema.Struct:
		out = append(out, '{')
		empty := len(out)
		for _, member := range n.Children {
			own := at[:len(member.Leaves)]
			at = at[len(own):]
			if sparse && member.skipAbsent(own) {
				continue
			}
			if len(out) > empty {
				out = append(out, ',')
			}
			out = member.appendJSON(append(AppendQuoted(out, member.Name), ':'), own, sparse)
		}
		return append(out, '}')
	case n.Type.Kind == schema.Array && def == n.Def:
		return skip(append(out, "[]"...), at)
	case n.Type.Kind == schema.Array:
		return append(n.appendEntries(append(out, '['), at, sparse), ']')
	case n.Type.Kind == schema.Map && def == n.Def:
		return skip(append(out, "{}"...), at)
	case n.Type.Kind == schema.Map:
		return append(n.appendEntries(append(out, '{'), at, sparse), '}')
	}
	out = first.AppendJSON(out, int(at[0].Value))
	at[0].Value++
	return skip(out, at)
}

func (n *Node) appendEntries(out []byte, at []Position, sparse bool) []byte {
	for {
		value := n.Children[len(n.Children)-1]
		keys := len(at) - len(value.Leaves)
		if n.Type.Kind == schema.Map {
			key := n.Children[0].appendJSON(nil, at[:keys], sparse)
			if key[0] != '"' {
				key = AppendQuoted(nil, string(key))
			}
			out = append(append(out, key...), ':')
		}
		out = value.appendJSON(out, at[keys:], sparse)
		if reps := n.Leaves[0].Rep; int(at[0].Entry) == len(reps) || reps[at[0].Entry] <= n.Rep {
			return out
		}
		out = append(out, ',')
	}
}

// skipAbsent moves past the node if AppendSparse leaves it out.
func (n *Node) skipAbsent(at []Position) bool {
	switch v, i := n.Leaves[0], at[0].Value; {
	case v.DefAt(int(at[0].Entry)) < n.Def:
	case n.Type.Temporal() && !InCalendar(n.Type.Kind, v.Ints[i]), StorageOf(n.Type) == Floats && !finite(v.Floats[i]):
		at[0].Value++
	default:
		return false
	}
	skip(nil, at)
	return true
}

func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func skip(out []byte, at []Position) []byte {
	for i := range at {
		at[i].Entry++
	}
	return out
}

// AppendJSON spells the i-th value as a JSON number, boolean or string.
func (v *Vector) AppendJSON(out []byte, i int) []byte {
	if v.Storage == Bytes || v.Type.Temporal() || v.Storage == Floats && !finite(v.Floats[i]) {
		return AppendQuoted(out, v.Text(i))
	}
	return append(out, v.Text(i)...)
}

// AppendQuoted spells text as a JSON string.
func AppendQuoted(out []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(out, '"'), text...), '"')
	}
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Neither a string nor a Builder can fail.
	return append(out, strings.TrimSuffix(quoted.String(), "\n")...)
}

// PartitionText spells the i-th value as the log has a partition's.
func (v *Vector) PartitionText(i int) string {
	switch v.Type.Kind {
	case schema.Timestamp:
		return time.UnixMicro(v.Ints[i]).UTC().Format("2006-01-02T15:04:05.000000Z")
	case schema.TimestampNTZ:
		return time.UnixMicro(v.Ints[i]).UTC().Format("2006-01-02 15:04:05.000000")
	default:
		return v.Text(i)
	}
}

// InCalendar reports whether a date or a timestamp lies in the years 1 to 9999, which are all that
// the log can spell.
func InCalendar(kind schema.Kind, value int64) bool {
	const firstDay, endDay, microsecondsInDay = -719162, 2932897, 24 * 60 * 60 * 1_000_000
	if kind == schema.Date {
		return value >= firstDay && value < endDay
	}
	return value >= firstDay*microsecondsInDay && value < endDay*microsecondsInDay
}
