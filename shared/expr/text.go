package expr

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"hash"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/lakedrop/lakedrop/shared/schema"
)

// This file has the functions of text. They count characters, not bytes.

var space = []byte(" ")

func recase(to func(language.Tag, ...cases.Option) cases.Caser) kernel {
	return func(c *cell) problem { return c.write(to(language.Und).Bytes(c.text(0))) }
}

func initcap(c *cell) problem {
	before := ' '
	for _, r := range cases.Lower(language.Und).String(string(c.text(0))) {
		if before == ' ' {
			r = unicode.ToTitle(r)
		}
		c.out.Bytes, before = utf8.AppendRune(c.out.Bytes, r), r
	}
	return fine
}

// trimming takes the characters first if it is given any, and then the text.
func trimming(cut func([]byte, string) []byte) kernel {
	return func(c *cell) problem {
		if len(c.args) == 1 {
			return c.write(cut(c.text(0), " "))
		}
		return c.write(cut(c.text(1), string(c.text(0))))
	}
}

// after gives the place in bytes after so many characters.
func after(text []byte, characters int64) (at int) {
	for ; characters > 0 && at < len(text); characters-- {
		for at++; at < len(text) && !utf8.RuneStart(text[at]); at++ {
		}
	}
	return at
}

func length(text []byte) int64 { return int64(utf8.RuneCount(text)) }

// count is an argument that counts characters, held to where sums of it cannot overflow.
func (c *cell) count(k int, otherwise int64) int64 {
	return min(max(c.intOr(k, otherwise), -1<<31), 1<<31)
}

func substring(c *cell) problem {
	text, start := c.text(0), c.count(1, 0)
	if start < 0 {
		start += length(text)
	} else {
		start = max(start-1, 0)
	}
	size := c.count(2, 1<<31) + min(start, 0)
	text = text[after(text, start):]
	return c.write(text[:after(text, size)])
}

func leftPart(c *cell) problem { return c.write(c.text(0)[:after(c.text(0), c.int(1))]) }

func rightPart(c *cell) problem {
	return c.write(c.text(0)[after(c.text(0), length(c.text(0))-c.count(1, 0)):])
}

// joining is concat, or with a separator in front concat_ws, which passes over nulls.
func joining(separated bool) function {
	first := int(truthOf(separated))
	return function{least: 1, most: many, bind: func(b *binder, args []term) (_ term, err error) {
		for i := range args {
			if args[i], err = b.argument(args[i], schema.String); err != nil {
				return nil, err
			}
		}
		return b.fold(&call{t: of(schema.String), args: args, takesNulls: true, kernel: func(c *cell) problem {
			start, parts := len(c.out.Bytes), 0
			for k := range c.args {
				switch {
				case c.isNull(k) && (k == 0 || !separated):
					return null
				case c.isNull(k) || k < first:
					continue
				case separated && parts > 0:
					c.write(c.text(0))
				}
				c.write(c.text(k))
				parts++
				if !c.fits(int64(len(c.out.Bytes) - start)) {
					return tooLong
				}
			}
			return fine
		}}), nil
	}}
}

func replace(c *cell) problem {
	text, old, with := c.text(0), c.text(1), c.textOr(2, nil)
	if len(old) == 0 {
		return c.write(text)
	}
	if len(with) > len(old) && !c.fits(int64(len(text))+int64(bytes.Count(text, old))*int64(len(with)-len(old))) {
		return tooLong
	}
	for {
		before, rest, found := bytes.Cut(text, old)
		c.write(before)
		if !found {
			return fine
		}
		c.write(with)
		text = rest
	}
}

func translate(c *cell) problem {
	from, to := c.text(1), c.text(2)
	for text := c.text(0); len(text) > 0; {
		letter := text[:after(text, 1)]
		text = text[len(letter):]
		if at := bytes.Index(from, letter); at >= 0 {
			letter = to[after(to, length(from[:at])):]
			letter = letter[:after(letter, 1)]
		}
		c.write(letter)
	}
	return fine
}

func padding(inFront bool) kernel {
	return func(c *cell) problem {
		text, size, pad := c.text(0), c.count(1, 0), c.textOr(2, space)
		lacking := size - length(text)
		switch {
		case lacking <= 0 || len(pad) == 0:
			return c.write(text[:after(text, size)])
		case !c.fits(size):
			return tooLong
		case !inFront:
			c.write(text)
		}
		for ; lacking > 0; lacking -= length(pad) {
			c.write(pad[:after(pad, lacking)])
		}
		if inFront {
			c.write(text)
		}
		return fine
	}
}

func repeat(c *cell) problem {
	text, n := c.text(0), max(c.count(1, 0), 0)
	if !c.fits(n * int64(len(text))) {
		return tooLong
	}
	return c.write(bytes.Repeat(text, int(min(n, 1<<30))))
}

func reverse(c *cell) problem {
	letters := bytes.Runes(c.text(0))
	slices.Reverse(letters)
	return c.write([]byte(string(letters)))
}

// locate counts from 1, and gives 0 for what is not there.
func locate(part, text []byte, from int64) int64 {
	start := after(text, from-1)
	switch at := bytes.Index(text[start:], part); {
	case from < 1 || at < 0:
		return 0
	case len(part) == 0:
		return 1
	default:
		return length(text[:start+at]) + 1
	}
}

func splitPart(c *cell) problem {
	text, mark, n := c.text(0), c.text(1), c.count(2, 0)
	parts := int64(1)
	if len(mark) > 0 {
		parts += int64(bytes.Count(text, mark))
	}
	switch {
	case n == 0:
		return badArgument
	case max(n, -n) > parts:
		return fine
	case parts == 1:
		return c.write(text)
	case n < 0:
		n += parts + 1
	}
	var part []byte
	for ; n > 0; n-- {
		part, text, _ = bytes.Cut(text, mark)
	}
	return c.write(part)
}

func substringIndex(c *cell) problem {
	text, mark, n := c.text(0), c.text(1), c.count(2, 0)
	if len(mark) == 0 || n == 0 {
		return fine
	}
	end, start := -1, len(text)-len(mark)+1
	for range max(n, -n) {
		if n > 0 {
			at := bytes.Index(text[end+1:], mark)
			end += at + 1
			if at < 0 {
				return c.write(text)
			}
		} else if start = bytes.LastIndex(text[:start+len(mark)-1], mark); start < 0 {
			return c.write(text)
		}
	}
	if n > 0 {
		return c.write(text[:end])
	}
	return c.write(text[start+len(mark):])
}

func digest(algorithm func() hash.Hash) kernel {
	return func(c *cell) problem {
		h := algorithm()
		h.Write(c.text(0))
		c.out.Bytes = hex.AppendEncode(c.out.Bytes, h.Sum(nil))
		return fine
	}
}

func bindSHA2(b *binder, args []term) (term, error) {
	if c, is := args[1].(constant); is && isInteger(c.typ()) && c.value.Values() > 0 {
		sizes := map[int64]func() hash.Hash{0: sha256.New, 224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New}
		if algorithm := sizes[c.value.Ints[0]]; algorithm != nil {
			return simple(schema.String, digest(algorithm), 1, schema.String).bind(b, args[:1])
		}
	}
	return nil, errors.New("takes 224, 256, 384 or 512 after the text")
}
