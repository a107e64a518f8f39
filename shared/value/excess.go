package value

import "github.com/lakedrop/lakedrop/shared/schema"

// Excess is what a column would need, to take the numbers of a file that it cannot hold.
type Excess struct {
	// Whole and Scale are their most digits before and after the point.
	Whole, Scale int
	// Beyond means that some number has a double, and no decimal.
	Beyond bool
}

// With gives the needs of both.
func (e Excess) With(other Excess) Excess {
	return Excess{max(e.Whole, other.Whole), max(e.Scale, other.Scale), e.Beyond || other.Beyond}
}

// noteExcess passes on what the number that has just been read needs.
func (p *Parser) noteExcess() {
	// No double is further from the point.
	const doubleRange = 324
	c, n := p.dialect.seen, &p.number
	if c == nil || !p.typ.Numeric() {
		return
	}
	need := Excess{Whole: max(n.wholeDigits(), 0), Scale: max(-n.exponent, 0)}
	if need.Whole+need.Scale > maxDigits {
		need = Excess{Beyond: len(n.digits) > 0 && max(need.Whole, need.Scale) <= doubleRange && n.survivesDouble()}
	}
	if need = need.With(p.excess); need == p.excess {
		return
	}
	p.excess = need
	c.file.mutex.Lock()
	defer c.file.mutex.Unlock()
	c.excess = c.excess.With(need)
}

// Excesses adds those of a file's pass, by the path of each column or member, to what others have shown.
func (d *Dialect) Excesses(all map[string]Excess) {
	for _, c := range d.file.columns {
		if c.excess != (Excess{}) {
			all[c.name] = all[c.name].With(c.excess)
		}
	}
}

// Wider lists the types that take the numbers, the best first. Not each holds all that t can.
// guessed says that a double would reject what it has to round.
func (e Excess) Wider(t schema.Type, guessed bool) (types []schema.Type) {
	decimal := func(precision, scale int) {
		if e.Whole+scale <= maxDigits {
			types = append(types, schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale})
		}
	}
	scale, whole := max(e.Scale, t.Scale), max(e.Whole, t.WholeDigits())
	switch {
	case t.Kind == schema.Float:
		return []schema.Type{{Kind: schema.Double}}
	case e.Whole+e.Scale == 0:
		if e.Beyond && guessed && t.Kind != schema.Double {
			types = append(types, schema.Type{Kind: schema.Double})
		}
	case t.Kind == schema.Double:
		decimal(maxDigits, max(e.Scale, min(wordDigits, maxDigits-e.Whole)))
	case t.Kind == schema.Decimal && t.Precision < maxDigits && whole+scale <= maxDigits:
		// Up to 18 digits take no more room than fewer, and save the next rewrite.
		decimal(max(whole+scale, wordDigits), scale)
	default:
		if t.Kind != schema.Decimal && t.Kind != schema.Long && scale == 0 && e.Whole <= wordDigits {
			return []schema.Type{{Kind: schema.Long}}
		}
		if scale > t.Scale {
			// As in inference, some places are to spare.
			decimal(maxDigits, max(scale, min(max(scale+spareScale, leastScale), scale+(maxDigits-e.Whole-scale)/2)))
		}
		decimal(maxDigits, scale)
		if e.Whole+scale > maxDigits {
			decimal(maxDigits, max(e.Scale, maxDigits-e.Whole))
		}
	}
	return types
}

// Roomier gives the type that would take a value which has the problem in a column of type t. There is none
// if the value is damaged, or a setting would read it.
func (p Problem) Roomier(t schema.Type) (_ schema.Type, found bool) {
	switch p {
	case hasTime:
		return schema.Type{Kind: schema.Timestamp}, t.Kind == schema.Date
	case notNumber, notBoolean, notDate, notTime, looksLikeCode, otherWords, bareDigits, needsUnit:
		return schema.Type{Kind: schema.String}, true
	}
	return t, false
}
