package datafile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/lakedrop/lakedrop/shared/column"
)

func TestAStrideGivesSnappy(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		levels, count, bits := random.IntN(300), 1+random.IntN(600), random.IntN(65)
		s := stride{width: 8, low: 1 + random.IntN(4), steady: random.IntN(2) == 0}
		if random.IntN(2) == 0 {
			s = stride{width: 9 + random.IntN(8), bigEndian: true}
			s.low, s.last = 1+random.IntN(min(7, s.width-minCopy)), random.IntN(2)
		}
		body, base := make([]byte, levels), random.Uint64()*uint64(random.IntN(2))
		for range count {
			number := base ^ random.Uint64()>>(64-random.IntN(bits+1))
			if s.bigEndian {
				body = binary.BigEndian.AppendUint64(append(body, bytes.Repeat([]byte{byte(-random.IntN(2))}, s.width-8)...), number)
			} else {
				body = binary.LittleEndian.AppendUint64(body, number)
			}
		}
		if unpacked, err := snappy.DecodeStrict(nil, s.snappy(nil, slices.Clip(body), count)); err != nil || !bytes.Equal(unpacked, body) {
			t.Fatalf("%d values of %d bits after %d bytes do not come back by %+v: %v", count, bits, levels, s, err)
		}
	}
}

func TestLengthSnappyIsSnappyOrNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		count, size, odd := random.IntN(100), random.IntN(70), random.IntN(200)
		body := make([]byte, random.IntN(300))
		for i := range count {
			text := make([]byte, size, size+1)
			if i == odd {
				text = append(text, 0)
			}
			for at := range text {
				text[at] = byte(random.IntN(256))
			}
			body = append(binary.LittleEndian.AppendUint32(body, uint32(len(text))), text...)
		}
		packed := lengthSnappy(nil, body, count, size)
		if packed == nil {
			if count >= 2 && size >= 1 && size <= longestShort && odd >= count {
				t.Fatalf("gave up on %d strings of %d bytes", count, size)
			}
			continue
		}
		if unpacked, err := snappy.DecodeStrict(nil, packed); err != nil || !bytes.Equal(unpacked, body) {
			t.Fatalf("%d strings of %d bytes do not come back: %v", count, size, err)
		}
	}
}

func TestAPageTakesAShortcutOnlyWhereThatCostsLittle(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for want, next := range map[shortcut]func(i int) uint64{
		bare:     func(int) uint64 { return random.Uint64() },
		byStride: func(int) uint64 { return random.Uint64N(1 << 20) },
		// Each value comes again, which only a search finds.
		noShortcut: func(i int) uint64 { return rand.New(rand.NewPCG(uint64(i%3000), 0)).Uint64() },
	} {
		e, l := newEncoder(codec{id: codecSnappy}), &leaf{physical: typeInt64}
		for _, count := range []int{5000, 128, 8192, 8193, 20_000} {
			e.body = e.body[:0]
			for i := range count {
				e.body = binary.LittleEndian.AppendUint64(e.body, next(i))
			}
			if unpacked, err := snappy.DecodeStrict(nil, e.compressPage(l, false, &column.Vector{Ints: make([]int64, count)})); err != nil || !bytes.Equal(unpacked, e.body) {
				t.Fatalf("shortcut %d: %d values do not come back: %v", want, count, err)
			}
			// Which full search is the quicker depends on the processor.
			if got := e.trialOf(&leaf{}, false).shortcut; got != want && (got != byReference || want != noShortcut) {
				t.Errorf("%d values took shortcut %d, want %d", count, got, want)
			}
		}
	}
}

func TestASearchThatFindsFarLessIsNotTakenHoweverQuick(t *testing.T) {
	random, e := rand.New(rand.NewPCG(5, 6)), newEncoder(codec{id: codecSnappy})
	for range 4000 {
		e.body = fmt.Appendf(e.body, "%020d", random.Uint64())
	}
	reference := e.take(trial{shortcut: byReference}, nil)
	if unpacked, err := snappy.DecodeStrict(nil, reference); err != nil || !bytes.Equal(unpacked, e.body) {
		t.Fatalf("the page does not come back: %v", err)
	}
	size := len(reference)
	for _, c := range []struct {
		usualSize int
		usualTime time.Duration
		want      shortcut
	}{{size, 0, noShortcut}, {size, time.Hour, byReference}, {size * 5 / 4, 0, byReference}, {size * 3 / 4, time.Hour, noShortcut}} {
		if got := e.betterSearch(c.usualSize, c.usualTime); got != c.want {
			t.Errorf("%+v beside %d bytes: got %d", c, size, got)
		}
	}
}
