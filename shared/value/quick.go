package value

import (
	"encoding/binary"
	"math/bits"
)

// This file reads the commonest spellings, eight bytes at a time. Whatever it declines goes to the
// full parsers, which must agree with it on whatever it accepts. A value is usually a slice of a
// larger buffer, so a word may reach past its length, though never past its capacity.

const (
	ones  = 0x0101010101010101
	zeros = '0' * ones
)

// word loads the eight bytes from text[at], of which those past the text's end are arbitrary.
func word(text []byte, at int) uint64 {
	if at+8 <= cap(text) {
		return binary.LittleEndian.Uint64(text[at : at+8])
	}
	var w uint64
	for i, c := range text[at:] {
		w |= uint64(c) << (8 * i)
	}
	return w
}

// notDigits takes a word from which '0' has been xored, and sets the top bit of the first byte
// that was no digit, and of none before it.
func notDigits(w uint64) uint64 { return (w + 0x76*ones | w) & (0x80 * ones) }

// eightDigits adds up a word of digit values, the first being the most significant.
func eightDigits(w uint64) uint64 {
	w = (w * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	w = (w * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}

// digitRun appends to sum the digits from text[at], and says where they end. The sum may wrap.
func digitRun(text []byte, at int, sum uint64) (uint64, int) {
	for {
		w := word(text, at) ^ zeros
		count := min(bits.TrailingZeros64(notDigits(w))/8, len(text)-at)
		sum = sum*powers[count&15] + eightDigits(w<<(uint(64-8*count)))
		if at += count; count < 8 || at == len(text) {
			return sum, at
		}
	}
}

// quickInteger reads an optional minus and up to 18 digits.
func quickInteger(text []byte) (int64, bool) {
	if len(text) == 0 {
		return 0, false
	}
	start := 0
	if text[0] == '-' {
		start = 1
	}
	sum, end := digitRun(text, start, 0)
	sign := -int64(start)
	return int64(sum) ^ sign - sign, end == len(text) && uint(end-start-1) < wordDigits
}

// quickFixed reads an optional minus and up to 19 digits, with places of them after the point.
func quickFixed(text []byte, point byte) (sum uint64, places int, negative, ok bool) {
	if len(text) == 0 {
		return 0, 0, false, false
	}
	start := 0
	if text[0] == '-' {
		start = 1
	}
	sum, end := digitRun(text, start, 0)
	count := end - start
	if end < len(text) && text[end] == point {
		first := end + 1
		sum, end = digitRun(text, first, sum)
		places = end - first
	}
	return sum, places, start == 1, end == len(text) && uint(count+places-1) <= wordDigits
}

// quickScientific is quickFixed for a number that may end as 1.5e-07 does. Its places may be negative.
func quickScientific(text []byte, point byte) (sum uint64, places int, negative, ok bool) {
	mantissa, exponent := splitExponent(text, Span{End: uint32(len(text))})
	sum, places, negative, ok = quickFixed(text[:mantissa.End], point)
	return sum, places - int(exponent), negative, ok
}

// quickDate reads the 2026-01-31 that text starts with. text has at least ten bytes.
func quickDate(text []byte) (days int64, ok bool) {
	const shape = '-'<<56 | '0'<<48 | '0'<<40 | '-'<<32 | zeros>>32
	w := binary.LittleEndian.Uint64(text) ^ shape
	tens, units := text[8]-'0', text[9]-'0'
	if notDigits(w)|w&0xff0000ff00000000 != 0 || tens > 9 || units > 9 {
		return 0, false
	}
	w = w*10 + w>>8
	year, month, day := int(w&0xff*100+w>>16&0xff), int(w>>40&0xff), int(tens*10+units)
	if days, ok = tabledDay(year, month, day); ok {
		return days, true
	}
	return dayNumber(year, month, day)
}

// quickTime reads 2026-01-31T12:30:00, or with a space, then any fraction of up to six digits and a Z.
func quickTime(text []byte) (micros int64, zulu, ok bool) {
	if len(text) < 19 || text[10] != 'T' && text[10] != ' ' {
		return 0, false, false
	}
	const shape = zeros ^ ('0'^':')<<16 ^ ('0'^':')<<40
	days, ok := quickDate(text)
	w := binary.LittleEndian.Uint64(text[11:]) ^ shape
	if !ok || notDigits(w)|w&0x0000ff0000ff0000 != 0 {
		return 0, false, false
	}
	w = w*10 + w>>8
	hour, minute, second := int64(w&0xff), int64(w>>24&0xff), int64(w>>48&0xff)
	micros = (days*secondsInDay + hour*3600 + minute*60 + second) * microsInSecond
	end := 19
	if end < len(text) && text[end] == '.' {
		var fraction uint64
		if fraction, end = digitRun(text, 20, 0); end == 20 || end > 26 {
			return 0, false, false
		}
		micros += int64(fraction * powers[26-end])
	}
	if zulu = end < len(text) && text[end] == 'Z'; zulu {
		end++
	}
	return micros, zulu, end == len(text) && hour < 24 && minute < 60 && second < 60
}

// boolean reads true, false, yes, no, 1 or 0 in any case. It looks the answer up, since which of
// them comes next cannot be predicted.
func boolean(text []byte) (int64, bool) {
	if len(text) == 0 || len(text) > len("false") {
		return 0, false
	}
	spelling := &booleans[text[0]&31]
	w := word(text, 0) & (1<<(8*len(text)) - 1)
	return spelling.value, w|spelling.fold == spelling.lower && len(text) == spelling.length
}

// booleanOrLetter also reads t, f, y and n, which only a column that is declared a boolean takes.
func booleanOrLetter(text []byte) (int64, bool) {
	if len(text) != 1 {
		return boolean(text)
	}
	spelling := &booleans[text[0]&31]
	return spelling.value, spelling.length > 0 && text[0]|byte(spelling.fold) == byte(spelling.lower)
}

type booleanSpelling struct {
	lower, fold uint64
	value       int64
	length      int
}

// booleans is indexed by the low bits of the first character, which differ.
var booleans = func() (table [32]booleanSpelling) {
	for i, text := range []string{"false", "true", "no", "yes", "0", "1"} {
		s := booleanSpelling{value: int64(i % 2), length: len(text)}
		for at, c := range []byte(text) {
			s.lower |= uint64(c) << (8 * at)
			if isLetter(c) {
				s.fold |= 0x20 << (8 * at)
			}
		}
		table[text[0]&31] = s
	}
	return table
}()
