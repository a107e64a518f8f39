package disk

import "github.com/lakedrop/lakedrop/shared/store"

// writers cannot tell who has a file open: macOS has no call for that which every user may make.
type writers struct{}

func (*writers) writing(string) store.Writing { return store.Untold }
