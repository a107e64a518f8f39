package app

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakedrop/lakedrop/functions/dispatch"
	"github.com/lakedrop/lakedrop/shared/event"
	"github.com/lakedrop/lakedrop/shared/metrics"
	"github.com/lakedrop/lakedrop/shared/store"
)

func TestAWorkAreaOnDiskIsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("LAKEDROP_CONFIG", "")
	const flows = "flows:\n  a:\n    source: {url: s3://b/in}\n    table: {url: s3://b/t}\n"
	if err := os.WriteFile("lakedrop.yaml", []byte(flows), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Open(t.Context(), 1024, slog.New(slog.DiscardHandler), metrics.Plain)
	if err == nil || !strings.Contains(err.Error(), "set work to a folder in a bucket") {
		t.Errorf("got %v", err)
	}
}

func TestAFailureOrPanicSparesTheOtherEvents(t *testing.T) {
	var events []event.Event
	for _, key := range []string{"panics", "fails", "works"} {
		events = append(events, event.Event{Kind: event.Created, At: store.Location{Scheme: store.S3, Bucket: "b", Key: key}})
	}
	var seen []string
	handle := Handler(func(_ context.Context, _ dispatch.Function, ev event.Event) error {
		seen = append(seen, ev.At.Key)
		switch ev.At.Key {
		case "panics":
			panic("out of range")
		case "fails":
			return errors.New("throttled")
		}
		return nil
	})
	var output bytes.Buffer
	if handle.Each(t.Context(), slog.New(slog.NewJSONHandler(&output, nil)), dispatch.Upload, events) {
		t.Error("reported as done")
	}
	if !slices.Equal(seen, []string{"panics", "fails", "works"}) {
		t.Errorf("handled %q", seen)
	}
	for _, want := range []string{"s3://b/panics", "panic: out of range", "s3://b/fails", "throttled"} {
		if !strings.Contains(output.String(), want) {
			t.Errorf("the log lacks %q:\n%s", want, &output)
		}
	}
}

func TestTheMarginIsAShareOfTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for limit, want := range map[time.Duration]time.Duration{
			3 * time.Second:  2400 * time.Millisecond,
			15 * time.Minute: 870 * time.Second,
		} {
			ctx, cancel := Within(t.Context(), limit)
			if deadline, _ := ctx.Deadline(); time.Until(deadline) != want {
				t.Errorf("of %v, %v are left for work", limit, time.Until(deadline))
			}
			cancel()
		}
	})
}

func TestTheSizeFollowsTheMemory(t *testing.T) {
	for memoryMB, want := range map[int]size{
		128:   {workers: 1, heap: 96 * mb, loads: 48 * mb},
		2048:  {workers: 2, heap: 1536 * mb, loads: 768 * mb},
		10240: {workers: 4, heap: 7680 * mb, loads: 3840 * mb},
	} {
		if got := sizeFor(memoryMB, 4); got != want {
			t.Errorf("%d MB: got %+v, want %+v", memoryMB, got, want)
		}
	}
}
