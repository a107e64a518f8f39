package unpack

import (
	"io"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/internal/input"
)

func TestUnpackedSizeIsLimited(t *testing.T) {
	u := &layer{Reader: strings.NewReader(strings.Repeat("x", 1<<20)), source: &Source{}, limit: 1000}
	if data, err := io.ReadAll(u); !strings.Contains(input.Reason(err), "limit on unpacked size") || len(data) > 10_000 {
		t.Errorf("read %d bytes, and then %v", len(data), err)
	}
}
