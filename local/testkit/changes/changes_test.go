package changes

import (
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestTheModelOfALogThatWasWorkedOutByHand(t *testing.T) {
	a, b := Values{Amount: 1}, Values{Amount: 2, Note: "n"}
	older := File{Modified: time.Unix(1, 0), Changes: []Change{
		{Insert, 1, 1, a}, {Update, 1, 5, a}, {Insert, 2, 2, a}, {Delete, 2, 6, a}, {Insert, 3, 3, a}, {Insert, 4, 4, a}, {Update, 4, 4, b},
	}}
	newer := File{Modified: time.Unix(2, 0), Changes: []Change{
		{Update, 1, 7, b}, {Update, 1, 9, b}, {Insert, 2, 8, a}, {Delete, 3, 3, a},
	}}
	files := []File{newer, older, older}
	if got, want := Table(files), []Row{{1, 9, b}, {2, 8, a}, {4, 4, b}}; !slices.Equal(got, want) {
		t.Errorf("the table is %v, want %v", got, want)
	}
	want := []Version{{1, 1, 7, a}, {1, 7, 0, b}, {2, 2, 6, a}, {2, 8, 0, a}, {4, 4, 0, b}}
	if got := History(files); !slices.Equal(got, want) {
		t.Errorf("the history is %v, want %v", got, want)
	}
}

func TestALogHasEveryKindOfChange(t *testing.T) {
	shape := Shape{Keys: 6, Changes: 80, Files: 5, Ties: true}
	log := Generate(1, shape)
	if !reflect.DeepEqual(log, Generate(1, shape)) {
		t.Error("one seed gave two logs")
	}
	if len(log.Files) < 2 || len(log.Deliveries) != 2*len(log.Files) {
		t.Errorf("%d files have %d deliveries", len(log.Files), len(log.Deliveries))
	}
	kinds, last := map[string]bool{}, map[int64]Change{}
	for _, f := range log.Files {
		for _, c := range f.Changes {
			before := last[c.Key]
			kinds[string(before.Op+c.Op)] = true
			kinds["tie"] = kinds["tie"] || c.Seq == before.Seq
			kinds["same"] = kinds["same"] || c.Op == Update && c.Values == before.Values
			last[c.Key] = c
		}
	}
	for _, kind := range []string{"I", "IU", "UD", "DI", "tie", "same"} {
		if !kinds[kind] {
			t.Errorf("no change of the kind %q", kind)
		}
	}
}

func TestScatteringKeepsEveryChange(t *testing.T) {
	for seed := range uint64(50) {
		plain := Generate(seed, Shape{Keys: 5, Changes: 40, Files: 4})
		scattered := Generate(seed, Shape{Keys: 5, Changes: 40, Files: 4, Scattered: true})
		if !slices.Equal(standing(plain.Files), standing(scattered.Deliveries)) || reflect.DeepEqual(plain.Files, scattered.Files) {
			t.Errorf("seed %d: %v was scattered to %v", seed, plain.Files, scattered.Files)
		}
	}
}
