//go:build glue

package app

import _ "github.com/lakedrop/lakedrop/shared/catalog/glue" // It registers its type.
