package debezium

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/internal/input"
	"github.com/lakedrop/lakedrop/shared/question"
)

// Without a schema, a date is a count of days and a decimal is base64. This file keeps those from becoming a long and a string unasked.

// evidence counts a column's values.
type evidence struct {
	values int64
	// base64 counts those that could be, and padded those of them that plainly are.
	base64, padded int64
	// counts are whole numbers of over three digits, and instants those that, in some unit, are a time over three years from 1970.
	wholes, counts, instants int64
	selfScaled               int64
	// days are those that, as a count of days, are a date from 1870 to 2106, or the first or the last that a database has.
	days int64
}

// see does nothing to nil.
func (e *evidence) see(text []byte) {
	if e == nil {
		return
	}
	e.values++
	switch inner := bare(text); text[0] {
	case '"':
		body := bytes.TrimRight(inner, "=")
		if e.base64 == e.values-1 && len(inner)%4 == 0 && len(inner)-len(body) <= 2 && !slices.ContainsFunc(body, func(c byte) bool { return c|0x20-'a' >= 26 && c-'0' > 9 && c != '+' && c != '/' }) {
			e.base64++
			// Three bytes have no padding. As an amount, they start with a small one.
			if len(body) < len(inner) || len(inner) == 4 && inner[0] == 'A' && !bytes.Equal(inner[1:], bytes.ToLower(inner[1:])) && !bytes.Equal(inner, bytes.ToUpper(inner)) {
				e.padded++
			}
		}
	case '{':
		if bytes.Contains(text, []byte(`"scale"`)) && bytes.Contains(text, []byte(`"value"`)) && bytes.Count(text, []byte(":")) == 2 {
			e.selfScaled++
		}
	default:
		n, ok := number(bytes.TrimPrefix(text, []byte("-")))
		if !ok {
			return
		}
		if e.wholes++; n >= 1000 {
			e.counts++
		}
		// SQL Server's start in 1753, and MySQL's in 1000.
		if n < 36525 || text[0] != '-' && n < 50000 || slices.Contains([]string{"-79257", "-354285", "-719162", "2932896"}, string(inner)) {
			e.days++
		}
		if n >= 1e11 {
			e.instants++
		}
	}
}

// doubt asks about the inferred columns that look like something else.
func (r *Reader) doubt(found []input.Found) {
	var (
		timeName   = regexp.MustCompile(`(date|time|timestamp|(^|_)(day|dob|birthday|born|dt|ts|at|on|created|updated|modified|deleted|since|until|due|expires|expiry|from|to))$|^(date|time)_`)
		amountName = regexp.MustCompile(`(^|_)(amount|price|total|cost|balance|salary|fee|tax|rate|discount|weight)(_|$)`)
		countName  = regexp.MustCompile(`(^|_)(id|no|number|key|code|bytes|size|phone|ean|gtin)$`)
		sizeName   = regexp.MustCompile(`(^|_)(quantity|qty|count|num|cents|score|points|zip|zipcode|postcode|port|version|year)(_|$)`)
	)
	var doubts []string
	for i, f := range found {
		var all evidence
		for _, o := range r.openers {
			for _, field := range o.untyped.fields {
				if e := field.evidence; field.name == f.Name && e != nil {
					all = evidence{all.values + e.values, all.base64 + e.base64, all.padded + e.padded, all.wholes + e.wholes, all.counts + e.counts, all.instants + e.instants, all.selfScaled + e.selfScaled, all.days + e.days}
				}
			}
		}
		switch name := input.Snake(f.Name, i); {
		case all.values == 0:
		case all.selfScaled == all.values, all.base64 == all.values && (all.padded > 0 || amountName.MatchString(name) && !f.Type.Numeric()):
			doubts = append(doubts, input.Quote(f.Name)+" looks like a decimal or bytes in base64")
		case all.wholes == all.values && all.counts > 0 && timeName.MatchString(name), all.wholes == all.values && 2*all.instants >= all.values && !countName.MatchString(name),
			all.days == all.values && all.counts > 0 && !countName.MatchString(name) && !amountName.MatchString(name) && !sizeName.MatchString(name):
			doubts = append(doubts, input.Quote(f.Name)+" looks like a date or a time as a count")
		}
	}
	if len(doubts) == 0 || r.decided.Has(question.Format) {
		return
	}
	r.doubts = []*question.Question{question.Ask(question.Format, "the events have no schema, and "+strings.Join(doubts, ", and "),
		question.Answer{If: "that is so", Do: fmt.Sprintf("declare the columns, with format: epoch_days, epoch_millis or epoch_micros for a date or a time, "+
			"and format: %s and the source's scale for a decimal; or turn on the converter's schemas.enable", config.Base64Format)},
		question.Accept("they are to be stored as they are", question.Format))}
}
