package value

import "math"

// This file finds the double that is nearest to number / 10^places. Whatever it is unsure of is left to strconv.

const (
	// Any number below shortNumber survives a double. It is one itself, and so is each of tens.
	shortNumber = 1e15
	mostPlaces  = 22
)

var tens = func() (all [mostPlaces + 1]float64) {
	for i := range all {
		all[i] = math.Pow10(i)
	}
	return all
}()

// twofold is a number as the sum of two doubles, of which low is below the last bit of high.
type twofold struct{ high, low float64 }

func newTwofold(large, small float64) twofold {
	high := large + small
	return twofold{high, small - (high - large)}
}

// units has 10^-places at uint8(places). Each step loses 2^-104 at most, so all are right to 2^-97.
var units = func() (all [256]twofold) {
	all[0].high = 1
	for places := range uint8(128) {
		small, large := all[places], all[-places]
		tenth, tenfold := small.high/10, float64(large.high*10)
		all[-places-1] = newTwofold(tenfold, math.FMA(large.high, 10, -tenfold)+large.low*10)
		if places < math.MaxInt8 {
			all[places+1] = newTwofold(tenth, (math.FMA(-tenth, 10, small.high)+small.low)/10)
		}
	}
	return all
}()

// nearest takes a number below largestFixed. It is unsure of one that lies all but half way between two doubles.
// kept says that the double surely has the number's digits, if it is printed with as many.
func nearest(number int64, places int8) (double float64, sure, kept bool) {
	unit, high := &units[uint8(places)], float64(number)
	// The conversion keeps a compiler from fusing the product with a sum.
	first := float64(high * unit.high)
	rest := math.FMA(high, unit.high, -first) + (high*unit.low + float64(number-int64(high))*unit.high)
	doubt := first * 0x1p-94
	double = first + (rest + doubt)
	return double, double == first+(rest-doubt), math.Abs(first-double+rest) < 0.499999*unit.high
}

// survives is a quick test that only numbers pass which survive a double.
func survives(number uint64, places int) bool {
	if number < shortNumber || number >= largestFixed {
		return number < shortNumber
	}
	_, sure, kept := nearest(int64(number), int8(places))
	return sure && kept
}

// doubles gives each number its double, up to the first that is in doubt. With lossless, so is one that may lose a digit.
func doubles(out []float64, numbers []int64, places []int8, lossless bool) int {
	out, places = out[:len(numbers)], places[:len(numbers)]
	i := 0
	for ; i < len(numbers) && uint8(places[i]) <= mostPlaces && magnitude(numbers[i]) < shortNumber; i++ {
		out[i] = float64(numbers[i]) / tens[places[i]] // The division is the only rounding.
	}
	// The rest all take the long way, since whether the short one would do cannot be predicted.
	for ; i < len(numbers); i++ {
		double, sure, kept := nearest(numbers[i], places[i])
		if !sure || lossless && !kept {
			break
		}
		out[i] = double
	}
	return i
}

// singles rounds those doubles once more, up to the first that is out of range or would need its digits for that.
func singles(all []float64) int {
	const droppedBits, smallestNormal = 52 - 23, 0x1p-126
	for i, double := range all {
		halfWay := math.Float64bits(double)&(1<<droppedBits-1) == 1<<(droppedBits-1)
		if size := math.Abs(double); halfWay || size > math.MaxFloat32 || size < smallestNormal && size > 0 {
			return i
		}
		all[i] = float64(float32(double))
	}
	return len(all)
}
