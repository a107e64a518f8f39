package main

// The command links every store of secrets. A function links only those that it needs.
import (
	_ "github.com/lakedrop/lakedrop/shared/secret/awssecret"
	_ "github.com/lakedrop/lakedrop/shared/secret/azuresecret"
)
