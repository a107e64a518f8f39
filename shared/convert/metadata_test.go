package convert

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
)

// noted gives the last column of the existing table that metadata.
func noted(key, text string) setting {
	return func(j *Job) {
		j.Layout.Fields[len(j.Layout.Fields)-1].Metadata = map[string]json.RawMessage{key: []byte(strconv.Quote(text))}
	}
}

func TestStringsLongerThanTheirTypeAreRejected(t *testing.T) {
	const sized = "__CHAR_VARCHAR_TYPE_STRING"
	for _, kind := range []string{"char(2)", "varchar(2)"} {
		got := loadText(t, "note,code\nlong,üü\nlong,\nx,abc\nx,a\n", existing("note string", "code string"), noted(sized, kind))
		got.wantRejectedLines(t, 4)
		wantWords(t, "the reason", got.rejects[0].Reason, `code: "abc"`, "2 characters")
	}

	nested := existing("id long", "s struct<free:string,n:decimal(5,2),tags:array<string>,m:map<string,string>>")
	loadText(t, `{"id":1,"s":{"free":"any length","tags":["ab",null,"cd"],"m":{"k":"abc"}}}
{"id":2,"s":null}
{"id":3,"s":{"tags":["ab","cde"]}}
{"id":4,"s":{"tags":[],"m":{"kk":"a"}}}
{"id":5,"s":{"m":{"k":"abcd"}}}
{"id":6,"s":{"tags":["a"]}}`, arrivedAs("a.jsonl"), nested,
		noted(sized, "struct<free:string,n:decimal(5,2),tags:array<varchar(2)>,m:map<char(1),varchar(3)>>")).wantRejectedLines(t, 3, 4, 5)

	_, err := Run(t.Context(), jobFor(t, "id\n1\n", nested, noted(sized, "varchar(2)")))
	wantWords(t, "the error", fmt.Sprint(err), "column s", "varchar(2)")
}
