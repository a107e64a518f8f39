package main

import (
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"
)

// router stands in for the templates' event filters.
type router struct {
	// routes is nil until the functions run.
	routes atomic.Pointer[[]route]
	// copies is how often each event is sent: 0 loses them all.
	copies atomic.Int32
	// jitter is the longest that an event is held back, in nanoseconds, so that others overtake it.
	jitter atomic.Int64
	// pending counts the messages that are queued or being handled.
	pending atomic.Int32
}

// route sends the events of a prefix, written as bucket/key, to a function.
type route struct{ prefix, function string }

// raise calls send for each copy of the event about a new object.
func (r *router) raise(bucket, key string, send func(function string, repeated bool)) {
	routes := r.routes.Load()
	if routes == nil {
		return
	}
	for _, to := range *routes {
		if !strings.HasPrefix(bucket+"/"+key, to.prefix) {
			continue
		}
		for i := range r.copies.Load() {
			r.pending.Add(1)
			if jitter := r.jitter.Load(); jitter > 0 {
				time.AfterFunc(time.Duration(rand.Int64N(jitter)), func() { send(to.function, i > 0) })
			} else {
				send(to.function, i > 0)
			}
		}
	}
}
