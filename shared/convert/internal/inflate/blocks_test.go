package inflate

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"
	"strings"
	"testing"

	klauspost "github.com/klauspost/compress/gzip"
)

const plainHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03"

// fixedBlocks is a gzip file with a block of the fixed codes for each line of ASCII, as zlib writes when it is flushed often.
func fixedBlocks(lines []string) []byte {
	out, word, count := []byte(plainHeader), uint(0), 0
	put := func(value uint, n int) {
		for word, count = word|value<<count, count+n; count >= 8; word, count = word>>8, count-8 {
			out = append(out, byte(word))
		}
	}
	for _, line := range lines {
		put(0b010, 3)
		for _, c := range []byte(line) {
			put(uint(bits.Reverse8(0x30+c)), 8)
		}
		put(0, 7)
	}
	put(0b011, 3+7+7)
	all := strings.Join(lines, "")
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE([]byte(all))), uint32(len(all)))
}

func someLines(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("%d,2026-01-31,paid,%d.50\n", i, i%977))
	}
	return lines
}

func TestFixedCodesAreBuiltOnceInARow(t *testing.T) {
	lines := someLines(20_000)
	text := strings.Join(lines, "")
	// Own codes come between the fixed ones.
	agree(t, slices.Concat(fixedBlocks(lines), packed(t, []byte(text), gzip.BestSpeed), fixedBlocks(lines)))

	d := newDecoder(bytes.NewReader(fixedBlocks(lines)[len(plainHeader):]))
	defer d.Close()
	read, buffer := 0, make([]byte, 4096)
	for read < len(text)/2 {
		if n, err := d.Read(buffer); err != nil || read == 0 && n < len(buffer) {
			t.Fatalf("a read of %d bytes, and %v", n, err)
		} else if read += n; read == n {
			// This is the entry of a code that no data has, and a new build would put it right.
			d.dist[bits.Reverse8(31<<3)] = 0
		}
	}
	if d.dist[bits.Reverse8(31<<3)] != 0 {
		t.Error("the fixed codes were built again")
	}
	d.fixed = false
}

func TestAHeadersTextsMayBeOfAnyLength(t *testing.T) {
	body := fixedBlocks([]string{"id\n"})[len(plainHeader):]
	for _, length := range []int{511, 600, 3 * inSize} {
		header := []byte(plainHeader + strings.Repeat("n", length) + "\x00" + strings.Repeat("c", length) + "\x00")
		header[3] = hasName | hasComment | hasCRC
		file := append(binary.LittleEndian.AppendUint16(header, uint16(crc32.ChecksumIEEE(header))), body...)
		if got, err := unpack(NewGzipReader(bytes.NewReader(file))); string(got) != "id\n" || err != nil {
			t.Errorf("%d: got %q, and %v", length, got, err)
		}
		if _, err := NewGzipReader(bytes.NewReader(file[:length])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d, cut short: %v", length, err)
		}
		file[length] ^= 1
		if _, err := NewGzipReader(bytes.NewReader(file)); !errors.Is(err, gzip.ErrHeader) {
			t.Errorf("%d, damaged: %v", length, err)
		}
	}
}

func BenchmarkSmallBlocks(b *testing.B) {
	for shape, file := range map[string][]byte{"a line each": fixedBlocks(someLines(300_000)), "10 MB of empty ones": fixedBlocks(make([]string, 8_000_000))} {
		for name, open := range map[string]func(io.Reader) (io.ReadCloser, error){
			"ours": NewGzipReader, "klauspost": func(r io.Reader) (io.ReadCloser, error) { return klauspost.NewReader(r) },
		} {
			b.Run(shape+"/"+name, func(b *testing.B) {
				for b.Loop() {
					unpacked, err := open(bytes.NewReader(file))
					if err == nil {
						_, err = io.Copy(io.Discard, unpacked)
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
