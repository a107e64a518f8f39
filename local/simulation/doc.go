// Package simulation has tests only. They run the real handlers over a memory store that fails in
// every way we know of, under one scheduler, so that a seed replays a run call for call.
// docs/guarantees.md says what they hold the handlers to.
package simulation
