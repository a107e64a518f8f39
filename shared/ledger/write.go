package ledger

import (
	"cmp"
	"math/big"
	"strings"
	"time"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/filename"
)

// Action is what an operator asked of a file that had been through before, other than a replay.
type Action string

// The actions. Each is an attempt of the file, so that it takes its turn with replays, and the timer finishes it.
const (
	Undo    Action = "undo"
	Reload  Action = "reload"
	Dismiss Action = "dismiss"
)

// The outcomes of actions.
const (
	Undone    Outcome = "undone"
	Dismissed Outcome = "dismissed"
)

// LoadedNoMore reports whether the attempt read the rest of a partial file, and rejected all of it again.
func (r *Record) LoadedNoMore() bool {
	return r.Load != nil && r.Load.Only != "" && r.RowsRead > 0 && r.RowsRejected == r.RowsRead
}

// Void reports whether the attempt says nothing about the file's rows, which stay as the attempts before left them.
func (e Entry) Void() bool {
	return e.Outcome == Superseded || e.Action != "" && (e.Outcome == Reject || e.Outcome == Skipped || e.Outcome == Duplicate)
}

// Write is the part of a Load whose effect depends on the order of the flow's files.
type Write struct {
	// Setting is a hash of the settings that the file was read under. Under others it is read again.
	Setting string `json:"setting"`
	// Group names the files that can take each other's place.
	Group string `json:"group"`
	Order Order  `json:"order"`
	// Scopes counts the file's good rows in each part of the table that it replaces: a partition, or all of its group.
	Scopes map[string]int64 `json:"scopes,omitempty"`
}

// Order is a file's place among those of its flow.
type Order struct {
	// By names the order_by column, if there is one, and Value is the file's value in it.
	By      string `json:"by,omitempty"`
	Value   string `json:"value,omitempty"`
	Numeric bool   `json:"numeric,omitempty"`

	Modified time.Time `json:"modified"`
	Path     string    `json:"path"`
	// Seen is when the file was first read.
	Seen time.Time `json:"seen"`
}

// Compare is negative if o is older than p. Values count only if they are of the same column. A date in the name is there whatever the setting was.
func (o Order) Compare(p Order) int {
	byValue := 0
	if o.By == config.FileDate || p.By == config.FileDate {
		byValue = filename.Date(o.Path).Compare(filename.Date(p.Path))
	} else if o.By != "" && o.By == p.By {
		byValue = compareValues(o.Value, p.Value, o.Numeric && p.Numeric)
	}
	return cmp.Or(byValue, o.Modified.Compare(p.Modified), compareNatural(o.Path, p.Path), o.Seen.Compare(p.Seen))
}

// Contradicts reports whether two paths differ only in their dates, and those give the other order.
func (o Order) Contradicts(p Order) bool {
	return filename.Date(o.Path).Contradicts(filename.Date(p.Path), o.Compare(p))
}

func compareValues(a, b string, numeric bool) int {
	if numeric {
		x, isX := new(big.Rat).SetString(a)
		y, isY := new(big.Rat).SetString(b)
		if isX && isY {
			return x.Cmp(y)
		}
	}
	x, errX := time.Parse(time.RFC3339Nano, a)
	y, errY := time.Parse(time.RFC3339Nano, b)
	if errX == nil && errY == nil {
		return x.Compare(y)
	}
	return compareNatural(a, b)
}

// compareNatural compares runs of digits as numbers, so that v2 comes before v10.
func compareNatural(a, b string) int {
	const digits = "0123456789"
	for x, y := a, b; ; {
		restX, restY := strings.TrimLeft(x, digits), strings.TrimLeft(y, digits)
		switch {
		case x == "" || y == "":
			return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(a, b))
		case len(restX) < len(x) && len(restY) < len(y):
			m, n := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
			if order := cmp.Or(cmp.Compare(len(m), len(n)), strings.Compare(m, n)); order != 0 {
				return order
			}
			x, y = restX, restY
		case x[0] != y[0]:
			return cmp.Compare(x[0], y[0])
		default:
			x, y = x[1:], y[1:]
		}
	}
}
