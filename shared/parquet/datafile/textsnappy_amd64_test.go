package datafile

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

func checkTextSnappy(t *testing.T, body []byte) {
	t.Helper()
	back, err := snappy.DecodeStrict(nil, textSnappy(nil, body))
	if err != nil || !bytes.Equal(back, body) {
		t.Fatalf("%d bytes do not read back: %v", len(body), err)
	}
}

func TestTextSnappyReadsBack(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for round := range 600 {
		size := []int{r.IntN(600), r.IntN(20_000), 2*laneSize - 300 + r.IntN(600), r.IntN(5 * laneSize)}[round%4]
		// Literals of 17 before copies of four are the worst case for size.
		literal, copied := []int{0, 3, 17, 40, 70_000}[r.IntN(5)], []int{1, 12, 200}[r.IntN(3)]
		body := []byte("seed")
		for len(body) < size {
			for range max(r.IntN(literal+1), literal*(round%2)) {
				body = append(body, byte(r.Uint32()))
			}
			from := len(body) - 1 - r.IntN(min(len(body), 1<<r.IntN(17)))
			for i := range minCopy + r.IntN(copied) {
				body = append(body, body[from+i])
			}
		}
		checkTextSnappy(t, body[:size:size])
	}
}

func FuzzTextSnappy(f *testing.F) {
	f.Add([]byte("a literal of seventeen, and then a literal"), uint16(4000))
	f.Fuzz(func(t *testing.T, piece []byte, repeats uint16) {
		checkTextSnappy(t, bytes.Repeat(piece, 1+int(repeats)/(1+len(piece)/8)))
	})
}

// BenchmarkTextSnappy sets textSnappy beside the library's search, on a page of words.
func BenchmarkTextSnappy(b *testing.B) {
	words := strings.Fields("please leave the parcel at back door ring twice fragile urgent gift wrap call before delivery with neighbour after noon " +
		"not on weekends invoice to office second floor gate code is broken thank you very much order again soon size was wrong colour")
	var body []byte
	for r := rand.New(rand.NewPCG(1, 1)); len(body) < 512<<10; {
		body = append(append(body, words[r.IntN(len(words))]...), ' ')
	}
	for name, compress := range map[string]func(out, body []byte) []byte{"lakedrop": textSnappy, "library": s2.EncodeSnappy} {
		b.Run(name, func(b *testing.B) {
			out := make([]byte, 2*len(body))
			b.SetBytes(int64(len(body)))
			size := 0
			for b.Loop() {
				size = len(compress(out, body))
			}
			b.ReportMetric(float64(size)/float64(len(body)), "ratio")
		})
	}
}

// Halving a page of odd length leaves one byte over. That delta-rs reads such pages is tested end to end.
func TestTextSnappyEndsInAShortLiteral(t *testing.T) {
	for _, size := range []int{1001, 2*laneSize + 1} {
		if packed := textSnappy(nil, bytes.Repeat([]byte("x"), size)); !bytes.HasSuffix(packed, []byte{'x', 0, 'x'}) {
			t.Errorf("%d bytes end in % x", size, packed[len(packed)-5:])
		}
	}
}
