package main

import (
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lakedrop/lakedrop/local/internal/starter"
	"github.com/lakedrop/lakedrop/shared/config"
	"github.com/lakedrop/lakedrop/shared/lazy"
)

var spanForm = lazy.Compile(`^([^=]+)=(\d{1,8})-(\d{1,8})(?:\.(\d{1,2}))?(s?)$`)

// deliveryFlags declares the flags for workbooks, archives, OpenPGP and fixed width. The function
// that it returns completes the format, once the flags are parsed.
func deliveryFlags(cmd *cobra.Command, format *config.Format) func() error {
	var keys config.Decrypt
	flags := cmd.Flags()
	flags.StringVar(&format.Sheet, "sheet", "", "`NAME` of a workbook's sheet (default the only one with data, or with the table's columns)")
	flags.StringVar(&format.Sheets, "sheets", "", "`REGEX` that matches the names of the sheets to load as one")
	flags.StringVar(&format.Lines, "lines", "", "`REGEX` that matches the lines that are rows, such as D.* (default all)")
	flags.StringVar(&format.Members, "members", "", "`REGEX` that matches the names of the members of an archive to load (default all)")
	flags.StringVar(&format.Trailer, "trailer", "", "`REGEX` that the last line must match; a group named rows must equal the rows read")
	flags.StringVar(&keys.KeyFile, "key-file", "", "`FILE` with the secret OpenPGP key, whose passphrase is taken from "+starter.PassphraseVariable)
	flags.StringVar(&keys.SignerFile, "signer-file", "", "`FILE` with the public OpenPGP key that must have signed the file")
	places := flags.StringSlice("at", nil, "`PLACES` of fixed-width columns, such as id=1-10,amount=11-22.2, where .2 is the implied decimals; an s at the end means overpunched signs")
	flags.StringVar(&format.Positions, "positions", "", "`UNIT` that --at counts: characters or bytes")
	complete(cmd, "positions", "characters", config.InBytes)
	return func() error {
		format.Containers = true
		keys.Passphrase = os.Getenv(starter.PassphraseVariable)
		if keys != (config.Decrypt{}) {
			format.Decrypt = &keys
		}
		for _, place := range *places {
			parts := spanForm.FindStringSubmatch(place)
			if parts == nil {
				return usagef("--at: %q is not a name with its first and last character, such as id=1-10", place)
			}
			number := func(i int) int {
				n, _ := strconv.Atoi(parts[i]) // It is digits, or empty for zero.
				return n
			}
			format.Spans = append(format.Spans, config.Span{Name: parts[1], First: number(2), Last: number(3), ImpliedDecimals: number(4), Overpunch: parts[5] != ""})
		}
		if (format.Type == "fixed") != (len(format.Spans) > 0) {
			return usagef("--type fixed and --at go together, as in --type fixed --at id=1-10,name=11-40")
		}
		return nil
	}
}
