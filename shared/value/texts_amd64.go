package value

import "golang.org/x/sys/cpu"

// copyTextsAVX2 is copyTextsPlainly, and looks for quotes as it copies. It reads and writes up to textStep bytes past each text.
//
//go:noescape
func copyTextsAVX2(out []byte, ends []uint32, at int, data []byte, cells []Span, quote byte) int

func copyTexts(out []byte, ends []uint32, at int, data []byte, cells []Span, quote byte) int {
	quick := 0
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 {
		quick = len(cells)
		for quick > 0 && int(cells[quick-1].End)+textStep > len(data) {
			quick--
		}
		at = copyTextsAVX2(out, ends[:quick], at, data, cells[:quick], quote)
	}
	return copyTextsPlainly(out, ends[quick:], at, data, cells[quick:], quote)
}
