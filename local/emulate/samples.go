package main

import "github.com/lakedrop/lakedrop/shared/config"

// configuration is packed with the functions. ROOT/ stands for the emulator's bucket or container.
const configuration = `work: ROOT/work
flows:
  orders:
    source:
      url: ROOT/landing/orders
    table:
      url: ROOT/tables/orders
      columns:
        - {name: id, type: long, required: true}
        - {name: amount, type: "decimal(12,2)", min: 0}
    archive:
      url: ROOT/archive/orders
  own:
    source:
      url: ROOT/landing/own
    table:
      url: ROOT/tables/own
      new_columns: add
    archive:
      url: ROOT/archive/own
`

// samples are a clean, a partly bad and a bad file for the flow orders.
func samples() map[string][]byte {
	return map[string][]byte{
		"clean.csv":      []byte("id,amount\n1,9.50\n2,120.00\n3,0.99\n"),
		"partly bad.csv": []byte("id,amount\n4,15.00\n5,twelve\n6,7.25\n"),
		"bad.csv":        []byte("id,amount\n7,\"1.00\n8,2.00\n"),
	}
}

// pickedUp reports whether a source with the default filter takes a file of that name.
func pickedUp(name string) bool {
	source := config.NewFlow("own").Source
	source.URL = "s3://bucket/landing"
	matcher, err := source.Matcher()
	return err == nil && matcher.Matches(name)
}
