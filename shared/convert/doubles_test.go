package convert_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/lakedrop/lakedrop/shared/convert"
	"github.com/lakedrop/lakedrop/shared/internal/loadtest"
	"github.com/lakedrop/lakedrop/shared/store/memory"
)

func columnOf(count int, value func(*rand.Rand) string) string {
	text, random := "v\n", rand.New(rand.NewPCG(1, 2))
	for range count {
		text += value(random) + "\n"
	}
	return text
}

func latitude(r *rand.Rand) string { return strconv.FormatFloat(1+r.Float64()*89, 'f', -1, 64) }

func TestOnlyWhatWasPrintedFromDoublesIsInferredAsOne(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"the shortest digits":          {columnOf(100, latitude), "double"},
		"brackets":                     {columnOf(100, func(r *rand.Rand) string { return "(" + latitude(r) + ")" }), "double"},
		"a typographic minus":          {columnOf(100, func(r *rand.Rand) string { return "−" + latitude(r) }), "double"},
		"a decimal comma":              {columnOf(100, func(r *rand.Rand) string { return `"` + strings.Replace(latitude(r), ".", ",", 1) + `"` }), "double"},
		"some whole numbers":           {"v\n0\n5.0\n-0.0\n" + columnOf(100, latitude)[2:], "double"},
		"17 digits":                    {columnOf(100, func(r *rand.Rand) string { return fmt.Sprintf("%.17g", 1+r.Float64()) }), "decimal(38,20)"},
		"a set number of places":       {columnOf(100, func(r *rand.Rand) string { return fmt.Sprintf("%.16f", 0.5+r.Float64()/2) }), "decimal(38,20)"},
		"padded doubles":               {columnOf(100, func(r *rand.Rand) string { return latitude(r) + "00" }), "decimal(38,20)"},
		"too few to tell":              {columnOf(99, latitude), "decimal(38,20)"},
		"one that would lose a digit":  {columnOf(500, latitude) + "0.12345678901234567891\n", "decimal(38,24)"},
		"decimals of 17 digits":        {columnOf(100, func(r *rand.Rand) string { return fmt.Sprintf("5.%016d", r.Int64N(1e16)) }), "decimal(38,20)"},
		"decimals that a double holds": {columnOf(100, func(r *rand.Rand) string { return fmt.Sprintf("1.%015d", r.Int64N(1e15)) }), "decimal(38,19)"},
		"padded decimals":              {columnOf(100, func(r *rand.Rand) string { return fmt.Sprintf("1.%012d00000", r.Int64N(1e12)) }), "decimal(38,16)"},
	} {
		load := loadtest.Run(t, loadtest.Job(t, "a.csv", []byte(c.text), ""))
		if load.Columns() != "v:"+c.want || load.RowsRejected > 0 {
			t.Errorf("%s: got %s with %d rejected rows, want %s", name, load.Columns(), load.RowsRejected, c.want)
		}
		if got := "v\n" + strings.Join(load.Rows(), "\n") + "\n"; name == "the shortest digits" && got != c.text {
			t.Errorf("the values have changed:\n%s", got)
		}
	}
}

func TestMembersAndPartsOfWhichOnlySomeShowDoubles(t *testing.T) {
	for _, c := range []struct{ ending, first, second, want string }{
		{".csv", columnOf(100, latitude), columnOf(5, latitude), "double"},
		{".csv", "v\n0.25\n", "v\n1.5e-07\n", "double"},
		{".csv", "v\n1.5e-07\n", "v\n3\n", "double"},
		{".csv", "v\n1.5e-07\n", "v\n9007199254740993\n", "decimal(38,12)"},
		{".csv", "v\n1.123456789012345678\n", columnOf(100, latitude), "decimal(38,22)"},
		{".csv", "v\nNaN\n", "v\n9007199254740993\n", "string"},
		{".jsonl", `{"v":{"a":[0.25]}}`, `{"v":{"a":[1.5e-07]}}`, "struct<a:array<double>>"},
	} {
		archive := archiveJob(t, tarOf("a"+c.ending, c.first, "b"+c.ending, c.second), ".*", "")
		delivery := loadtest.Job(t, "all"+c.ending, nil, "")
		for i, text := range []string{c.first, c.second} {
			name := fmt.Sprint(i, c.ending)
			delivery.File.Parts = append(delivery.File.Parts, convert.Part{File: loadtest.Put(t, memory.New(), name, []byte(text)), Name: name})
		}
		for _, job := range []convert.Job{archive, delivery} {
			if load := loadtest.Run(t, job); load.Columns() != "v:"+c.want || load.RowsRejected > 0 {
				t.Errorf("%s with %.30q and %.30q: got %s with %d rejected rows, want %s", job.Name, c.first, c.second, load.Columns(), load.RowsRejected, c.want)
			}
		}
	}
}
