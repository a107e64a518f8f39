package merge

import (
	"bytes"
	"strconv"
	"testing"
)

func TestAKeysMemoryFollowsItsLongestSequence(t *testing.T) {
	const rows = 20_000
	long := bytes.Repeat([]byte("a"), rows)
	for name, sequence := range map[string]func(row int) []byte{
		"growing":        func(row int) []byte { return long[:row] },
		"long and short": func(row int) []byte { return append([]byte(strconv.Itoa(100_000+row)), long[:row%2*rows/2]...) },
	} {
		x := newIndex(2)
		x.put(1, []byte("key"), nil, 0, 0)
		x.put(2, []byte("neighbour"), []byte("kept"), 0, 0)
		for row := range rows {
			x.put(1, []byte("key"), sequence(row), uint32(row), 0)
		}
		e, neighbour := &x.entries[0], &x.entries[1]
		if e.row != rows-1 || string(x.key(e)) != "key" || !bytes.Equal(x.sequence(e), sequence(rows-1)) || string(x.key(neighbour))+string(x.sequence(neighbour)) != "neighbourkept" {
			t.Errorf("%s: the entries are %+v", name, x.entries)
		}
		if len(x.text) > 4*rows {
			t.Errorf("%s: %d bytes are held", name, len(x.text))
		}
	}
}
