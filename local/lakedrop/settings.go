package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/shared/config"
)

// settingName finds the settings that have a flag in a reason or a warning.
var settingName = regexp.MustCompile(`\b(format\.(type|delimiter|encoding|header|skip_rows|skip_footer|trim|null_values|` +
	`decimal_mark|thousands_mark|date_order|timezone)|(table\.)?(new_columns|partition_by))\b`)

// formatFlags declares a flag for each key under format. The function that it returns completes
// and checks the format, once the flags are parsed.
func formatFlags(cmd *cobra.Command, format *config.Format) (check func() error) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&format.Type, "type", "", "`TYPE` of the file: csv, jsonl, json or parquet (default from its name)")
	flags.StringVar(&format.Delimiter, "delimiter", "", "`CHAR` between fields, or tab (default , ; tab or |, whichever fits)")
	flags.StringVar(&format.Encoding, "encoding", format.Encoding, "`NAME` of the encoding, such as windows-1252")
	header := flags.Bool("header", true, "the first line names the columns; --header=false if not")
	flags.IntVar(&format.SkipRows, "skip-rows", 0, "leave out the first `N` lines")
	flags.IntVar(&format.SkipFooter, "skip-footer", 0, "leave out the last `N` lines")
	flags.BoolVar(&format.Trim, "trim", format.Trim, "drop spaces round unquoted values")
	nulls := flags.StringSlice("null-values", nil, "`TEXTS` that mean null, such as ,NULL,NA (default the empty field)")
	flags.StringVar(&format.DecimalMark, "decimal-mark", "", "`CHAR` before a fraction: . or , (default . unless that is the thousands mark)")
	flags.StringVar(&format.ThousandsMark, "thousands-mark", "", "`CHAR` between groups of digits")
	flags.StringVar(&format.DateOrder, "date-order", "", "`ORDER` of dates such as 03/04/2026: dmy or mdy")
	flags.StringVar(&format.Timezone, "timezone", format.Timezone, "`ZONE` of times without an offset, such as Europe/Berlin")
	complete(cmd, "type", "csv", "jsonl", "json", "parquet")
	complete(cmd, "date-order", "dmy", "mdy")
	return func() error {
		if flags.Changed("header") {
			format.Header = header
		}
		if flags.Changed("null-values") {
			format.NullValues = *nulls
		}
		return asFlagError(format.Validate())
	}
}

// flagFor gives the flag of a key, such as --partition-by for table.partition_by[0].
func flagFor(key string) string {
	key, _, _ = strings.Cut(key[strings.LastIndexByte(key, '.')+1:], "[")
	if key == "url" {
		key = "table"
	}
	return "--" + strings.ReplaceAll(key, "_", "-")
}

// flagHints tells someone who has no configuration the flag of each setting that texts name.
func flagHints(texts ...string) []string {
	var hints []string
	for _, text := range texts {
		for _, setting := range settingName.FindAllString(text, -1) {
			flag := flagFor(setting)
			if flag == "--header" || flag == "--trim" {
				flag += "=true or " + flag + "=false"
			}
			if hint := "Here, " + setting + " is the flag " + flag + "."; !slices.Contains(hints, hint) {
				hints = append(hints, hint)
			}
		}
	}
	return hints
}
