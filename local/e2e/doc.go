// Package e2e holds the tests that take files through the whole pipeline, on real stores, and have
// delta-rs read the result.
package e2e
