package config

import (
	"slices"
	"strings"
)

// The values of format.type.
const (
	CSV       = "csv"
	JSONLines = "jsonl"
	JSON      = "json"
	Parquet   = "parquet"
	Workbook  = "xlsx"
	Fixed     = "fixed"
	Avro      = "avro"
	XML       = "xml"
)

// fileTypes is the list of input formats, each with the endings of a name that imply it.
var fileTypes = [][]string{
	{CSV, ".csv", ".tsv"}, {JSONLines, ".jsonl", ".ndjson"}, {JSON, ".json"}, {Parquet, ".parquet", ".parq", ".pq"}, {Workbook, ".xlsx", ".xlsm"}, {Fixed},
	{Avro, ".avro"}, {XML, ".xml"},
}

// FileTypes lists the values of format.type.
func FileTypes() (names []string) {
	for _, t := range fileTypes {
		names = append(names, t[0])
	}
	return names
}

// TypeOfEnding gives the type that an ending such as .tsv implies, or "".
func TypeOfEnding(ending string) string {
	for _, t := range fileTypes {
		if slices.Contains(t[1:], strings.ToLower(ending)) {
			return t[0]
		}
	}
	return ""
}

// ListingFormats lists the values of source.listing.format.
func ListingFormats() []string {
	return []string{"jsonl", "json", "csv", "parquet", "avro", "xml", "text"}
}
