//go:build iceberg

package app

// Iceberg's library slows every cold start, so it is linked only for those who use it.
import (
	_ "github.com/lakedrop/lakedrop/shared/catalog/rest"   // It registers its type.
	_ "github.com/lakedrop/lakedrop/shared/iceberg/mirror" // It registers itself.
)
