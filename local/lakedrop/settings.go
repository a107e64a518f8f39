package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

// settingName finds the settings that have a flag in a reason or a warning.
var settingName = lazy.Compile(`\b(format\.(type|delimiter|encoding|header|header_rows|skip_rows|skip_footer|trim|null_values|` +
	`quote|escape|comment|line_end|short_rows|excel_text|true_values|false_values|sub_microsecond|records|sheets?|lines|positions|members|trailer|decrypt|` +
	`decimal_mark|thousands_mark|date_order|timezone)|(table\.)?(new_columns|partition_by)|table\.types)\b`)

// formatFlags declares a flag for each key under format. The function that it returns completes
// and checks the format, once the flags are parsed.
func formatFlags(cmd *cobra.Command, format *config.Format) (check func() error) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&format.Type, "type", "", "`TYPE` of the file: csv, jsonl, json, parquet, avro, xml, xlsx or fixed (default from its name)")
	flags.StringVar(&format.Delimiter, "delimiter", "", "`TEXT` between fields, or tab (default , ; tab or |, whichever fits)")
	flags.StringVar(&format.Encoding, "encoding", format.Encoding, "`NAME` of the encoding, such as windows-1252")
	header := flags.Bool("header", true, "the first line names the columns; --header=false if not")
	flags.IntVar(&format.HeaderRows, "header-rows", 0, "the header has `N` rows, of which the first names the columns")
	flags.IntVar(&format.SkipRows, "skip-rows", 0, "leave out the first `N` lines")
	flags.IntVar(&format.SkipFooter, "skip-footer", 0, "leave out the last `N` lines")
	flags.BoolVar(&format.Trim, "trim", format.Trim, "drop spaces round unquoted values")
	nulls := flags.StringSlice("null-values", nil, "`TEXTS` that mean null, such as ,NULL,NA (default the empty field)")
	flags.StringVar(&format.DecimalMark, "decimal-mark", "", "`CHAR` before a fraction: . or , (default . unless that is the thousands mark)")
	flags.StringVar(&format.ThousandsMark, "thousands-mark", "", "`CHAR` between groups of digits")
	flags.StringVar(&format.DateOrder, "date-order", "", "`ORDER` of dates such as 03/04/2026: dmy or mdy")
	flags.StringVar(&format.Timezone, "timezone", format.Timezone, "`ZONE` of times without an offset, such as Europe/Berlin")
	flags.StringVar(&format.Quote, "quote", "", "`CHAR` round a value: \", ' or none (default \")")
	flags.StringVar(&format.Escape, "escape", format.Escape, "`STYLE` of escapes: none, or backslash as MySQL and PostgreSQL write them")
	flags.StringVar(&format.Comment, "comment", "", "`TEXT` that starts the lines that are no rows, such as #")
	flags.StringVar(&format.LineEnd, "line-end", format.LineEnd, "`END` of a row: any, lf or crlf")
	flags.StringVar(&format.ShortRows, "short-rows", format.ShortRows, "`FATE` of a row that lacks its last fields: reject, or pad with nulls")
	flags.BoolVar(&format.ExcelText, "excel-text", false, `read ="0123" as 0123`)
	flags.StringSliceVar(&format.TrueValues, "true-values", nil, "further `WORDS` for true, such as ja,x")
	flags.StringSliceVar(&format.FalseValues, "false-values", nil, "further `WORDS` for false")
	flags.StringVar(&format.SubMicrosecond, "sub-microsecond", format.SubMicrosecond, "`FATE` of digits below the microsecond: reject the row, or cut them")
	flags.StringVar(&format.Records, "records", "", "`PATH` of the JSON array or the XML elements that are the records, such as result.items")
	flags.StringVar(&format.CDC, "cdc", "", "`FEED` of changes that the files belong to: dms or debezium")
	complete(cmd, "cdc", config.Feeds()...)
	complete(cmd, "escape", "none", "backslash")
	complete(cmd, "line-end", "any", "lf", "crlf")
	complete(cmd, "short-rows", "reject", "pad")
	complete(cmd, "sub-microsecond", "reject", "cut")
	complete(cmd, "type", config.FileTypes()...)
	complete(cmd, "date-order", "dmy", "mdy")
	completeDelivery := deliveryFlags(cmd, format)
	return func() error {
		if err := completeDelivery(); err != nil {
			return err
		}
		if flags.Changed("header") {
			format.Header = header
		}
		if flags.Changed("null-values") {
			format.NullValues = *nulls
		}
		format.FollowFeed(func(key string) bool { return flags.Changed(flagFor(key)[2:]) })
		return asFlagError(format.Validate())
	}
}

// flagFor gives the flag of a key, such as --partition-by for table.partition_by[0].
func flagFor(key string) string {
	key, _, _ = strings.Cut(key[strings.LastIndexByte(key, '.')+1:], "[")
	switch key {
	case "url":
		key = "table"
	case "decrypt":
		key = "key_file"
	}
	return "--" + strings.ReplaceAll(key, "_", "-")
}

// flagHints tells someone who has no configuration the flag of each setting that texts name.
func flagHints(texts ...string) []string {
	var hints []string
	for _, text := range texts {
		for _, setting := range settingName().FindAllString(text, -1) {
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
