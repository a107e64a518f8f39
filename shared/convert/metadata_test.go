package convert

import (
	"encoding/json"
	"strconv"
	"testing"
)

// noted gives the last column of the existing table that metadata.
func noted(key, text string) setting {
	return func(j *Job) {
		j.Layout.Fields[len(j.Layout.Fields)-1].Metadata = map[string]json.RawMessage{key: []byte(strconv.Quote(text))}
	}
}

func TestNullNeverStandsInForADefault(t *testing.T) {
	table, open := existing("id long", "state string"), noted("CURRENT_DEFAULT", "'open'")
	wantWords(t, "the refusal", loadText(t, "id\n1\n", table, open).Refusal, `"state"`, "default")
	wantWords(t, "the refusal", loadText(t, `{"id":1}`, arrivedAs("a.jsonl"), table, open).Refusal, `"state"`, "default")
	loadText(t, "id,state\n1,paid\n", table, open).wantClean(t, "1|paid")
	loadText(t, "id\n1\n", table, noted("CURRENT_DEFAULT", "NULL")).wantWarning(t, "left null")
}
