package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/lakedrop/lakedrop/shared/lazy"
)

// With nothing set, assume the Consumption plan, whose defaults are the smallest.
const (
	defaultTimeLimit = "00:05:00"
	defaultMemoryMB  = "1536"
)

// host is what the handler has to know about the Functions host that started it.
type host struct {
	port     string
	memoryMB int
	// timeLimit is never announced in a call. When it passes, the host kills this process and
	// every other call in it, so the handler keeps the time itself.
	timeLimit time.Duration
}

func readHost() (host, error) {
	h := host{port: os.Getenv("FUNCTIONS_CUSTOMHANDLER_PORT")}
	if h.port == "" {
		return host{}, errors.New("FUNCTIONS_CUSTOMHANDLER_PORT is not set: this program is started by the Azure Functions host")
	}
	memory := cmp.Or(os.Getenv("LAKEDROP_MEMORY_MB"), defaultMemoryMB)
	var err error
	if h.memoryMB, err = strconv.Atoi(memory); err != nil || h.memoryMB <= 0 {
		return host{}, fmt.Errorf("LAKEDROP_MEMORY_MB is %q: set it to the instance's memory, such as 2048", memory)
	}
	var file struct{ FunctionTimeout string }
	data, err := os.ReadFile("host.json")
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return host{}, err
	}
	if err == nil {
		if err := json.Unmarshal(data, &file); err != nil {
			return host{}, fmt.Errorf("host.json: %w", err)
		}
	}
	h.timeLimit, err = parseTimeLimit(cmp.Or(os.Getenv("AzureFunctionsJobHost__functionTimeout"), file.FunctionTimeout, defaultTimeLimit))
	return h, err
}

var timeSpan = lazy.Compile(`^(?:(\d{1,4})\.)?(\d\d?):(\d\d):(\d\d)$`)

// parseTimeLimit reads .NET's [days.]hours:minutes:seconds, or -1 for no limit.
func parseTimeLimit(text string) (time.Duration, error) {
	if text == "-1" {
		return math.MaxInt64, nil
	}
	var limit time.Duration
	if parts := timeSpan.FindStringSubmatch(text); parts != nil {
		for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
			n, _ := strconv.Atoi(parts[i+1]) // Digits, or no days.
			limit += time.Duration(n) * unit
		}
	}
	if limit == 0 {
		return 0, fmt.Errorf("functionTimeout is %q: write it like 00:30:00", text)
	}
	return limit, nil
}
