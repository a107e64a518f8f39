package sheet

import (
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lakedrop/lakedrop/shared/convert/internal/unpack"
	"github.com/lakedrop/lakedrop/shared/internal/input"
)

const (
	// textsInMemory is the most bytes of texts that stay in memory. They do so in blocks, which never have to move.
	textsInMemory, blockSize = 48 << 20, 1 << 20
	// The others are read back through a cache. Sheets mostly use their texts in order.
	pageSize, cachedPages = 4 << 10, 1 << 10
)

// Texts are those that a workbook's cells refer to by number. All are added before the first is read.
type Texts struct {
	// ends are offsets in the blocks, and then the spool, as one.
	ends   []uint32
	size   int
	blocks [][]byte
	spool  unpack.Spool
	pages  []page
}

type page struct {
	number int
	data   []byte
}

// Add gives a text the next number.
func (t *Texts) Add(text []byte) error {
	if len(t.ends) == maxTexts || t.size+len(text) > MaxTextsSize {
		return input.Refuse("the workbook is past the limit of %d different texts, or %d MiB of them: %s", maxTexts, MaxTextsSize>>20, Split)
	}
	for len(text) > 0 && t.size < textsInMemory {
		if t.size == 0 {
			t.blocks = append(t.blocks, nil) // That of a small workbook stays small.
		} else if t.size%blockSize == 0 {
			t.blocks = append(t.blocks, make([]byte, 0, blockSize))
		}
		n, block := min(len(text), blockSize-t.size%blockSize), &t.blocks[len(t.blocks)-1]
		*block, text, t.size = append(*block, text[:n]...), text[n:], t.size+n
	}
	t.size += len(text)
	t.ends = append(t.ends, uint32(t.size))
	_, err := t.spool.Write(text)
	return err
}

// Close frees the temporary file, if there is one.
func (t *Texts) Close() { t.spool.Close() }

func (t *Texts) appendText(to []byte, number int) ([]byte, error) {
	at, end := 0, int(t.ends[number])
	if number > 0 {
		at = int(t.ends[number-1])
	}
	for at < end {
		var piece []byte
		if at < textsInMemory {
			piece = t.blocks[at/blockSize][at%blockSize:]
		} else {
			page, err := t.page((at - textsInMemory) / pageSize)
			if err != nil {
				return to, err
			}
			piece = page[at%pageSize:]
		}
		piece = piece[:min(len(piece), end-at)]
		to, at = append(to, piece...), at+len(piece)
	}
	return to, nil
}

func (t *Texts) page(number int) ([]byte, error) {
	if t.pages == nil {
		t.pages = make([]page, cachedPages)
	}
	p := &t.pages[number%cachedPages]
	if p.data == nil || p.number != number {
		offset := int64(number) * pageSize
		data := slices.Grow(p.data[:0], pageSize)[:min(pageSize, t.spool.Size()-offset)]
		p.data = nil
		if _, err := t.spool.ReadAt(data, offset); err != nil {
			return nil, fmt.Errorf("read a workbook's texts from temporary disk: %w", err)
		}
		p.number, p.data = number, data
	}
	return p.data, nil
}

// AppendUTF16 adds text as UTF-8. Half a pair is no character, and stays as a workbook's XML would spell it.
func AppendUTF16(to []byte, units []uint16) []byte {
	for i := 0; i < len(units); i++ {
		r := rune(units[i])
		if !utf16.IsSurrogate(r) {
			to = utf8.AppendRune(to, r)
		} else if i+1 < len(units) && utf16.DecodeRune(r, rune(units[i+1])) != utf8.RuneError {
			i++
			to = utf8.AppendRune(to, utf16.DecodeRune(r, rune(units[i])))
		} else {
			to = fmt.Appendf(to, "_x%04X_", r)
		}
	}
	return to
}
