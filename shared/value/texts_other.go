//go:build !amd64

package value

func copyTexts(out []byte, ends []uint32, at int, data []byte, cells []Span, quote byte) int {
	return copyTextsPlainly(out, ends, at, data, cells, quote)
}
