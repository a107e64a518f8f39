// Package numtext spells numbers exactly, for partition values, statistics and messages.
package numtext

import (
	"math"
	"strconv"
	"strings"
)

// Float spells a float of 32 or 64 bits in the fewest digits that read back equal, in a form
// that Java and Rust both parse.
func Float(f float64, bits int) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.FormatFloat(f, 'e', -1, bits)
	default:
		return strconv.FormatFloat(f, 'f', -1, bits)
	}
}

// Decimal puts the point into the digits of a decimal's unscaled value.
func Decimal(unscaled string, scale int) string {
	if scale == 0 {
		return unscaled
	}
	digits := strings.TrimPrefix(unscaled, "-")
	sign := unscaled[:len(unscaled)-len(digits)]
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}
