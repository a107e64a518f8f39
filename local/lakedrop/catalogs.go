package main

// The command has Iceberg and every catalog. Each registers itself.
import (
	_ "github.com/lakedrop/lakedrop/shared/catalog/glue"
	_ "github.com/lakedrop/lakedrop/shared/catalog/rest"
	_ "github.com/lakedrop/lakedrop/shared/catalog/unity"
	_ "github.com/lakedrop/lakedrop/shared/iceberg/mirror"
)
