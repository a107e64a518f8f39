package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestOutputsInheritFromTheirFlowAndTheDefaults(t *testing.T) {
	dir := t.TempDir()
	config := mustParse(t, `defaults: {source: {url: 'in/{flow}'}, table: {url: 'lake/{flow}', lineage: true}}
flows:
  shop:
    format: {delimiter: ";", members: all}
    outputs:
      orders: {format: {members: o}}
      customers: {table: {mode: replace}, optional: true}
`, dir)
	shop, orders, customers := config.Flows["shop"], config.Flows["shop.orders"], config.Flows["shop.customers"]
	equal(t, "its own flows", config.OwnFlows(), []string{"shop"})
	equal(t, "the order of the outputs", []bool{shop.Children[0] == orders, shop.Children[1] == customers, shop.Table == nil}, []bool{true, true, true})
	equal(t, "the places", []string{orders.Source.URL, orders.Table.URL}, []string{filepath.Join(dir, "in", "shop"), filepath.Join(dir, "lake", "shop_orders")})
	equal(t, "the formats", []string{orders.Format.Members, orders.Format.Delimiter, customers.Format.Members}, []string{"o", ";", "all"})
	equal(t, "the thresholds", []Threshold{orders.Reject.Threshold, customers.Reject.Threshold, shop.Reject.Threshold}, []Threshold{"100%", "0", "0"})
	equal(t, "the switches", []bool{orders.Table.Lineage, orders.Format.Sharing.Optional, customers.Format.Sharing.Optional}, []bool{true, false, true})
}

func TestKeysOfOutputsThatMakeNoSense(t *testing.T) {
	for keys, want := range map[string]string{
		"outputs: {}":                                                                     "line 4: flows.f.outputs: names no output",
		"outputs: {a: {optional: true}}":                                                  "line 4: flows.f.outputs.a: an output needs a table",
		"outputs: {a: }":                                                                  "line 4: flows.f.outputs.a: an output needs a table",
		"outputs: {a/b: {table: {url: t}}}":                                               "an output's name becomes a folder",
		"outputs: {a: {archive: {url: t}}}":                                               "flows.f.outputs.a.archive: unknown key",
		"outputs: {a: {table: {url: in/t}}}":                                              "flows.f.outputs.a.table.url: the table and the source lie one inside the other",
		"outputs: {a: {table: {url: t}},\n      b: {table: {url: ./t}}}":                  "line 5: flows.f.outputs.b: output a has the same table",
		"outputs: {a: {table: {url: t,\n      mode: replaced}}}":                          "line 5: flows.f.outputs.a.table.mode:",
		"outputs: {a: {table: {url: t}}}\n    table: {url: u}":                            "line 5: flows.f.table: does not go with outputs",
		"outputs: {a: {table: {url: t}}}\n  f.a: {source: {url: other}, table: {url: u}}": "its records would lie with those of flow f.a",
	} {
		_, err := Parse([]byte("flows:\n  f:\n    source: {url: in}\n    "+keys+"\n"), t.TempDir())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestAnOutputThatLacksAValueBlocksItsFlow(t *testing.T) {
	config := mustParse(t, `flows:
  shop:
    source: {url: in}
    outputs: {a: {table: {url: a}}, b: {table: {url: '${LAKEDROP_TEST_UNSET}'}}}
  other: {source: {url: other}, table: {url: t}}
`, t.TempDir())
	equal(t, "the flows that run and that do not", []int{len(config.Flows), len(config.Blocked)}, []int{1, 1})
	equal(t, "the blocked flow", []string{config.Blocked[0].Name, filepath.Base(config.Blocked[0].Targets()[0].Table.URL)}, []string{"shop", "a"})
}
