package datafile

import (
	"strings"
	"testing"
)

func TestAPanicInATaskIsItsError(t *testing.T) {
	err := new(Writer).each(8, 4, func(int, int) error { panic("broken task") })
	if err == nil || !strings.Contains(err.Error(), "broken task") {
		t.Errorf("got %v", err)
	}
}
