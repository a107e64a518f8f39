//go:build awssecret

package app

// A client slows every cold start, so it is linked only for those who use it.
import _ "github.com/lakedrop/lakedrop/shared/secret/awssecret" // It registers its store.
