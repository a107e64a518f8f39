//go:build unity

package app

import _ "github.com/lakedrop/lakedrop/shared/catalog/unity" // It registers its type.
