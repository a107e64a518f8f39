package main

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"strconv"
	"time"
)

// spelling is how a sender writes values. The zero value is RFC 4180 with ISO 8601, in UTF-8.
// Each peer is told all of it; lakedrop only what it cannot find by itself.
type spelling struct {
	Delimiter string `json:"delimiter"`
	// Quoting is empty for quotes where they are needed, or one of the constants below.
	Quoting      string `json:"quoting"`
	CRLF         bool   `json:"-"`
	DecimalComma bool   `json:"decimal_comma"`
	// Date and Time are the strftime formats of dateLayout and timeLayout.
	Date                   string `json:"date"`
	Time                   string `json:"time"`
	dateLayout, timeLayout string
	Encoding               string `json:"encoding"`
}

const unquoted, escaped, allQuoted = "unquoted", "escaped", "all"

var (
	isoMicros = spelling{Time: "%Y-%m-%dT%H:%M:%S.%f", timeLayout: "2006-01-02T15:04:05.000000"}
	european  = spelling{Delimiter: ";", DecimalComma: true, Date: "%d.%m.%Y", dateLayout: "02.01.2006", Time: "%d.%m.%Y %H:%M:%S", timeLayout: "02.01.2006 15:04:05"}
	american  = spelling{Date: "%m/%d/%Y", dateLayout: "1/2/2006", Time: "%m/%d/%Y %I:%M:%S %p", timeLayout: "1/2/2006 3:04:05 PM"}
	offsets   = spelling{Time: "%Y-%m-%dT%H:%M:%S.%f%z", timeLayout: "2006-01-02T15:04:05.000000-07:00"}
)

func (s spelling) with(change func(*spelling)) spelling {
	change(&s)
	return s
}

func (s spelling) delimiter() byte { return cmp.Or(s.Delimiter, ",")[0] }

// settings are the keys under format that lakedrop needs.
func (s spelling) settings() string {
	if s.Encoding != "" {
		return "encoding: " + s.Encoding
	}
	return map[string]string{unquoted: "quote: none", escaped: "escape: backslash"}[s.Quoting]
}

// marked gives a maker of numbers the sender's decimal mark.
func (s spelling) marked(number maker) maker {
	return func(out []byte, r *rand.Rand, row int) []byte {
		start := len(out)
		out = number(out, r, row)
		if at := bytes.IndexByte(out[start:], '.'); s.DecimalComma && at >= 0 {
			out[start+at] = ','
		}
		return out
	}
}

// double has all the digits that it takes to give the number back, which are up to 17.
func (s spelling) double(least, most float64) maker {
	return s.marked(func(out []byte, r *rand.Rand, _ int) []byte {
		return strconv.AppendFloat(out, least+r.Float64()*(most-least), 'f', -1, 64)
	})
}

func (s spelling) date() maker { return moment(cmp.Or(s.dateLayout, time.DateOnly)) }

// instant moves on by about a second with each row, as in a log. It has one of a few offsets, if the layout shows any.
func (s spelling) instant() maker {
	first := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	zones := []*time.Location{time.UTC}
	if s.timeLayout == offsets.timeLayout {
		zones = append(zones, time.FixedZone("", 3600), time.FixedZone("", -8*3600), time.FixedZone("", 19800))
	}
	return func(out []byte, r *rand.Rand, row int) []byte {
		at := first.Add(time.Duration(row)*time.Second + time.Duration(r.Int64N(int64(time.Minute))))
		return at.In(zones[r.IntN(len(zones))]).AppendFormat(out, s.timeLayout)
	}
}
