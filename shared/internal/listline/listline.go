// Package listline is the template of a listing in the text format, which the configuration checks
// and the listing's writer runs.
package listline

import (
	"cmp"
	"io"
	"strings"
	"text/template"
)

// Default is the template of a listing that names none.
const Default = "{{.Path}}/{{.Filename}}"

// Data is what a template sees of one file. An attribute that the store lacks is empty.
type Data struct {
	Filename, Path, Owner, Group, Replication, Permissions string
	LastModified, Length                                   int64
}

// Parse reads a template, and tries it so that an unknown field is an error now.
func Parse(text string) (*template.Template, error) {
	line, err := template.New("template").Parse(strings.TrimSuffix(cmp.Or(text, Default), "\n"))
	if err != nil {
		return nil, err
	}
	long := strings.Repeat("x", 255)
	return line, line.Execute(io.Discard, Data{long, long, long, long, long, long, 1, 1})
}
