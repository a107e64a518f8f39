package datafile

// For the test that needs package delta, which imports this one.
var (
	DiskFolder = diskFolder
	FieldsOf   = fieldsOf
	Fill       = fill
)

const LastMicrosecond = lastMicrosecond
